# Local files as steps. Each is taken alone, so that an edit elsewhere rebuilds nothing.
{ steps }:
with builtins;
let
  inherit (import ./util.nix) storeName;
in
rec {
  input = location: inputAs (baseNameOf (toString location)) location;
  inputAs = name: inputOnly name null;

  # Of a folder, what matches the regular expression `only` in its path from there.
  inputOnly = name: only: location: steps.file { name = storeName (unsafeDiscardStringContext name); inherit location only; };

  # A folder without the file `name`. A regular expression cannot say "not", so this lists the ways to differ.
  inputWithout = name: location:
    let
      size = stringLength name;
      differs = genList (at: ".{${toString at}}[^${substring at 1 name}].*") size;
    in
    inputOnly (baseNameOf (toString location))
      (concatStringsSep "|" (differs ++ [ ".{0,${toString (size - 1)}}" ".{${toString (size + 1)},}" ]))
      location;

  # Only the Python that a step imports, so that an edit to the report reruns no cell. `parts` are patterns.
  pythonSource = name: parts:
    inputOnly name "pinlab(/(__init__.py|architectures.py|errors.py|${concatStringsSep "|" parts}))?" ../../scripts;

  # A short hash of a folder's contents, the same whatever builds.
  fingerprint = location: unsafeDiscardStringContext
    (substring 0 12 (baseNameOf ((import ./steps/derivation.nix).file { name = "source"; inherit location; })));
}
