"""The main job, handshakes, records, constant time and the Guile bindings."""

from fnmatch import fnmatchcase
from pathlib import Path

from pinlab.results import store
from pinlab.results.model import Cell

from ..figures import Figures
from ..table import (
    Entry,
    Rows,
    Table,
    change,
    column_for_each,
    count,
    counted,
    each,
    joined,
    only,
    published,
    row_for_each,
    run,
    spread,
    timed,
    timing,
)

_MAIN_JOB = "wolfssl-plain,wolfssl-intelasm,gnutls,openssl"
_MAIN_JOB_ON_ARM = _MAIN_JOB.replace("intelasm", "armasm")
_MAIN_COSTS = {"cycles_per_byte": 3, "instructions_per_byte": 3, "instructions.kernel": 0}
_CIPHERS = "aes-128-gcm,aes-256-gcm"
_SERVERS = "openssl,openssl-1.1.1,s2n-tls,gnutls,wolfssl-5.9"
_FULL_HANDSHAKE = {
    "client": "openssl",
    "server": _SERVERS,
    "protocol": "1.3",
    "session": "full",
    "delay": "0",
}
_KEYS = "rsa2048,rsa3072,rsa4096,p256,p384"
_MEMCMP, _CONSTANT = "s2n-tls-memcmp", "s2n-tls"
_COMPARING = {"s2n_constant_time_equals": "s2n_constant_time_equals", "memcmp": "__memcmp_*"}
_FLAGS = {
    "OpenSSL 3.5": {"tls": "openssl", "io": "bio"},
    **{
        f"={flag}=": {"tls": f"wolfssl-study-{flag}", "io": "bio"}
        for flag in ("base", "no-harden", "intelasm", "sp-asm", "singlethreaded")
    },
    **{
        f"={flag}=, callbacks": {"tls": f"wolfssl-study-{flag}", "io": "callback"}
        for flag in ("static-buffers", "fastmath")
    },
    "=wolfssl-plain=, not in the study": {"tls": "wolfssl-plain", "io": "bio"},
}
_WITH_BIOS, _WITHOUT_BIOS = "openssl,wolfssl-intelasm,wolfssl-study-static-buffers", "gnutls,s2n-tls"
_RECORD_CYCLES = joined(" / ", count("encrypt.cycles"), count("decrypt.cycles"))
_RECORD_INSTRUCTIONS = joined(" / ", count("encrypt.instructions"), count("decrypt.instructions"))
_THREADED_HANDSHAKES = 8


def _speed_up(cpus: str) -> Entry:
    def entry(figures: Figures) -> str:
        one, more = (figures.at(cpus=count).mean("time.estimated") for count in ("1", cpus))
        return f"{one / more:.2f}"

    return entry


def _on_arm(entry: Entry) -> Entry:
    counterparts = dict(zip(_MAIN_JOB.split(","), _MAIN_JOB_ON_ARM.split(","), strict=True))
    return lambda figures: entry(figures.at(run="arm", tls=counterparts[figures.where["tls"]]))


def _flags(io: str) -> str:
    return ",".join(axes["tls"] for axes in _FLAGS.values() if axes["io"] == io)


def _comparing_functions(folder: Path, cell: Cell) -> dict[str, float]:
    assert cell.profile
    counts = store.load_profile(folder, cell.profile).instructions
    found = {
        name: [n for site, [n] in counts.items() if site.space == "user" and fnmatchcase(site.function, glob)]
        for name, glob in _COMPARING.items()
    }
    return {name: sum(rows) for name, rows in found.items() if rows}


def _by_function(figures: Figures) -> Rows:
    def added(metric: str) -> float:
        return figures.at(tls=_CONSTANT).mean(metric) - figures.at(tls=_MEMCMP).mean(metric)

    equals, memcmp, whole = map(added, (*_COMPARING, "instructions.user"))
    return [
        ["Instructions", "Published", "Ours"],
        ["=s2n_constant_time_equals=", "+2,190", f"{equals:+,.0f}"],
        ["=memcmp=", "-384", f"{memcmp:+,.0f}"],
        ["the rest", "-99", f"{whole - equals - memcmp:+,.0f}"],
        ["change in all", "+1,707", f"{whole:+,.0f}"],
        [
            "the whole run",
            published("const-time", "instructions")(figures),
            count("instructions.user", tls=_CONSTANT)(figures),
        ],
    ]


def _comparisons_alone(figures: Figures) -> Rows:
    def pair(entry: Entry) -> str:
        return " / ".join(entry(figures.at(tls=tls)) for tls in (_MEMCMP, _CONSTANT))

    inputs = {
        "equal": "255 equal bytes",
        "unequal": "255 bytes, the first unequal",
        "pieces": "16 KiB in pieces",
    }
    return [["Input", "Published, ns", "Ours, ns", "Instructions"]] + [
        [
            label,
            *map(pair, (published("const-time", name), timing(name, "ns"), count(f"{name}.instructions"))),
        ]
        for name, label in inputs.items()
    ]


