"""Starts the virtual networks, and makes a guest for each node."""

import os
import re
import shlex
import shutil
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from pinlab.backends import network, processes
from pinlab.backends.base import Backend, Guest
from pinlab.backends.errors import GuestFailure
from pinlab.backends.plan import Plan
from pinlab.backends.vm import start_script
from pinlab.backends.vm.guest import VmGuest

# A socket's path holds 107 bytes, of which the switch and its clients add about 35.
_LONGEST_SOCKET_FOLDER = 70


class Vm(Backend):
    name = "vm"

    def __init__(
        self,
        plan: Plan,
        seed: int,
        scratch: Path,
        cleanup: ExitStack,
        shared: Path | None = None,
        online: bool = False,
    ) -> None:
        """`shared` is the host's folder behind /tmp/shared. Only `online` guests have a way out."""
        super().__init__(plan, seed, scratch, cleanup)
        self.clock = "real" if plan.accelerator == "kvm" else "emulated"
        self.provenance = {"accelerator": plan.accelerator}
        self._all: list[VmGuest] = []
        # Guix's builds have no /bin/sh.
        self._shell = [str(plan.tools["busybox"]), "sh"]
        # A QEMU dies with the thread that started it, so that must not be one of the script's.
        self._in_lasting_thread = cleanup.enter_context(ThreadPoolExecutor(1)).submit
        self._in_lasting_thread(int).result()
        shared = shared or scratch / "shared-xchg"
        shared.mkdir(exist_ok=True)
        self._environment = {"PATH": os.environ.get("PATH", ""), "SHARED_DIR": str(shared)}
        sockets = scratch
        if len(bytes(scratch)) > _LONGEST_SOCKET_FOLDER or "," in str(scratch):
            parent = os.environ.get("XDG_RUNTIME_DIR") or "/tmp"
            sockets = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="pinlab-", dir=parent)))
        for vlan in network.vlans(plan.scenario):
            self._start_switch(vlan, sockets / f"vde{vlan}.ctl")
        for node in plan.scenario.nodes:
            script = start_script.write(plan, node, scratch, online)
            self.guests[node] = self.create_guest(shlex.join([*self._shell, str(script)]), node, False)

    def _start_switch(self, vlan: int, folder: Path) -> None:
        program = processes.from_tree(self.plan.tools["runner"], "/usr/bin/vde_switch")
        command = [*program, "--sock", str(folder), "--dirmode", "0700", "--hub", "--numports", "256"]
        switch = processes.spawn(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, env={})
        self.cleanup.enter_context(switch)
        self.cleanup.callback(processes.end, switch)
        while not (folder / "ctl").exists():
            if switch.poll() is not None:
                raise GuestFailure(f"the switch of VLAN {vlan} {processes.describe_exit(switch.returncode)}")
            time.sleep(0.01)
        self._environment[f"QEMU_VDE_SOCKET_{vlan}"] = str(folder)

    def create_guest(self, command: str, name: str | None, keep_state: bool) -> Guest:
        if name is None:
            name = found[1] if (found := re.search(r"run-(.+)-vm$", command)) else "machine"
        state = self.scratch / f"vm-state-{name}"
        if not keep_state:
            shutil.rmtree(state, ignore_errors=True)
        line = [*self._shell, "-c", f"exec {command}"]
        guest = VmGuest(name, line, state, self._environment, self._check_all, self._in_lasting_thread)
        guest.arch = self.plan.arch
        self._all.append(guest)
        self.cleanup.callback(guest.release)
        return guest

    def _check_all(self) -> None:
        for guest in self._all:
            guest.check()

    def sleep(self, seconds: float) -> None:
        end = self.now() + seconds
        while (left := end - self.now()) > 0:
            self._check_all()
            time.sleep(min(left, 0.2))
