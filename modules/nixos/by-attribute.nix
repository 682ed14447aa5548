# Renames a set's members as the flake's packages are named: the command line splits an attribute path at dots.
set: builtins.listToAttrs (map
  (name: { name = builtins.replaceStrings [ "." ] [ "_" ] name; value = set.${name}; })
  (builtins.attrNames set))
