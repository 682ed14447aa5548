"""Links' calibration, shaping, bufferbloat and multicast."""

from ..figures import Figures
from ..table import Entry, Rows, Table, column_for_each, count, counted, each, joined, row_for_each

_TRANSPORTS = "module,udp,netlink,unix,relay,dbus-broker,dbus-daemon"
_FEW_TRANSPORTS = "module,unix,dbus-daemon"
_LINKS, _SHAPERS = "steady,mobile", "none,static,adaptive,cake"
_DISCIPLINES, _SENDERS = "pfifo,fq_codel,cake", "cubic,reno,bbr"


def _calibration(figures: Figures) -> Rows:
    def measured(run: str, metric: str, unit: str, digits: int = 2) -> str:
        return f"{count(metric, digits, unit=unit, run=run)(figures)}{'' if unit == '%' else ' '}{unit}"

    return [
        ["What", "Declared", "Measured"],
        ["Rate down, with headers", "3 Mbit/s", f"{measured('fixed', 'down.rate_error', '%')} off"],
        ["Rate up, with headers", "1 Mbit/s", f"{measured('fixed', 'up.rate_error', '%')} off"],
        ["Round trip, with sending time", "110.62 ms", f"{measured('fixed', 'round_trip_error', 'ms')} off"],
        ["Loss, of 10,000 pings", "5% (99%: ±0.6)", measured("fixed", "loss", "%", 1)],
        [
            "Queue, on a line that holds 26 more",
            "20 packets",
            measured("fixed", "queue_length", "packets", 0),
        ],
        [
            "The worst step of a schedule",
            "1 to 2 Mbit/s",
            f"{measured('changing', 'schedule.rate_error', '%')} off",
        ],
        [
            "The worst step of a trace",
            "0 to 1.5 Mbit/s",
            f"{measured('changing', 'trace.rate_error', '%')} off",
        ],
        ["Reordering, of 200 pings", "25%", measured("changing", "reordered", "%", 1)],
        ["Span of jitter", "16 ms", measured("changing", "jitter_span", "ms", 1)],
    ]


def _loads(metric: str, digits: int, unit: str) -> Entry:
    return joined(" / ", *(count(f"{load}.{metric}", digits, unit=unit) for load in ("down", "up", "both")))


TABLES = [
    Table(
        "link-calibration",
        {"fixed": counted("link-calibration"), "changing": counted("link-changes")},
        _calibration,
    ),
    Table(
        "multicast-local",
        {"counted": counted("multicast-local", transport=_TRANSPORTS)},
        row_for_each(
            "=transport=",
            each("transport", _TRANSPORTS),
            {
                "Instructions": count("instructions_per_message"),
                "System calls": count("syscalls_per_message", 1),
                "Switches": count("switches_per_message", 1),
                "Wake-ups": count("wakeups_per_message", 1),
                "Median latency, virtual µs": count("latency.median", unit="µs"),
            },
        ),
    ),
    Table(
        "multicast-interest",
        {
            "counted": counted(
                "multicast-local",
                transport=_FEW_TRANSPORTS,
                listeners="100",
                interest="all,one-in-ten",
            )
        },
        row_for_each(
            "=transport=",
            each("transport", _FEW_TRANSPORTS),
            {
                "All want it": count("instructions_per_message", interest="all"),
                "One in ten": count("instructions_per_message", interest="one-in-ten"),
            },
        ),
    ),
    Table(
        "multicast-net",
        {
            "ipv4": counted("multicast-net", faults="2"),
            "ipv6": counted("multicast-net", family="ipv6", group="source-specific"),
        },
        column_for_each(
            "",
            {
                "IPv4, any-source, 2% faults": {"family": "ipv4", "group": "any-source", "faults": "2"},
                "IPv6, source-specific, none": {"family": "ipv6", "group": "source-specific", "faults": "0"},
            },
            {
                "Sender's instructions a packet, multicast": count("multicast.instructions_per_packet"),
                "… with a copy to each of four": count("unicast.instructions_per_packet"),
                "From joining to the first packet, ms": count("join_latency", 1, unit="ms"),
                "From leaving to the last frame, ms": count("leave_latency", unit="ms"),
                "Lost / doubled / reordered, %": joined(
                    " / ", count("loss", 1), count("duplicates", 1), count("reordered", 1)
                ),
            },
        ),
    ),
    Table(
        "bufferbloat",
        {"counted": counted("bufferbloat", discipline=_DISCIPLINES, congestion=_SENDERS)},
        row_for_each(
            "Discipline, sender",
            {
                f"{discipline}, {sender}": {"discipline": discipline, "congestion": sender}
                for discipline in _DISCIPLINES.split(",")
                for sender in _SENDERS.split(",")
            },
            {
                "Idle, ms": count("idle.latency", 1, unit="ms"),
                "Round trip, ms": _loads("latency", 0, "ms"),
                "Goodput, Mbit/s": _loads("goodput", 2, "Mbit/s"),
                "Fairness down": count("down.fairness", 2),
            },
        ),
    ),
    Table(
        "shaping",
        {"counted": counted("shaping", link=_LINKS, shaper=_SHAPERS, ip="4", congestion="cubic")},
        row_for_each(
            "Link, shaper",
            {
                f"{link}, ={shaper}=": {"link": link, "shaper": shaper}
                for link in _LINKS.split(",")
                for shaper in _SHAPERS.split(",")
            },
            {
                "Start-up, s": count("startup_delay", 1, unit="s"),
                "Stalls": count("stalls"),
                "Stalled, s": count("seconds_stalled", 1, unit="s"),
                "Lowest buffer, s": count("lowest_buffer", 1, unit="s"),
                "Background, Mbit/s": count("background_goodput", 2, unit="Mbit/s"),
                "Link use, %": count("link_use", 1),
            },
        ),
    ),
]
