# Adds `pinlab` to nixpkgs, and replaces nothing: no other package is rebuilt.
lab: final: _prev: {
  pinlab = import ./variants.nix (lab.on final.stdenv.hostPlatform.system) final // {
    measure = final.callPackage ./packages/measure.nix { };
    shaper = final.callPackage ./packages/shaper.nix { };
    mcast = final.linuxPackages.callPackage ./packages/mcast.nix { };
  };
}