TABLES = [
    Table(
        "main-job",
        {
            "counted": run("tls-throughput", "--seeds 10", tls=_MAIN_JOB),
            "arm": run("tls-throughput", "--arch aarch64", tls=_MAIN_JOB_ON_ARM),
        },
        row_for_each(
            "Variant",
            {label: axes | {"run": "counted"} for label, axes in each("tls", _MAIN_JOB).items()},
            {
                **{
                    f"={name}=": joined(" ", count(name, digits), spread(name))
                    for name, digits in _MAIN_COSTS.items()
                },
                "=memory_per_connection=": count("memory_per_connection"),
                "ARM: cycles / instructions per byte": _on_arm(
                    joined(" / ", count("cycles_per_byte", 2), count("instructions_per_byte", 2))
                ),
            },
        ),
    ),
    Table(
        "throughput",
        {"timed": timed("tls-throughput", tls="s2n-tls,openssl", cipher=_CIPHERS)},
        row_for_each(
            "MB/s",
            each("cipher", _CIPHERS),
            {
                "Published, s2n-tls": published("tls-throughput", "s2n-tls"),
                "=s2n-tls=": timing("throughput", "MB/s", tls="s2n-tls"),
                "=openssl=": timing("throughput", "MB/s", tls="openssl"),
            },
        ),
    ),
    Table(
        "handshake-round-trips",
        {
            "counted": counted(
                "tls-handshake",
                client="openssl",
                server="openssl",
                protocol="1.3,1.2",
                session="full,resumed",
                delay="100ms",
            )
        },
        row_for_each(
            "Handshake",
            {
                f"TLS {p}, {s}": {"protocol": p, "session": s}
                for p in ("1.3", "1.2")
                for s in ("full", "resumed")
            },
            {
                "Round trips": count("round_trips", 2),
                "Client, cycles": count("client.cycles"),
                "Server, cycles": count("server.cycles"),
                "Client, instructions": count("client.instructions"),
                "Server, instructions": count("server.instructions"),
                "Bytes up": count("client.sent"),
                "Bytes down": count("server.sent"),
            },
        ),
    ),
    Table(
        "handshake-servers",
        {
            "counted": counted("tls-handshake", **_FULL_HANDSHAKE, key="p256"),
            "timed": timed("tls-handshake", **_FULL_HANDSHAKE, key="p256,rsa2048"),
        },
        row_for_each(
            "Server",
            each("server", _SERVERS),
            {
                "P-256, instructions": count("server.instructions"),
                "System calls": count("server.syscalls"),
                "P-256, µs": timing("server.cpu", "µs", key="p256"),
                "RSA 2048, µs": timing("server.cpu", "µs", key="rsa2048"),
            },
        ),
    ),
    Table(
        "handshake-threads",
        {"counted": run("tls-threads", "--size full --seeds 1")},
        row_for_each(
            "Library",
            each("tls", "openssl,openssl-3.0,openssl-1.1.1,gnutls,s2n-tls,rustls,wolfssl-intelasm,mbedtls"),
            {
                "1 thread, µs": count("time.estimated", unit="µs", per=_THREADED_HANDSHAKES, cpus="1"),
                "Speed-up with 2": _speed_up("2"),
                "With 4": _speed_up("4"),
                "Cycles with 4": change("handshake.cycles", "cpus", "1", "4"),
                "Switches with 4": count("context_switches", cpus="4"),
            },
        ),
    ),
    Table(
        "record-flags",
        {
            f"{measure.__name__}-{io}": measure("tls-records", tls=_flags(io), io=io)
            for measure in (counted, timed)
            for io in ("bio", "callback")
        },
        row_for_each(
            "Row",
            _FLAGS,
            {
                "Published, ns": joined(
                    " / ", published("tls-records", "encrypt-{io}"), published("tls-records", "decrypt-{io}")
                ),
                "Ours, ns": joined(" / ", timing("encrypt.median", "ns"), timing("decrypt.median", "ns")),
                "Instructions": _RECORD_INSTRUCTIONS,
            },
        ),
    ),
    Table(
        "record-libraries",
        {
            "with-bios": counted("tls-records", tls=_WITH_BIOS, io="bio,callback"),
            "without": counted("tls-records", tls=_WITHOUT_BIOS, io="callback"),
        },
        row_for_each(
            "Variant",
            each("tls", f"{_WITH_BIOS},{_WITHOUT_BIOS}"),
            {
                "Callbacks, cycles": lambda figures: _RECORD_CYCLES(figures.at(io="callback")),
                "Instructions": lambda figures: _RECORD_INSTRUCTIONS(figures.at(io="callback")),
                "Allocations": count("allocations", io="callback"),
                "BIO, instructions": only(
                    lambda figures: _RECORD_INSTRUCTIONS(figures.at(io="bio")), "tls", _WITH_BIOS
                ),
                "Its allocations": only(count("allocations", io="bio"), "tls", _WITH_BIOS),
            },
        ),
    ),
    Table(
        "const-time-functions",
        {"counted": counted("const-time", tls=f"{_MEMCMP},{_CONSTANT}", work="rsa2048")},
        _by_function,
        extract=_comparing_functions,
    ),
    Table(
        "const-time-handshakes",
        {"timed": timed("const-time", work=_KEYS)},
        row_for_each(
            "Handshake, ms",
            each("work", _KEYS),
            {
                "Published": published("const-time", "handshake", per=1e6),
                "=memcmp=": timing("handshake", "ms", 2, tls=_MEMCMP),
                "Constant time": timing("handshake", "ms", 2, tls=_CONSTANT),
            },
        ),
    ),
    Table(
        "const-time-alone",
        {
            "counted": counted("const-time", tls=f"{_MEMCMP},{_CONSTANT}", work="comparisons"),
            "timed": timed("const-time", work="comparisons"),
        },
        _comparisons_alone,
    ),
    Table(
        "guile",
        {"counted": counted("guile-gnutls", api="record,port")},
        column_for_each(
            "Instructions for a record",
            each("api", "record,port"),
            {
                "In C": count("c.instructions_per_record"),
                "In Guile": count("guile.instructions_per_record"),
                "=overhead=, %": count("overhead", 1),
                "Added": count("added_instructions_per_record"),
                "In the compiled Scheme program": count("scheme.instructions_per_record"),
                "In Guile's runtime": count("runtime.instructions_per_record"),
                "In the bindings": count("bindings.instructions_per_record"),
            },
        ),
    ),
]
