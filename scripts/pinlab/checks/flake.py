"""Builds the flake's checks one by one, so that each has its own verdict, and then has Nix check the whole."""

import json
import subprocess
from collections.abc import Iterator

from pinlab import paths
from pinlab.architectures import ARCHITECTURES, AXIS, HOST
from pinlab.builders.nix import BuildFailure
from pinlab.builders.workspace import Target, Workspace
from pinlab.checks.ledger import Ledger
from pinlab.checks.scope import Scope
from pinlab.checks.tally import Tally
from pinlab.declarations import matrix
from pinlab.declarations.catalogue import Catalogue
from pinlab.errors import LabError
from pinlab.files import short_key
from pinlab.runs.jobs import Job

_NAMES = paths.ROOT / "modules/nix/output-names.nix"
_WHOLE = "nix flake check"

type Batch = dict[str, Target]


def _outputs(workspace: Workspace) -> dict[str, Batch]:
    done = workspace.nix.run(
        ["nix-instantiate", "--eval", "--strict", "--json", _NAMES], capture_output=True, text=True
    )
    if done.returncode:
        raise LabError(done.stderr)
    return {
        kind: {f"{kind}.{name}": {"kind": "output", "of": {"path": [kind, name]}} for name in names}
        for kind, names in json.loads(done.stdout).items()
    }


def full_cells(catalogue: Catalogue) -> Iterator[Batch]:
    """By scenario: `lab run SCENARIO --seeds 1` with `--size full`, and then with each other `--arch`."""
    yield from _cells(catalogue, "full", HOST.name)
    for arch in (arch for arch in ARCHITECTURES if arch != HOST.name):
        yield from _cells(catalogue, "quick", arch)


def _cells(catalogue: Catalogue, size: str, arch: str) -> Iterator[Batch]:
    for name in sorted(catalogue.scenario_folders):
        scenario = catalogue.scenario(name)
        backend = scenario.backends[0]
        if any(rule.when.keys() == {AXIS} and arch in rule.when[AXIS] for rule in scenario.skip.values()):
            continue
        jobs = (
            Job(name, scenario, backend, dict(sorted(axes.items())), size, seeds=[1])
            for axes in matrix.points(name, scenario, catalogue, size, backend, {AXIS: [arch]})
        )
        yield {f"cells.{job.cell}": job.derivation() for job in jobs}


def _build(workspace: Workspace, batch: Batch, tally: Tally) -> dict[str, bool]:
    """Whether each passed."""
    outputs = dict(zip(batch, workspace.build([*batch.values()]), strict=True))
    for name, output in outputs.items():
        tally.add(name, str(output) if isinstance(output, BuildFailure) else None)
    return {name: not isinstance(output, BuildFailure) for name, output in outputs.items()}


def _resume(workspace: Workspace, batch: Batch, tally: Tally, ledger: Ledger) -> None:
    """The store alone would not do: the cache is bounded, and the whole matrix does not fit in."""
    derivations = workspace.builder.evaluate(workspace.request([*batch.values()]))
    keys = {name: short_key(name, path) for name, path in zip(batch, derivations, strict=True)}
    for name in [name for name in batch if ledger.recall(keys[name])]:
        tally.add_earlier(name)
        del batch[name]
    passed = _build(workspace, batch, tally)
    ledger.note({keys[name]: 1 if passed[name] else None for name in batch})


def mark_as_used() -> None:
    """The outputs of the flake's checks, and so all that they were made from."""
    workspace = Workspace(Catalogue((paths.ROOT,)), builder_name="nix")
    workspace.ready([*_outputs(workspace)["checks"].values()])


def run(tally: Tally, scope: Scope) -> None:
    workspace = Workspace(Catalogue((paths.ROOT,)), builder_name="nix")
    outputs, failures = _outputs(workspace), len(tally.failures)
    batches = [outputs["checks"]]
    if scope.full:
        batches += [outputs["packages"], *full_cells(workspace.catalogue)]
    taken = set(scope.take([_WHOLE, *(name for batch in batches for name in batch)]))
    for batch in filter(None, ({n: one for n, one in each.items() if n in taken} for each in batches)):
        if scope.full:
            _resume(workspace, batch, tally, scope.ledger)
        else:
            _build(workspace, batch, tally)
    if _WHOLE not in taken:
        return
    if tally.failures[failures:]:
        tally.skip(_WHOLE, "it may fail as above")
    elif outputs["checks"].keys() - taken:
        _check_whole(tally, "--no-build")
    else:
        _check_whole(tally)


def _check_whole(tally: Tally, *options: str) -> None:
    command = [str(paths.ROOT / "scripts/lab"), *_WHOLE.split(), *options]
    done = subprocess.run(command, cwd=paths.ROOT, capture_output=True, text=True, errors="replace")
    tally.add(_WHOLE, done.stderr[-4000:] if done.returncode else None)
