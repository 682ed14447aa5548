{ lib, stdenv, pkg-config, libmnl, systemdLibs }:
let program = import ./program.nix "shaper"; in
stdenv.mkDerivation {
  name = "ingress-shaper";
  inherit (program) src sourceRoot;

  nativeBuildInputs = [ pkg-config ];
  buildInputs = [ libmnl systemdLibs ];
  makeFlags = [ "PREFIX=${placeholder "out"}" "POLICY_DIR=${placeholder "out"}/share/dbus-1/system.d" ];

  meta = {
    inherit (program) description;
    mainProgram = "ingress-shaper";
    license = lib.licenses.mit;
    platforms = lib.platforms.linux;
  };
}
