"""The one QEMU process of `exact`, and the stream to the agent inside it.

Nothing here may reach the guest at a moment of the host's choosing. There is no disk and no network card:
layers are mapped memory, and the mailbox is touched only while the counter holds the processor.
"""

import mmap
import socket
import struct
import subprocess
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

from pinlab.backends import checksums, processes
from pinlab.backends.errors import GuestFailure
from pinlab.backends.exact.boards import WINDOW, Board
from pinlab.backends.processes import qemu_text
from pinlab.backends.qmp import Qmp

MAILBOX = 2 << 20
_SLOTS = 128


def image_ranges(images: Sequence[Path]) -> list[tuple[int, int]]:
    """The start and size of each image in the window."""
    ranges, start = [], MAILBOX
    for image in images:
        ranges.append((start, image.stat().st_size))
        start += ranges[-1][1]
    if start > WINDOW or len(images) >= _SLOTS:
        raise GuestFailure(
            f"the nodes have {len(images)} layers of {start >> 20} MiB in all, and the exact back end holds "
            f"{_SLOTS - 1} of {WINDOW >> 20} MiB; use --backend vm"
        )
    return ranges


def _memory_device(name: str, file: Path, address: int, size: int, writable: bool) -> list[str]:
    access, arming = ("share=on", "") if writable else ("share=off,readonly=on,rom=on", ",unarmed=on")
    return [
        *("-object", f"memory-backend-file,id={name},mem-path={qemu_text(file)},size={size},{access}"),
        *("-device", f"nvdimm,memdev={name},addr={address}{arming}"),
    ]


