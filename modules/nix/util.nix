# The few list and string helpers that the lab needs, since it must evaluate without nixpkgs.
with builtins;
rec {
  optional = condition: value: if condition then [ value ] else [ ];
  optionals = condition: values: if condition then values else [ ];
  unique = foldl' (seen: item: if elem item seen then seen else seen ++ [ item ]) [ ];
  reverse = items: genList (index: elemAt items (length items - 1 - index)) (length items);
  merge = foldl' (all: some: all // some) { };
  genAttrs = names: f: listToAttrs (map (name: { inherit name; value = f name; }) names);
  mapAttrsToList = f: set: attrValues (mapAttrs f set);
  filterAttrs = keep: set: removeAttrs set (filter (name: !keep name set.${name}) (attrNames set));
  pick = names: intersectAttrs (genAttrs names (_: null));
  lines = items: concatStringsSep "\n" (map (item: "${item}") items);

  storeName = name:
    concatStringsSep "" (map (part: if isList part then "_" else part) (split "[^A-Za-z0-9+._=-]" name));

  # Renames a set's members as a flake's outputs: the command line splits an attribute path at dots.
  asOutputs = prefix: set: listToAttrs (mapAttrsToList
    (name: value: { name = replaceStrings [ "." ] [ "_" ] (storeName (prefix + name)); inherit value; })
    set);

  find = kind: set: name:
    set.${name} or (throw "pinlab: unknown ${kind} '${name}'; choose from: ${concatStringsSep ", " (attrNames set)}");

  # Copies one file or folder to the store alone, so that an edit elsewhere rebuilds nothing.
  input = location: inputAs (baseNameOf (toString location)) location;
  inputAs = name: location: path {
    name = storeName (unsafeDiscardStringContext name);
    path = location;
    filter = file: _: baseNameOf file != "__pycache__";
  };

  # Only the Python that a derivation imports, so that an edit to the report reruns no cell. `parts` are patterns.
  pythonSource = name: parts: path {
    inherit name;
    path = ../../scripts;
    filter = file: _:
      let relative = substring (stringLength (toString ../../scripts) + 1) (-1) file;
      in baseNameOf file != "__pycache__"
        && match "pinlab(/(__init__.py|errors.py|${concatStringsSep "|" parts}))?" relative != null;
  };
}
