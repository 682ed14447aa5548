# Makes a lab: pinlab's own declarations, then those under each of `roots` (folders laid out like this one),
# then the attribute sets given here, which have the shape of the TOML tables.
{ roots ? [ ]
, variants ? { }
, machines ? { }
, scenarios ? { }
, programs ? { }
, sets ? { }
  # The architecture that builds run on. It is the guests' too, unless a cell's axis `arch` says otherwise.
, host ? "x86_64"
  # The rest is for request.nix. By variant, a row to inherit from it and take its place:
, changes ? { }
  # Lock documents:
, pins ? [ ]
  # The caller has run the schema itself:
, checked ? false
  # What a step becomes:
, steps ? import ./steps/derivation.nix
}:
let
  architectures = import ./architectures.nix;
  existing = root: if builtins.pathExists root then root else throw "pinlab: `roots` names ${toString root}, which is not there";

  labFor = guest:
    let
      call = file: let part = import file; in part (builtins.intersectAttrs (builtins.functionArgs part) lab);

      lab = {
        inherit checked steps guest forGuest;
        host = architectures.${host};
        util = import ./util.nix // call ./inputs.nix;
        roots = [ ../.. ] ++ map existing roots;
        extra = { inherit variants machines scenarios programs sets changes pins; };

        declarations = call ./declarations.nix;
        schema = call ./schema.nix;
        pins = call ./pins.nix;
        recipes = call ./recipes.nix;
        trees = call ./trees.nix;
        cross = call ./cross.nix;
        closures = call ./closures.nix;
        builds = call ./builds.nix;
        kernels = call ./kernels.nix;
        nodes = call ./nodes.nix;
        matrix = call ./matrix.nix;
        ownCells = call ./cells.nix;
        # Each goes to the lab of its guests.
        cells = lab.ownCells // lab.util.genAttrs [ "plan" "run" "startScripts" ]
          (name: cell: (lab.util.find "architecture" forGuest (cell.axes.arch or "x86_64")).ownCells.${name} cell);
        measurement = call ./measurement.nix;
        offers = call ./offers.nix;
        outputs = call ./outputs.nix;

        # The outputs of a flake.
        flake = builtins.mapAttrs (_: output: { x86_64-linux = output; }) lab.outputs;
      };
    in
    lab;

  # By the guests' architecture. Nothing of one is evaluated until a cell asks for it.
  forGuest = builtins.mapAttrs (_: labFor) architectures;
in
forGuest.${host}
