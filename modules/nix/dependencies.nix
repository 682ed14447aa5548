# The pinned archive of a variant's dependencies. For a cargo project in a folder, Nix can also make it by itself.
{ util, steps, pins, recipes, trees }: name: row:
let
  pinned = pins.upstreamFile (pins.upstream "dependencies of ${name}");

  gather = recipes.run "gather-crates.sh" "crates" {
    inherit (trees) runner;
    tools = trees.unpack "cargo" { packages = pins.host.closure [ row.toolchain "ca-certificates" ]; };
    source = util.inputAs "source" row.tree;
    buildFolder = row.build_folder or ".";
    modulePath = util.pythonSource "pinlab-for-crates" [ ".*" ];
  };
in
if row ? tree && (pins.parse row.toolchain).name == "cargo" then steps.fetchWith gather pinned else pinned
