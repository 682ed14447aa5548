{
  description = "A performance lab";

  # Wherever your machines, and your CI, can fetch pinlab from.
  inputs.pinlab.url = "flake:pinlab";

  outputs = { pinlab, ... }: (pinlab.lib.mkLab { roots = [ ./. ]; }).flake;
}
