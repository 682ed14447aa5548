# A lab's flake outputs for people who have nixpkgs. `nix flake check` must be able to pass without reading it.
{ lab, nixpkgs }:
let
  overlay = import ./overlay.nix lab;
  scenarioTest = import ./scenario-test.nix lab;

  pkgsOn = system: import nixpkgs {
    inherit system;
    overlays = [ overlay ];
    # Whoever names such a variant here means to measure it.
    config.allowInsecurePredicate = package: package.passthru.measurementOnly or false;
  };

  # One that names only `exact` needs its virtual time, or its cheap nodes.
  runsOnAnyClock = _: scenario: scenario.backends or [ ] != [ "exact" ];

  modules = { tools = ./tools.nix; links = ./links.nix; shaper = ./shaper.nix; multicast = ./multicast.nix; };
in
{
  # Nix 2.8 takes no bare path for a module.
  nixosModules = builtins.mapAttrs (_: file: { imports = [ file ]; }) modules // {
    default.imports = builtins.attrValues modules;
  };

  overlays.default = overlay;

  lib = { inherit scenarioTest; };

  legacyPackages = builtins.mapAttrs
    (system: _:
      let pkgs = pkgsOn system; in {
        fromNixpkgs = pkgs.pinlab;
        nixosTests = lab.util.asOutputs (builtins.mapAttrs
          (scenario: _: pkgs.testers.runNixOSTest { imports = [ scenarioTest ]; pinlab = { inherit scenario; }; })
          (lab.util.filterAttrs runsOnAnyClock lab.declarations.scenarios));
      })
    lab.flake.packages;
}
