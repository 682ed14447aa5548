"""The schema of what gets built: variants and programs."""

import os
from pathlib import Path

from pydantic import Field, PrivateAttr, field_validator

from pinlab.architectures import ArchitectureName
from pinlab.declarations import origins
from pinlab.declarations.checking import Declaration, Name


class Additions(Declaration):
    """A table `[NAME.on.ARCH]` of a variant: for guests of that architecture, these follow its own lists."""

    patches: list[str] = Field(default=[], description="As the variant's.")
    fragments: list[str] = Field(default=[], description="Likewise.")
    flags: list[str] = Field(default=[], description="Likewise.")
    cflags: list[str] = Field(default=[], description="Likewise.")
    packages: list[str] = Field(default=[], description="Likewise.")
    build_packages: list[str] = Field(default=[], description="Likewise.")
    dev_packages: list[str] = Field(default=[], description="Likewise.")
    symbols: list[str] = Field(default=[], description="Likewise.")


class Variant(Declaration):
    """A table `[NAME]` in `profiles/variants/*.toml`: one build of a subject."""

    inherits: str | None = Field(
        default=None, description="A variant to start from. Lists are added to; other options replace."
    )
    subject: Name | None = Field(default=None, description="What this is a build of, such as `wolfssl`.")
    description: str = Field(default="", description="One line for `lab list`.")
    source: str | None = Field(
        default=None,
        description="What to build: a Debian source package as NAME or NAME/SUITE, `git+URL#REVISION`, a tar "
        "archive's URL, `crate:NAME@VERSION`, or `./FOLDER` relative to this file. Without it, the variant is the "
        "binary `packages`.",
    )
    nix: str | None = Field(
        default=None,
        min_length=1,
        description="Instead of `source`: a Nix package with its closure, as `--nix` takes it, relative to this file.",
    )
    override_inputs: dict[str, str] = Field(
        default={},
        description="For a flake as `nix`: by input, the flake reference that takes the place of its lock's.",
    )
    guix: str | None = Field(
        default=None, min_length=1, description="The same for Guix, as `--guix` takes it."
    )
    channels: str | None = Field(
        default=None,
        description="For `guix`: a file of channels for `guix time-machine`, relative to this file.",
    )
    from_source: str | None = Field(
        default=None,
        description="For a binary variant: the one to build in its place for `--source`, `--patch` or `--flags`.",
    )
    toolchain: str | None = Field(
        default=None,
        pattern=r"^(cargo|golang)[a-z0-9.-]*(/trixie(-backports)?)?$",
        description="For a cargo or Go project, Debian's package of the compiler: `cargo` or `golang-go`, or a "
        "newer one such as `cargo/trixie-backports`.",
    )
    source_folder: str | None = Field(
        default=None,
        description="The subject's own tree within `source`, where that bundles it. Patches apply there.",
    )
    build_folder: str | None = Field(
        default=None,
        description="The folder of its tree that holds the build file, if that is not the top. The rest of the "
        "tree stays in reach, and patches apply at the top.",
    )
    recipe: Name | None = Field(
        default=None,
        description="The script in `modules/recipes/subjects` that builds it; else the subject's, the "
        "toolchain's, or `generic`.",
    )
    patches: list[str] = Field(
        default=[],
        description="Diffs or mailboxes, as `git apply` or `git am` takes them, relative to this file.",
    )
    against: list[str] = Field(
        default=[], description="Variants that it is built against. They come with it onto a node."
    )
    uses: list[str] = Field(
        default=[], description="Folders of `modules/programs` that its build finds in `/build/programs`."
    )
    programs: list[str] = Field(
        default=[],
        description="Programs that come with it onto a node, such as a kernel module that it needs.",
    )
    system_wide: bool = Field(
        default=False,
        description="Its shared libraries replace Debian's for all programs of a node, not only for those "
        "that are built against it.",
    )
    fragments: list[str] = Field(
        default=[],
        description="For a kernel: files of `CONFIG_NAME=VALUE` lines, relative to this file. They come before "
        "`flags`, which may hold such options too. One that does not take effect is an error.",
    )
    flags: list[str] = Field(default=[], description="The recipe's arguments, usually for `configure`.")
    cflags: list[str] = Field(default=[], description="Added to `-O2 -g` and frame pointers.")
    packages: list[str] = Field(
        default=[], description="Debian packages that it is, or that it needs to run."
    )
    build_packages: list[str] = Field(default=[], description="Debian packages needed to build it.")
    dev_packages: list[str] = Field(default=[], description="Debian packages needed to build against it.")
    symbols: list[str] = Field(
        default=[], description="Stripped packages whose functions profiles should name."
    )
    measurement_only: bool = Field(
        default=False, description="It weakens security, and must never be shipped."
    )
    on: dict[ArchitectureName, Additions] = Field(
        default={}, description="By the guest's architecture, what its lists get in addition."
    )
    only_on: ArchitectureName | None = Field(
        default=None, description="The one architecture that it builds for. An axis has it only there."
    )
    counterpart: str | None = Field(
        default=None,
        description="With `only_on`: the variant that takes its place in a scenario's cells on another "
        "architecture. It is not inherited.",
    )
    _declared_in: Path = PrivateAttr(default=Path())

    @field_validator("source")
    @classmethod
    def _is_a_source(cls, text: str) -> str:
        origins.parse(text)
        return text

    @field_validator("build_folder")
    @classmethod
    def _is_inside(cls, text: str) -> str:
        if not text or Path(text).is_absolute() or ".." in Path(text).parts:
            raise ValueError("must be a folder inside the source, such as `bench`")
        return text

    def for_guest(self, arch: str) -> "Variant":
        added = next(
            (one.model_dump(exclude_unset=True) for name, one in self.on.items() if name == arch), {}
        )
        return self.model_copy(update={key: getattr(self, key) + more for key, more in added.items()})

    @property
    def kind(self) -> str | None:
        return origins.parse(self.source).kind if self.source else None

    @property
    def declared_in(self) -> Path:
        """The folder that its `source`, `nix` or `guix` is relative to."""
        return self._declared_in

    @property
    def folder(self) -> Path | None:
        return (
            Path(os.path.normpath(self._declared_in / (self.source or ""))) if self.kind == "folder" else None
        )


