# A flake's outputs, for each system that the lab is pinned for. `lab pin --arch` adds one.
{ util, roots, on, bySystem, hydraSystems, outputs }:
with builtins;
let
  # Of the locks that hold packages. Their names are those of `Scope` in scripts/pinlab/pins/lock.py.
  architecturesIn = folder: concatMap
    (file:
      let scope = match "[^.]+([.]([a-z0-9]+))?[.]json" file;
      in util.optional (scope != null && (fromJSON (readFile (folder + "/${file}"))).packages or { } != { })
        (if elemAt scope 1 == null then "amd64" else elemAt scope 1))
    (if pathExists folder then attrNames (readDir folder) else [ ]);
  pinned = map (root: architecturesIn (root + "/profiles/pins")) (tail roots);
  isPinned = _: lab: all (some: some == [ ] || elem lab.host.debian some) pinned;
  offered = util.filterAttrs isPinned bySystem;

  labsWith = output:
    # These need only pinlab's own pins, and are the way to run `lab pin` on another system.
    if elem output [ "apps" "devShells" ] then bySystem
    else if output != "hydraJobs" then offered
    else if hydraSystems != null then util.genAttrs hydraSystems on
    # Hydra and `nix flake check` take the jobs of every system, and a lab may not have been written for both.
    else if offered ? x86_64-linux then util.pick [ "x86_64-linux" ] offered
    else offered;
in
mapAttrs (output: _: mapAttrs (_: lab: lab.outputs.${output}) (labsWith output)) outputs
