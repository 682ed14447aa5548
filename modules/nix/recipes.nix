# The first tool, static busybox, and the way to run a recipe with it.
{ util, steps, host, pins }:
let
  recipeFile = name: util.input (../recipes + "/${name}");
  inherit (host) system;
  package = pins.host.package "busybox-static";
  seed = steps.seed { name = "busybox"; inherit system; deb = pins.file package; dataSha256 = package.data_sha256; };
  busybox = "${seed}/usr/bin/busybox";
in
{
  inherit busybox system recipeFile;

  lists = builtins.fromTOML (builtins.readFile ../recipes/lists.toml);

  run = script: name: inputs: steps.recipe {
    name = util.storeName name;
    inherit busybox system;
    script = recipeFile script;
    environment = builtins.mapAttrs (_: value: if builtins.isList value then util.lines value else value) inputs
      // { common = recipeFile "common.sh"; hostTriplet = host.triplet; hostLoader = host.loader; };
  };

  json = name: value: steps.json { name = util.storeName name; inherit busybox system value; };
}
