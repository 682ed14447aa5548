# The first tool, static busybox, and the way to run a recipe with it.
{ util, steps, pins }:
let
  recipeFile = name: util.input (../recipes + "/${name}");
  package = pins.host.package "busybox-static";
  seed = steps.seed { name = "busybox"; deb = pins.file package; dataSha256 = package.data_sha256; };
  busybox = "${seed}/usr/bin/busybox";
in
{
  inherit busybox recipeFile;

  lists = builtins.fromTOML (builtins.readFile ../recipes/lists.toml);

  run = script: name: inputs: steps.recipe {
    name = util.storeName name;
    inherit busybox;
    script = recipeFile script;
    environment = builtins.mapAttrs (_: value: if builtins.isList value then util.lines value else value) inputs
      // { common = recipeFile "common.sh"; };
  };

  json = name: value: steps.json { name = util.storeName name; inherit busybox value; };
}
