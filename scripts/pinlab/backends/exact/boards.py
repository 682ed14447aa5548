"""The machine that QEMU emulates for each architecture: its processors, where its memory lies, and how it boots."""

import struct
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

from pinlab.backends.exact.device_tree import Node, flatten, wide
from pinlab.backends.processes import EMULATED_CPUS, qemu_text
from pinlab.errors import LabError

GIB = 1 << 30
WINDOW = 4 * GIB
"""The guest's /dev/pmem0: the mailbox, then the layers."""

_KERNEL_ARGUMENTS = (
    "console={console} quiet panic=-1 oops=panic nokaslr norandmaps mitigations=off {clock} "
    "cgroup_disable=memory cryptomgr.notests transparent_hugepage=madvise"
)


@dataclass(frozen=True)
class Board(ABC):
    runner: Path
    counter: Path
    kernel: Path
    initrd: Path
    megabytes: int
    processors: int

    @property
    def kernel_image(self) -> Path:
        return self.kernel / "boot/vmlinuz"

    @property
    @abstractmethod
    def arch(self) -> str: ...

    @property
    @abstractmethod
    def window_start(self) -> int:
        """Where the board puts memory devices."""

    @abstractmethod
    def options(self, scratch: Path, restoring: bool) -> list[str]: ...


class Q35(Board):
    arch = "x86_64"

    @property
    def window_start(self) -> int:
        """After the memory that it has moved above 4 GiB."""
        size = self.megabytes << 20
        return 4 * GIB + (size - 2 * GIB if size >= 0xB0000000 else 0)

    def options(self, scratch: Path, restoring: bool) -> list[str]:
        arguments = _KERNEL_ARGUMENTS.format(console="ttyS0", clock="tsc=reliable nowatchdog no_timer_check")
        return [
            *("-M", "q35,nvdimm=on,sata=off,smbus=off,smm=off", "-cpu", EMULATED_CPUS[self.arch]),
            *("-kernel", str(self.kernel_image), "-initrd", str(self.initrd)),
            *("-append", f"{arguments} memmap={WINDOW}!{self.window_start}"),
        ]


