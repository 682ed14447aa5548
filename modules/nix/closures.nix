# A user's Nix or Guix package as a variant: its closure, as layers that hold each store item at its own path.
{ util, guest, declarations, pins, recipes, trees }:
with builtins;
let
  inherit (util) optional;

  nameOf = item: substring 33 100 (unsafeDiscardStringContext (baseNameOf "${item}"));
  layer = name: inputs: recipes.run "closures/layer.sh" name ({ archives = ""; debug = ""; } // inputs);

  # `lab` has built it. Each item is a pinned archive, so a layer is made again only if one of its own items changes.
  archived = { own, others, debug }:
    let
      restored = inputs: items: layer "closure-${nameOf (head items)}" (inputs // {
        inherit items;
        archives = map (item: pins.upstreamFile declarations.suites.closures.sources.${item}) items;
        nix = trees.unpack "nix" { packages = trees.closureOnHost "nix"; };
      });
    in
    {
      outputs = head own;
      items = concatLists (own ++ others);
      layers = map (items: restored { } items // { isOwn = true; }) own ++ map (restored { }) others;
      debug = map (item: restored { debug = "1"; } [ item ]) debug;
    };

  # It is yet to be built, so only the builder can list its closure.
  unbuilt = { outputs, debug }: {
    inherit outputs;
    items = [ ];
    layers = [
      (layer "closure"
        {
          exportReferencesGraph = concatLists (genList (at: [ "closure-${toString at}" (elemAt outputs at) ]) (length outputs));
        } // { isOwn = true; })
    ];
    debug = optional (debug != [ ]) (layer "closure-debug" { items = debug; debug = "1"; });
  };

  failed = { name, status, log }: {
    outputs = [ name ];
    items = [ ];
    layers = [ (recipes.run "closures/failure.sh" name { inherit status log; }) ];
    debug = [ ];
  };

  # With the output that holds its programs, as `nix shell` takes it. Of `symbols`, only the debug outputs are taken.
  outputsOf = package: symbols: {
    outputs = util.unique (map (output: "${output}")
      ([ package ] ++ optional (elem "bin" package.outputs or [ ] && !package.outputSpecified or false) package.bin));
    debug = concatMap (one: optional (elem "debug" one.outputs or [ ]) one.debug) ([ package ] ++ symbols);
  };

  closureOf = name: row:
    if row ? closure.failure then failed row.closure.failure
    else if row ? closure then (if row.closure ? own then archived else unbuilt) row.closure
    else if isAttrs row.nix or null then unbuilt (outputsOf row.nix [ ])
    else
      throw ("pinlab: only `lab` can build '${row.nix or row.guix}' of variant '${name}'; "
        + "in a flake, give lib.mkLab that variant with a derivation as its `nix`");
in
{
  inherit outputsOf;

  isPackage = row: row ? closure || row ? nix || row ? guix;

  # In the shape of those of builds.nix. One that takes the place of a variant from Debian keeps none of its files.
  variant = name: declared: rec {
    inherit name;
    row = util.pick ([ "subject" "programs" ] ++ optional (declared ? nix || declared ? guix) "packages") declared;
    closure = closureOf name declared;
    compiled = false;
    against = [ ];
    release = null;
    tree = head closure.layers;
    provenance = {
      inherit (row) subject;
      source = concatStringsSep " " closure.outputs;
      prefix = head closure.outputs;
      closure = sort lessThan closure.items;
    };
  };

  # The layers for some of these variants, from the top down. An item that two of them share is there once.
  stack = variants:
    let
      named = variant: tree: { inherit tree; name = "variant ${variant.name}"; release = null; own = tree.isOwn or false; };
      offered = map (variant: named variant variant.tree) variants
        ++ concatMap (variant: map (named variant) (tail variant.closure.layers)) variants;
      layers = foldl' (kept: one: kept ++ optional (all (other: other.tree != one.tree) kept) one) [ ] offered;
      source = util.pythonSource "pinlab-architectures" [ "architectures.py" ];
      commands = trees.python "commands" source ([ (recipes.recipeFile "closures/commands.py") guest.name ]
        ++ concatMap (variant: variant.closure.outputs) variants ++ [ "--" ] ++ map (one: one.tree) layers);
    in
    optional (variants != [ ]) { tree = commands; name = "commands"; release = null; } ++ layers;
}
