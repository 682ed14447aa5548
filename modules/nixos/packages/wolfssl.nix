# The library alone, with no feature chosen: a variant's flags do that.
{ lib, stdenv, autoreconfHook, util-linux, src, version }:
stdenv.mkDerivation {
  pname = "wolfssl";
  inherit src version;

  nativeBuildInputs = [ autoreconfHook util-linux ];
  configureFlags = [ "--enable-option-checking=fatal" "--disable-examples" "--disable-crypttests" ];
  enableParallelBuilding = true;

  meta = {
    description = "A TLS library for embedded systems";
    homepage = "https://www.wolfssl.com/";
    license = if lib.versionAtLeast version "5.8.2" then lib.licenses.gpl3Plus else lib.licenses.gpl2Plus;
    platforms = [ "x86_64-linux" "aarch64-linux" ];
  };
}
