# What a lab offers to the users of Nix and of Guix: steps by name.
{ util, guest, roots, extra, declarations, schema, recipes, closures, builds, matrix, cells }:
with builtins;
let
  inherit (util) genAttrs mapAttrsToList merge optional prefixed;

  # A user's lab offers only what it declares itself, so that its checks do not run pinlab's studies.
  shipped = import ./declarations.nix { inherit util guest; roots = [ (head roots) ]; extra = { }; };
  isPinlab = tail roots == [ ] && all (added: added == { } || added == [ ]) (attrValues extra);
  own = kind: util.filterAttrs (name: row: isPinlab || shipped.${kind}.${name} or null != row) declarations.${kind};

  backendsOf = scenario: scenario.backends or [ "exact" "vm" "native" ];
  cellsOf = name: size: backend: map
    (axes: { scenario = name; inherit backend axes size; })
    (matrix.points declarations.scenarios.${name} size backend);

  hasGuests = name: scenario: elem "vm" (backendsOf scenario) && cellsOf name "quick" "vm" != [ ];

  runOnce = cell: cells.run (cell // { seeds = [ 1 ]; });

  # Every quick cell on the scenario's first back end, and one on each of the others.
  checksOf = name: scenario: prefixed "${name}-" (merge (map
    (backend:
      let
        all = cellsOf name "quick" backend;
        chosen = if backend == head (backendsOf scenario) then all else [ (head all) ];
      in
      genAttrs (optional (all != [ ]) backend) (_: recipes.json "${name}-${backend}-check" (map runOnce chosen)))
    (backendsOf scenario)));

  fullCellsOf = name: scenario: listToAttrs (map
    (cell: { name = cells.label cell; value = cells.run cell; })
    (cellsOf name "full" (head (backendsOf scenario))));
in
{
  packages = { shaper = builds.tool "shaper"; }
    // mapAttrs (name: _: builds.variants.${name}.tree) (util.filterAttrs (_: row: !closures.isPackage row && row.only_on or guest.name == guest.name) (own "variants"))
    // prefixed "guest-" (mapAttrs (name: _: cells.guest name) (own "machines"))
    // prefixed "guests-" (mapAttrs
    (name: _: cells.startScripts (head (cellsOf name "quick" "vm")))
    (util.filterAttrs hasGuests (own "scenarios")));

  checks = merge (mapAttrsToList checksOf (own "scenarios")) // { declarations = schema.check; };

  fullCells = mapAttrs fullCellsOf (own "scenarios");

  # The `lab` command, with `added` files by name beside pinlab's own.
  command = added:
    let parts = genAttrs recipes.lists.installed (part: ../.. + "/${part}") // added;
    in recipes.run "install.sh" "pinlab" { targets = attrNames parts; parts = map util.input (attrValues parts); };
}
