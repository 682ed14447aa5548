# What a lab offers to Nix's users, for one system.
{ util, declarations, pins, recipes, trees, builds, matrix, cells }:
with builtins;
let
  inherit (util) genAttrs mapAttrsToList merge optional;

  # The command line splits an attribute path at dots.
  attribute = name: replaceStrings [ "." ] [ "_" ] (util.storeName name);
  named = prefix: set: listToAttrs (mapAttrsToList (name: value: { name = attribute (prefix + name); inherit value; }) set);

  backendsOf = scenario: scenario.backends or [ "exact" "vm" "native" ];
  cellsOf = name: size: backend: map
    (axes: { scenario = name; inherit backend axes size; })
    (matrix.points declarations.scenarios.${name} size backend);

  # Every quick cell on the scenario's first back end, and one on each of the others.
  checksOf = name: scenario: named "${name}-" (merge (map
    (backend:
      let
        all = cellsOf name "quick" backend;
        chosen = if backend == head (backendsOf scenario) then all else [ (head all) ];
      in
      genAttrs (optional (all != [ ]) backend) (_: recipes.json "${name}-${backend}-check" (map cells.run chosen)))
    (backendsOf scenario)));

  fullCellsOf = name: scenario: listToAttrs (map
    (cell: { name = attribute (cells.label cell); value = cells.run cell; })
    (cellsOf name "full" (head (backendsOf scenario))));

  lab = recipes.run "install.sh" "pinlab" {
    parts = map (part: util.inputAs (baseNameOf part) (../.. + "/${part}")) [ "modules" "profiles" "scripts" "tests/scenarios" ];
  };

  bash = recipes.run "place.sh" "bash" {
    targets = [ "/bin/bash" ];
    paths = [ "${trees.unpack "bash-static" { packages = map pins.package (trees.set "shell").packages; }}/usr/bin/bash-static" ];
  };
in
rec {
  packages = { inherit lab; default = lab; }
    // named "" (mapAttrs (_: variant: variant.tree) builds.variants)
    // named "guest-" (mapAttrs (name: _: cells.guest name) declarations.machines)
    // named "guests-" (mapAttrs
    (name: _: cells.startScripts (head (cellsOf name "quick" "vm")))
    (util.filterAttrs (_: scenario: elem "vm" (backendsOf scenario)) declarations.scenarios));

  checks = merge (mapAttrsToList checksOf declarations.scenarios);

  apps = genAttrs [ "default" "lab" ] (_: { type = "app"; program = "${lab}/bin/lab"; });

  # `nix develop` takes only a derivation whose builder is bash.
  devShells.default = derivation {
    name = "pinlab-shell";
    inherit (lab) system;
    builder = "${bash}/bin/bash";
    args = [ "-c" "echo \"$PATH\" >\"$out\"" ];
    outputs = [ "out" ];
    PATH = "${lab}/bin";
  };

  hydraJobs = {
    inherit packages checks;
    cells = named "" (mapAttrs fullCellsOf declarations.scenarios);
  };
}
