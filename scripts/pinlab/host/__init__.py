"""The machine that the lab runs on: downloads, pinned tools, and the way to Nix."""
