# How `lab` asks for derivations. `request` is a JSON file: arguments of default.nix, and a list of wants.
{ request }:
with builtins;
let
  asked = fromJSON (readFile request);
  asPath = text: /. + text;
  lab = import ./. (asked.lab // {
    roots = map asPath asked.lab.roots;
    scenarios = mapAttrs (_: row: row // { directory = asPath row.directory; }) asked.lab.scenarios;
  });
  ownOutputs = (import ./. { }).outputs;
  answer = {
    inherit (lab.cells) plan run;
    variant = { name }: (lab.util.find "variant" lab.builds.variants name).tree;
    program = { name }: lab.builds.program lab.declarations.programs [ lab.kernels.${lab.nodes.defaultKernel}.forModules ] name;
    # pinlab's own, whatever the request adds.
    output = { path }: foldl' (set: name: lab.util.find "output" set name) ownOutputs path;
  };
in
map (want: answer.${want.kind} want.of) asked.wants
