# The points of a scenario's axes at one size. scripts/pinlab/declarations/matrix.py does the same for `lab`.
{ util, declarations, host, guest, forGuest }:
with builtins;
let
  strings = map toString;

  valuesOf = axis:
    if axis ? values then strings axis.values
    else attrNames (util.filterAttrs (_: row: elem row.subject (declarations.subjectsOf axis)) declarations.variants);

  # Every scenario has the axes `kernel`, `cpus` and `arch`, whether it declares them or not.
  axesOf = scenario: {
    kernel.values = declarations.kernels;
    cpus.values = genList (index: index + 1) 8;
    arch.values = attrNames forGuest;
  } // scenario.axes or { };

  product = choices: foldl'
    (points: name: concatMap (point: map (value: point // { ${name} = value; }) choices.${name}) points)
    [{ }]
    (attrNames choices);

  # By option of an opt-out: whether an axis's value meets what is given there.
  conditionsOn = arch:
    let variant = util.find "variant" forGuest.${arch}.declarations.variants; in {
      when = value: some: elem value (strings some);
      unless = value: some: !elem value (strings some);
      below = value: limit: fromJSON value < limit;
      subject = value: elem (variant value).subject;
      lacks = value: feature: any (row: elem (variant value).subject row.subjects && elem feature row.lacks or [ ])
        (filter (row: row ? provides) (attrValues declarations.programs));
      source = value: elem (variant value).source or null;
      without_flags = value: some: variant value ? source && !any (flag: elem flag some) (variant value).flags or [ ];
    };

  archOf = point: point.arch or "x86_64";
  isForAnotherGuest = point: value: declarations.variants.${value}.only_on or (archOf point) != archOf point;
  withCounterparts = point: mapAttrs
    (_: value: if isForAnotherGuest point value then declarations.variants.${value}.counterpart or value else value)
    point;

  skipped = scenario: backend: point:
    let
      conditions = conditionsOn (archOf point);
      holds = rule: option: all
        (axis: conditions.${option} (point // { inherit backend; arch = archOf point; }).${axis} or null rule.${option}.${axis})
        (attrNames rule.${option} or { });
    in
    backend == "native" && archOf point != host.name || any (isForAnotherGuest point) (attrValues point)
    || any (rule: all (holds rule) (attrNames conditions)) (attrValues (scenario.skip or { }));
in
rec {
  # A cell without the axis is x86-64's, so that a cell has one name on every host.
  implied = if guest.name == "x86_64" then { } else { arch = guest.name; };

  points = scenario: size: backend:
    let
      axes = scenario.axes or { };
      chosen = name: values: if values == "all" then valuesOf (util.find "axis" (axesOf scenario) name) else strings values;
      defaults = mapAttrs (_: axis: [ (toString (axis.default or (head (valuesOf axis)))) ]) axes;
      slices =
        if scenario.${size} or { } != { } then map (slice: defaults // mapAttrs chosen slice) (attrValues scenario.${size})
        else if size == "quick" then [ defaults ]
        else [ (mapAttrs (_: valuesOf) axes) ];
    in
    filter (point: !skipped scenario backend point) (util.unique (map (point: withCounterparts (implied // point)) (concatMap product slices)));

  # The point that has `axes`, and is otherwise the scenario's first.
  choose = { scenario, backend, size ? "quick", axes ? { }, ... }:
    let
      declared = util.find "scenario" declarations.scenarios scenario;
      given = mapAttrs (axis: value: seq (util.find "axis" (axesOf declared) axis) (toString value)) axes;
      pointsOf = scenario: (util.find "architecture" forGuest (given.arch or guest.name)).matrix.points scenario size backend;
      all = pointsOf declared ++ pointsOf (removeAttrs declared [ "skip" ]);
      point = (if all == [ ] then { } else head all) // given;
    in
    if skipped declared backend point then throw "pinlab: scenario '${scenario}' skips ${toJSON point} on ${backend}; set other axes"
    else point;

  # Puts an axis's value wherever `@AXIS@` stands.
  substitute = axes:
    let
      visit = value:
        if isString value then replaceStrings (map (name: "@${name}@") (attrNames axes)) (attrValues axes) value
        else if isList value then map visit value
        else if isAttrs value then mapAttrs (_: visit) value
        else value;
    in
    visit;
}
