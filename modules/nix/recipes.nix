# The first tool, static busybox, and the way to run a recipe with it.
{ util, pins }:
let
  system = "x86_64-linux";
  recipeFile = name: util.input (../recipes + "/${name}");
  seed = pins.package "busybox-static";

  member = derivation {
    name = "busybox-data.tar.xz";
    inherit system;
    builder = "/bin/sh";
    args = [ (recipeFile "cut-member.sh") ];
    deb = pins.file seed;
    outputHashMode = "flat";
    outputHashAlgo = "sha256";
    outputHash = seed.data_sha256;
  };

  unpacked = derivation {
    name = "busybox";
    system = "builtin";
    builder = "builtin:unpack-channel";
    channelName = "usr";
    src = member;
    preferLocalBuild = true;
  };

  busybox = "${unpacked}/usr/bin/busybox";

  run = script: name: inputs: derivation (
    builtins.mapAttrs (_: value: if builtins.isList value then util.lines value else value) inputs // {
      name = util.storeName name;
      inherit system busybox;
      builder = busybox;
      args = [ "sh" (recipeFile script) ];
      common = recipeFile "common.sh";
    }
  );
in
{
  inherit busybox recipeFile run;

  lists = builtins.fromTOML (builtins.readFile ../recipes/lists.toml);

  json = name: value: derivation {
    name = util.storeName name;
    inherit system;
    builder = busybox;
    args = [ "sh" "-c" ''"$0" cp "$textPath" "$out"'' busybox ];
    text = builtins.toJSON value;
    passAsFile = [ "text" ];
    preferLocalBuild = true;
  };
}
