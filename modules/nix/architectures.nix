# As in scripts/pinlab/architectures.py. `cpu` is what qemu-user emulates in a build.
builtins.mapAttrs (name: row: row // { inherit name; triplet = "${name}-linux-gnu"; system = "${name}-linux"; }) {
  x86_64 = { debian = "amd64"; loader = "ld-linux-x86-64.so.2"; qemu = "qemu-system-x86"; cpu = "max"; };
  aarch64 = { debian = "arm64"; loader = "ld-linux-aarch64.so.1"; qemu = "qemu-system-arm"; cpu = "neoverse-n1"; };
}
