# Reads the declarations under each of `roots`. Later roots, and then `extra`, add to and replace earlier ones.
{ util, roots, extra, guest }:
with builtins;
let
  inherit (util) find genAttrs merge;
  forGuest = mapAttrs (_: util.forGuest guest.name);

  byteOrderMark = fromJSON ''"\ufeff"'';
  # Nix's parser would keep a carriage return in a text of several lines.
  readText = file: replaceStrings [ byteOrderMark "\r\n" ] [ "" "\n" ] (readFile file);
  readTOML = file: fromTOML (readText file);
  entries = folder: if pathExists folder then attrNames (readDir folder) else [ ];
  filesEndingIn = suffix: folder:
    map (name: folder + "/${name}") (filter (name: match "[^.].*[.]${suffix}" name != null) (entries folder));
  everywhere = relative: map (root: root + "/${relative}") roots;

  tablesIn = relative: read: merge (map read (concatMap (filesEndingIn "toml") (everywhere relative)));

  foldersWith = file: parent: filter (name: pathExists (parent + "/${name}/${file}")) (entries parent);
  foldersIn = parent: file: genAttrs (foldersWith file parent)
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
          removeAttrs parent [ "counterpart" ] // mapAttrs (key: value: if isList value then parent.${key} or [ ] ++ value else value) row
        else row;
    in
    mapAttrs (name: _: resolve [ ] name) rows;

  # The options of a kernel's configuration fragment, so that an edit to its comments rebuilds nothing.
  kernelOptions = file: concatMap
    (line:
      let unset = match "# (CONFIG_[A-Za-z0-9_]+) is not set" line;
      in if unset != null then [ "${head unset}=n" ] else util.optional (match "[ \t]*(#.*)?" line == null) line)
    (filter isString (split "\n" (readText file)));

  # Paths in a table are relative to its file.
  readVariants = table:
    let
      anchor = file: if isString file && substring 0 1 file != "/" then dirOf table + "/${file}" else file;
    in
    mapAttrs (_: util.mapFiles anchor) (readTOML table);

  # A folder as `source` is what `--source` makes of one. The schema sees only its text.
  withFolders = table: mapAttrs
    (_: row:
      if isString row.source or null && match "[.][.]?(/.*)?" row.source != null
      then row // { folder = dirOf table + "/${row.source}"; } else row)
    (readVariants table);

  withFragments = row:
    row // (if row ? fragments then { flags = concatMap kernelOptions row.fragments ++ row.flags or [ ]; } else { });

  variantRows = mapAttrs (_: withFragments) (forGuest (tablesIn "profiles/variants" withFolders // extra.variants or { }));
  # A change is made to the finished row, so rows that inherit from it stay as declared.
  changed = name: row:
    let change = extra.changes.${name} or { };
    in (inheritance "variant" {
      declared = removeAttrs (if change ? from_source then declaredVariants.${change.from_source} else row) [ "inherits" ];
      changed = util.pick [ "counterpart" ] row // change // { inherits = "declared"; };
    }).changed;
  declaredVariants = inheritance "variant" variantRows;

  # An heir with another source has its parent's `folder` too.
  withTree = row: removeAttrs row [ "folder" "inherits" ] // (
    if row ? tree || !row ? folder || substring 0 1 row.source != "." then { }
    else { tree = row.folder + "/${row.source_folder or "."}"; tree_origin = "the folder ${baseNameOf row.folder}"; }
  );

  # Two pins of one file add up, since one that was pinned for its symbols alone lists no dependencies.
  laterPin = earlier: later:
    if earlier.sha256 or null != later.sha256 then later
    else earlier // later // { depends = util.unique (earlier.depends ++ later.depends); };

  # A lab's files for the schema, by a path that starts with `label`: tables to write, and files and folders to copy.
  writtenIn = label: root:
    let
      byPath = folder: names: read: util.prefixed "${label}/${folder}/" (genAttrs names (name: read (root + "/${folder}/${name}")));
      files = folder: suffix: byPath folder (map baseNameOf (filesEndingIn suffix (root + "/${folder}")));
      folders = parent: file: byPath parent (foldersWith file (root + "/${parent}")) (folder: folder);
    in
    {
      variants = files "profiles/variants" "toml" readVariants;
      copies = merge
        (map (some: some (file: file)) [
          (files "profiles/machines" "toml")
          (files "profiles/pins" "toml")
          (files "modules/recipes/subjects" "sh")
        ]) // folders "tests/scenarios" "scenario.toml" // folders "modules/programs" "program.toml";
    };

  # The same for the attribute sets, as if they were one more lab.
  given =
    let
      label = "${toString (length roots)}/mkLab";
      folders = kind: parent: file: util.mapAttrsToList
        (name: row: {
          tables."${label}/${parent}/${name}/${file}" = removeAttrs row [ "directory" ];
          copies."${label}/${parent}/${name}" = row.directory or (throw "pinlab: '${name}' of `${kind}` needs a `directory`");
        })
        extra.${kind};
    in
    [{
      variants."${label}/profiles/variants/variants.toml" = extra.variants;
      tables."${label}/profiles/machines/machines.toml" = extra.machines;
      tables."${label}/profiles/pins/sets.toml" = extra.sets;
    }]
    ++ folders "scenarios" "tests/scenarios" "scenario.toml" ++ folders "programs" "modules/programs" "program.toml";

  locks = map (file: fromJSON (readFile file)) (concatMap (filesEndingIn "json") (everywhere "profiles/pins"))
    ++ extra.pins or [ ];
in
rec {
  variants = mapAttrs (name: row: withTree (changed name row)) declaredVariants;
  # As a node names them: without "linux-".
  kernels = concatMap
    (name: let short = match "linux-(.*)" name; in util.optionals (short != null && variants.${name}.subject == "linux") short)
    (attrNames variants);
  machines = tablesIn "profiles/machines" readTOML // extra.machines or { };
  sets = forGuest (merge (map readTOML (filter pathExists (everywhere "profiles/pins/sets.toml"))) // extra.sets or { });
  scenarios = merge (map (parent: foldersIn parent "scenario.toml") (everywhere "tests/scenarios"))
    // extra.scenarios or { };
  programs = forGuest (merge (map (parent: foldersIn parent "program.toml") (everywhere "modules/programs"))
    // extra.programs or { });
  programsOf = scenario: forGuest (foldersIn scenario.directory "program.toml");

  # By subject, the name of the program that provides an interface for it.
  adaptersOf = interface: merge (util.mapAttrsToList
    (name: row: genAttrs (util.optionals (row.provides or null == interface) row.subjects) (_: name))
    programs);
  # Of an axis or a program.
  subjectsOf = row: if row ? interface then attrNames (adaptersOf row.interface) else row.subjects or [ ];

  written = zipAttrsWith (_: merge)
    (genList (index: writtenIn "${toString index}/${if index == 0 then "pinlab" else "lab"}" (elemAt roots index)) (length roots) ++ given);

  recipeOf = row:
    let
      byToolchain = util.optional (row ? toolchain) (if match "golang.*" row.toolchain == null then "cargo" else "go");
      names = if row ? recipe then [ row.recipe ] else [ row.subject ] ++ byToolchain ++ [ "generic" ];
      found = concatMap (name: util.reverse (filter pathExists (everywhere "modules/recipes/subjects/${name}.sh"))) names;
    in
    if found == [ ] then throw "pinlab: no recipe modules/recipes/subjects/${row.recipe}.sh" else head found;

  suites = mapAttrs
    (_: documents: {
      packages = zipAttrsWith (_: foldl' laterPin null) (map (document: document.packages or { }) documents);
      sources = merge (map (document: document.sources or { }) documents);
    })
    (groupBy (document: document.suite) (filter (document: document ? suite) locks));
}
