{
  description = "A reproducible performance lab: did this flag, patch or version change the cost, and where?";

  outputs = _:
    let
      mkLab = import ./modules/nix;
    in
    (mkLab { }).flake // { lib = { inherit mkLab; }; };
}
