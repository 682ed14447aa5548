# For the `callPackage` of a kernel's package set.
{ lib, stdenv, kernel }:
let
  program = import ./program.nix "mcast";
  modules = "lib/modules/${kernel.modDirVersion}";
in
stdenv.mkDerivation {
  name = "mcast-${kernel.version}";
  inherit (program) src sourceRoot;

  nativeBuildInputs = kernel.moduleBuildDependencies;
  hardeningDisable = [ "pic" ];
  makeFlags = [ "KERNEL=${kernel.dev}/${modules}/build" ];

  # Its own target puts the module where modprobe does not look.
  installPhase = ''
    install -D -m 444 -t "$out/${modules}/extra" mcast.ko
    make -C ../mcast-api install PREFIX="$out"
  '';

  meta = {
    inherit (program) description;
    license = [ lib.licenses.mit lib.licenses.gpl2Only ];
    platforms = lib.platforms.linux;
  };
}
