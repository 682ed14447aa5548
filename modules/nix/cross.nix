# Steps that build for the guest, or run its programs, where the host is of another architecture.
# From inside, such a step looks as it would on a host of the guest's: the same compilers, libraries and `uname`.
{ util, host, guest, pins, recipes, trees, builds }:
with builtins;
let
  isForeign = guest != host;

  packages = trees.set "cross";
  isEmulator = reference: reference == "qemu-user";

  # Nothing under /opt/releases is kept of a root in which packages were set up.
  emulatorPath = "/opt/releases/emulator/qemu";
  emulator = trees.place "emulator" {
    ${emulatorPath} = recipes.run "one-file.sh" "qemu-${guest.name}" {
      tree = trees.unpack "qemu-user" { packages = map pins.host.package (filter isEmulator packages.packages); };
      file = "usr/bin/qemu-${guest.name}";
    };
  };

  # Without their own builds of libgcc and libstdc++, which are not the same bytes as the guest's.
  compilers = trees.unpack "cross-toolchain" {
    packages = filter (pin: match "lib.*-cross" pin.name == null)
      (pins.without trees.toolchain.pins (pins.host.closure (filter (one: !isEmulator one) packages.packages)));
  };
  libraries = trees.unpack "cross-libraries" { packages = trees.closureOf "cross-libraries"; };

  # As in scripts/pinlab/pins/requirements.py. The choice is one of speed, since a guest's program runs too.
  isLibrary = reference: match "(lib|zlib).*|.*-dev" (pins.parse reference).name != null;

  # rustc and clang make code for any architecture, but their run-time libraries are the guest's.
  standardLibraries = references: concatMap
    (pin: util.optional (match "libstd-rust-dev|libclang-rt-.*-dev" pin.name != null) (pins.package pin.key))
    (pins.closure references);
in
{
  # To lie in a root in which the guest's programs run.
  emulator = util.optional isForeign emulator;

  run = script: name: inputs:
    if !isForeign then recipes.run script name inputs
    else
      recipes.run "emulating.sh" name (inputs // {
        emulated = recipes.recipeFile script;
        supervisor = builds.tool "foreign-exec";
        emulation = [ guest.name emulatorPath guest.cpu ];
      });

  # The layers of a build's root, from the top down, with the packages that it builds with and those that it runs on.
  toolchain = { building, running }:
    let
      ofBuild = partition isLibrary building;
      tools = trees.beyondOnHost trees.toolchain.pins ofBuild.wrong;
      runTime = standardLibraries ofBuild.wrong;
      defaults = recipes.run "cross-defaults.sh" "default-to-${guest.name}" {
        trees = tools ++ [ compilers ];
        inherit libraries;
        guest = guest.triplet;
        host = host.triplet;
      };
    in
    [ defaults emulator compilers ] ++ tools ++ [ trees.toolchain ]
    ++ util.optional (runTime != [ ]) (trees.unpack "standard-libraries" { packages = runTime; })
    ++ trees.beyond libraries.pins (ofBuild.right ++ running) ++ [ libraries ];

  inherit isForeign;
}
