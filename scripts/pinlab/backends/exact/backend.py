"""Restores the snapshot, seeds it, gives it its layers, and reads the counter."""

import json
import os
from collections import Counter
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path

from pinlab.backends import checksums
from pinlab.backends.agent import HUB, Agent, Operation
from pinlab.backends.base import Counts, Detail
from pinlab.backends.console import Console
from pinlab.backends.errors import GuestFailure, Unsupported
from pinlab.backends.exact import allocators, critical_path, detail, disk, ledger, processors, snapshot
from pinlab.backends.exact.boards import BOARDS
from pinlab.backends.exact.clocks import Clocks
from pinlab.backends.exact.code_pages import CodePages
from pinlab.backends.exact.emulator import Emulator, image_ranges
from pinlab.backends.exact.places import CodePlaces, KernelPlaces, Place, UserPlaces, VdsoPlaces
from pinlab.backends.exact.protocol import NO_HOST_NAME, Kind, Row
from pinlab.backends.exact.source_files import SourceFiles
from pinlab.backends.exact.written_code import WrittenCode
from pinlab.backends.namespaces import NamespaceBackend
from pinlab.backends.plan import ASKED_FOR_PROCESSORS, PRIORITISED, TWIN_AXIS, Plan
from pinlab.backends.processes import EMULATED_CPUS, qemu_text
from pinlab.backends.timing import Timing
from pinlab.declarations.nodes import MOST_EXACT_CPUS
from pinlab.results.memory import Usage
from pinlab.results.metrics import PROCESSORS
from pinlab.results.profile import INTERRUPTS, KERNEL_THREADS, Event, Site

# The kernel runs these in the hub, to load a module.
_HUB_TOOLS = ("busybox", "modprobe")
# In virtual seconds. Together they outlast the longest delay of work that is owed to a region.
_WAITS_FOR_OWED_WORK = [0.01 * 2**step for step in range(8)]
_UNBALANCED: dict[str, str] = {Row.STILL_OPEN: "never ended", Row.NEVER_OPENED: "ended unopened"}


