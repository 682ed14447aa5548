"""Trust stores, and GnuPG's key stores."""

from pinlab.analysis import growth

from ..figures import Figures
from ..table import (
    Entry,
    Table,
    column_for_each,
    count,
    counted,
    each,
    joined,
    only,
    published,
    row_for_each,
    timed,
    timing,
)

_LIBRARIES = {
    "the control": {"tls": "gnutls-3.8-control"},
    "GnuTLS 3.8.9": {"tls": "gnutls"},
    "OpenSSL 1.1.1": {"tls": "openssl-1.1.1"},
    "OpenSSL 3.0": {"tls": "openssl-3.0"},
    "OpenSSL 3.5": {"tls": "openssl"},
    "wolfSSL 5.7": {"tls": "wolfssl-intelasm"},
}
_FILES = {"tls": ",".join(axes["tls"] for axes in _LIBRARIES.values()), "layout": "files", "check": "none"}
_ROOTS, _KEYS, _STORES = "400,800,1600", "16,32,64", "keyring,keybox,keyboxd"
_OPERATIONS = {
    "import": "=--import=",
    "list-keys": "=--list-keys=",
    "fast-list-sigs": "=--fast-list-mode --list-sigs=",
    "list-sigs": "=--list-sigs=",
    "check-trustdb": "=--check-trustdb=",
}


def _exponent(metric: str, axis: str, sizes: str) -> Entry:
    def entry(figures: Figures) -> str:
        fit = growth.fit(
            [(int(size), figures.at(**{axis: size}).samples(metric)) for size in sizes.split(",")]
        )
        assert fit
        return f"{fit.exponent:.2f}"

    return entry


TABLES = [
    Table(
        "trust-store-growth",
        {"counted": counted("trust-store", **_FILES, roots=_ROOTS)},
        row_for_each(
            "Library",
            _LIBRARIES,
            {
                **{
                    f"{int(n):,} roots": count("instructions.total", per=1e6, roots=n)
                    for n in _ROOTS.split(",")
                },
                "Exponent": _exponent("instructions.total", "roots", _ROOTS),
            },
        ),
    ),
    Table(
        "trust-store-times",
        {"timed": timed("trust-store", **_FILES, roots="400")},
        row_for_each(
            "Library",
            _LIBRARIES,
            {
                "Ours, ms": timing("time", "ms"),
                "Published, ms": joined(
                    "",
                    only(published("trust-store", "before-the-fix"), "tls", "gnutls-3.8-control"),
                    published("trust-store", "after-the-fix"),
                ),
            },
        ),
    ),
    Table(
        "keystore-counts",
        {"counted": counted("keystore", store=_STORES)},
        column_for_each(
            "Operation",
            each("store", _STORES),
            {
                **{label: count(f"{name}.instructions", per=1e6) for name, label in _OPERATIONS.items()},
                "=--list-sigs=, in the kernel": count("region.list-sigs.instructions.kernel", per=1e6),
                "=--list-sigs=, in the daemon": only(
                    count("list-sigs.daemon_instructions", per=1e6), "store", "keyboxd"
                ),
                "=--list-sigs=, reads (not millions)": count("list-sigs.reads"),
            },
        ),
    ),
    Table(
        "keystore-growth",
        {"counted": counted("keystore", store=_STORES, keys=_KEYS)},
        column_for_each(
            "Operation",
            each("store", _STORES),
            {
                _OPERATIONS[name]: _exponent(f"{name}.instructions", "keys", _KEYS)
                for name in ("import", "list-sigs", "check-trustdb")
            },
        ),
    ),
    Table(
        "keystore-times",
        {"timed": timed("keystore", keys="128")},
        column_for_each(
            "Seconds, ours / published",
            each("store", _STORES),
            {
                **{
                    label: joined(" / ", timing(f"{name}.time", "s", 2), published("keystore", name))
                    for name, label in _OPERATIONS.items()
                },
                "=--list-sigs=, ours in the kernel": timing("list-sigs.system_time", "s", 2),
                "=--list-sigs=, our peak in MB": timing("list-sigs.peak_memory", "MB"),
            },
        ),
    ),
]
