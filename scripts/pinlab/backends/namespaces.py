"""Nodes as namespaces under an agent: what `exact` and `native` share."""

import re
import shlex
from pathlib import Path
from typing import ClassVar

from pinlab.architectures import ARCHITECTURES
from pinlab.backends import disks, network, node_files, processes, turns
from pinlab.backends.agent import Jobs, Operation, Reply
from pinlab.backends.base import INSPECT_SECONDS, Backend, Guest
from pinlab.backends.console import printable
from pinlab.backends.errors import GuestFailure, Unsupported
from pinlab.backends.shell import bash

_TIMED_OUT = 124
_KERNEL_LACKS = rb"qdisc kind is unknown|Unknown device type"


class NamespaceBackend(Backend):
    """A subclass starts an agent, mounts each layer on HUB/layers/N, and calls `open_hub`."""

    cgroups: ClassVar[bool]
    agent: Jobs
    busybox: str
    hub_folder: str

    def open_hub(self) -> None:
        self.deadline = self.now() + self.plan.scenario.timeout
        self.nodes_made = 0
        self.wiring = turns.Lock()
        self.guests = {name: NamespaceGuest(name, self) for name in self.plan.scenario.nodes}
        self.bridges: set[int] = set()
        if script := disks.hub_script(self.plan.scenario):
            self.shell(script)

    def shell(self, script: str, *arguments: str, node: int = 0, stdin: bytes = b"") -> bytes:
        return self.agent.must([self.busybox, "sh", "-ec", script, "sh", *arguments], node, stdin)

    def layer_folders(self, node: str) -> list[str]:
        return [f"layers/{self.plan.distinct_layers.index(layer)}" for layer in self.plan.layers[node]]

    def hub_ip(self, node: str, commands: list[str]) -> None:
        """Runs `ip` commands in the hub, which borrows the program from a node's root."""
        base = Path(self.hub_folder, self.layer_folders(node)[-1])
        ip = processes.from_tree(base, "/usr/bin/ip", ARCHITECTURES[self.plan.arch])
        self.agent.must([*ip, "-batch", "-"], stdin="\n".join(commands).encode())

    def out_of_time(self, doing: str) -> GuestFailure:
        limit = f"the scenario's timeout of {self.plan.scenario.timeout} s on the {self.clock} clock"
        return GuestFailure(f"{limit} ran out while {doing}")


