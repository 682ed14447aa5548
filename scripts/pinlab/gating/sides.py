"""The two sides of a gate. Whatever the repository tracks, each takes from its own tree."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from pinlab import paths, roots
from pinlab.declarations.catalogue import Catalogue
from pinlab.errors import InputError
from pinlab.experiments.experiment import Experiment, Plan
from pinlab.gating.branch import Branch, repository_of
from pinlab.inputs import sources, tracked_files
from pinlab.inputs.sources import git


@dataclass(frozen=True)
class Side:
    experiment: Experiment
    labs: tuple[Path, ...]

    @contextmanager
    def planned(self) -> Iterator[Plan]:
        with roots.replaced_by(self.labs):
            yield self.experiment.plan()


def own_lab() -> Path | None:
    """pinlab's checkout is a lab too."""
    return roots.current_lab() or (paths.ROOT if Path.cwd().is_relative_to(paths.ROOT) else None)


def working_trees(texts: Sequence[str]) -> list[Path]:
    """Of the values of --source, those that name no revision."""
    places = (Path(text.partition("=")[2]).expanduser() for text in texts if text.partition("=")[2])
    return [place.resolve() for place in places if place.is_dir()]


class Sides:
    """Its copies lie among the temporary files."""

    def __init__(self, asked: Experiment, branch: Branch) -> None:
        self._branch = branch
        self._tree: Path | None = None
        self.notes: list[str] = []
        self._differs = False
        labs = self._base_labs()
        self.branch = Side(self._with_files(asked, at_base=False), roots.roots())
        self.base: Side | None = Side(self._with_files(asked, at_base=True), labs)
        if not self._differs:
            raise InputError(
                f"nothing of this run comes from {branch.top}, so both sides would be the same; "
                "name your code with --source NAME=DIR"
            )
        if not asked.command:
            known = Catalogue(labs).scenario_folders
            old = [name for name in asked.scenarios if name in known]
            self.base = Side(replace(self.base.experiment, scenarios=old), labs) if old else None

    def _in_base(self, path: Path) -> Path:
        self._tree = self._tree or sources.of_revision(self._branch.top, self._branch.base).tree
        return self._tree / path.relative_to(self._branch.top)

    def _is_tracked(self, path: Path) -> bool:
        top = self._branch.top
        return path.is_relative_to(top) and bool(git(top, "ls-files", "--", f":(literal){path}"))

    def _base_labs(self) -> tuple[Path, ...]:
        """Both sides run on this pinlab, but where it is what changed, the base has its own declarations."""
        labs = [paths.ROOT]
        for lab in roots.roots():
            if lab == paths.ROOT and own_lab() != lab:
                continue
            if not self._is_tracked(lab):
                labs.append(lab)
                continue
            self._differs = True
            labs += [old] if (old := self._in_base(lab)).is_dir() else []
        return tuple(dict.fromkeys(labs))

    def _file(self, given: Path, at_base: bool) -> Path:
        """With the name that the user gave it."""
        if not self._is_tracked(path := given.expanduser().resolve()):
            return given
        self._differs = True
        if at_base and not self._in_base(path).exists():
            self.notes.append(f"{given} is new, so the base ran with this branch's.")
        elif at_base:
            return self._named(self._in_base(path), given)
        return self._named(_tracked_part(path), given) if path.is_dir() else given

    def _named(self, place: Path, given: Path) -> Path:
        name = given.expanduser().absolute().name if given.name not in ("", "..") else given.resolve().name
        (link := Path(tempfile.mkdtemp()) / name).symlink_to(place)
        return link

    def _source(self, text: str, at_base: bool) -> str:
        for folder in working_trees([text]):
            if folder.is_relative_to(self._branch.top) and self._is_tracked_source(folder):
                self._differs = True
                return self._source_at_base(text.partition("=")[0], folder) if at_base else text
            if at_base:
                self.notes.append(
                    f"--source {text} is not tracked in this repository, so both sides ran on it."
                )
        return text

    def _is_tracked_source(self, folder: Path) -> bool:
        return self._is_tracked(folder) or repository_of(folder) == self._branch.top == folder

    def _source_at_base(self, subject: str, folder: Path) -> str:
        if repository_of(folder) == self._branch.top:
            return f"{subject}={folder}@{self._branch.base}"
        # A submodule, or a folder of one.
        if not any(self._in_base(folder).glob("*")):
            raise InputError(
                f"the base has no {folder}; run `git submodule update --init`, or choose a later base"
            )
        return f"{subject}={self._in_base(folder)}"

    def _with_files(self, asked: Experiment, *, at_base: bool) -> Experiment:
        def patch(text: str) -> str:
            subject, _, file = text.partition("=")
            return f"{subject}={self._file(Path(file), at_base)}" if subject and file else text

        code = replace(
            asked.code,
            sources=[self._source(text, at_base) for text in asked.code.sources],
            patches=[*map(patch, asked.code.patches)],
        )
        if command := asked.command:
            command = replace(command, copies=[self._file(path, at_base) for path in command.copies])
            if command.input and command.input != "-":
                command = replace(command, input=str(self._file(Path(command.input), at_base)))
        return replace(asked, code=code, command=command)


def _tracked_part(folder: Path) -> Path:
    """The base has nothing else, and a program that was built from this branch must not reach it."""
    chosen, copy = tracked_files.select(folder), Path(tempfile.mkdtemp())
    chosen.announce()
    for name in chosen.files:
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(folder / name, copy / name, follow_symlinks=False)
    return copy
