"""Nodes as namespaces on the host, in the same pinned roots, on the real clock."""

import os
import subprocess
from contextlib import ExitStack
from pathlib import Path

from pinlab.backends import processes
from pinlab.backends.agent import Agent
from pinlab.backends.errors import GuestFailure, Unsupported
from pinlab.backends.namespaces import NamespaceBackend
from pinlab.backends.plan import Plan

_MOUNT_LAYERS = """
mount -t proc proc /proc
mount -t tmpfs -o mode=755 hub "$1"; cd "$1"; shift; number=0
for tree; do mkdir -p layers/$number; mount --bind "$tree" layers/$number; number=$((number + 1)); done
"""


def processor() -> int:
    """All nodes share one, as on `exact`. The first tends to take the host's interrupts."""
    return max(os.sched_getaffinity(0))


class _Pipes:
    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        assert process.stdin and process.stdout and process.stderr
        self._process = process
        self._requests, self._replies, self._complaints = process.stdin, process.stdout, process.stderr

    def _failure(self) -> GuestFailure:
        ending = processes.describe_exit(self._process.wait())
        return GuestFailure(f"the agent {ending}. {self._complaints.read().decode(errors='replace')}".strip())

    def write(self, data: bytes) -> None:
        try:
            self._requests.write(data)
            self._requests.flush()
        except BrokenPipeError:
            raise self._failure() from None

    def read(self, size: int) -> bytes:
        if len(data := self._replies.read(size)) < size:
            raise self._failure()
        return data


class Native(NamespaceBackend):
    name = "native"
    clock = "real"
    cgroups = False

    def __init__(self, plan: Plan, seed: int, scratch: Path, cleanup: ExitStack) -> None:
        super().__init__(plan, seed, scratch, cleanup)
        refuse_guest_features(plan)
        self.refuse_what_needs_vm()
        agent = [str(plan.tools["agent"] / "usr/local/bin/pinlab-agent"), "host"]
        pipe = subprocess.PIPE
        process = cleanup.enter_context(processes.spawn(agent, stdin=pipe, stdout=pipe, stderr=pipe))
        cleanup.callback(processes.end, process)
        self.agent = Agent(_Pipes(process))
        self.busybox, self.hub_folder = str(plan.tools["busybox"]), str(scratch)
        trees = [str(layer.tree) for layer in plan.distinct_layers]
        self.shell(f"taskset -pc {processor()} 1 >/dev/null" + _MOUNT_LAYERS, self.hub_folder, *trees)
        self.provenance = {"kernel": f"the host's {os.uname().release}"}
        self.open_hub()


def refuse_guest_features(plan: Plan) -> None:
    if plan.tracer:
        raise Unsupported(f"tracing with {plan.tracer}, which needs the kernel to itself", "native", "exact")
    if "kernel" in plan.axes or any(node.kernel for node in plan.scenario.nodes.values()):
        raise Unsupported("choosing a kernel", "native", "exact")
