# What a declared node boots: its stack of layers, its kernel and its initial RAM disk.
{ util, guest, declarations, pins, recipes, trees, closures, builds, kernels }:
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

  # One layer for the root and `extras`. The root's own part is made once.
  setUp = name: extras:
    let
      root = roots.${name};
      alone = trees.setUp name { packages = trees.closureOf name; over = [ root ]; present = [ root ]; };
    in
    if extras == [ ] then alone
    else
      trees.setUp (head extras).name {
        packages = concatMap (tree: tree.pins) extras;
        over = extras ++ [ root ];
        present = [ alone root ];
      };

  # Of `references`, only `software` is set up. The others are tracers, which are large and need none of it.
  otherRelease = root: number: suite: references: software:
    let tree = trees.unpack "packages-${suite}" { packages = pins.closure references; };
    in trees.relocated
      {
        inherit number root;
        name = suite;
        commands = trees.unpack "commands-${suite}" { packages = map pins.package references; };
        trees = optional (software != [ ]) (trees.setUp suite { packages = pins.closure software; over = [ tree ]; }) ++ [ tree ];
      } // { inherit (tree) pins; };

  linkedLibraries = rootSuite: variant: recipes.run "link-libraries.sh" "${variant.name}-links" {
    inherit (variant) tree;
    inherit (guest) triplet;
    prefixes = optional (builds.suiteOfVariant variant == rootSuite) "/usr"
      ++ optional (variant.release != null) "/opt/releases/${variant.release}/usr";
  };

  # Layers, with where their files come from. scripts/pinlab/backends/software.py reads these.
  from = name: map (tree: { inherit tree name; release = null; });
  fromDebian = release: map (tree: { inherit tree release; name = "Debian ${release}"; });

  ownFiles = variant: {
    name = "variant ${variant.name}";
    tree = if variant.compiled || variant ? closure then variant.tree else trees.unpack "${variant.name}-own" { packages = map pins.package variant.row.packages; };
    release = if variant.compiled || variant ? closure then null else builds.suiteOfVariant variant;
  };

  unlinkable = what: variant:
    "pinlab: ${what} is linked against ${variant.row.subject}, and '${variant.name}' is a Nix or Guix package with a C library "
    + "of its own; take that subject with --source, or measure a program of the package";

  # Each of these would run other code than the provenance names.
  checked = { backend, rootSuite, variants }:
    let
      names = some: concatStringsSep " and " (map (variant: "'${variant.name}'") some);
      bySubject = groupBy (variant: variant.row.subject) variants;
      rivals = filter (some: length some > 1) (attrValues bySubject);
      displaced = optionals (rootSuite != pins.defaultSuite) (filter (variant: variant.release == null && !variant ? closure) variants);
      linked = filter (variant: variant ? closure) (concatMap (variant: variant.against) variants);
    in
    if bySubject ? linux then
      throw "pinlab: ${names bySubject.linux} is a kernel; choose it with the `kernel` axis or option, not among a node's variants"
    else if rivals != [ ] then
      throw "pinlab: a node has variants ${names (head rivals)} of one subject; give each a node or a cell of its own"
    else if linked != [ ] then throw (unlinkable "a variant" (head linked))
    else if displaced != [ ] then
      throw "pinlab: variant ${names displaced} needs the libraries of ${pins.defaultSuite}, but its node's root is of ${rootSuite}; use the default root"
    else if backend == "vm" && rootSuite != pins.defaultSuite then
      throw "pinlab: a `vm` node boots the systemd of ${pins.defaultSuite}, so its root cannot be of ${rootSuite}; name that release's `packages` instead"
    else variants;