class Exact(NamespaceBackend):
    name = "exact"
    clock = "virtual"
    cgroups = True
    busybox = "/bin/busybox"
    hub_folder = "/run"

    def __init__(self, plan: Plan, seed: int, scratch: Path, cleanup: ExitStack) -> None:
        super().__init__(plan, seed, scratch, cleanup)
        for name, node in plan.scenario.nodes.items():
            if node.cpus > MOST_EXACT_CPUS:
                raise Unsupported(f"a node with over {MOST_EXACT_CPUS} CPUs ('{name}')", self.name, "vm")
        kernel, *others = set(plan.kernels.values())
        if others:
            raise Unsupported("a kernel per node", self.name)
        for name in snapshot.DESCRIPTIONS:
            checksums.verify(plan.tools["snapshot"] / name)
        facts = json.loads((plan.tools["snapshot"] / "facts.json").read_bytes())
        sizes = facts["megabytes"], facts["processors"]
        board = BOARDS[plan.arch](plan.tools["runner"], plan.tools["counter"], *kernel, *sizes)
        images = [layer.image for layer in plan.distinct_layers]
        scheduler = plan.scenario.scheduler
        settings = [*facts["counter"], f"count={not plan.tracer:d}", f"steady={scheduler == 'steady':d}"]
        settings += [f"calls={plan.scenario.calls:d}", f"cycles={plan.scenario.cycles:d}", f"seed={seed}"]
        settings.append(f"count_ticks={plan.axes.get(TWIN_AXIS) == scheduler == 'kernel':d}")
        if folder := os.environ.get("PINLAB_RECORD_MODEL"):
            settings.append(f"record={qemu_text(folder)}/{os.getpid()}-{seed}.stream")
        self._emulator = Emulator(board, scratch, cleanup, images, settings, restoring=True)
        self._emulator.restore(plan.tools["snapshot"] / "state")
        self._emulator.describe_page = self._describe_page
        self._emulator.name_written = lambda question: self._user.answer(question)
        self._emulator.resume()
        self.agent = Agent(self._emulator)
        self.provenance = {"kernel": facts["release"], "accelerator": "tcg"}
        self.provenance["cpu_model"] = EMULATED_CPUS[plan.arch]
        self.provenance["scheduler"] = scheduler
        if board.processors > 1:
            self.provenance[PROCESSORS] = str(board.processors)
        if plan.scenario.cycles:
            self.provenance["cycle_model"] = detail.MODELS[plan.arch]
        self._emulator.on_priority = self._refuse_priority
        self._emulator.on_question = lambda: self.provenance.update({ASKED_FOR_PROCESSORS: "yes"})
        self.agent.must(["/bin/pinlab-prepare", scheduler])

        # Seeding comes before the layers, so that two variants under one seed get the same random bytes.
        self.agent.must(["/bin/pinlab-prepare", "seed", str(seed)])
        # Code must run straight from the images to be named, but uprobes need the page cache.
        ranges = [f"{start}:{size}" for start, size in image_ranges(images)]
        self.agent.must(["/bin/pinlab-prepare", "mount", "" if plan.tracer else "dax", *ranges])
        modules = [layer.tree for layer in plan.distinct_layers].index(kernel.tree)
        self.shell(f"mount --bind /run/layers/{modules}/usr/lib/modules /lib/modules")
        if board.processors > 1:
            self.shell(processors.script(plan.scenario, board.processors))
        self.open_hub()

    def _refuse_priority(self, process: str) -> None:
        self.provenance[PRIORITISED] = process
        raise GuestFailure(
            f"the process '{process}' was given a priority, which steady scheduling does not honour; "
            'use --scheduler kernel, or declare scheduler = "kernel"'
        )

    def now(self) -> float:
        return self.agent.now

    def sleep(self, seconds: float) -> None:
        if self.now() + seconds > self.deadline:
            raise self.out_of_time("the script waited")
        self.agent.ask(Operation.SLEEP, HUB, seconds=seconds)

    def consoles(self) -> dict[str, Console]:
        kernel = Console()
        kernel.add(self._emulator.console_file.read_bytes())
        return super().consoles() | {"guest-kernel": kernel}

    def mark(self, edge: str, region: str) -> None:
        if not self.plan.tracer:
            self._emulator.tell_counter(f"{edge} {region}")

    def restart_random_numbers(self, name: str) -> None:
        self._emulator.tell_counter(f"draw {name}")

    @cached_property
    def _kernel(self) -> KernelPlaces:
        command = [self.busybox, "grep", "-F", "]", "/proc/kallsyms"]
        return KernelPlaces(
            self.plan.tools["snapshot"] / "symbols", lambda: self.agent.must(command).decode()
        )

    @cached_property
    def _user(self) -> WrittenCode:
        layers = UserPlaces(self._emulator.process.pid, self.plan)
        return WrittenCode(layers, self.scratch, self.plan.late_names, self.late_names)

    @cached_property
    def _finders(self) -> dict[str, CodePlaces]:
        vdso = VdsoPlaces(self.plan.tools["snapshot"] / "vdso")
        return {Kind.KERNEL: self._kernel, Kind.USER: self._user, Kind.VDSO: vdso}

    @cached_property
    def _pages(self) -> CodePages:
        return CodePages(self._finders)

    def _describe_page(self, kind: str, address: int) -> str:
        if kind == allocators.QUESTION:
            return allocators.answer(self._user, address)
        return self._pages.answer(kind, address)

    @cached_property
    def _syscalls(self) -> dict[int, str]:
        table = (self.plan.tools["counter"] / "usr/local/lib/pinlab/syscalls").read_text()
        return {int(number): name for name, number in map(str.split, table.splitlines())}

    @cached_property
    def clocks(self) -> Clocks:
        return Clocks(self._emulator, self._pages, self.plan.tools["snapshot"] / "vdso", self._syscalls)

    def _context(self, region: str, node: str, process: str) -> tuple[str, str, str] | None:
        if node == INTERRUPTS or node in self.guests:
            return region, node, process
        if node in ("", NO_HOST_NAME):
            return None if process in _HUB_TOOLS else (region, KERNEL_THREADS, process)
        return region, node, process  # A node that changed its host name.

    def _ask_counter(self, command: str) -> list[bytes]:
        self._emulator.tell_counter(command)
        return list(self._emulator.counter_lines(b"done\n"))

    def _run_owed_work(self) -> None:
        for seconds in _WAITS_FOR_OWED_WORK:
            if not int(*self._ask_counter("owed")):
                return
            self.agent.ask(Operation.SLEEP, HUB, seconds=seconds)
        self._emulator.tell_counter("write-off")

    def counts(self) -> Counts:
        self._run_owed_work()
        lines = self._ask_counter("dump")
        self._kernel.forget_loaded()
        instructions: Counter[tuple[tuple[str, str, str], str, Place]] = Counter()
        events: Counter[Event] = Counter()
        places: dict[str, Place] = {}
        unbalanced, context = [], None
        for line in lines:
            kind, *fields = line[:-1].decode(errors="replace").split("\t")
            if kind == Row.CONTEXT:
                context = self._context(*fields)
            elif kind in _UNBALANCED:
                unbalanced.append(f"region '{fields[0]}' {_UNBALANCED[kind]}")
            elif context and kind in self._finders:
                if (place := places.get(fields[0])) is None:
                    place = places[fields[0]] = self._finders[kind].at(int(fields[0]))
                instructions[context, "kernel" if kind == Kind.KERNEL else "user", place] += int(fields[1])
            elif context:
                name = (
                    "switch"
                    if kind == Kind.SWITCH
                    else f"syscall.{self._syscalls.get(int(fields[0]), fields[0])}"
                )
                events[Event(*context, name)] += int(fields[1])
        sites = {
            Site(*where, space, *place): count for (where, space, place), count in (+instructions).items()
        }
        uses = disk.read(
            self._ask_counter("disk"), self._context, self._pages, SourceFiles(self.plan.software)
        )
        return Counts(sites, dict(events), unbalanced, uses)

    def memory(self) -> Usage:
        dump = self._ask_counter("memory")
        return ledger.read(dump, self._context, self._pages, SourceFiles(self.plan.software))

    def detail(self) -> Detail | None:
        if not self.plan.scenario.calls and not self.plan.scenario.cycles:
            return None
        dump, sources = self._ask_counter("detail"), SourceFiles(self.plan.software)
        found = detail.read(dump, self._context, self._pages, sources, cycles=self.plan.scenario.cycles)
        return found._replace(source=tuple(sources.text_around([*found.lines, *found.own])))

    def timing(self, found: Detail) -> Timing | None:
        if not self.plan.scenario.cycles:
            return None
        dump = self._ask_counter(f"time {' '.join(map(str, self._pages.numbers_of(critical_path.LOCKS)))}")
        own = {(one.object, one.function) for one in found.own}
        return critical_path.read(dump, self._pages, SourceFiles(self.plan.software), own)
