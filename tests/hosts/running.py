"""A host that is up: namespaces around its root, with no network but loopback, its daemon, and the archive."""

import os
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from hosts import roots
from hosts.archive import Archive

_STEP_SECONDS = 1800
_BOOT = """
mount --bind "$0" "$0"; cd "$0"
mount -t proc proc proc; mount -t sysfs sysfs sys; mount -t tmpfs -o mode=755 dev dev
for device in null zero full random urandom tty; do cp -a /dev/$device dev/; done
mkdir dev/pts; mkdir -m 1777 dev/shm; mount -t devpts -o newinstance,ptmxmode=666 devpts dev/pts
ln -s pts/ptmx dev/ptmx; ln -s /proc/self/fd dev/fd; ln -s fd/0 dev/stdin; ln -s fd/1 dev/stdout; ln -s fd/2 dev/stderr
".$1" ip link set lo up
"""
_WAIT = ' "$1" sh -c "echo up; $1 cat"'
_AS_MACHINE = 'pivot_root . mnt; "$1" umount -l /mnt; exec' + _WAIT
# The kernel gives no user namespace to a process in a chroot.
_AS_CONTAINER = f"mount --bind -o ro .{roots.HOME} .{roots.HOME}; exec chroot ." + _WAIT
_DOCKERS_CAPABILITIES = (
    "-all,+chown,+dac_override,+fowner,+fsetid,+kill,+setgid,+setuid,+setpcap,+net_bind_service,+net_raw,"
    "+sys_chroot,+mknod,+audit_write,+setfcap"
)


class Running:
    def __init__(self, host, root: Path, cleanup: ExitStack):
        self.host, self.root = host, root
        script = _BOOT + (_AS_CONTAINER if self.host.container else _AS_MACHINE)
        unshare = ["unshare", "--mount", "--net", "--pid", "--ipc", "--fork", "--kill-child"]
        first = subprocess.Popen(
            [*unshare, "sh", "-ec", script, self.root, roots.BUSYBOX],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        # Its input closes, and all in the host ends with it.
        cleanup.enter_context(first)
        assert first.stdout.readline() == b"up\n", "the host did not start"
        self._pid = Path(f"/proc/{first.pid}/task/{first.pid}/children").read_text().strip()
        with ThreadPoolExecutor(1) as thread:
            self.archives = thread.submit(self._listen).result()
        for archive in self.archives:
            cleanup.enter_context(archive).throttles = self.host.throttled
            threading.Thread(target=archive.serve_forever, daemon=True).start()
            cleanup.callback(archive.shutdown)
        if self.host.daemon:
            self._start_daemon(*self.host.daemon)

    def _listen(self):
        with open(f"/proc/{self._pid}/ns/net") as network:
            os.setns(network.fileno())
        return [Archive(80), Archive(443, self.root / ".host/key")]

    def _start_daemon(self, command, socket):
        (socket := self.root / socket.lstrip("/")).unlink(missing_ok=True)
        self.run(f"{command} >/.host/daemon.log 2>&1 &", as_root=True)
        deadline = time.monotonic() + 30
        while not socket.exists():
            assert time.monotonic() < deadline, (self.root / ".host/daemon.log").read_text()
            time.sleep(0.05)

    def run(self, script, as_root=False):
        """The finished shell, with both its outputs in `stdout`."""
        user = 0 if as_root or self.host.container else roots.USER
        enter = ["nsenter", f"--target={self._pid}", "--mount", "--net", "--pid", "--ipc", "--root", "--wd"]
        enter += [f"--setuid={user}", f"--setgid={user}"]
        variables = {"HOME": "/root" if as_root else roots.HOME, "USER": "user" if user else "root"}
        variables |= {"PINLAB": roots.CHECKOUT} | self.host.environment
        confine = ["setpriv", f"--bounding-set={_DOCKERS_CAPABILITIES}"] * self.host.container
        inside = ["/usr/bin/env", "-i", *(f"{name}={value}" for name, value in variables.items()), *confine]
        return subprocess.run(
            [*enter, *inside, "/bin/sh", "-exc", script],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            timeout=_STEP_SECONDS,
        )