class Virt(Board):
    """It takes memory devices only with a firmware, and then loads no kernel. So the firmware is one jump."""

    arch = "aarch64"
    MEMORY_START = GIB
    _KERNEL_START = MEMORY_START + (2 << 20)
    # mov x0, #MEMORY_START, where QEMU puts the device tree; mov x4, #_KERNEL_START; br x4
    _FIRMWARE = struct.pack("<3I", 0xD2A80000, 0xD2A80404, 0xD61F0080)
    _IMAGE_HEADER = struct.Struct("<8x QQQ 24x 4s")
    _INTERRUPTS, _CLOCK, _LAST_CACHE, _FIRST_OWN_CACHE = range(1, 5)

    @property
    def window_start(self) -> int:
        end = self.MEMORY_START + (self.megabytes << 20)
        return end + -end % GIB

    def options(self, scratch: Path, restoring: bool) -> list[str]:
        (firmware := scratch / "firmware").write_bytes(self._FIRMWARE)
        return [
            *("-M", "virt,nvdimm=on,gic-version=3,its=off,dtb-randomness=off", "-bios", str(firmware)),
            # The guest's clock then ticks with each instruction, as on x86-64.
            *("-cpu", f"{EMULATED_CPUS[self.arch]},pmu=off,cntfrq={10**9}"),
            *(() if restoring else self._loading(scratch / "device-tree")),
        ]

    def _loading(self, tree: Path) -> list[str]:
        with self.kernel_image.open("rb") as image:
            offset, size, flags, magic = self._IMAGE_HEADER.unpack(image.read(self._IMAGE_HEADER.size))
        if magic != b"ARMd" or offset or flags >> 1 & 3 != 1:
            raise LabError(
                "the kernel is no uncompressed arm64 Image of Linux 5.8 or later with pages of 4 KiB; "
                "build it with CONFIG_ARM64_4K_PAGES, or use --backend vm"
            )
        initrd = self._KERNEL_START + size
        tree.write_bytes(flatten(self._tree(initrd)))
        options = ["-dtb", str(tree)]
        for file, address in ((self.kernel_image, self._KERNEL_START), (self.initrd, initrd)):
            options += ["-device", f"loader,file={qemu_text(file)},addr={address},force-raw=on"]
        return options

    def _processor(self, number: int) -> Node:
        """With the caches of the counter's model/n1.h."""
        return {
            "device_type": "cpu",
            "compatible": "arm,neoverse-n1",
            "reg": [number],
            "enable-method": "psci",
            **_cache("i-cache", 64 << 10, 4),
            **_cache("d-cache", 64 << 10, 4),
            "next-level-cache": [self._FIRST_OWN_CACHE + number],
            "l2-cache": {
                **_unified_cache(2, 1 << 20, 8, self._FIRST_OWN_CACHE + number),
                "next-level-cache": [self._LAST_CACHE],
            },
        }

    def _primecell(self, model: str, address: int, interrupt: int, clocks: list[str]) -> Node:
        return {
            "compatible": f"arm,{model}\0arm,primecell",
            "reg": wide(address, 0x1000),
            "interrupts": [0, interrupt, 4],
            "clocks": [self._CLOCK] * len(clocks),
            "clock-names": "\0".join(clocks),
        }

    def _tree(self, initrd: int) -> Node:
        """Only what the guest needs, at the addresses of QEMU's hw/arm/virt.c. QEMU adds the memory and PSCI."""
        return {
            "compatible": "linux,dummy-virt",
            "#address-cells": [2],
            "#size-cells": [2],
            "interrupt-parent": [self._INTERRUPTS],
            "chosen": {
                "bootargs": _KERNEL_ARGUMENTS.format(console="ttyAMA0", clock="nowatchdog"),
                "linux,initrd-start": wide(initrd),
                "linux,initrd-end": wide(initrd + self.initrd.stat().st_size),
            },
            "cpus": {
                "#address-cells": [1],
                "#size-cells": [0],
                **{f"cpu@{number}": self._processor(number) for number in range(self.processors)},
                "l3-cache": _unified_cache(3, 32 << 20, 16, self._LAST_CACHE),
            },
            "interrupt-controller@8000000": {
                "compatible": "arm,gic-v3",
                "reg": wide(0x8000000, 0x10000, 0x80A0000, 0xF60000),
                "interrupt-controller": [],
                "#interrupt-cells": [3],
                "phandle": [self._INTERRUPTS],
            },
            "timer": {
                "compatible": "arm,armv8-timer",
                "interrupts": [cell for number in (13, 14, 11, 10) for cell in (1, number, 4)],
                "always-on": [],
            },
            "clock": {
                "compatible": "fixed-clock",
                "#clock-cells": [0],
                "clock-frequency": [24_000_000],
                "phandle": [self._CLOCK],
            },
            "serial@9000000": self._primecell("pl011", 0x9000000, 1, ["uartclk", "apb_pclk"]),
            "rtc@9010000": self._primecell("pl031", 0x9010000, 2, ["apb_pclk"]),
            f"pmem@{self.window_start:x}": {
                "compatible": "pmem-region",
                "reg": wide(self.window_start, WINDOW),
                "volatile": [],
            },
        }


def _cache(name: str, size: int, ways: int) -> Node:
    return {f"{name}-size": [size], f"{name}-line-size": [64], f"{name}-sets": [size // 64 // ways]}


def _unified_cache(level: int, size: int, ways: int, handle: int) -> Node:
    names: Node = {"compatible": "cache", "cache-unified": [], "cache-level": [level], "phandle": [handle]}
    return {**names, **_cache("cache", size, ways)}


BOARDS: dict[str, type[Q35 | Virt]] = {"x86_64": Q35, "aarch64": Virt}
