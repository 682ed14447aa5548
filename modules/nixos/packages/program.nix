# What a package takes from a folder of modules/programs: its description, and its source beside those that it uses.
name:
let
  programs = ../../programs;
  row = builtins.fromTOML (builtins.readFile (programs + "/${name}/program.toml"));
  folders = map (folder: toString (programs + "/${folder}")) ([ name ] ++ row.uses or [ ]);
in
{
  inherit (row) description;
  sourceRoot = "source/${name}";
  src = builtins.path {
    name = "source";
    path = programs;
    filter = file: _: dirOf file != toString programs || builtins.elem file folders;
  };
}
