# Makes a lab: pinlab's own declarations, then those under each of `roots` (folders laid out like this one),
# then the attribute sets given here, which have the shape of the TOML tables.
{ roots ? [ ], ... }@arguments:
let
  call = file: let part = import file; in part (builtins.intersectAttrs (builtins.functionArgs part) lab);

  lab = {
    util = import ./util.nix;
    roots = [ ../.. ] ++ roots;
    extra = removeAttrs arguments [ "roots" ];

    declarations = call ./declarations.nix;
    pins = call ./pins.nix;
    recipes = call ./recipes.nix;
    trees = call ./trees.nix;
    builds = call ./builds.nix;
    kernels = call ./kernels.nix;
    nodes = call ./nodes.nix;
    matrix = call ./matrix.nix;
    cells = call ./cells.nix;
    outputs = call ./outputs.nix;

    # The outputs of a flake.
    flake = builtins.mapAttrs (_: output: { x86_64-linux = output; }) lab.outputs;
  };
in
lab
