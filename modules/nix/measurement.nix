# `lab measure` of a package as one step: the flake's `lib.measure`, and `measurement` for Guix.
{ util, guest, forGuest, recipes, trees, cells }:
with builtins;
{ name
  # `outputs` and `debug`, as closures.nix takes them:
, closure
, command
, setup ? ""
, env ? { }
, copies ? { }
, seeds ? 3
, memory ? null
, accept ? [ ]
, limits ? { }
, arch ? guest.name
}:
let
  declaration = fromTOML (readFile ../measure/scenario.toml);
  must = holds: what: holds || throw "pinlab: ${what}";
  locales = filter (value: !elem value [ "" "C" "POSIX" ])
    (attrValues (util.filterAttrs (variable: _: match "LANG|LC_.*" variable != null) env));
  cell = cells.run {
    scenario = "measure";
    backend = "exact";
    axes = (util.find "architecture" forGuest arch).matrix.implied;
    declared = declaration // {
      directory = ../measure;
      nodes.machine = declaration.nodes.machine // (if memory == null then { } else { inherit memory; });
    };
    packages.machine.${util.storeName name} = { subject = name; inherit closure; };
    copies = util.prefixed "/work/" copies;
    seeds = genList (index: index + 1) seeds;
    settings = { inherit command setup accept locales; variables = env; stdin = null; notes = [ ]; edited = [ ]; };
  };
in
assert must (isList command && command != [ ] && all isString command) "`command` is a list of words, such as [ \"bench\" \"-n\" \"5\" ]";
assert must (isInt seeds && seeds > 0) "`seeds` is how many to run, such as 3";
assert must (all (most: isInt most || isFloat most) (attrValues limits))
  "`limits` has a number for each metric; quote a name with a dot, as in { \"instructions.total\" = 1000000; }";
trees.python "${name}-measurement" (util.pythonSource "pinlab-hydra" recipes.lists.python.hydra)
  [ "-m" "pinlab.nixos.hydra" cell (toJSON limits) ]
