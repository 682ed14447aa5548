"""The files of a host: Debian's packages, laid out as that distribution would, with accounts and a checkout."""

import shutil
import subprocess
from pathlib import Path

from hosts import archive
from pinlab import paths
from pinlab.downloads import deb
from pinlab.downloads.fetch import fetch
from pinlab.pins import lock
from pinlab.resolver.adhoc import resolve_adhoc
from pinlab.tools import trees

USER, HOME, CHECKOUT = 1000, "/home/user", "/home/user/pinlab"
BUSYBOX = "/.host/busybox"
"""The matrix's own tool, off the PATH."""
SYSTEM_PATH = f"/nix/store/{'0' * 32}-system-path"
_BUILD_USERS = [f"build{number}" for number in range(8)]


def _packages(names, suite):
    [document] = resolve_adhoc([f"{name}/{suite}" for name in names], symbols=False).values()
    return fetch(lock.files([document]))


def unpack(packages, root):
    for folder in ("bin", "sbin", "lib", "lib64"):
        (root / "usr" / folder).mkdir(parents=True)
        (root / folder).symlink_to(f"usr/{folder}")
    for package in packages:
        command = ["tar", "-xJf-", "--keep-directory-symlink", "--exclude=./usr/share/doc/*", "-C", root]
        subprocess.run(command, input=deb.data_member(package), check=True)
    (root / "usr/bin/awk").symlink_to("mawk")


def lay_out_as_debian(root, names, suite):
    unpack(_packages(names, suite), root)


def lay_out_as_nixos(root, names, suite):
    """Each program finds its loader and libraries in the store. Outside it there are only /bin/sh and /usr/bin/env."""
    work = root / SYSTEM_PATH.lstrip("/")
    trees.make(_packages(names, suite), work, Path(SYSTEM_PATH))
    (work / "usr/bin/awk").symlink_to("mawk")
    for link, program in (("bin/sh", "bash"), ("usr/bin/env", "env")):
        (root / link).parent.mkdir(parents=True)
        (root / link).symlink_to(f"{SYSTEM_PATH}/usr/bin/{program}")


def write(root, files):
    for name, text in files.items():
        (file := root / name.lstrip("/")).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)


def furnish(root):
    """Also for a root that an earlier run left, whose stores and caches stay."""
    for folder in ("dev", "proc", "sys", "mnt", "tmp", "root", "run", "var/tmp", ".host"):
        (root / folder).mkdir(parents=True, exist_ok=True)
    for folder in ("tmp", "var/tmp"):
        (root / folder).chmod(0o1777)
    shutil.copy(trees.tree("seed") / "usr/bin/busybox", root / BUSYBOX.lstrip("/"))
    builders = (f"{name}:x:{30001 + n}:30000::/var/empty:/nologin\n" for n, name in enumerate(_BUILD_USERS))
    write(
        root,
        {
            "/etc/passwd": f"root:x:0:0::/root:/bin/sh\nuser:x:{USER}:{USER}::{HOME}:/bin/sh\n{''.join(builders)}",
            "/etc/group": f"root:x:0:\nuser:x:{USER}:\nbuilders:x:30000:{','.join(_BUILD_USERS)}\n",
            "/etc/hosts": f"127.0.0.1 localhost {archive.NAME}\n",
            "/etc/services": "http 80/tcp\nhttps 443/tcp\n",
            "/etc/nsswitch.conf": "hosts: files\n",
            "/etc/ssl/certs/ca-certificates.crt": archive.write_credentials(root / ".host/key").decode(),
        },
    )
    _check_out(root / CHECKOUT.lstrip("/"))


def _check_out(folder):
    """The working tree, as a repository of one commit."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    script = """
    git -C "$0" ls-files -z --cached --others --exclude-standard |
        tar -c -C "$0" --null --ignore-failed-read -T - | tar -x
    git init -q -b main; git add .; git -c user.name=test -c user.email=test@localhost commit -qm all
    chown "$1:$1" ..; chown -R "$1:$1" ."""
    subprocess.run(["sh", "-ec", script, paths.ROOT, str(USER)], cwd=folder, check=True)
