# What a declared node boots: its stack of layers, its kernel and its initial RAM disk.
{ util, declarations, pins, recipes, trees, builds, kernels }:
with builtins;
let
  inherit (util) find optional optionals unique;
  guestFile = name: recipes.recipeFile "guest/${name}";

  roots = mapAttrs
    (name: set: trees.unpack name {
      packages = trees.closureOf name ++ pins.debugPackages (set.symbols or [ ]);
      files = guestFile "base";
      finish = recipes.recipeFile "finish-base.sh";
    })
    declarations.sets;

  systemd = trees.unpack "systemd" {
    packages = pins.without roots.base.pins (trees.closureOf "systemd");
    files = guestFile "systemd";
    finish = recipes.recipeFile "finish-systemd.sh";
  };

  otherRelease = suite: references: recipes.run "release.sh" "release-${suite}"
    {
      inherit suite;
      tree = trees.unpack "packages-${suite}" { packages = pins.closure references; };
      asked = trees.unpack "commands-${suite}" { packages = map pins.package references; };
    } // { pins = pins.closure references; };
in
rec {
  defaultKernel = "6.12";

  # `copies` maps a path in the node to a file or folder of the user's.
  assemble = { node, backend, kernel ? defaultKernel, tracer ? null, programs ? { }, copies ? { } }:
    let
      root = find "package set" roots (node.root or "base");
      rootSuite = (head root.pins).suite;
      booted = find "kernel" kernels (node.kernel or kernel);
      variants = map (find "variant" builds.variants) (node.variants or [ ]);
      table = declarations.programs // programs;
      references = node.packages or [ ] ++ concatMap (row: row.packages or [ ])
        (map (variant: variant.row) variants ++ map (find "program" table) (node.programs or [ ]));
      bySuite = groupBy pins.suiteOf references;
      program = name:
        if backend == "native" && elem "linux" (find "program" table name).subjects or [ ] then
          throw "pinlab: program '${name}' is a kernel module, and `native` runs on the host's kernel; use --backend exact or vm"
        else builds.program table (variants ++ optional (backend != "native") booted.forModules) name;

      # From the top down.
      stack = unique (
        optional (copies != { }) (trees.place "copies" copies)
        ++ map program (node.programs or [ ])
        ++ concatMap builds.layersOf variants
        ++ trees.symbols node
        ++ util.mapAttrsToList otherRelease (removeAttrs bySuite [ rootSuite ])
        ++ trees.beyond root.pins (bySuite.${rootSuite} or [ ])
        ++ concatMap (set: trees.beyond root.pins (trees.set set).packages) (node.sets or [ ] ++ optional (tracer != null) tracer)
        ++ optionals (backend == "vm") [ (builds.tool "terminal") systemd ]
        ++ optional (backend != "native") booted.tree
        ++ [ (builds.tool "measure") root ]
      );
      allVariants = variants ++ optional (backend != "native") booted.variant;
    in
    {
      layers = map (tree: { inherit tree; image = if backend == "native" then null else trees.image tree; }) stack;
      kernel = if backend == "native" then null else { inherit (booted) tree; initrd = booted.initrd.${backend}; };
      provenance = {
        variants = listToAttrs (map (variant: { inherit (variant) name; value = variant.provenance; }) allVariants);
        pins = pins.versions (concatMap (tree: tree.pins or [ ]) stack);
      };
    };
}
