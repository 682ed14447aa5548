# Keeps steps as data, for a builder that is not Nix. docs/reference/architecture.org has the format. This needs no store.
with builtins;
let
  # A vertex is { key; step; needs; }, where `step` is plain data, and `needs` are vertices.
  closure = vertices: genericClosure { startSet = vertices; operator = vertex: vertex.needs; };
  reference = vertex: "<step:${vertex.key}>";

  # A step that is put into a string takes all its vertices along, in a form that survives `toJSON`.
  bracket = "<pinlab-graph-5b1e0c7d>";
  special = [ "%" "\"" "\\" ];
  escaped = [ "%25" "%22" "%5C" ];
  embed = vertex: bracket + replaceStrings special escaped
    (toJSON (map (one: one // { needs = [ ]; }) (closure [ vertex ]))) + bracket;
  extract = text:
    let pieces = filter isString (split bracket text);
    in genList
      (index:
        let piece = elemAt pieces index; vertices = fromJSON (replaceStrings escaped special piece);
        in if bitAnd index 1 == 0 then leaf piece else { data = reference (head vertices); needs = vertices; })
      (length pieces);

  leaf = data: { inherit data; needs = [ ]; };
  joined = data: parts: { inherit data; needs = concatMap (part: part.needs) parts; };

  # `value` as plain data, and the vertices that it refers to.
  flatten = value:
    if value ? vertex.key then { data = value.outPath; needs = [ value.vertex ]; }
    else if isAttrs value then let parts = mapAttrs (_: flatten) value; in joined (mapAttrs (_: part: part.data) parts) (attrValues parts)
    else if isList value then let parts = map flatten value; in joined (map (part: part.data) parts) parts
    else if isPath value || isString value && hasContext value then throw "pinlab: only Nix can reach ${toString value}; take it with util.input"
    else if isString value then let parts = extract value; in joined (concatStringsSep "" (map (part: part.data) parts)) parts
    else leaf value;

  stepOf = kind: finish: fields:
    let
      flat = flatten fields;
      step = finish flat.data // { inherit kind; };
      vertex = { key = substring 0 32 (hashString "sha256" (toJSON step)); inherit step; inherit (flat) needs; };
      embedded = embed vertex;
    in
    # With this type, `==` looks at `outPath` alone.
    { type = "derivation"; inherit (fields) name; inherit vertex; outPath = reference vertex; __toString = _: embedded; };
in
{
  download = stepOf "download" (step: step);
  seed = stepOf "seed" (step: removeAttrs step [ "dataSha256" "system" ]);
  file = fields: stepOf "file" (step: step) (fields // { location = unsafeDiscardStringContext (toString fields.location); });
  recipe = stepOf "recipe" (step: step // { environment = mapAttrs (_: toString) step.environment; });
  json = stepOf "text" (step: removeAttrs step [ "value" ] // { text = toJSON step.value; });

  # Whoever reads a graph runs the check before asking for anything else.
  afterCheck = _: step: step;

  graphOf = wanted:
    let flat = flatten wanted;
    in {
      wanted = flat.data;
      steps = listToAttrs (map (vertex: { name = vertex.key; value = vertex.step; }) (closure flat.needs));
    };
}
