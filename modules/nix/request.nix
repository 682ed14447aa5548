# How `lab` and Guix ask for steps. `request` is a JSON file: arguments of default.nix, and a list of targets.
{ request, steps ? import ./steps/derivation.nix }:
with builtins;
let
  asked = fromJSON (readFile request);
  # `lab` puts every pin in the store itself.
  seeded = steps // { fetchWith = _: download: download; };
  asPath = text: /. + text;
  withDirectories = mapAttrs (_: row: row // mapAttrs (_: asPath) (intersectAttrs { directory = null; } row));
  lab = import ./. (asked.lab // {
    steps = seeded;
    roots = map asPath (asked.lab.roots or [ ]);
    scenarios = withDirectories (asked.lab.scenarios or { });
    programs = withDirectories (asked.lab.programs or { });
  });
  ownOutputs = (import ./. { steps = seeded; }).outputs;
  inherit (lab) builds declarations offers util;

  evaluate = {
    inherit (lab.cells) plan run;
    inherit (offers) command;
    inherit (lab) measurement;
    check = _: lab.schema.check;
    # As `run`, but the axes that are left out are those of the first cell.
    cell = cell: lab.cells.run (cell // { axes = lab.matrix.choose cell; });
    variant = { name, arch ? lab.guest.name }: (util.find "variant" lab.forGuest.${arch}.builds.variants name).tree;
    program = { name }: builds.program declarations.programs [ lab.kernels.${lab.nodes.defaultKernel}.forModules ] name;
    offer = { name }: util.find "output" (offers.packages // offers.checks) name;
    # Of pinlab's own flake, whatever the request adds.
    output = { path }: foldl' (set: name: util.find "output" set name) ownOutputs path;

    # These two are data.
    offers = _: attrNames (offers.packages // offers.checks);
    variants = _: mapAttrs (_: row: removeAttrs row [ "fragments" "tree" "tree_origin" ] // { patches = map toString (row.patches or [ ]); }) declarations.variants;
  };
in
map (target: evaluate.${target.kind} target.of) asked.targets
