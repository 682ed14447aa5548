# Each row of profiles/variants as a package of nixpkgs with the row's patches and flags, or the reason why not.
lab: pkgs:
with builtins;
let
  inherit (lab) pins util;

  # nixpkgs keeps another release under a name such as openssl_3_5 or gnupg24.
  attributesOf = subject: release:
    [ subject ] ++ util.optionals (release != null) [
      "${subject}_${replaceStrings [ "." ] [ "_" ] release}"
      "${subject}${replaceStrings [ "." ] [ "" ] release}"
    ];

  # nixpkgs has dropped wolfSSL, so its tools build the pinned source.
  ownPackages.wolfssl = row: pkgs.callPackage ./packages/wolfssl.nix {
    version = upstreamVersion row;
    src = head (filter (file: match ".*[.]orig[.]tar[.][a-z0-9]+" file.name != null) (pins.sourceFiles row.source));
  };

  hasPrefix = prefix: text: substring 0 (stringLength prefix) text == prefix;
  versionOf = package: package.version or (parseDrvName package.name).version;
  isForeign = reference: pins.suiteOf reference != pins.defaultSuite;
  upstreamVersion = row: elemAt (match "([0-9]+:)?([0-9.]*[0-9]|).*" (pins.source row.source).version) 1;

  # The release that a row insists on, by its name or by a source from another suite. Else nixpkgs's will do.
  releaseOf = name: row:
    let named = match "-([0-9]+([.][0-9]+)*)(-.*)?" (substring (stringLength row.subject) (-1) name);
    in
    if hasPrefix row.subject name && named != null then head named
    else if row ? source && isForeign row.source then head (match "([0-9]*([.][0-9]+)?).*" (upstreamVersion row))
    else null;

  stock = name: row:
    let
      release = releaseOf name row;
      # A package that was removed stays as an attribute that throws.
      exists = attribute: let found = tryEval (pkgs.${attribute}.type or null); in found.value == "derivation";
      offered = map (attribute: pkgs.${attribute}) (filter exists (attributesOf row.subject release));
      fitting = filter (package: release == null || hasPrefix "${release}." "${versionOf package}.") offered;
    in
    if fitting != [ ] then { package = head fitting; }
    else if offered == [ ] then { refusal = "this nixpkgs has no package '${row.subject}'"; }
    else { refusal = "it is ${row.subject} ${release}, and this nixpkgs has ${concatStringsSep " and " (util.unique (map versionOf offered))}"; };

  baseOf = name: row:
    let
      foreign = filter isForeign (row.packages or [ ]);
      spaced = filter (flag: match "[^[:space:]]*" flag == null) (row.flags or [ ] ++ row.cflags or [ ]);
    in
    if lab.closures.isPackage row then { refusal = "it is a package already"; }
    else if !row ? source && !row ? tree && any (option: row.${option} or [ ] != [ ]) [ "patches" "flags" "cflags" ] then
      { refusal = "it is a binary package, which takes no patches or flags"; }
    else if !row ? source && !row ? tree && foreign != [ ] then { refusal = "it is the binary ${head foreign} of another Debian release"; }
    else if row.uses or [ ] != [ ] then { refusal = "it is built with folders of the lab, which only its own recipes get"; }
    else if row ? tree then { refusal = "it is built from a folder, which nixpkgs's patches need not fit"; }
    else if row.subject == "linux" && row ? source then { refusal = "it is a whole kernel configuration, and nixpkgs starts from its own"; }
    else if spaced != [ ] then { refusal = "nixpkgs would split its flag '${head spaced}' at the space"; }
    else if row ? source && ownPackages ? ${row.subject} then { package = ownPackages.${row.subject} row; }
    else stock name row;

  # The row's flags come after the package's own, and the later wins.
  flagsFor = old: flags:
    let
      uses = tool: any (input: input.pname or null == tool) (old.nativeBuildInputs or [ ]);
      dashed = partition (hasPrefix "-") flags;
      added =
        if uses "meson" then { mesonFlags = flags; }
        else if uses "cmake" then { cmakeFlags = dashed.right ++ map (setting: "-D${setting}") dashed.wrong; }
        # Its Configure also takes bare words, such as no-asm.
        else if old.pname or null == "openssl" then { configureFlags = flags; }
        else { configureFlags = dashed.right; makeFlags = dashed.wrong; };
    in
    # The names must not depend on the inputs, which a package may derive from its final attributes.
    util.genAttrs [ "cmakeFlags" "configureFlags" "makeFlags" "mesonFlags" ]
      (option: old.${option} or [ ] ++ added.${option} or [ ]);

  # A package has them in `env` or beside it, and may not have both.
  cflagsFor = old: cflags:
    let append = set: { NIX_CFLAGS_COMPILE = toString ([ set.NIX_CFLAGS_COMPILE or "" "-fno-omit-frame-pointer" ] ++ cflags); };
    in if old ? NIX_CFLAGS_COMPILE then append old else { env = old.env or { } // append (old.env or { }); };

  # nixpkgs refuses such a package until its user permits it.
  weakened = old: {
    doCheck = false;
    passthru = old.passthru or { } // { measurementOnly = true; };
    meta = old.meta or { } // {
      knownVulnerabilities = old.meta.knownVulnerabilities or [ ] ++ [ "This variant is weakened for measurement. Never ship it." ];
    };
  };

  apply = name: row: package:
    if !row ? source then package
    else
      package.overrideAttrs (old: {
        name = "${name}-${versionOf package}";
        patches = old.patches or [ ] ++ map util.input (row.patches or [ ]);
        separateDebugInfo = true;
        inherit (lab.forGuest.${row.only_on or lab.guest.name}.builds.variants.${name}.tree) checked;
      } // flagsFor old (row.flags or [ ]) // cflagsFor old (row.cflags or [ ])
      // (if row.measurement_only or false then weakened old else { }));

  bases = mapAttrs baseOf lab.declarations.variants;
in
{
  variants = util.asOutputs (mapAttrs
    (name: base:
      if base ? package then apply name lab.declarations.variants.${name} base.package
      else throw "pinlab: variant '${name}' cannot be made from nixpkgs: ${base.refusal}. Take it from the flake's `packages`")
    bases);

  refusals = util.asOutputs (mapAttrs (_: base: base.refusal) (util.filterAttrs (_: base: base ? refusal) bases));
}