class NamespaceGuest(Guest):
    def __init__(self, name: str, hub: NamespaceBackend) -> None:
        super().__init__(name, hub.name)
        self._hub, self.arch = hub, hub.plan.arch
        self._number = 0
        self._starting = turns.Lock()

    def start(self, allow_reboot: bool = False) -> None:
        if allow_reboot:
            raise Unsupported("rebooting", self.backend)
        with self._starting:
            if self.booted:
                return
            with self._hub.wiring:
                self._create()
            services = self._hub.plan.scenario.nodes[self.name].services
            if wanted := [name for name, service in services.items() if service.autostart]:
                self._ask(Operation.RUN, shlex.join(["systemctl", "start", *wanted]), None)

    def _create(self) -> None:
        hub, scenario = self._hub, self._hub.plan.scenario
        first_boot = not self._number
        hub.nodes_made += 1
        self._number = hub.nodes_made
        files = node_files.for_namespaces(scenario, self.name)
        cgroup = [f"/sys/fs/cgroup/{self.name}"] if hub.cgroups else []
        if cgroup:
            files["/etc/pinlab/cgroup"] = self.name
        holder = hub.agent.ask(Operation.CREATE, self._number, cgroup).status
        hub.shell(
            (node_files.SCRIPTS / "node-root.sh").read_text(),
            *(hub.hub_folder, hub.name, self.name, ":".join(hub.layer_folders(self.name))),
            node=self._number,
            stdin=node_files.archive(files),
        )
        if script := disks.node_script(scenario, self.name, first_boot=first_boot):
            hub.agent.must(["/bin/sh", "-ec", script], self._number)
        self.booted = self.connected = True
        self._plug_in(holder)

    def _port(self, interface: str) -> str:
        return f"node{self._number}{interface}"

    def _plug_in(self, holder: int) -> None:
        hub = self._hub
        commands = []
        for interface in network.interfaces(hub.plan.scenario, self.name):
            bridge, port = f"vlan{interface.vlan}", self._port(interface.name)
            if interface.vlan not in hub.bridges:
                hub.bridges.add(interface.vlan)
                commands += [f"link add {bridge} type bridge mcast_snooping 0", *_raise_silently(bridge)]
            commands += [
                f"link add {port} master {bridge} type veth "
                f"peer name {interface.name} address {interface.mac} netns {holder}",
                *_raise_silently(port),
            ]
        if not commands:
            return
        hub.hub_ip(self.name, commands)
        reply = hub.agent.ask(Operation.RUN, self._number, ["/bin/sh", "-e", "/etc/pinlab/network"])
        if reply.status and hub.name == "native" and re.search(_KERNEL_LACKS, reply.log):
            raise Unsupported("shaped links on this host, whose kernel lacks netem or ifb", hub.name, "exact")
        if reply.status:
            raise GuestFailure(f"cannot set up the network of '{self.name}': {printable(reply.log)}")

    def connect(self) -> None:
        self.start()

    def _ask(self, operation: Operation, command: str, timeout: float | None, stdin: bytes = b"") -> Reply:
        hub = self._hub
        left = hub.deadline - hub.now()
        reply = hub.agent.ask(operation, self._number, bash(command), stdin, min(left, timeout or left))
        self.console.add(reply.log)
        if refusal := re.search(rb"^pinlab-refuses: (.*)", reply.log, re.MULTILINE):
            raise Unsupported(printable(refusal[1]), hub.name)
        if reply.status == _TIMED_OUT and hub.now() >= hub.deadline:
            raise hub.out_of_time(f"'{self.name}' ran `{command}`")
        return reply

    def run(self, command: str, timeout: float | None) -> tuple[int, bytes]:
        self.connect()
        return self._ask(Operation.RUN, command, timeout)[:2]

    def inspect(self, command: str) -> tuple[int, bytes]:
        return self._hub.agent.ask(Operation.RUN, self._number, bash(command), seconds=INSPECT_SECONDS)[:2]

    def launch(self, command: str, timeout: float | None) -> None:
        self.connect()
        self._ask(Operation.LAUNCH, shlex.join(["timeout", str(timeout or 0), *bash(command)]), None)

    def pipe(self, command: str, stdin: bytes) -> tuple[int, bytes]:
        self.connect()
        return self._ask(Operation.RUN, command, None, stdin)[:2]

    def refresh_console(self) -> None:
        if self.booted:
            self.console.add(self._hub.agent.ask(Operation.SLEEP, self._number, seconds=0).log)

    def shutdown(self) -> None:
        if self.booted and (services := self._hub.plan.scenario.nodes[self.name].services):
            self.run(shlex.join(["systemctl", "stop", *reversed(services)]), None)
        self.crash()

    def crash(self) -> None:
        if self.booted:
            self.console.add(self._hub.agent.ask(Operation.DESTROY, self._number).log)
        self.booted = self.connected = False

    def wait_for_shutdown(self, timeout: float | None = None) -> None:
        if self.booted:
            raise Unsupported("a node that powers itself off", self._hub.name)

    def set_link(self, up: bool) -> None:
        self.connect()
        self._hub.hub_ip(self.name, [f"link set {self._port('eth1')} {'up' if up else 'down'}"])


def _raise_silently(device: str) -> list[str]:
    """Without an address, the hub sends nothing of its own."""
    return [f"link set {device} addrgenmode none", f"link set {device} up"]
