# What a lab offers to Nix's users, for one system.
{ util, roots, extra, declarations, pins, recipes, trees, builds, matrix, cells }:
with builtins;
let
  inherit (util) asOutputs genAttrs mapAttrsToList merge optional;

  # A user's lab offers only what it declares itself, so that its checks do not run pinlab's studies.
  shipped = import ./declarations.nix { inherit util; roots = [ (head roots) ]; extra = { }; };
  own = kind: util.filterAttrs
    (name: row: tail roots == [ ] && extra == { } || shipped.${kind}.${name} or null != row)
    declarations.${kind};

  backendsOf = scenario: scenario.backends or [ "exact" "vm" "native" ];
  cellsOf = name: size: backend: map
    (axes: { scenario = name; inherit backend axes size; })
    (matrix.points declarations.scenarios.${name} size backend);

  hasGuests = name: scenario: elem "vm" (backendsOf scenario) && cellsOf name "quick" "vm" != [ ];

  # Every quick cell on the scenario's first back end, and one on each of the others.
  checksOf = name: scenario: asOutputs "${name}-" (merge (map
    (backend:
      let
        all = cellsOf name "quick" backend;
        chosen = if backend == head (backendsOf scenario) then all else [ (head all) ];
      in
      genAttrs (optional (all != [ ]) backend) (_: recipes.json "${name}-${backend}-check" (map cells.run chosen)))
    (backendsOf scenario)));

  fullCellsOf = name: scenario: asOutputs "" (listToAttrs (map
    (cell: { name = cells.label cell; value = cells.run cell; })
    (cellsOf name "full" (head (backendsOf scenario)))));

  inherit (recipes.lists) installed;
  lab = recipes.run "install.sh" "pinlab" {
    targets = installed;
    parts = map (part: util.input (../.. + "/${part}")) installed;
  };

  bash = recipes.run "place.sh" "bash" {
    targets = [ "/bin/bash" ];
    paths = [ "${trees.unpack "bash-static" { packages = map pins.package (trees.set "shell").packages; }}/usr/bin/bash-static" ];
  };
in
rec {
  packages = { inherit lab; default = lab; shaper = builds.tool "shaper"; }
    // asOutputs "" (mapAttrs (name: _: builds.variants.${name}.tree) (own "variants"))
    // asOutputs "guest-" (mapAttrs (name: _: cells.guest name) (own "machines"))
    // asOutputs "guests-" (mapAttrs
    (name: _: cells.startScripts (head (cellsOf name "quick" "vm")))
    (util.filterAttrs hasGuests (own "scenarios")));

  checks = merge (mapAttrsToList checksOf (own "scenarios"));

  apps = mapAttrs (_: program: { type = "app"; program = "${lab}/${program}"; }) {
    default = "bin/lab";
    lab = "bin/lab";
    vm = "libexec/lab-vm";
  };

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
    cells = asOutputs "" (mapAttrs fullCellsOf (own "scenarios"));
  };
}
