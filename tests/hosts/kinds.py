"""The hosts of the matrix. All are made of Debian's packages, so those named after others are stand-ins."""

from collections.abc import Callable
from dataclasses import dataclass, field

from hosts import roots

# What NixOS and Guix System have from the start, and git.
_STOCK = (
    "bash",
    "coreutils",
    "dash",
    "diffutils",
    "findutils",
    "git",
    "grep",
    "gzip",
    "mawk",
    "sed",
    "tar",
    "xz-utils",
)
_NO_MIRROR = {"PATH": "/usr/bin:/usr/sbin", "PINLAB_SNAPSHOT": "http://127.0.0.1/archive"}
_NIX_DAEMON = ("nix-daemon", "/nix/var/nix/daemon-socket/socket")
_NIX_SETTINGS = {
    "/etc/nix/nix.conf": "build-users-group = builders\nsandbox = true\nsandbox-fallback = false\n"
    f"sandbox-paths = /bin/sh={roots.BUSYBOX}\nmax-jobs = 2\ncores = 1\nauto-optimise-store = true\n"
    "substituters =\nflake-registry =\nexperimental-features = nix-command flakes\n"
}
_LAB = ("lab run", "measure", "native", "own lab", "gate", "lab vm")
_NIX = ("flake check", "nix run", "nix develop", "nix profile", *_LAB)


@dataclass
class Host:
    suite: str
    packages: tuple[str, ...]
    steps: tuple[str, ...]
    environment: dict[str, str] = field(default_factory=lambda: _NO_MIRROR)
    files: dict[str, str] = field(default_factory=dict)
    daemon: tuple[str, str] | None = None
    """Its command and its socket."""
    lay_out: Callable = roots.lay_out_as_debian
    set_up: str = ":"
    """For root to run."""
    container: bool = False
    throttled: bool = True


HOSTS = {
    "nix-oldest": Host(
        "bookworm", (*_STOCK, "curl", "nix-bin"), _NIX, files=_NIX_SETTINGS, daemon=_NIX_DAEMON
    ),
    "nix-newest": Host("sid", (*_STOCK, "curl", "nix-bin"), _NIX, files=_NIX_SETTINGS, daemon=_NIX_DAEMON),
    "guix-daemon": Host(
        "sid",
        (*_STOCK, "wget", "guix", "libc-bin"),
        ("guix build", "guix pull", *_LAB),
        _NO_MIRROR | {"PINLAB_BUILDER": "guix", "LC_ALL": "C.UTF-8", "GUILE_AUTO_COMPILE": "0"},
        daemon=(
            "guix-daemon --build-users-group=builders --no-substitutes --max-jobs=2 --cores=1",
            "/var/guix/daemon-socket/socket",
        ),
        # Guix gives a download up at the first refusal.
        throttled=False,
    ),
    "nixos-like": Host(
        "trixie",
        (*_STOCK, "curl", "nix-bin"),
        _NIX,
        _NO_MIRROR
        | {"PATH": f"{roots.SYSTEM_PATH}/usr/bin", "GIT_EXEC_PATH": f"{roots.SYSTEM_PATH}/usr/lib/git-core"},
        _NIX_SETTINGS,
        _NIX_DAEMON,
        roots.lay_out_as_nixos,
        "for absent in dpkg ar apt-get; do if command -v $absent; then exit 1; fi; done; [ ! -e /lib64 ]",
    ),
    "curl-only": Host("trixie", (*_STOCK, "curl"), ("advice", "lab nix", *_LAB)),
    "foreign-apt": Host(
        "trixie",
        (*_STOCK, "apt", "dpkg"),
        ("advice", *_LAB),
        files={
            "/etc/apt/sources.list": "deb [trusted=yes] http://127.0.0.1/ubuntu noble main\n",
            "/var/lib/dpkg/status": "",
        },
        set_up="apt-get update; apt-get indextargets | grep 'Origin: Ubuntu'",
    ),
    "container": Host(
        "trixie",
        (*_STOCK, "curl", "util-linux"),
        ("read-only", "lab nix", *(step for step in _LAB if step != "native")),
        _NO_MIRROR
        | {"PINLAB_MIRROR": "http://127.0.0.1/debian", "PINLAB_SNAPSHOT": "off", "PINLAB_CACHE": "/cache"},
        set_up="if unshare --user true; then exit 1; fi",
        container=True,
    ),
}
