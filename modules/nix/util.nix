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

  # A row with what its table `on.ARCH` adds to its lists.
  forGuest = arch: row:
    removeAttrs row [ "on" ] // mapAttrs (key: added: row.${key} or [ ] ++ added) row.on.${arch} or { };

  # Over the files that a variant's row names. Whatever has the wrong type stays as it is, for the schema to name.
  mapFiles = f: row:
    let
      option = name: value:
        if elem name [ "patches" "fragments" ] && isList value then map f value
        else if name == "on" && isAttrs value then mapAttrs (_: mapFiles f) value
        else value;
    in
    if isAttrs row then mapAttrs option row else row;

  storeName = name:
    concatStringsSep "" (map (part: if isList part then "_" else part) (split "[^A-Za-z0-9+._=-]" name));

  renamed = rename: set: listToAttrs (mapAttrsToList (name: value: { name = rename name; inherit value; }) set);
  prefixed = prefix: renamed (name: prefix + name);
  # As a flake's outputs: the command line splits an attribute path at dots.
  asOutputs = renamed (name: replaceStrings [ "." ] [ "_" ] (storeName name));

  find = kind: set: name:
    set.${name} or (throw "pinlab: unknown ${kind} '${name}'; choose from: ${concatStringsSep ", " (attrNames set)}");
}
