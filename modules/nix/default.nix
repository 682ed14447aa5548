# Makes a lab: pinlab's own declarations, then those under each of `roots` (folders laid out like this one),
# then the attribute sets given here, which have the shape of the TOML tables.
{ roots ? [ ]
, variants ? { }
, machines ? { }
, scenarios ? { }
, programs ? { }
, sets ? { }
  # The architecture that builds run on. It is the guests' too, unless a cell's axis `arch` says otherwise.
, host ? if builtins.currentSystem or null == "aarch64-linux" then "aarch64" else "x86_64"
  # The systems of the flake's `hydraJobs`:
, hydraSystems ? null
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

  labFor = host: guest:
    let
      forGuest = forHost.${host.name};
      call = file: let part = import file; in part (builtins.intersectAttrs (builtins.functionArgs part) lab);

      lab = {
        inherit checked steps host guest forGuest bySystem hydraSystems;
        util = import ./util.nix // call ./inputs.nix;
        # The same lab on a host of that system.
        on = lab.util.find "system" bySystem;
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
        flake = call ./flake-outputs.nix;
      };
    in
    lab;

  # By the host's architecture, then the guests'. Nothing of one is evaluated until it is asked for.
  forHost = builtins.mapAttrs (_: host: builtins.mapAttrs (_: labFor host) architectures) architectures;
  bySystem = builtins.listToAttrs
    (map (one: { name = one.system; value = forHost.${one.name}.${one.name}; }) (builtins.attrValues architectures));
in
forHost.${host}.${host}
