# Runs the Python schema as a step, and makes what is built from a declaration wait for it.
{ util, steps, checked, declarations, recipes, trees }:
with builtins;
let
  stored = file: if isPath file || isString file && substring 0 1 file == "/" then (if pathExists file then util.input file else toString file) else file;

  # The check need not wait for a package.
  withoutPackage = row: if isAttrs row.nix or null then row // { nix = unsafeDiscardStringContext "${row.nix}"; } else row;

  inherit (declarations) written;
  layout = {
    tables = written.tables // mapAttrs (_: mapAttrs (_: row: util.mapFiles stored (withoutPackage row))) written.variants;
    copies = mapAttrs (_: util.input) written.copies;
  };

  check = trees.python "declarations" (util.pythonSource "pinlab-schema" recipes.lists.python.schema)
    [ "-m" "pinlab.declarations.from_builder" (recipes.json "declarations.json" layout) ];

  # A step is checked again, and rebuilt, only if `declaration` changes. So that says nothing of where the lab lies.
  after = declaration: steps.afterCheck { inherit (recipes) busybox system; inherit declaration; check = if checked then null else check; };
in
{
  inherit check;

  variant = name:
    let row = declarations.variants.${name};
    in after ([
      name
      (removeAttrs row [ "counterpart" "dependencies" "description" "fragments" "git_history" "only_on" "patches" "system_wide" "tree" "tree_origin" ])
      (map (hashFile "sha256") (row.patches or [ ]))
    ] ++ util.optional (row ? tree) "from a folder");

  program = row: after (removeAttrs row [ "directory" ]);

  scenario = row:
    let
      nodes = attrValues row.nodes;
      machines = map (node: declarations.machines.${node.machine or ""} or { }) nodes;
      sets = concatMap (node: [ (node.root or "base") ] ++ node.sets or [ ]) (nodes ++ machines);
    in
    after [ (removeAttrs row [ "directory" ]) machines (util.pick sets declarations.sets) ];
}