class Emulator:
    def __init__(
        self,
        board: Board,
        scratch: Path,
        cleanup: ExitStack,
        images: Sequence[Path] = (),
        counter_settings: Sequence[str] = (),
        restoring: bool = False,
    ) -> None:
        self.console_file, self._stderr = scratch / "console", scratch / "qemu-stderr"
        with (scratch / "mailbox").open("w+b") as file:
            file.truncate(MAILBOX)
            self._mailbox = cleanup.enter_context(mmap.mmap(file.fileno(), MAILBOX))
        self.control, their_control = map(cleanup.enter_context, socket.socketpair())
        monitor, their_monitor = map(cleanup.enter_context, socket.socketpair())
        self._control_lines = cleanup.enter_context(self.control.makefile("rb"))
        self._inbox = bytearray()
        self.on_priority: Callable[[str], None] = lambda _: None
        """Called once a process has a priority that steady scheduling cannot honour."""
        self.on_question: Callable[[], None] = lambda: None
        """Called once a measured program has asked how many processors there are."""
        self.on_clock: Callable[[str], None] = lambda _: None
        self.describe_page: Callable[[str, int], str] = lambda _kind, _address: ""
        self.name_written: Callable[[str], str] = lambda _question: ""
        """These answer the counter, which waits meanwhile."""

        window = board.window_start
        plugin = [f"file={qemu_text(board.counter)}/usr/local/lib/pinlab/counter.so"]
        command = [
            *processes.qemu(board.runner, board.arch),
            *board.options(scratch, restoring),
            *("-accel", "tcg", "-smp", f"cores={board.processors}"),
            *("-m", f"{board.megabytes}M,slots={_SLOTS},maxmem={board.megabytes + (WINDOW >> 20)}M"),
            *("-icount", "shift=0,sleep=off", "-rtc", "base=2026-01-01T00:00:00,clock=vm", "-seed", "1"),
            *("-display", "none", "-no-reboot"),
            *(
                "-chardev",
                f"file,id=console,path={qemu_text(self.console_file)}",
                "-serial",
                "chardev:console",
            ),
            *("-chardev", f"socket,id=qmp,fd={their_monitor.fileno()}", "-mon", "qmp,mode=control"),
            *("-plugin", ",".join([*plugin, f"control={their_control.fileno()}", *counter_settings])),
            *_memory_device("mailbox", scratch / "mailbox", window, MAILBOX, writable=True),
        ]
        for index, (image, (start, size)) in enumerate(zip(images, image_ranges(images), strict=True)):
            command += _memory_device(f"layer{index}", image, window + start, size, writable=False)
        command += ["-S", *(("-incoming", "defer") if restoring else ())]
        with self._stderr.open("wb") as stderr:
            passed = [their_control.fileno(), their_monitor.fileno()]
            self.process = processes.spawn(
                command, stdin=subprocess.DEVNULL, stderr=stderr, pass_fds=passed, env={}
            )
        cleanup.callback(processes.end, self.process)
        their_control.close()
        their_monitor.close()
        try:
            self.qmp = Qmp(monitor)
        except ConnectionError:
            raise self._failure() from None

    def save(self, file: Path) -> None:
        """The guest must be stopped."""
        self._migrate("migrate", file)

    def restore(self, file: Path) -> None:
        checksums.verify(file)
        self._migrate("migrate-incoming", file)

    def _migrate(self, command: str, file: Path) -> None:
        try:
            self.qmp.call("migrate-set-capabilities", capabilities=[{"capability": "events", "state": True}])
            # Announcements run on the host's clock, and QEMU cuts the guest's blocks short for such timers.
            self.qmp.call("migrate-set-parameters", **{"max-bandwidth": 1 << 40, "announce-rounds": 0})
            self.qmp.call(command, uri=f"file:{file}")
            while (event := self.qmp.next_event()) and event.get("data", {}).get("status") != "completed":
                if event.get("data", {}).get("status") == "failed":
                    raise GuestFailure(
                        f"the snapshot {file} failed: {self._stderr.read_text(errors='replace')}"
                    )
        except ConnectionError:
            raise self._failure() from None

    def resume(self) -> None:
        """Lets the guest run until its agent asks for work."""
        self.qmp.call("cont")
        self._collect()

    def _failure(self) -> GuestFailure:
        ending = processes.describe_exit(self.process.wait())
        if self.console_file.exists() and b"Kernel panic" in self.console_file.read_bytes():
            return GuestFailure("the guest's kernel panicked")
        return GuestFailure(f"QEMU {ending}. {self._stderr.read_text(errors='replace')}".strip())

    def tell_counter(self, line: str) -> None:
        try:
            self.control.sendall(f"{line}\n".encode())
        except ConnectionError:
            raise self._failure() from None

    def counter_lines(self, last: bytes) -> Iterator[bytes]:
        try:
            while (line := self._control_lines.readline()) != last:
                if not line:
                    raise self._failure()
                if line == b"asked\n":
                    self.on_question()
                else:
                    yield line
        except ConnectionError:
            raise self._failure() from None

    def post(self, data: bytes) -> None:
        self._mailbox[: 8 + len(data)] = struct.pack("<Q", len(data)) + data
        self.tell_counter("go")

    def _collect(self) -> None:
        for line in self.counter_lines(b"yield\n"):
            if line.startswith(b"page "):
                _, kind, address = line.decode().split()
                self.tell_counter(self.describe_page(kind, int(address)))
            elif line.startswith(b"written\t"):
                self.tell_counter(self.name_written(line[:-1].decode(errors="replace").partition("\t")[2]))
            elif line.startswith(b"clock "):
                self.on_clock(line[len("clock ") : -1].decode(errors="replace"))
            elif line.startswith(b"priority "):
                self.on_priority(line.removeprefix(b"priority ").decode().strip())
            else:
                raise GuestFailure(f"the counter said {line!r} out of turn")
        (size,) = struct.unpack_from("<Q", self._mailbox)
        self._inbox += self._mailbox[8 : 8 + size]

    def write(self, data: bytes) -> None:
        for start in range(0, len(data), MAILBOX - 8):
            self.post(data[start : start + MAILBOX - 8])
            self._collect()

    def read(self, size: int) -> bytes:
        while len(self._inbox) < size:
            self.post(b"")
            self._collect()
        data = bytes(self._inbox[:size])
        del self._inbox[:size]
        return data
