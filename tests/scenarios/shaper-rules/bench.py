"""The daemon, its clients, and the kernel's own account of what they did."""

import itertools
import json
import re
from typing import Any

from pinlab.declarations import units
from pinlab.driver.machine import Machine

NAME = "org.pinlab.IngressShaper1"
_CALL = "dbus-send --system --print-reply"
_numbers = itertools.count()


def as_user(user: int) -> str:
    return f"setpriv --reuid {user} --regid {user} --clear-groups"


class Client:
    """One connection to the bus."""

    def __init__(self, machine: Machine, user: int = 1000) -> None:
        self._machine, self._stem = machine, f"/tmp/client{next(_numbers)}"
        self._pid = machine.succeed(
            f"mkfifo {self._stem}.{{in,out}}; "
            f"{as_user(user)} bus-client <>{self._stem}.in 1<>{self._stem}.out & echo $!"
        ).strip()

    def ask(self, *words: object) -> str:
        line = " ".join(map(str, words))
        return self._machine.succeed(
            f"echo {line} >{self._stem}.in; read -r -t 60 answer <{self._stem}.out; echo $answer"
        ).strip()

    def register(self, flow: str) -> int:
        answer = self.ask("register", flow)
        assert answer.isdecimal(), f"registering {flow} gave {answer}"
        return int(answer)

    def kill(self) -> None:
        self._machine.succeed(f"kill -KILL {self._pid}")


class Daemon:
    def __init__(self, machine: Machine) -> None:
        self._machine = machine

    def start(self, options: str = "") -> None:
        # systemd would refuse a sixth start within ten seconds.
        self._machine.execute("[ ! -d /run/systemd/system ] || systemctl reset-failed shaper")
        self._machine.succeed(
            f"mkdir -p /etc/default; echo 'OPTIONS={options}' >/etc/default/ingress-shaper; systemctl restart shaper"
        )
        self.wait_until_ready()

    def wait_until_ready(self) -> None:
        """It answers only after its clean-up at start."""
        ping = f"{_CALL} --dest={NAME} / org.freedesktop.DBus.Peer.Ping"
        self._machine.succeed(f"until {ping} 2>/dev/null; do sleep 0.1; done", timeout=60)

    @property
    def pid(self) -> int:
        return int(self._machine.succeed("pgrep -x -u ingress-shaper -r R,S,D ingress-shaper"))

    def end(self, signal: str) -> None:
        pid = self.pid
        self._machine.succeed(
            f"kill -{signal} {pid}; while [ -e /proc/{pid} ]; do sleep 0.1; done", timeout=60
        )

    def limits(self) -> dict[str, int]:
        reply = self._machine.succeed(
            f"{as_user(1000)} {_CALL} --dest={NAME} /org/pinlab/IngressShaper1 "
            f"org.freedesktop.DBus.Properties.Get string:{NAME} string:Limits"
        )
        return {name: int(rate) for name, rate in re.findall(r'string "(.*)"\s+uint64 (\d+)', reply)}


class Kernel:
    def __init__(self, machine: Machine) -> None:
        self._machine = machine

    def state(self) -> str:
        """Every interface, qdisc and ingress or egress filter."""
        listing = self._machine.succeed(
            "cd /sys/class/net; echo *; "
            '{ echo qdisc show; for name in *; do echo "filter show dev $name ingress"; '
            'echo "filter show dev $name egress"; done; } | tc -batch - || true'
        )
        assert "qdisc" in listing, listing
        return listing

    def ifb(self, interface: str) -> str:
        return f"shaper{int(self._machine.succeed(f'echo $(</sys/class/net/{interface}/ifindex)')):x}"

    def _tc(self, words: str) -> Any:
        return json.loads(self._machine.succeed(f"tc -s -j {words}"))

    def redirects(self, interface: str) -> bool:
        """Whether what it receives goes to its ifb device."""
        ifb = self.ifb(interface)
        return f"Redirect to device {ifb})" in self._machine.succeed(
            f"tc filter show dev {interface} ingress"
        )

    def exempt_ports(self, interface: str) -> set[int]:
        filters = self._tc(f"filter show dev {self.ifb(interface)}")
        return {one["options"]["keys"]["dst_port"] for one in filters if "options" in one}

    def limit(self, interface: str) -> int:
        classes = self._machine.succeed(f"tc class show dev {self.ifb(interface)}")
        return units.bits_per_second(re.findall(r"class htb 1:1 .* rate (\S+)", classes)[0])

    def packets_let_past(self, interface: str) -> int:
        [root] = self._tc(f"qdisc show dev {self.ifb(interface)} root")
        return int(root["options"]["direct_packets_stat"])
