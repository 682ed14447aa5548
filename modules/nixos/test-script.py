"""What the NixOS test driver runs. scenario-test.nix fills in the store paths."""

import importlib
import sys

sys.path.insert(0, "@source@")
# By name, since the driver's type checker runs without that path.
importlib.import_module("pinlab.nixos.scenario").run(globals(), "@plan@", "@options@")
