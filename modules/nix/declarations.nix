# Reads the declarations under each of `roots`. Later roots, and then `extra`, add to and replace earlier ones.
{ util, roots, extra }:
with builtins;
let
  inherit (util) find genAttrs merge;

  byteOrderMark = fromJSON ''"\ufeff"'';
  # Nix's parser would keep a carriage return in a text of several lines.
  readText = file: replaceStrings [ byteOrderMark "\r\n" ] [ "" "\n" ] (readFile file);
  readTOML = file: fromTOML (readText file);
  entries = folder: if pathExists folder then attrNames (readDir folder) else [ ];
  filesEndingIn = suffix: folder:
    map (name: folder + "/${name}") (filter (name: match "[^.].*[.]${suffix}" name != null) (entries folder));
  everywhere = relative: map (root: root + "/${relative}") roots;

  # Paths in a table are relative to its file.
  tablesIn = relative: anchor: merge (map
    (file: mapAttrs (_: anchor (dirOf file)) (readTOML file))
    (concatMap (filesEndingIn "toml") (everywhere relative)));

  foldersIn = parent: file: genAttrs
    (filter (name: pathExists (parent + "/${name}/${file}")) (entries parent))
    (name: readTOML (parent + "/${name}/${file}") // { directory = parent + "/${name}"; });

  # A list grows by inheritance; anything else is replaced.
  inheritance = kind: rows:
    let
      resolve = seen: name:
        let
          row = find kind rows name;
          parent = resolve (seen ++ [ name ]) row.inherits;
        in
        if elem name seen then throw "pinlab: ${kind} '${name}' inherits from itself"
        else if row ? inherits then
          parent // mapAttrs (key: value: if isList value then parent.${key} or [ ] ++ value else value) row
        else row;
    in
    mapAttrs (name: _: resolve [ ] name) rows;

  # The options of a kernel's configuration fragment, so that an edit to its comments rebuilds nothing.
  kernelOptions = file: concatMap
    (line:
      let unset = match "# (CONFIG_[A-Za-z0-9_]+) is not set" line;
      in if unset != null then [ "${head unset}=n" ] else util.optional (match "[ \t]*(#.*)?" line == null) line)
    (filter isString (split "\n" (readText file)));

  anchorFiles = folder: row:
    let anchor = file: if isString file && substring 0 1 file != "/" then folder + "/${file}" else file;
    in row // { patches = map anchor (row.patches or [ ]); } // (
      if row ? fragments then { flags = concatMap kernelOptions (map anchor row.fragments) ++ row.flags or [ ]; } else { }
    );

  variantRows = tablesIn "profiles/variants" anchorFiles // extra.variants or { };
  # A change is made to the finished row, so rows that inherit from it stay as declared.
  changed = name: row: (inheritance "variant" {
    declared = removeAttrs row [ "inherits" ];
    changed = extra.changes.${name} or { } // { inherits = "declared"; };
  }).changed;

  # Two pins of one file add up, since one that was pinned for its symbols alone lists no dependencies.
  laterPin = earlier: later:
    if earlier.sha256 or null != later.sha256 then later
    else earlier // later // { depends = util.unique (earlier.depends ++ later.depends); };

  locks = map (file: fromJSON (readFile file)) (concatMap (filesEndingIn "json") (everywhere "profiles/pins"))
    ++ extra.pins or [ ];
in
rec {
  variants = mapAttrs (name: row: removeAttrs (changed name row) [ "inherits" ]) (inheritance "variant" variantRows);
  # As a node names them: without "linux-".
  kernels = concatMap
    (name: let short = match "linux-(.*)" name; in util.optionals (short != null && variants.${name}.subject == "linux") short)
    (attrNames variants);
  machines = tablesIn "profiles/machines" (_: row: row) // extra.machines or { };
  sets = merge (map readTOML (filter pathExists (everywhere "profiles/pins/sets.toml"))) // extra.sets or { };
  scenarios = merge (map (parent: foldersIn parent "scenario.toml") (everywhere "tests/scenarios"))
    // extra.scenarios or { };
  programs = merge (map (parent: foldersIn parent "program.toml") (everywhere "modules/programs"))
    // extra.programs or { };
  programsOf = scenario: foldersIn scenario.directory "program.toml";

  recipe = name:
    let found = filter pathExists (everywhere "modules/recipes/subjects/${name}.sh");
    in if found == [ ] then throw "pinlab: no recipe modules/recipes/subjects/${name}.sh" else head (util.reverse found);

  suites = mapAttrs
    (_: documents: {
      packages = zipAttrsWith (_: foldl' laterPin null) (map (document: document.packages or { }) documents);
      sources = merge (map (document: document.sources or { }) documents);
    })
    (groupBy (document: document.suite) (filter (document: document ? suite) locks));
}