class ProgramAdditions(Declaration):
    """A table `[on.ARCH]` of a program: for guests of that architecture, these follow its own lists."""

    packages: list[str] = Field(default=[], description="As the program's.")
    build_packages: list[str] = Field(default=[], description="Likewise.")


class Program(Declaration):
    """`program.toml` beside a Makefile, in a folder of `modules/programs` or of a scenario."""

    description: str = Field(description="What it does.")
    subjects: list[str] = Field(
        default=[],
        description="It is built against the node's variant of one of these, named in `$SUBJECT`. "
        "`linux` is the kernel that the node boots.",
    )
    interface: Name | None = Field(
        default=None,
        description="Instead of `subjects`: any that has an adapter for this, such as `tls`. The adapter's folder is "
        "put beside it, as `../adapter`.",
    )
    provides: Name | None = Field(
        default=None, description="It is no program, but the adapter of its `subjects` to this interface."
    )
    lacks: list[str] = Field(
        default=[],
        description="For an adapter: features that its library has not, by which scenarios opt out.",
    )
    uses: list[str] = Field(default=[], description="Other programs' folders to put beside it, as `../NAME`.")
    source: str | None = Field(
        default=None, description="A Debian source package to unpack in `/build/source`."
    )
    packages: list[str] = Field(default=[], description="Debian packages that it needs to run.")
    build_packages: list[str] = Field(default=[], description="Debian packages needed to build it.")
    on: dict[ArchitectureName, ProgramAdditions] = Field(
        default={}, description="By the guest's architecture, what its lists get in addition."
    )
    on_host: bool = Field(
        default=False, description="It runs on the host, and gets the guest's architecture as `$SUBJECT`."
    )
