# What a declared node boots: its stack of layers, its kernel and its initial RAM disk.
{ util, declarations, pins, recipes, trees, builds }:
with builtins;
let
  inherit (util) find genAttrs optional optionals unique;
  guestFile = name: recipes.recipeFile "guest/${name}";
  suiteOf = reference: (pins.parse reference).suite;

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

  otherRelease = suite: references: recipes.run "release.sh" "release-${suite}" {
    inherit suite;
    tree = trees.unpack "packages-${suite}" { packages = pins.closure references; };
    asked = trees.unpack "commands-${suite}" { packages = map pins.package references; };
  } // { pins = pins.closure references; };

  bootModules = {
    exact = [ "nd_e820" "nd_pmem" "crc32c_generic" "ext4" "overlay" "veth" "bridge" "sch_netem" ];
    vm = [
      "virtio_pci" "virtio_blk" "virtio_net" "virtio_console" "virtio_rng"
      "crc32c_generic" "ext4" "overlay" "9pnet_virtio" "9p"
    ];
  };

  kernelOf = variant: rec {
    inherit variant;
    tree = recipes.run "kernel.sh" "${variant.name}-modules" { inherit (variant) tree; inherit (trees) imager; };
    initrd = genAttrs (attrNames bootModules) (backend: recipes.run "initrd.sh" "${variant.name}-initrd-${backend}" {
      kernel = tree;
      init = guestFile "init-${backend}.sh";
      modules = bootModules.${backend};
      programs = optional (backend == "exact") (builds.tool "agent");
    });
  };
in
rec {
  defaultKernel = "6.12";

  kernels = listToAttrs (map
    (variant: { name = replaceStrings [ "linux-" ] [ "" ] variant.name; value = kernelOf variant; })
    (filter (variant: variant.row.subject == "linux") (attrValues builds.variants)));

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
      bySuite = groupBy suiteOf references;

      # From the top down.
      stack = unique (
        optional (copies != { }) (trees.place "copies" copies)
        ++ map (builds.program table variants) (node.programs or [ ])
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
