"""The checks of `lab doctor` that are too slow for the start of a run."""

from pinlab.builders import choice, nix_setup
from pinlab.builders.guix import Guix
from pinlab.builders.nix import Nix
from pinlab.builders.nix_log import last_error
from pinlab.downloads.mirror import Mirrors, shown
from pinlab.downloads.pace import TransferError
from pinlab.errors import LabError
from pinlab.host.readiness import Finding, kvm, quick_checks
from pinlab.pins import lock


def all_checks() -> list[Finding]:
    return [*quick_checks(), mirror(), nix() if choice.chosen() == "nix" else guix(), kvm()]


def mirror() -> Finding:
    mirrors = Mirrors.find()
    fix = "set PINLAB_MIRROR to a Debian mirror that works; what `lab fetch` has brought works offline"
    libc = lock.package_file(lock.of_host(lock.SEED_SUITE)["packages"]["libc6"])
    causes = []
    for address in mirrors.addresses:
        try:
            with mirrors.open(address, libc.path, "HEAD"):
                return Finding("mirror", "ok", f"{shown(address)} serves the pinned libc6")
        except TransferError as error:
            causes.append(f"{shown(address)} does not serve the pinned libc6: {error}")
            if error.refused:
                fix = "run `lab pin --refresh` if the mirror has dropped it, or set PINLAB_MIRROR to another"
    fallback = "; downloads go to the slower snapshot archive" if mirrors.snapshot_archive else ""
    return Finding("mirror", "warning", ("; ".join(causes) or "apt knows no Debian mirror") + fallback, fix)


def nix() -> Finding:
    kind = nix_setup.choice()
    fix = "fix your Nix, or set PINLAB_NIX=pinned" if kind == "system" else "fix what is named above"
    try:
        found = Nix.find()
    except LabError as error:
        return Finding("nix", "error", str(error), fix)
    store = found.real_path(found.store_dir)
    probe = [f"{found.store_dir}/{'0' * 32}-probe"]
    opened = found.run(
        ["nix-store", "--check-validity", "--print-invalid", *probe], capture_output=True, text=True
    )
    if opened.returncode:
        if kind != "system":
            fix = f"delete {found.installation.state} (after `chmod -R u+w`), and it is set up again"
        return Finding("nix", "error", f"cannot open {store}: {last_error(opened.stderr)}", fix)
    version = found.run(["nix", "--version"], capture_output=True, text=True).stdout.split()[-1]
    description = f"{'your own' if kind == 'system' else 'pinned'} Nix {version}, store in {store}"
    if kind == "system" and not found.sandboxed:
        return Finding("nix", "warning", f"{description}, has no sandbox", "set `sandbox = true` in nix.conf")
    return Finding("nix", "ok", description)


def guix() -> Finding:
    try:
        found = Guix.find()
        found.evaluate({"lab": {}, "targets": []})
    except LabError as error:
        return Finding(
            "guix", "error", str(error), "fix that, or set PINLAB_GUIX or PINLAB_BUILDER to another"
        )
    kind, version = found.installation.kind, found.installation.version
    return Finding("guix", "ok", f"{kind} Guix {version}, store in {found.real_path(found.store_dir)}")
