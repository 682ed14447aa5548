"""An emulated ARM machine of pinned packages. It has no network device: a share holds its mirror and the checkout."""

import lzma
import os
import re
import shutil
import subprocess
from pathlib import Path

from hosts import roots
from pinlab import paths
from pinlab.architectures import HOST
from pinlab.backends.processes import die_with_parent, qemu_text
from pinlab.downloads import deb
from pinlab.downloads.fetch import fetch
from pinlab.pins import lock, requirements
from pinlab.tools import trees

ARCH = "aarch64"
_MODULES = ("virtio_pci", "virtio_blk", "crc32c_generic", "ext4", "9pnet_virtio", "9p", "overlay")
_SECONDS = 4 * 3600


def _closure(names, *scopes):
    pins = {name: pin for scope in scopes for name, pin in lock.read(str(scope))["packages"].items()}
    return [
        lock.package_file(pins[name]) for name in lock.closure(lock.empty("") | {"packages": pins}, names)
    ]


def pinned(*sets, also=()):
    """The machine's packages of those sets."""
    names = [ref.name for name in sets for ref in requirements.package_set(name)]
    return _closure([*names, *also], lock.Scope("trixie", ARCH))


def _lay_out_root(root):
    roots.unpack(fetch(pinned("base", "seed", also=["xz-utils"])), root)
    (root / "usr/bin/wget").symlink_to("busybox")
    for folder in ("home/user", "share"):
        (root / folder).mkdir(parents=True)
    accounts = "root:x:0:0::/root:/bin/sh\nuser:x:1000:1000::/home/user:/bin/sh\n"
    roots.write(root, {"/etc/passwd": accounts, "/etc/group": "root:x:0:\nuser:x:1000:\n"})


def _in_loading_order(names, files, loaded):
    """Adds to `loaded`. A module without a file is built in."""
    for name in (name.replace("-", "_") for name in names):
        if name in files and name not in loaded:
            module = lzma.decompress(files[name].read_bytes())
            _in_loading_order(re.search(rb"\0depends=([^\0]*)", module)[1].decode().split(","), files, loaded)
            loaded[name] = module
    return loaded


class Machine:
    """What it has written to its disk stays from one `run` to the next."""

    def __init__(self, folder):
        self.folder, self.share, self.mirror = folder, folder / "share", folder / "share/mirror"
        self.mirror.mkdir(parents=True, exist_ok=True)
        self.share.chmod(0o777)
        if not (folder / "disk").exists():
            shutil.rmtree(work := folder / "work", ignore_errors=True)
            _lay_out_root(work / "root")
            self._prepare_boot(work)
            mke2fs = [trees.tree("imager") / "usr/sbin/mke2fs", "-q", "-t", "ext4", "-d", work / "root"]
            subprocess.run([*mke2fs, work / "disk", "20G"], check=True)
            (work / "disk").rename(folder / "disk")
            shutil.rmtree(work)

    def _prepare_boot(self, work):
        (kernel := work / "kernel").mkdir()
        for package in fetch(pinned(also=["linux-image-arm64"])):
            deb.unpack(package, kernel, re.compile(r".*/drivers/(?!block|virtio)|.*/sound/|.*/usr/share/"))
        shutil.copy(max(kernel.glob("boot/vmlinuz-*")), self.folder / "kernel")
        for folder in ("bin", "dev", "disk", "modules"):
            (work / "initrd" / folder).mkdir(parents=True)
        files = {file.name.split(".")[0].replace("-", "_"): file for file in kernel.rglob("*.ko.xz")}
        for number, module in enumerate(_in_loading_order(_MODULES, files, {}).values()):
            (work / f"initrd/modules/{number:02}.ko").write_bytes(module)
        shutil.copy(work / "root/usr/bin/busybox", work / "initrd/bin")
        shutil.copy(Path(__file__).with_name("arm-init.sh"), work / "initrd/init")
        busybox = trees.tree("seed") / "usr/bin/busybox"
        pack = ["sh", "-ec", 'find . | "$0" cpio -o -H newc >"$1"', busybox, self.folder / "initrd"]
        subprocess.run(pack, cwd=work / "initrd", check=True)

    def run(self, script):
        """Boots, runs `script` in an empty folder with `lab` on the PATH, and stops. Its console is our output."""
        pack = 'git ls-files -z --cached --others --exclude-standard | tar -cf "$0" --null --ignore-failed-read -T -'
        subprocess.run(["sh", "-ec", pack, self.share / "checkout.tar"], cwd=paths.ROOT, check=True)
        (self.share / "job").write_text(script)
        (passed := self.share / "passed").unlink(missing_ok=True)
        scopes = lock.Scope("trixie", HOST.name), lock.Scope("trixie", HOST.name, ARCH)
        qemu = (
            trees.of_files("qemu-arm", _closure(["qemu-system-arm"], *scopes)) / "usr/bin/qemu-system-aarch64"
        )
        options = {
            "accel": "tcg",
            "machine": "virt,gic-version=max",
            "cpu": "neoverse-n1",
            "smp": min(8, os.process_cpu_count()),
            "m": "5G",
            "display": "none",
            "serial": "stdio",
            "kernel": self.folder / "kernel",
            "initrd": self.folder / "initrd",
            # Both would only slow the emulator down.
            "append": "console=ttyAMA0 quiet panic=-1 mitigations=off init_on_alloc=0",
            "drive": f"file={qemu_text(self.folder / 'disk')},format=raw,if=virtio,cache=unsafe",
            "virtfs": f"local,path={qemu_text(self.share)},mount_tag=share,security_model=none",
        }
        words = [word for name, value in options.items() for word in (f"-{name}", str(value))]
        subprocess.run(
            [qemu, "-nodefaults", "-no-user-config", "-no-reboot", *words],
            stdin=subprocess.DEVNULL,
            preexec_fn=die_with_parent,
            timeout=_SECONDS,
            check=True,
        )
        assert passed.exists(), "the ARM machine's job failed"
