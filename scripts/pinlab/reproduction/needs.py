"""The pinned files without which a run cannot be made on a machine that has nothing."""

from collections.abc import Sequence

from pinlab.host import nix_seed, nix_setup, tools
from pinlab.pins import lock
from pinlab.pins.lock import PinnedFile
from pinlab.runs.jobs import Job
from pinlab.runs.workspace import Workspace

# The bootstrap's first Python is a part of `host`.
_HOST_SETS = ("host", "patchelf", "seed", nix_setup.PINNED["pinned"])


def pinned_files(workspace: Workspace, jobs: Sequence[Job]) -> list[PinnedFile]:
    """Nix only evaluates for this; it builds nothing."""
    nix = workspace.nix
    plans = nix.evaluate({"lab": workspace.arguments(), "wants": [job.plan() for job in jobs]})
    seeds = nix_seed.seeds([*lock.of_every_lab(), *workspace.pins], nix.store_dir)
    built_from = [seeds[path].file for path in nix.outputs_beneath(plans) if path in seeds]
    on_host = [file for name in _HOST_SETS for file in tools.files_of(name)]
    return sorted({(file.sha256, file.store_name): file for file in [*on_host, *built_from]}.values())
