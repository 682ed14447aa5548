"""What runs in nixpkgs's Python: a scenario under the NixOS test driver, and the scripts of `pinlab.links`."""
