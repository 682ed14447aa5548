# A cell as a plain description (its plan), and as a derivation that runs the plan.
{ util, host, guest, declarations, schema, pins, recipes, trees, closures, builds, nodes, matrix }:
with builtins;
let
  inherit (util) find merge pythonSource;

  pythonIn = folder: concatLists (util.mapAttrsToList
    (name: type:
      if type == "directory" then pythonIn (folder + "/${name}")
      else util.optional (match ".*[.]py" name != null) (readFile (folder + "/${name}")))
    (readDir folder));
  importedBy = scenario: filter
    (package: any
      (text: length (split "pinlab([.]|[[:space:]]+import[[:space:]]+([(][^)]*|[^\n]*))${package}" text) > 1)
      (pythonIn scenario.directory))
    recipes.lists.python.for_scripts;

  driverWith = packages: trees.python "pinlab-driver-compiled" "" [
    (recipes.recipeFile "byte_code.py")
    (pythonSource "pinlab-driver" (recipes.lists.python.driver ++ map (name: "${name}(/.*)?") packages))
  ];
  snapshotSource = pythonSource "pinlab-snapshot" recipes.lists.python.snapshot;

  # Nodes pool their memory on `exact`. Steps of 1 GiB let most cells share a snapshot.
  snapshotFor = kernel: megabytes: processors: trees.python "snapshot" snapshotSource [
    "-m"
    "pinlab.backends.exact.snapshot"
    trees.runner
    (builds.tool "counter")
    kernel.tree
    kernel.initrd
    (toString ((megabytes + 1023) / 1024 * 1024))
    (toString processors)
    guest.name
  ];
  mostProcessors = 8;

  declarationOf = cell: cell.declared or (find "scenario" declarations.scenarios cell.scenario);

  label = { scenario, backend, axes ? { }, tracer ? null, ... }:
    concatStringsSep "-" ([ scenario ] ++ attrValues axes ++ [ backend ] ++ util.optional (tracer != null) tracer);

  withVariants = added: node: if added == [ ] then node else node // { variants = node.variants or [ ] ++ added; };

  # A machine's lists come before the node's own, and its other options are defaults.
  onMachine = node:
    let machine = if node ? machine then find "machine" declarations.machines node.machine else { };
    in machine // mapAttrs
      (key: value:
        if isList value then machine.${key} or [ ] ++ value
        else if isAttrs value then machine.${key} or { } // value
        else value)
      (removeAttrs node [ "machine" ]);

  # A pass reads none of these, so an edit to a plot or to the choice of cells repeats no measurement.
  unmeasured = [ "headline" "findings" "plots" "published" "quick" "full" "skip" ];

  plans = { scenario, backend, axes ? { }, tracer ? null, copies ? { }, overrides ? { }, variants ? [ ], packages ? { }, ... }@cell:
    let
      declared = declarationOf cell;
      # By node, `packages` has the rows that `lab` has made of its `nix` and `guix`.
      withPackages = name: node:
        if packages ? ${name} || node.nix or [ ] ++ node.guix or [ ] == [ ] then removeAttrs node [ "nix" "guix" ]
        else
          throw ("pinlab: only `lab` can build the `nix` and `guix` of node '${name}'; "
            + "in a flake, give the node a variant that has a derivation as its `nix`");
      withProcessors = node: (if axes ? cpus then { cpus = fromJSON axes.cpus; } else { }) // node;
      declaration = removeAttrs declared [ "directory" ] // matrix.substitute axes {
        nodes = mapAttrs (name: node: withVariants variants (withPackages name (withProcessors (onMachine node)))) declared.nodes;
        links = declared.links or { };
      } // overrides;
      assembled = mapAttrs
        (name: node: nodes.assemble {
          inherit node backend tracer copies;
          packages = util.mapAttrsToList closures.variant (packages.${name} or { });
          kernel = axes.kernel or nodes.defaultKernel;
          programs = declarations.programsOf declared;
        })
        declaration.nodes;
      all = attrValues assembled;
      # A tracer fits in what a node that declares no memory leaves, and so needs no snapshot of its own.
      pooled = undeclared: foldl' (sum: node: sum + node.memory or undeclared) 0 (attrValues declaration.nodes);
      memory = if tracer != null && pooled 0 + 1024 > pooled 512 then pooled 0 + 1024 else pooled 512;
      # backends/exact/processors.py shares them out.
      wanted = foldl' (sum: node: sum + node.cpus or 1) 0 (attrValues declaration.nodes);
      apart = axes ? cpus || any (node: node.cpus or 1 > 1) (attrValues declaration.nodes);
      processors = if !apart then 1 else if wanted < mostProcessors then wanted else mostProcessors;
      # driver/second_pass.py decides whether it is used.
      secondSnapshot =
        if backend != "exact" || tracer != null || !declaration.cycles or true
          || any (node: node ? cpus) (attrValues declaration.nodes) then null
        else snapshotFor (head all).kernel memory 4;

      shared = {
        inherit scenario backend axes tracer;
        nodes = mapAttrs (_: util.pick [ "layers" "kernel" "software" ]) assembled;
        tools = {
          native =
            if guest == host then { inherit (recipes) busybox; agent = builds.tool "agent"; }
            else throw "pinlab: `native` runs on this ${host.name} machine itself, so ${guest.name} needs exact or vm";
          vm = { inherit (recipes) busybox; inherit (trees) runner; };
          exact = {
            inherit (recipes) busybox;
            inherit (trees) runner;
            counter = builds.tool "counter";
            snapshot = snapshotFor (head all).kernel memory processors;
          };
        }.${backend};
        provenance = {
          variants = merge (map (node: node.provenance.variants) all);
          pins = merge (map (node: node.provenance.pins) all);
          compiler = "gcc ${(pins.host.package "gcc").version}";
          arch = guest.name;
        } // (if backend == "native" then { } else { qemu = (pins.host.package guest.qemu).version; });
      };
      without = options: name: input: tools: schema.scenario (removeAttrs declared options)
        (recipes.json "${label cell}-${name}.json" (shared // {
          declaration = removeAttrs declaration options;
          directory = input declared.directory;
          tools = shared.tools // tools;
        }));
    in
    {
      inherit secondSnapshot;
      whole = without [ ] "plan" util.input { };
      withSecondPass = without [ ] "plan" util.input
        (if secondSnapshot == null then { } else { second_snapshot = secondSnapshot; });
      forPasses = without unmeasured "pass-plan" (util.inputWithout "scenario.toml") { };
    };
