"""Writes `run-NODE-vm`, which starts a node's QEMU the way the NixOS test driver expects."""

import shlex
import sys
from pathlib import Path

from pinlab.architectures import ARCHITECTURES, HOST
from pinlab.backends import network, node_files, processes
from pinlab.backends.plan import Plan
from pinlab.backends.processes import qemu_text
from pinlab.errors import InputError

# With `norandmaps` a library has one address in all processes, so QEMU translates it only once.
_KERNEL_ARGUMENTS = (
    "quiet panic=-1 oops=panic net.ifnames=0 mitigations=off no_timer_check cryptomgr.notests "
    "nokaslr norandmaps lsm=capability audit=0 tsc=reliable nowatchdog random.trust_bootloader=on "
    "systemd.show_status=error systemd.log_color=0"
)
# A guest reads the host's time-stamp counter. On a busy host it can misjudge its rate many times over, and then
# every timeout in it is wrong. So it is told the rate, which Linux on x86 shows as half its BogoMIPS.
# On an ARM host, QEMU counts nanoseconds instead.
_COUNTER_RATE = {
    "x86_64": '/^bogomips/ { if ($3 > 1000) printf "tsc_early_khz=%d", $3 * 500; exit }',
    "aarch64": 'BEGIN { printf "tsc_early_khz=1000000" }',
}[HOST.name]
# With a thread for each CPU, QEMU 10.0 can go on running its translation of code that another CPU has since rewritten.
# Linux rewrites its own code at boot and for every tracer, and then crashes. So the CPUs take turns in one thread.
_ACCELERATORS = {"tcg": "tcg,thread=single", "kvm": "kvm"}
_BOARDS = {"x86_64": "q35,sata=off,smbus=off,smm=off", "aarch64": "virt,gic-version=max"}
_DISK = "8G"
_TRACER_MEGABYTES = 1024


def _disk(name: str, file: object, read_only: bool) -> list[str]:
    access = "readonly=on,file.locking=off" if read_only else "cache=unsafe"
    return [
        *("-drive", f"if=none,id={name},format=raw,{access},file.filename={qemu_text(file)}"),
        *("-device", f"virtio-blk-pci,drive={name},num-queues=1,addr=@slot@"),
    ]


def _machine(plan: Plan, node: str, files: Path, online: bool) -> list[str]:
    if plan.accelerator == "kvm" and plan.arch != HOST.name:
        raise InputError(
            f"KVM runs only {HOST.name} guests on this machine; for {plan.arch}, leave --accel out"
        )
    declared, kernel = plan.scenario.nodes[node], plan.kernels[node]
    disks = [*_disk("state", "disk.img", False), *_disk("files", files, True)]
    for index, layer in enumerate(plan.layers[node]):
        disks += _disk(f"layer{index}", layer.image, True)
    # Eight functions share each slot from 0x10 on, which leaves the rest of the bus to other devices.
    slots = (f"{0x10 + n // 8:x}.{n % 8},multifunction=on" for n in range(len(disks)))
    return [
        *processes.qemu(plan.tools["runner"], plan.arch),
        *("-name", node, "-M", _BOARDS[plan.arch], "-accel", _ACCELERATORS[plan.accelerator]),
        *(
            "-cpu",
            "host" if plan.accelerator == "kvm" else processes.EMULATED_CPUS[plan.arch],
            "-smp",
            str(declared.cpus),
        ),
        *("-m", str(declared.memory + (_TRACER_MEGABYTES if plan.tracer else 0)), "-display", "none"),
        *("-kernel", f"{kernel.tree}/boot/vmlinuz", "-initrd", str(kernel.initrd)),
        *(
            "-netdev",
            f"user,id=user.0,restrict={'off' if online else 'on'},ipv6=off",
            "-device",
            "virtio-net-pci,netdev=user.0,romfile=",
        ),
        *(word.replace("@slot@", next(slots)) if word.endswith("@slot@") else word for word in disks),
    ]


def own_files(plan: Plan, node: str, online: bool) -> dict[str, str]:
    files = node_files.for_systemd(plan.scenario, node)
    # The addresses are those of QEMU's user network, which `forward_port` also goes through.
    files["/etc/pinlab/network"] += "ip address add 10.0.2.15/24 dev eth0\nip link set eth0 up\n"
    if online:
        files["/etc/pinlab/network"] += "ip route add default via 10.0.2.2\n"
        files.setdefault("/etc/resolv.conf", "nameserver 10.0.2.3\n")
        files.setdefault("/etc/nsswitch.conf", "hosts: files dns\n")
    return files


def path(node: str, folder: Path) -> Path:
    return folder / f"run-{node}-vm"


def write(plan: Plan, node: str, folder: Path, online: bool = False) -> Path:
    files = folder / f"{node}-files.tar"
    files.write_bytes(node_files.archive(own_files(plan, node, online)))

    busybox = shlex.quote(str(plan.tools["busybox"]))
    mke2fs = shlex.join(processes.from_tree(plan.tools["runner"], "/usr/sbin/mke2fs"))
    defaults = shlex.quote(f"{plan.tools['runner']}/etc/mke2fs.conf")
    share = "local,security_model=none,multidevs=remap,mount_tag"
    cards = [
        f'-netdev "vde,id=vlan{card.vlan},sock=$QEMU_VDE_SOCKET_{card.vlan}" '
        f"-device virtio-net-pci,netdev=vlan{card.vlan},mac={card.mac},romfile="
        for card in network.interfaces(plan.scenario, node)
    ]
    arguments = f"console={ARCHITECTURES[plan.arch].console} {_KERNEL_ARGUMENTS}"
    script = path(node, folder)
    script.write_text(f"""#!{plan.tools["busybox"]} sh
set -e
cd "${{TMPDIR:?must name a folder for the state of this machine}}"
{busybox} mkdir -p xchg
{busybox} ln -sfn "${{SHARED_DIR:-xchg}}" shared
if [ ! -e disk.img ]; then
  MKE2FS_CONFIG={defaults} {mke2fs} -q -t ext4 -J size=16 \\
    -E lazy_itable_init=1,lazy_journal_init=1 disk.img {_DISK} >/dev/null
fi
rate=$({busybox} awk {shlex.quote(_COUNTER_RATE)} /proc/cpuinfo) || rate=
exec {shlex.join(_machine(plan, node, files, online))} -append "{arguments} $rate" \\
  -virtfs {share}=shared,path=shared/ -virtfs {share}=xchg,path=xchg {" ".join(cards)} "$@"
""")
    script.chmod(0o755)
    return script


if __name__ == "__main__":
    loaded, programs = Plan.load(Path(sys.argv[1])), Path(sys.argv[2], "bin")
    programs.mkdir(parents=True)
    for name in loaded.scenario.nodes:
        write(loaded, name, programs)
