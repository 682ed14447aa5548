"""Addresses, names and link shaping, by the conventions of NixOS tests."""

from typing import NamedTuple

from pinlab.declarations import units
from pinlab.declarations.nodes import Link
from pinlab.declarations.scenarios import Scenario


class Interface(NamedTuple):
    name: str
    vlan: int
    node_number: int
    link: Link

    @property
    def mac(self) -> str:
        return f"52:54:00:12:{self.vlan:02x}:{self.node_number:02x}"

    @property
    def ipv4(self) -> str:
        return f"192.168.{self.vlan}.{self.node_number}"

    @property
    def ipv6(self) -> str:
        return f"2001:db8:{self.vlan}::{self.node_number}"


def interfaces(scenario: Scenario, node: str) -> list[Interface]:
    links = scenario.networks
    number = sorted(scenario.nodes).index(node) + 1
    return [
        Interface(f"eth{index}", list(links).index(network) + 1, number, links[network])
        for index, network in enumerate(scenario.nodes[node].networks, start=1)
    ]


def vlans(scenario: Scenario) -> list[int]:
    return sorted({interface.vlan for node in scenario.nodes for interface in interfaces(scenario, node)})


def hosts_file(scenario: Scenario) -> str:
    lines = ["127.0.0.1 localhost", "::1 localhost"]
    for node in sorted(scenario.nodes):
        for first in interfaces(scenario, node)[:1]:
            lines += [f"{first.ipv4} {node}", f"{first.ipv6} {node}"]
    return "\n".join(lines) + "\n"


def netem_options(link: Link) -> list[str]:
    """Empty for a link without limits."""
    options = []
    delay, jitter = units.microseconds(link.delay), units.microseconds(link.jitter)
    if delay or jitter:
        options.append(f"delay {delay}us {jitter}us")
    if loss := units.percent(link.loss):
        options.append(f"loss {loss:f}%")
    if rate := units.bits_per_second(link.rate):
        options.append(f"rate {rate}bit")
    if link.queue:
        options.append(f"limit {link.queue}")
    return options


def setup_script(scenario: Scenario, node: str) -> str:
    """Shell that a node runs at boot, once its interfaces exist."""
    shaping, addressing = [], []
    for interface in interfaces(scenario, node):
        device = interface.name
        if options := netem_options(interface.link):
            # A link loses and paces frames, not the 64 kB bundles that offloading would hand to it.
            shaping += [
                f"ip link set {device} gso_max_segs 1",
                f"ethtool -K {device} tso off gso off gro off >/dev/null",
                f"tc qdisc add dev {device} root netem {' '.join(options)}",
            ]
        addressing += [
            f"address add {interface.ipv4}/24 dev {device}",
            f"address add {interface.ipv6}/64 dev {device} nodad",
            f"link set {device} up",
        ]
    return "\n".join([*shaping, "ip -batch - <<END", *addressing, "END\n"]) if addressing else ""
