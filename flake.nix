{
  description = "A reproducible performance lab: did this flag, patch or version change the cost, and where?";

  outputs = _:
    let
      mkLab = import ./modules/nix;
    in
    (mkLab { }).flake // {
      lib = { inherit mkLab; };

      templates.default = {
        path = ./templates/lab;
        description = "A lab of your own: a subject, two variants, a scenario and a CI gate";
        welcomeText = "In flake.nix, set `inputs.pinlab.url` to where you have pinlab. Then try `nix run . -- run parse-ini`.";
      };
    };
}
