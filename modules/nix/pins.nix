# Turns references (NAME or NAME/SUITE) into pinned files.
{ util, steps, host, guest, declarations }:
with builtins;
let
  # As `Scope` in scripts/pinlab/pins/lock.py names them.
  lockOf = arch: suite: if arch.name == "x86_64" then suite else "${suite}.${arch.debian}";
  addedFor = suite: "${suite}.${host.debian}-for-${guest.debian}";

  # Of the locks that a suite has, the first goes first.
  finder = table: arch: locksOf: reference:
    let
      inherit (parse reference) name suite;
      found = filter (lock: declarations.suites.${lock}.${table} or { } ? ${name}) (locksOf suite);
    in
    if found != [ ] then declarations.suites.${head found}.${table}.${name} // { inherit name suite; key = "${name}/${suite}"; }
    else if guest == host then throw "pinlab: '${reference}' is not pinned; run `lab pin`"
    else throw "pinlab: '${reference}' is not pinned for ${arch.name}; run `lab pin --arch ${guest.name}`";

  packagesOf = arch: locksOf: rec {
    package = finder "packages" arch locksOf;
    closure = references: sort (a: b: a.key < b.key) (genericClosure {
      startSet = map package references;
      operator = pin: map (name: package "${name}/${pin.suite}") pin.depends;
    });
  };
  ofGuest = packagesOf guest (suite: [ (lockOf guest suite) ]);
  ofHost = packagesOf host (suite: [ (addedFor suite) (lockOf host suite) ]);

  defaultSuite = "trixie";

  parse = reference:
    let parts = match "([^/]+)/(.+)" reference;
    in if parts == null then { name = reference; suite = defaultSuite; } else { name = head parts; suite = elemAt parts 1; };
in
rec {
  inherit defaultSuite parse;
  inherit (ofGuest) package closure;
  # The same two, for what runs on the host.
  host = ofHost;

  suiteOf = reference: (parse reference).suite;

  without = present: wanted:
    let known = util.genAttrs (map (pin: pin.key) present) (_: true);
    in filter (pin: !known ? ${pin.key}) wanted;

  debugPackages = references:
    concatMap (pin: util.optional (pin ? debug) (package "${pin.debug}/${pin.suite}")) (map package references);

  file = pin: steps.download {
    name = util.storeName (baseNameOf pin.path);
    url = "https://snapshot.debian.org/archive/${pin.archive or "debian"}/${pin.snapshot}/${pin.path}";
    inherit (pin) sha256;
  };

  # The source of Debian's kernels, with Debian's patches applied, comes as a binary package.
  source = reference:
    if isUpstream reference then upstream reference
    else if match "linux-source-.*" reference != null then package reference
    else finder "sources" guest (suite: [ suite ]) reference;

  isUpstream = reference: match ".*:.*" reference != null;
  upstream = key: declarations.suites.upstream.sources.${key} or (throw "pinlab: '${key}' is not pinned; run `lab pin`");

  # Only an archive is a plain download. `lab fetch` makes the others, and puts them in the store.
  upstreamFile = pin:
    let entry = head pin.files; in steps.download {
      name = util.storeName entry.path;
      url = if match "(https?|file):.*" pin.snapshot != null then pin.snapshot else "file:///run-lab-fetch-for/${entry.path}";
      inherit (entry) sha256;
    };

  sourceFiles = reference:
    let pin = source reference;
    in if isUpstream reference then [ (upstreamFile pin) ] else map (entry: file (entry // { inherit (pin) snapshot; })) pin.files;

  versions = pins: listToAttrs (map (pin: { name = pin.key; value = pin.version; }) pins);
}
