# The flake's outputs, for one system.
{ util, pins, recipes, trees, offers }:
with builtins;
let
  inherit (util) asOutputs;

  lab = offers.command { };

  bash = recipes.run "place.sh" "bash" {
    targets = [ "/bin/bash" ];
    paths = [ "${trees.unpack "bash-static" { packages = map pins.host.package (trees.set "shell").packages; }}/usr/bin/bash-static" ];
  };
in
rec {
  packages = { inherit lab; default = lab; } // asOutputs offers.packages;

  checks = asOutputs offers.checks;

  apps = mapAttrs (_: program: { type = "app"; program = "${lab}/${program}"; }) {
    default = "bin/lab";
    lab = "bin/lab";
    vm = "libexec/lab-vm";
  };

  # `nix develop` takes only a derivation whose builder is bash.
  devShells.default = derivation {
    name = "pinlab-shell";
    inherit (lab) system;
    builder = "${bash}/bin/bash";
    args = [ "-c" "echo \"$PATH\" >\"$out\"" ];
    outputs = [ "out" ];
    PATH = "${lab}/bin";
  };

  hydraJobs = {
    inherit packages checks;
    cells = asOutputs (mapAttrs (_: asOutputs) offers.fullCells);
  };
}