in
rec {
  inherit label;

  plan = cell: (plans cell).${if cell.second_pass or false then "withSecondPass" else "whole"};

  # `size`, `seeds` and `settings` are given at run time, so they share a plan.
  # On `exact` each seed is a build of its own, so seeds run side by side and are reused.
  run = cell:
    let
      planned = plans cell;
      driverSource = driverWith (importedBy (declarationOf cell));
      step = kind: name: options: passes: trees.python "${label cell}-${name}" driverSource ([
        "-m"
        "pinlab.driver"
        kind
        (if kind == "join" || kind == "cell" then planned.whole else planned.forPasses)
        (toJSON (options // { size = cell.size or "quick"; settings = cell.settings or { }; }))
      ] ++ passes);
      # The same as `lab run` takes, so that it and the flake share their results.
      seeds = cell.seeds or (genList (index: index + 1)
        (if cell.backend == "exact" then declarations.scenarios.${cell.scenario}.seeds or 3 else 1));
      first = seed:
        let spare = seed == cell.spare_seed or null;
        in step (if spare then "spare" else "pass") "seed-${toString seed}" { seeds = [ seed ]; }
          (map first (filter (other: spare && other < seed) seeds));
      second = seed: step "second" "second-${toString seed}" { snapshot = planned.secondSnapshot; } [ (first seed) ];
      # `lab` asks without second passes first, so that a cell which needs none does not boot for them.
      # The whole cell refers to that answer, so a binary cache that has the one has the other.
      firstOnly = step "join" "cell" { second_pass = false; } (map first seeds);
      joined =
        if planned.secondSnapshot == null then step "join" "cell" { } (map first seeds)
        else if cell.second_pass or true then step "join" "cell" { first_only = firstOnly; } (map second seeds)
        else firstOnly;
    in
    if cell.backend == "exact" && cell.tracer or null == null then joined
    else step "cell" "cell" { inherit seeds; } [ ];

  # `bin/run-NODE-vm` for each node, as the NixOS test driver expects them.
  startScripts = cell: trees.python "${cell.scenario}-guests" (driverWith [ ]) [
    "-m"
    "pinlab.backends.vm.start_script"
    (plan (cell // { backend = "vm"; }))
  ];

  guest = machine: startScripts {
    scenario = "guest-${machine}";
    axes = matrix.implied;
    declared = {
      description = "The machine ${machine} alone";
      directory = ../measure;
      nodes.${machine} = { inherit machine; };
    };
  };
}
