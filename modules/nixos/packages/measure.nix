{ lib, stdenv, glibc }:
let program = import ./program.nix "measure"; in
stdenv.mkDerivation {
  name = "pinlab-measure";
  inherit (program) src sourceRoot;

  buildInputs = [ glibc.static ];
  makeFlags = [ "PREFIX=${placeholder "out"}" ];

  meta = {
    inherit (program) description;
    mainProgram = "pinlab-measure";
    license = lib.licenses.mit;
    platforms = [ "x86_64-linux" "aarch64-linux" ];
  };
}