in
rec {
  defaultKernel = "6.12";

  # `copies` maps a path in the node to a file or folder of the user's. `packages` are variants, beside those that it names.
  assemble = { node, backend, kernel ? defaultKernel, tracer ? null, programs ? { }, copies ? { }, packages ? [ ] }:
    let
      rootName = node.root or "base";
      root = find "package set" roots rootName;
      rootSuite = (head root.pins).suite;
      booted = find "kernel" kernels (node.kernel or kernel);
      variants = checked {
        inherit backend rootSuite;
        variants = builds.withBases (map (find "variant" builds.variants) (node.variants or [ ])) ++ packages;
      };
      packaged = filter (variant: variant ? closure) variants;
      compiled = filter (variant: variant.compiled) variants;
      table = declarations.programs // programs;
      installed = unique (concatMap (row: row.programs or [ ]) ([ node ] ++ map (variant: variant.row) variants));
      references = node.packages or [ ] ++ optional (node ? disk) "e2fsprogs" ++ concatMap (row: row.packages or [ ])
        (map (variant: variant.row) variants ++ map (find "program" table) installed);
      bySuite = groupBy pins.suiteOf references;
      bySuiteOfSets = map (set: groupBy pins.suiteOf (trees.set set).packages);
      tracers = bySuiteOfSets (optional (tracer != null) tracer);
      # A tracer keeps Debian's libraries, even where a variant replaces them.
      tracerApart = any (variant: variant.row.system_wide or false) variants;
      sets = partition (set: backend != "native" && elem set [ "perf" "bpftrace" ]) (node.sets or [ ]);
      software = [ bySuite ] ++ bySuiteOfSets sets.wrong;
      tools = bySuiteOfSets sets.right ++ optionals (!tracerApart) tracers;
      wanted = software ++ tools;
      beyondRoot = concatMap (some: trees.beyond root.pins (some.${rootSuite} or [ ]));
      # A variant's release is under /opt/releases even where it is the root's, since programs are linked for that place.
      isApart = suite: _: suite != rootSuite || any (variant: variant.release == suite) variants;
      apart = zipAttrsWith (_: concatLists) (map (util.filterAttrs isApart) wanted ++ optionals tracerApart tracers);
      releases = concatLists (genList
        (number:
          let
            suite = elemAt (attrNames apart) number;
            ofSoftware = concatMap (some: optionals (isApart suite null) (some.${suite} or [ ])) software;
          in
          fromDebian suite [ (otherRelease root number suite apart.${suite} ofSoftware) ])
        (length (attrNames apart)));
      program = name:
        let linked = filter (variant: elem variant.row.subject (declarations.subjectsOf (find "program" table name))) packaged;
        in
        if linked != [ ] then throw (unlinkable "program '${name}'" (head linked))
        else if backend == "native" && elem "linux" (find "program" table name).subjects or [ ] then
          throw "pinlab: program '${name}' is a kernel module, and `native` runs on the host's kernel; use --backend exact or vm"
        else builds.program table (variants ++ optional (backend != "native") booted.forModules) name;

      # A pass with counts reads the source for its lines. A debugger finds it where the compiler did.
      builtFrom = sources: layers:
        if backend == "exact" && tracer == null then map (layer: layer // { inherit sources; }) layers
        else layers ++ optionals (elem "debugging" node.sets or [ ]) (from "sources" [ (trees.place "sources" sources) ]);

      # The counter reads these from outside. In the guest they would only add to its work, unless a tool there wants them.
      debug = unique (concatMap (variant: variant.closure.debug) packaged);
      debugsInside = tracer != null || elem "debugging" node.sets or [ ];

      # From the top down.
      stack = unique (
        from "copied" (optional (copies != { }) (trees.place "copies" (mapAttrs (_: util.inputAs "file") copies)))
        ++ concatMap
          (name: builtFrom (builds.programSources table variants name) (from "program ${name}" [ (program name) ]))
          installed
        ++ concatMap
          (variant: builtFrom variant.sources (from "variant ${variant.name}"
            ([ variant.tree ] ++ optional (variant.row.system_wide or false) (linkedLibraries rootSuite variant))))
          compiled
        ++ closures.stack packaged
        ++ from "symbols" (concatMap trees.symbols (map (variant: variant.row) variants ++ [ node ]) ++ optionals debugsInside debug)
        ++ fromDebian rootSuite ([ (setUp rootName (beyondRoot software)) ] ++ beyondRoot software ++ map trees.imageOnly (beyondRoot tools))
        ++ optionals (backend == "vm") (from "program terminal" [ (builds.tool "terminal") ] ++ fromDebian rootSuite [ systemd ])
        ++ optionals (backend != "native") (from "variant ${booted.variant.name}" [ booted.tree ])
        ++ from "program measure" [ (builds.tool "measure") ]
        ++ releases
        ++ fromDebian rootSuite [ root ]
      );
      allVariants = variants ++ optional (backend != "native") booted.variant;
    in
    {
      layers = map ({ tree, ... }: { inherit tree; image = if backend == "native" then null else trees.image tree; }) stack;
      software = { layers = stack; variants = map ownFiles variants; debug = optionals (backend == "exact") debug; };
      kernel = if backend == "native" then null else { inherit (booted) tree; initrd = booted.initrd.${backend}; };
      provenance = {
        variants = listToAttrs (map (variant: { inherit (variant) name; value = variant.provenance; }) allVariants);
        pins = pins.versions (concatMap (layer: layer.tree.pins or [ ]) stack);
      };
    };
}
