{
  description = "A reproducible performance lab: did this flag, patch or version change the cost, and where?";

  # Only what is under `legacyPackages` reads it, so nothing else downloads it.
  inputs.nixpkgs.url = "github:NixOS/nixpkgs/nixos-26.05";

  outputs = { nixpkgs, ... }:
    let
      mkLab = arguments:
        let lab = import ./modules/nix arguments;
        in lab // { flake = lab.flake // import ./modules/nixos { inherit lab nixpkgs; }; };
      own = mkLab { hydraSystems = [ "x86_64-linux" "aarch64-linux" ]; };
      inherit (own) flake;
      measure = { package, symbols ? [ ], ... }@arguments: (own.bySystem.${package.system or ""} or own).measurement (removeAttrs arguments [ "package" "symbols" ] // {
        name = arguments.name or (builtins.parseDrvName package.name).name;
        closure = own.closures.outputsOf package symbols;
      });
    in
    flake // {
      lib = flake.lib // { inherit mkLab measure; };

      templates.default = {
        # Where the store is not at its own address, Nix 2.8 accepts only a copy, and later ones only the path.
        path = if builtins.compareVersions builtins.nixVersion "2.9" < 0 then "${./templates/lab}" else ./templates/lab;
        description = "A lab of your own: a subject, two variants and a scenario";
        welcomeText = "In flake.nix, set `inputs.pinlab.url` to where you have pinlab. Then try `nix run . -- run parse-ini`.";
      };
    };
}
