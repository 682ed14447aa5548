# A module for `runNixOSTest`: one cell of a scenario, on the lab's pinned guests, under nixpkgs's driver.
anyLab: { config, options, lib, hostPkgs, ... }:
with builtins;
let
  lab = anyLab.on hostPkgs.stdenv.hostPlatform.system;
  inherit (lib) mkOption types;
  inherit (lab) cells matrix recipes util;
  cfg = config.pinlab;
  scenario = lab.declarations.scenarios.${cfg.scenario};

  wanted = { inherit (cfg) scenario tracer axes; backend = "vm"; };
  cell = wanted // { axes = matrix.choose wanted; };

  declaredSettings = util.filterAttrs (_: value: !isAttrs value) (util.merge (attrValues (scenario.settings or { })));
  settings = mapAttrs (name: seq (util.find "setting" declaredSettings name)) cfg.settings;

  # Older drivers take every start script in a node's package, and newer ones its main program.
  guestOf = node: recipes.run "place.sh" "guest-${node}"
    {
      targets = [ "/bin/run-${node}-vm" ];
      paths = [ "${cells.startScripts cell}/bin/run-${node}-vm" ];
    } // { meta.mainProgram = "run-${node}-vm"; };

  # The driver starts a switch for each of these. A guest's start script knows which are its own.
  vlans = genList (index: index + 1) (length (attrNames ({ lan = { }; } // scenario.links or { })));

  blanks = {
    "@source@" = import ./python-source.nix;
    "@plan@" = cells.plan cell;
    "@options@" = recipes.json "options.json" { inherit (cfg) size seed; inherit settings; };
  };
in
{
  options.pinlab = {
    scenario = mkOption {
      type = types.enum (attrNames anyLab.declarations.scenarios);
      description = "The scenario to run.";
    };

    axes = mkOption {
      type = types.attrsOf (types.either types.str types.int);
      default = { };
      example = { tls = "gnutls"; };
      description = "Values of its axes. The others are as in its first quick cell.";
    };

    size = mkOption {
      type = types.enum [ "quick" "full" ];
      default = "quick";
      description = "Which of its settings apply.";
    };

    settings = mkOption {
      type = types.attrsOf types.anything;
      default = { };
      example = { bytes = 100000; };
      description = "Settings to replace.";
    };

    seed = mkOption {
      type = types.ints.unsigned;
      default = 1;
      description = "The script's `lab.seed`.";
    };

    tracer = mkOption {
      type = types.nullOr (types.enum [ "perf" "bpftrace" ]);
      default = null;
      description = "Makes this that tracer's pass, which gives traces and no figures.";
    };
  };

  config = {
    name = lib.mkDefault (util.storeName "pinlab-${cfg.scenario}");
    globalTimeout = lib.mkDefault (scenario.timeout or 900);
    extraPythonPackages = packages: [ packages.pydantic ];

    nodes = mapAttrs
      (node: _: {
        system.build.vm = lib.mkForce (guestOf node);
        virtualisation = { inherit vlans; };
      })
      scenario.nodes;

    testScript = replaceStrings (attrNames blanks) (map (file: "${file}") (attrValues blanks))
      (readFile ./test-script.py);
  }
  # The guests are emulated. An older nixpkgs asks for KVM all the same.
  // lib.optionalAttrs (options ? requiredFeatures) { requiredFeatures.kvm = false; };
}
