# What `lab check` has to build.
let
  inherit (import ./. { }) outputs;
in
{
  checks = builtins.attrNames outputs.checks;
  packages = builtins.attrNames outputs.packages;
}
