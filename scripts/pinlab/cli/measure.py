"""`lab measure`"""

from pathlib import Path
from typing import Any

import click

from pinlab.cli import _running
from pinlab.runs import command as measured
from pinlab.runs import out_folder, own_code, selection
from pinlab.runs.jobs import Manner
from pinlab.runs.workspace import Workspace


@click.command(context_settings={"allow_interspersed_args": False})
@_running.command_options
@_running.cell_options
@_running.own_code_options
@_running.run_options
@click.argument("arguments", nargs=-1, required=True, metavar="-- COMMAND...")
def command(
    with_: tuple[str, ...],
    backend: str | None,
    seed: int,
    seeds: int | None,
    budget: float,
    sources: tuple[str, ...],
    patches: tuple[str, ...],
    flags: tuple[str, ...],
    trace: str | None,
    accel: str,
    fresh: bool,
    out: Path | None,
    **described: Any,
) -> None:
    """Measure any command, with no scenario written.

    The command runs in /work of a Debian root, without a shell. If it fails, so does the measurement.

    \b
    Examples:
      lab measure --copy data.txt -- gzip -k data.txt
      lab measure --package openssl/bookworm --copy ca.pem --seeds 5 -- openssl storeutl -noout -certs ca.pem
      lab measure --source mylib=. --backend native -- mylib-bench
    """
    if out:
        out_folder.check_usable(out)
    workspace = Workspace()
    jobs = measured.jobs(
        workspace,
        measured.Command(**described),
        own_code.OwnCode(sources, patches, flags).rows(),
        selection.choices(with_),
        backend or "exact",
        list(range(seed, seed + (seeds or 1))),
        _running.tracers(trace),
    )
    _running.run_and_report(workspace, jobs, Manner(fresh, accel, budget), out)
