# Each variant of Linux as a node needs it: a layer, an initial RAM disk per back end, and headers for modules.
{ util, guest, declarations, pins, recipes, trees, builds }:
with builtins;
let
  inherit (util) genAttrs optional;

  bootModules = util.forGuest guest.name recipes.lists.boot_modules;
  busybox = trees.unpack "busybox" { packages = map pins.package (trees.set "seed").packages; };

  headersOf = variant:
    if variant.compiled then variant.tree
    else if variant.row ? dev_packages then
      trees.unpack "${variant.name}-headers" { packages = pins.closure variant.row.dev_packages; }
    else throw "pinlab: to build a module for variant '${variant.name}', name its linux-headers package in dev_packages";

  kernelOf = variant: rec {
    inherit variant;
    tree = recipes.run "kernel.sh" "${variant.name}-modules" { inherit (variant) tree; inherit (trees) imager; };
    initrd = genAttrs (attrNames bootModules) (backend: recipes.run "initrd.sh" "${variant.name}-initrd-${backend}" {
      kernel = tree;
      shell = busybox;
      init = recipes.recipeFile "guest/init-${backend}.sh";
      modules = bootModules.${backend};
      programs = optional (backend == "exact") (builds.tool "agent");
    });

    # The variant as a program with `subjects = ["linux"]` sees it.
    forModules = variant // {
      compiled = true;
      tree = headersOf variant;
      row = { subject = "linux"; dev_packages = (trees.set "kbuild").packages; };
    };
  };
in
genAttrs declarations.kernels (name: kernelOf builds.variants."linux-${name}")
