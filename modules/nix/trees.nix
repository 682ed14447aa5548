# Trees of unpacked packages, and the images that guests mount.
{ util, declarations, pins, recipes, cross }:
with builtins;
let
  debsOf = map pins.file;

  dependenciesFirst = packages:
    let
      visit = { left, sorted }@state: key:
        if !left ? ${key} then state
        else
          let
            pin = left.${key};
            after = foldl' visit { left = removeAttrs left [ key ]; inherit sorted; } (map (name: "${name}/${pin.suite}") pin.depends);
          in
          after // { sorted = after.sorted ++ [ pin ]; };
      byKey = listToAttrs (map (pin: { name = pin.key; value = pin; }) packages);
    in
    (foldl' visit { left = byKey; sorted = [ ]; } (attrNames byKey)).sorted;
in
rec {
  unpack = name: { packages, files ? "", finish ? "" }:
    recipes.run "unpack.sh" name { debs = debsOf packages; inherit files finish; } // { pins = packages; };

  set = util.find "package set" declarations.sets;
  closureOf = name: pins.closure (set name).packages;
  closureOnHost = name: pins.host.closure (set name).packages;

  imager = unpack "imager" { packages = closureOnHost "imager"; };
  toolchain = unpack "toolchain" { packages = closureOnHost "toolchain"; };
  runner = unpack "runner" { packages = closureOnHost "runner"; finish = recipes.recipeFile "finish-runner.sh"; };

  sourceArchives = reference:
    let pin = pins.source reference;
    in if pin ? files then filter (file: match ".*[.](debian[.]tar|diff)[.][a-z0-9]+" file.name == null) (pins.sourceFiles reference)
    else [ (recipes.run "packaged-source.sh" "${pin.name}.orig.tar.xz" { deb = pins.file pin; package = pin.name; }) ];

  image = tree: if tree ? isImage then tree else recipes.run "image.sh" "${tree.name}-image" { inherit tree imager; };

  # In place of a tree of `unpack`, for a layer that only guests read.
  imageOnly = { name, pins, ... }: recipes.run "unpacked-image.sh" "${name}-image"
    {
      inherit imager;
      debs = debsOf pins;
      files = "";
      finish = "";
      unpack = recipes.recipeFile "unpack.sh";
      pack = recipes.recipeFile "image.sh";
    } // { inherit pins; isImage = true; };

  pythonWith = run: name: modulePath: arguments: run "python.sh" name { inherit runner modulePath arguments; };
  python = pythonWith recipes.run;

  # A release's files under /opt/releases/NAME, to lie on `root`. `number` tells the releases of one node apart.
  relocated = { name, number, commands, root, trees }: python "release-${name}" ""
    ([ (recipes.recipeFile "relocate.py") name (toString number) commands root ] ++ trees);

  nothing = unpack "nothing" { packages = [ ]; };
  installer = relocated {
    name = "installer";
    number = 9;
    commands = nothing;
    root = nothing;
    trees = [ (unpack "installer" { packages = closureOnHost "installer"; }) ];
  };

  # What the maintainer scripts of `packages` add to the layers `over`. They find the layers `present` installed.
  # ucf, which makes configuration files, works only if dpkg knows of it.
  setUp = name: { packages, over, present ? [ ] }: pythonWith cross.run "set-up-${name}" "" (
    [ "${recipes.recipeFile "set_up"}/install.py" installer ] ++ cross.emulator ++ present ++ [ "--" ] ++ over ++ [ "--" ]
    ++ debsOf (dependenciesFirst ([ (pins.package "ucf") ] ++ packages))
  );

  # What `references` need beyond `present`. The name follows the contents, so that equal trees are built once.
  beyond = beyondIn pins;
  beyondOnHost = beyondIn pins.host;
  beyondIn = { closure, ... }: present: references:
    let packages = pins.without present (closure references);
    in util.optional (packages != [ ]) (unpack "packages-${(pins.parse (head references)).name}" { inherit packages; });

  # Debian's debug packages where they are pinned, else names recovered from static archives, pinned or of `dev_packages`.
  # Releases have files of the same name, so each is taken alone.
  symbols = { symbols ? [ ], dev_packages ? [ ], ... }:
    concatMap (symbolsOfRelease (pins.closure dev_packages)) (attrValues (groupBy pins.suiteOf symbols));

  symbolsOfRelease = development: references:
    let
      inherit (pins.parse (head references)) name;
      debug = pins.debugPackages references;
      stripped = filter (pin: !pin ? debug) (map pins.package references);
      # Another version's archive could give a function a wrong name.
      build = pin: [ pin.suite (dirOf pin.path) pin.version ];
      found = concatMap (pin: util.optional (pin ? static) "${pin.static}/${pin.suite}") stripped;
      archives = filter (pin: match ".*-dev" pin.name != null && elem (build pin) (map build stripped))
        (development ++ pins.without development (map pins.package (util.unique found)));
    in
    util.optional (debug != [ ]) (unpack "debug-${name}" { packages = debug; })
    ++ util.optional (archives != [ ]) (python "symbols-${name}" "" [
      "${recipes.recipeFile "symbols"}/recover.py"
      (unpack "stripped-${name}" { packages = stripped; })
      (unpack "archives-${name}" { packages = archives; })
    ]);

  place = name: targets: recipes.run "place.sh" name {
    targets = attrNames targets;
    paths = attrValues targets;
  };
}
