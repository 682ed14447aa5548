# Compiles variants and programs with the pinned toolchain.
{ util, steps, guest, declarations, schema, pins, recipes, trees, cross, closures }:
with builtins;
let
  inherit (util) find input optional optionals;
  inherit (pins) suiteOf;

  # The other Debian release that a variant comes from or is built for, or null. A kernel needs no libraries.
  releaseOf = { name, row, compiled, against, ... }:
    let suites = util.unique (if compiled then map suiteOfVariant against else map suiteOf row.packages);
    in
    if row.subject == "linux" || suites == [ ] || suites == [ pins.defaultSuite ] then null
    else if length suites == 1 then head suites
    else throw "pinlab: variant '${name}' mixes packages of ${concatStringsSep " and " suites}; take all from one release";

  suiteOfVariant = variant: if variant.release == null then pins.defaultSuite else variant.release;

  # With all that they are built against.
  withBases = some: map (name: variants.${name})
    (util.unique (concatMap (variant: map (one: one.name) ([ variant ] ++ variant.against)) some));

  sysroot = variant: references:
    let
      suite = variant.release;
      packages = pins.closure references;
    in
    if !any (pin: pin.name == "libc6-dev") packages then
      throw "pinlab: to build against variant '${variant.name}', add libc6-dev/${suite} to its dev_packages"
    else
      recipes.run "sysroot.sh" "sysroot-${suite}" {
        inherit suite;
        inherit (guest) triplet loader;
        tree = trees.unpack "dev-${suite}" { inherit packages; };
      };

  helper = name: recipes.recipeFile "helpers/${name}";

  # Git's one program, which the toolchain's libraries serve. It stays off the PATH, where a build would notice it.
  git = recipes.run "one-file.sh" "git" { tree = gitPackage; file = "usr/bin/git"; };
  gitPackage = trees.unpack "git-package" { packages = map pins.host.package (trees.set "patching").packages; };

  # What pinlab's recipes for any project use.
  projectHelpers = {
    "generic.sh" = [ "take-built.pl" ];
    "cargo.sh" = [ "cargo-files.pl" "install-benchmark.sh" "launcher.c" "rustc.sh" ];
    "go.sh" = [ "install-benchmark.sh" "launcher.c" ];
  };

  # All but pinlab's recipes for one subject run under project.sh.
  isProject = row:
    !pathExists (../recipes/subjects + "/${recipeName row}") || projectHelpers ? ${recipeName row} || row ? build_folder;
  recipeName = row: unsafeDiscardStringContext (baseNameOf (declarations.recipeOf row));

  # One of `cflags` may hold several, but the value of a macro, or of Go's -ldflags, may hold spaces.
  words = flag:
    if match "-[a-z]+flags=.*|-D[^ ]+=[^ ]*( +[^ -][^ ]*)*" flag != null then [ flag ]
    else filter (word: isString word && word != "") (split " +" flag);

  asProject = row: {
    recipe = recipes.recipeFile "project.sh";
    wrapsCompilers = true;
    ownHelpers = map helper (projectHelpers.${recipeName row} or [ ]) ++ [
      (util.inputAs "subject.sh" (declarations.recipeOf row))
      (recipes.json "project.json" { folder = [ (row.build_folder or ".") ]; cflags = concatMap words (row.cflags or [ ]); })
    ] ++ optionals (row ? git_history) [ (helper "repository.pl") (util.inputAs "history.json" row.git_history) ];
  };

  toBuildAgainst = { name, row, tree, ... }:
    if isProject row then recipes.run "installed-part.sh" "${name}-installed" { inherit tree; } else tree;

  # Debian's revision stands for its patches, which only a native source and the kernel's come with.
  sourceVersion = reference:
    let
      pin = pins.source reference;
      upstream = any (file: match ".*[.]orig[.]tar[.][a-z0-9]+" file.path != null) (pin.files or [ ]);
    in
    if upstream && !pins.isUpstream reference then "${elemAt (match "([0-9]+:)?(.*)-[^-]*" pin.version) 1}, without Debian's patches" else pin.version;

  compile = name:
    { row
    , recipe
    , against ? [ ]
    , folders ? [ ]
    , program ? ""
    , subject ? ""
    , dependencies ? ""
    , built ? [ ]
    , ownHelpers ? [ ]
    , wrapsCompilers ? false
    }:
    let
      compilers = optional (dependencies != "") row.toolchain;
      ofBases = concatMap (variant: variant.row.dev_packages or [ ] ++ variant.row.packages or [ ]) against;
      packages = row.build_packages or [ ] ++ row.packages or [ ] ++ compilers ++ ofBases;
      foreign = filter (variant: variant.release != null && !variant.compiled) against;
      archives = optionals (row ? source && !row ? tree) (trees.sourceArchives row.source);
      patches = map input (row.patches or [ ]);
      # What is of that release goes into its sysroot. The tools stay those of the toolchain.
      ofRelease = partition (reference: any (variant: variant.release == suiteOf reference) foreign) packages;
      crosses = cross.isForeign && !row.on_host or false;
      forBuilding = partition (reference: elem reference (row.build_packages or [ ] ++ compilers)) ofRelease.wrong;
      tools =
        if crosses then cross.toolchain { building = forBuilding.right; running = forBuilding.wrong; }
        else trees.beyondOnHost trees.toolchain.pins ofRelease.wrong ++ [ trees.toolchain ];
    in
    (if crosses then cross.run else recipes.run) "build.sh" name {
      inherit recipe folders program subject archives patches dependencies;
      sourceTree = if row ? tree then util.inputAs "source" row.tree else "";
      sourceFolder = if row ? tree then "" else row.source_folder or "";
      helpers = [ (helper "file-times.pl") (helper "outdate-targets.sh") ]
        ++ optional (archives != [ ]) (helper "unpack-source.sh")
        ++ optionals (patches != [ ]) [ (helper "apply-patch.sh") git ] ++ ownHelpers;
      trees = built ++ map toBuildAgainst (filter (variant: variant.compiled) against)
        ++ util.unique (map (variant: sysroot variant ofRelease.right) foreign)
        ++ optional wrapsCompilers (recipes.run "compilers.sh" "compilers" { trees = tools; wrapper = helper "compiler.sh"; })
        ++ optional (row ? git_history) gitPackage ++ tools;
      flags = row.flags or [ ];
      cflags = concatStringsSep " " (row.cflags or [ ]);
      enter = recipes.recipeFile "enter.sh";
      inside = recipes.recipeFile "inside.sh";
    };

  headers = util.inputOnly "include" "pinlab[.]h" ../programs/measure;

  # Those of a cargo or Go project are built from a skeleton of it, which an edit to its code leaves alone.
  compileVariant = name: row: against:
    let
      inputsOf = row: {
        inherit row against;
        inherit (row) subject;
        recipe = input (declarations.recipeOf row);
        folders = map (used: util.inputAs used (find "program" declarations.programs used).directory) (row.uses or [ ]);
      } // (if isProject row then asProject row else { });
      dependencies =
        if row ? dependencies then input row.dependencies
        else import ./dependencies.nix { inherit util steps pins recipes trees; } name row;
      built = compile "${name}-dependencies" (inputsOf (removeAttrs row [ "source" "source_folder" "tree" "patches" "git_history" ]) // {
        inherit dependencies;
        program = "dependencies";
      });
    in
    compile name (inputsOf row // (if row ? toolchain then { inherit dependencies; built = [ built ]; } else { }));

  variant = name: row: rec {
    inherit name row;
    compiled = row ? source || row ? tree;
    against = withBases (map (find "variant" variants) (row.against or [ ]));
    release = releaseOf { inherit name row compiled against; };
    tree = schema.variant name (
      if row.only_on or guest.name != guest.name then throw "pinlab: variant '${name}' is only for ${row.only_on}, and the guest is ${guest.name}"
      else if compiled then compileVariant name row against else trees.unpack name { packages = pins.closure row.packages; }
    );

    # By the folder that the compiler saw. Variants of one source and its patches share it.
    sources."/build/source" =
      if row ? tree && row.patches or [ ] == [ ] then util.inputAs "source" row.tree
      else "${compile "${row.subject}-source" {
        row = util.pick [ "source" "source_folder" "tree" "patches" ] row // { on_host = true; };
        recipe = recipes.recipeFile "keep-source.sh";
      }}/source";

    provenance = util.pick [ "subject" "against" "build_folder" "flags" "cflags" "packages" "measurement_only" ] row
      // mapAttrs (_: reference: "${reference} ${(pins.host.package reference).version}") (util.pick [ "toolchain" ] row) // {
      prefix = if compiled then "/usr/local" else if release == null then "/usr" else "/opt/releases/${release}/usr";
      patches = map (patch: "${baseNameOf (toString patch)} sha256:${hashFile "sha256" patch}") (row.patches or [ ]);
      source =
        if row ? tree then "${row.tree_origin or "a folder"} (${util.fingerprint row.tree})"
        else if compiled then "${row.source} ${sourceVersion row.source}"
        else concatStringsSep ", " (map (reference: "${reference} ${(pins.package reference).version}") row.packages);
    };
  };

  variants = mapAttrs (name: row: (if closures.isPackage row then closures.variant else variant) name row) declarations.variants;

  linkedBy = row: let subjects = declarations.subjectsOf row; in filter (variant: elem variant.row.subject subjects);

  # Of a program, of its library's adapter, and of all that these use.
  foldersOf = table: candidates: name:
    let
      row = find "program" table name;
      adapters = optionals (row ? interface)
        (map (variant: (declarations.adaptersOf row.interface).${variant.row.subject}) (linkedBy row candidates));
      folder = { key }:
        let shown = if elem key adapters then "adapter" else key;
        in { name = shown; value = util.inputAs shown table.${key}.directory; };
    in
    map folder (genericClosure {
      startSet = map (key: { inherit key; }) ([ name ] ++ adapters);
      operator = { key }: map (used: { key = used; }) ((find "program" table key).uses or [ ]);
    });
in
rec {
  inherit variants suiteOfVariant withBases;

  # `table` holds the programs in reach; `candidates` are the variants of the node that it will run on.
  program = table: candidates: name:
    let
      row = find "program" table name;
      subjects = declarations.subjectsOf row;
      linked = linkedBy row candidates;
    in
    if subjects != [ ] && length linked != 1 then
      throw "pinlab: program '${name}' needs exactly one variant of ${concatStringsSep " or " subjects} on its node"
    else
      schema.program row (compile (concatStringsSep "-" ([ name ] ++ map (variant: variant.name) linked)) {
        inherit row;
        against = concatMap (variant: [ variant ] ++ variant.against) linked;
        program = name;
        subject = if row.on_host or false then guest.name else concatStringsSep "" (map (variant: variant.row.subject) linked);
        recipe = recipes.recipeFile "program.sh";
        folders = [ headers ] ++ map ({ value, ... }: value) (foldersOf table candidates name);
      });

  programSources = table: candidates: name: util.prefixed "/build/programs/" (listToAttrs (foldersOf table candidates name));

  tool = program declarations.programs [ ];

}
