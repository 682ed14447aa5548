# The folder from which nixpkgs's Python imports `pinlab`. It lacks the rest of `lab`, whose edits then rebuild nothing.
let
  root = toString ../../scripts;
  wanted = "pinlab(/(__init__.py|errors.py|(backends|dbus|declarations|driver|nixos|results)(/.*)?))?";
in
builtins.path {
  name = "pinlab-for-nixos";
  path = ../../scripts;
  filter = file: _: baseNameOf file != "__pycache__"
    && builtins.match wanted (builtins.substring (builtins.stringLength root + 1) (-1) file) != null;
}
