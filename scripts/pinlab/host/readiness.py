"""Checks of this machine. Each says what it found and, if that is a problem, the fix."""

import os
import shutil
from pathlib import Path
from typing import Literal, NamedTuple

from pinlab import paths
from pinlab.architectures import HOST
from pinlab.errors import LabError
from pinlab.host import namespaces

# Bytes. A first run adds a few GB to the cache; below the minimum even a warm one may not finish.
DISK_MINIMUM, DISK_COMFORTABLE = 1 * 10**9, 10 * 10**9


class Finding(NamedTuple):
    subject: str
    level: Literal["ok", "warning", "error"]
    found: str
    fix: str = ""


def require_usable_host() -> None:
    """The quick checks, for the start of a run. They use no network and start no Nix."""
    if errors := [finding for finding in quick_checks() if finding.level == "error"]:
        raise LabError("\n".join(f"{error.found}. To fix that, {error.fix}." for error in errors))


def quick_checks() -> list[Finding]:
    return [architecture(), disk(), user_namespaces()]


def architecture() -> Finding:
    """scripts/bootstrap/tools.sh has refused those without pins."""
    return Finding("processor", "ok", HOST.name)


def disk() -> Finding:
    cache = paths.cache()
    existing = next(folder for folder in (cache, *cache.parents) if folder.exists())
    if not os.access(existing, os.W_OK):
        return Finding(
            "disk", "error", f"{existing} is not writable", "set PINLAB_CACHE to a folder of yours"
        )
    free = shutil.disk_usage(existing).free
    found = f"{free / 1e9:.1f} GB are free for {cache}"
    if free >= DISK_COMFORTABLE:
        return Finding("disk", "ok", found)
    fix = f"free {DISK_COMFORTABLE / 1e9:.0f} GB there, or set PINLAB_CACHE to a folder on a larger disk"
    return Finding("disk", "error" if free < DISK_MINIMUM else "warning", f"only {found}", fix)


def user_namespaces() -> Finding:
    if namespaces.usable():
        return Finding("namespaces", "ok", "user namespaces work")
    cause, fix = namespaces.cause_and_fix()
    if os.geteuid() == 0:
        return Finding("namespaces", "warning", f"{cause}, so builds run as root without Nix's sandbox", fix)
    return Finding("namespaces", "error", cause, fix)


def kvm(device: Path = Path("/dev/kvm")) -> Finding:
    """Only looks: on some machines the device opens, and guests then hang."""
    if not device.exists():
        fix = (
            "load kvm_intel or kvm_amd"
            if HOST.name == "x86_64"
            else "use a machine that offers virtualisation"
        )
        return Finding("kvm", "ok", f"no {device}, which only `--accel kvm` needs", f"for it, {fix}")
    if not os.access(device, os.R_OK | os.W_OK):
        return Finding(
            "kvm",
            "ok",
            f"no access to {device}, which only `--accel kvm` needs",
            "for it, join the group kvm",
        )
    return Finding("kvm", "ok", f"{device} exists; it is used only with `--accel kvm`")
