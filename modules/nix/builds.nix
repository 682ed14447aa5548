# Compiles variants and programs with the pinned toolchain.
{ util, declarations, pins, recipes, trees }:
with builtins;
let
  inherit (util) find input optional optionals;

  compile = name: { row, recipe, against ? [ ], folders ? [ ], program ? "", subject ? "" }:
    let
      packages = row.build_packages or [ ] ++ row.packages or [ ]
        ++ concatMap (variant: variant.row.dev_packages or [ ] ++ variant.row.packages or [ ]) against;
    in
    recipes.run "build.sh" name {
      inherit recipe folders program subject;
      trees = map (variant: variant.tree) (filter (variant: variant.compiled) against)
        ++ trees.beyond trees.toolchain.pins packages ++ [ trees.toolchain ];
      archives = optionals (row ? source && !row ? tree) (pins.sourceFiles row.source);
      sourceTree = if row ? tree then util.inputAs "source" row.tree else "";
      patches = map input (row.patches or [ ]);
      flags = row.flags or [ ];
      cflags = concatStringsSep " " (row.cflags or [ ]);
      enter = recipes.recipeFile "enter.sh";
      inside = recipes.recipeFile "inside.sh";
    };

  headers = path {
    name = "include";
    path = ../programs/measure;
    filter = file: _: baseNameOf file == "pinlab.h";
  };

  variant = name: row: rec {
    inherit name row;
    compiled = row ? source || row ? tree;
    tree =
      if compiled then
        compile name
          {
            inherit row;
            inherit (row) subject;
            recipe = input (declarations.recipe (row.recipe or row.subject));
          }
      else trees.unpack name { packages = pins.closure row.packages; };

    provenance = util.pick [ "subject" "flags" "cflags" "packages" "measurement_only" ] row // {
      prefix = if compiled then "/usr/local" else "/usr";
      patches = map (patch: "${baseNameOf (toString patch)} sha256:${hashFile "sha256" patch}") (row.patches or [ ]);
      source =
        if row ? tree then "${row.tree_origin or "a folder"} (${substring 0 12 (baseNameOf (util.inputAs "source" row.tree))})"
        else if compiled then "${row.source} ${(pins.lookup "sources" row.source).version}"
        else concatStringsSep ", " (map (reference: "${reference} ${(pins.package reference).version}") row.packages);
    };
  };
in
rec {
  variants = mapAttrs variant declarations.variants;

  # `table` holds the programs in reach; `candidates` are the variants of the node that it will run on.
  program = table: candidates: name:
    let
      row = find "program" table name;
      linked = filter (variant: elem variant.row.subject (row.subjects or [ ])) candidates;
      uses = genericClosure {
        startSet = [{ key = name; }];
        operator = { key }: map (used: { key = used; }) ((find "program" table key).uses or [ ]);
      };
    in
    if row.subjects or [ ] != [ ] && length linked != 1 then
      throw "pinlab: program '${name}' needs exactly one variant of ${concatStringsSep " or " row.subjects} on its node"
    else
      compile (concatStringsSep "-" ([ name ] ++ map (variant: variant.name) linked)) {
        inherit row;
        against = linked;
        program = name;
        subject = concatStringsSep "" (map (variant: variant.row.subject) linked);
        recipe = recipes.recipeFile "program.sh";
        folders = [ headers ] ++ map ({ key }: util.inputAs key table.${key}.directory) uses;
      };

  tool = program declarations.programs [ ];

  layersOf = variant: optional variant.compiled variant.tree ++ trees.symbols variant.row;
}
