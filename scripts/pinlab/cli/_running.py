"""What the commands that run cells share: their options, and how they end."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from pinlab.builders.workspace import Workspace
from pinlab.cli import _architecture, _completion, _numbers
from pinlab.declarations.catalogue import require
from pinlab.declarations.scenarios import BACKENDS, DEFAULT_SEEDS, MAX_SEEDS, MAX_TIMEOUT, SCHEDULERS
from pinlab.errors import InputError
from pinlab.reproduction import recording
from pinlab.runs import execute
from pinlab.runs.folder import ResultFolder
from pinlab.runs.jobs import Job, RunOptions
from pinlab.sharding import shards, splitting

TRACERS = ("perf", "bpftrace")

type Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def option_group(*decorators: Decorator) -> Decorator:
    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


cell_options = option_group(
    click.option(
        "--with",
        "with_",
        multiple=True,
        metavar="AXIS=V1,V2",
        shell_complete=_completion.axis_values,
        help="Values of an axis.",
    ),
    _architecture.option,
    click.option("--backend", type=click.Choice(BACKENDS), help="Where nodes run.  [default: exact]"),
    click.option(
        "--seed",
        type=click.IntRange(0, 2**53),
        default=1,
        show_default=True,
        metavar="N",
        help="The first seed.",
    ),
    click.option(
        "--seeds",
        type=click.IntRange(1, MAX_SEEDS),
        metavar="COUNT",
        help=f"How many seeds; on native, the fewest repeats.  [default on exact: {DEFAULT_SEEDS}]",
    ),
    click.option(
        "--budget",
        type=_numbers.seconds,
        default=10,
        show_default=True,
        metavar="SECONDS",
        help="Time for a native cell's repeats.",
    ),
)
scenario_options = option_group(
    click.option("--size", type=click.Choice(["quick", "full"]), default="quick", show_default=True),
    click.option(
        "--set", "set_", multiple=True, metavar="NAME=VALUE", help="Replace one of a scenario's settings."
    ),
)
exact_options = option_group(
    click.option(
        "--scheduler",
        type=click.Choice(SCHEDULERS),
        help="On exact: tasks take long, steady turns, or the kernel decides.  [default: steady]",
    ),
    click.option("--calls/--no-calls", default=None, help="On exact: follow calls.  [default: on]"),
    click.option("--cycles/--no-cycles", default=None, help="On exact: estimate cycles.  [default: on]"),
)
own_code_options = option_group(
    click.option(
        "--source",
        "sources",
        multiple=True,
        metavar="SUBJECT=DIR[@REV]",
        help="Build from this working tree, or a git revision of it.",
    ),
    click.option(
        "--nix",
        multiple=True,
        metavar="[SUBJECT=]INSTALLABLE",
        help="What `nix build` makes of this, with its closure.",
    ),
    click.option(
        "--guix",
        multiple=True,
        metavar="[SUBJECT=]PACKAGE",
        help="The same for a Guix package's name, file or item.",
    ),
    click.option("--patch", "patches", multiple=True, metavar="SUBJECT=FILE", help="Apply this patch."),
    click.option(
        "--flags",
        multiple=True,
        metavar="SUBJECT=FLAGS",
        help="Add configure flags (--x) and compiler flags (-x).",
    ),
)
run_options = option_group(
    click.option(
        "--trace", metavar="perf,bpftrace", help="Tracers, each run in a pass of its own; or `none`."
    ),
    click.option(
        "--accel",
        type=click.Choice(["tcg", "kvm"]),
        default="tcg",
        show_default=True,
        help="For the vm back end.",
    ),
    click.option("--fresh", is_flag=True, help="Run again where the cache has a result."),
    click.option(
        "--out",
        type=click.Path(path_type=Path),
        metavar="DIR",
        help="The result folder.  [default: lab-results/TIME]",
    ),
)
command_options = option_group(
    click.option(
        "--package",
        "packages",
        multiple=True,
        metavar="NAME[/SUITE]",
        help="A Debian package, with its release's libraries.",
    ),
    click.option(
        "--rebuild",
        "rebuilt",
        multiple=True,
        metavar="NAME",
        help="Like --package, but built from its source, with symbols.",
    ),
    click.option(
        "--variant",
        "variants",
        multiple=True,
        metavar="NAME",
        shell_complete=_completion.variants,
        help="A variant to install.",
    ),
    click.option(
        "--copy",
        "copies",
        multiple=True,
        type=click.Path(path_type=Path),
        metavar="PATH",
        help="Copy this into the working directory.",
    ),
    click.option("--setup", default="", metavar="SHELL", help="Run this there first, unmeasured."),
    click.option(
        "--env",
        multiple=True,
        metavar="NAME=VALUE",
        help="A variable for the command alone, such as a locale.",
    ),
    click.option(
        "--memory",
        type=click.IntRange(128, 65536),
        metavar="MIB",
        help="The guest's memory.  [default: 1024]",
    ),
    click.option(
        "--cpus",
        type=click.IntRange(1, 64),
        metavar="N",
        help="Processors; on exact, at most 8.  [default: 1]",
    ),
    click.option(
        "--timeout",
        type=click.IntRange(1, MAX_TIMEOUT),
        metavar="SECONDS",
        help="For one run of the command.  [default: 3600]",
    ),
)


class CommandAfterDashes(click.Command):
    """Click drops the `--`, and would take `lab vm -- true` for a machine named true."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        at = args.index("--") if "--" in args else len(args)
        rest = super().parse_args(ctx, args[:at])
        ctx.params["arguments"] = args[at + 1 :]
        return rest


def tracers(text: str | None) -> list[str]:
    names = [name.strip() for name in (text or "").split(",") if name.strip() not in ("", "none")]
    for name in names:
        require("tracer", name, TRACERS, "--trace")
    return list(dict.fromkeys(names))


def run_and_report(
    workspace: Workspace,
    jobs: list[Job],
    options: RunOptions,
    out: Path | None,
    share: splitting.Share | None = None,
) -> None:
    from pinlab.report import html, terminal

    if options.accelerator == "kvm" and not any(job.backend == "vm" for job in jobs):
        raise InputError("--accel kvm is for --backend vm; the exact back end must emulate in order to count")
    execute.check_host(options)
    own = splitting.select(jobs, share, options.accelerator) if share else jobs
    folder = ResultFolder(out, own, sys.argv[1:])
    # A shard records the whole matrix, so that its record also serves the merged result.
    made = recording.keep(workspace, jobs, options, folder)
    if share:
        cells = list(dict.fromkeys(job.cell for job in jobs))
        shard = shards.Shard(parts=[*share.parts], of=share.of, matrix=made.key, cells=cells)
        shards.mark(folder.results, shard)
        folder.save()
    closed: list[BrokenPipeError] = []

    def show(what: Callable[[], None]) -> None:
        try:
            what()
        except BrokenPipeError as error:  # The reader has left, as in `lab run | head`, and the run goes on.
            closed.append(error)

    execute.execute(
        workspace, own, options, folder, lambda: show(lambda: terminal.print_table(folder.measured_cells()))
    )
    show(lambda: terminal.print_news(folder.measured_cells(), folder.results.cells))
    show(lambda: terminal.print_time_spent(folder.path))
    show(lambda: terminal.print_holders(folder.path))
    show(lambda: terminal.print_growth(folder.path))
    report = html.write_run_report(folder.path)
    if closed:
        raise closed[0]
    print(f"\nResults: {folder.path / 'results.json'}\nReport:  {report}")
    sys.exit(1 if any(cell.status != "ok" for cell in folder.results.cells) else 0)
