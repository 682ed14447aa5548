"""What differs between Linux's ports to the two architectures, of all that the counter must know of a kernel."""

import re
import struct
from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from pinlab.backends.exact.boards import Virt
from pinlab.backends.exact.btf import Btf
from pinlab.backends.exact.kernel_facts import Symbol, find_functions
from pinlab.errors import LabError

_PAGE = 4096


class Kernel(NamedTuple):
    symbols: list[Symbol]
    btf: Btf
    release: str
    image: Path

    @property
    def version(self) -> tuple[int, ...]:
        return tuple(map(int, re.findall(r"\d+", self.release)[:2]))


type Facts = Mapping[str, list[int]]


def _x86_64(kernel: Kernel) -> Facts:
    addresses = {name: address for address, name, _ in kernel.symbols}
    entries = {
        "interrupt_entry": "asm_(sysvec_.*|common_interrupt|spurious_interrupt)",
        "trap_entry": "asm_exc_.*|asm_int80_emulation|entry_(SYSCALL_64|(SYSCALL|SYSENTER|INT80)_compat)",
    }
    functions = {
        "system_call_entry": ["entry_SYSCALL_64"],
        "switch_to": ["__switch_to"],
        "interrupt_exit": ["irqentry_exit"],
        "page_fault": ["asm_exc_page_fault"],
        "fault": ["asm_exc_divide_error", "asm_exc_invalid_op", "asm_exc_simd_coprocessor_error"],
        "fault_with_code": ["asm_exc_general_protection", "asm_exc_stack_segment"],
        **{key: [*filter(re.compile(form).fullmatch, addresses)] or [form] for key, form in entries.items()},
    }
    return {
        **find_functions(kernel.symbols, functions, "counts"),
        # A kernel that is configured without it returns with a plain `ret`.
        "return_thunk": [addresses.get("__x86_return_thunk", 0)],
        "saved_first_argument": [kernel.btf.offset("pt_regs.di")],
        # In Linux 6.18, x86 took the numbers of the generic thread flags.
        "reschedule_flag": [1 << (4 if kernel.version >= (6, 18) else 3)],
        # With four levels of page tables, and `nokaslr`.
        "direct_map": [0xFFFF888000000000],
        "page_array": [0xFFFFEA0000000000],
    }


# In the table `vectors`: from the kernel, from a program of 64 bits, and from one of 32.
_TRAPS, _INTERRUPTS = (0x200, 0x400, 0x600), (0x280, 0x480, 0x680)
# Linux never uses the first entries. So they can stand for the kinds of trap that share another.
_MADE_UP = {"system_call_name": (0x80, "[system_call]"), "page_fault_name": (0x100, "[page_fault]")}
_ENDING_INTERRUPTS = re.compile(r"(el[01]_interrupt|__el1_irq|_*handle_domain_irq)(\..*)?")
_KERNEL_START = 0xFFFF800000000000
# The first page of memory, and by the kernel that moved it there, its `struct page`.
_FIRST_PAGE = 0xFFFF000000000000
_FIRST_ENTRY = {(6, 9): 0xFFFFFDFFC0000000, (5, 11): 0xFFFFFC0000000000, (0, 0): 0xFFFFFDFFFFE00000}
# The header of an Image, which kallsyms may leave out.
_BEFORE_TEXT = 0x10000


def _interrupt_exits(kernel: Kernel, addresses: Mapping[str, int]) -> list[int]:
    """No function marks the end of an interrupt. It is where the call that runs soft interrupts returns."""
    callees = {addresses[name] for name in ("irq_exit", "irq_exit_rcu") if name in addresses}
    image, base = kernel.image.read_bytes(), addresses["_stext"] - _BEFORE_TEXT
    exits = []
    for (start, name, _), (end, _, _) in pairwise(kernel.symbols):
        for at in range(start, end, 4) if _ENDING_INTERRUPTS.fullmatch(name) else ():
            calls = {0x94000000 | (callee - at) // 4 % (1 << 26) for callee in callees}
            if struct.unpack_from("<I", image, at - base)[0] in calls:
                exits.append(at + 4)
    if not exits:
        raise LabError(
            "the kernel's el1_interrupt does not call irq_exit_rcu, without which its counts would be wrong; "
            "build it so that that is not inlined, or use --backend vm"
        )
    return exits


def _aarch64(kernel: Kernel) -> Facts:
    addresses = {name: address for address, name, _ in kernel.symbols}
    functions = {
        "vectors": ["vectors"],
        "system_call_entry": ["do_el0_svc"],
        "switch_to": ["cpu_switch_to"],
        "page_fault": ["do_mem_abort"],
    }
    found = find_functions(kernel.symbols, functions, "counts")
    [vectors] = found.pop("vectors")
    if not 0 <= vectors - _KERNEL_START < 1 << 40:
        raise LabError("the kernel's addresses have under 48 bits; build it with CONFIG_ARM64_VA_BITS_48")
    first_entry = next(entry for since, entry in _FIRST_ENTRY.items() if kernel.version >= since)
    return {
        **found,
        **{key: [vectors + offset] for key, (offset, _) in _MADE_UP.items()},
        "trap_entry": [vectors + offset for offset in _TRAPS],
        "interrupt_entry": [vectors + offset for offset in _INTERRUPTS],
        "interrupt_exit": _interrupt_exits(kernel, addresses),
        "saved_first_argument": [kernel.btf.offset("pt_regs.orig_x0")],
        "system_call_below": [kernel.btf.size("pt_regs") - kernel.btf.offset("pt_regs.syscallno")],
        "reschedule_flag": [1 << 1],
        "direct_map": [_FIRST_PAGE - Virt.MEMORY_START],
        "page_array": [first_entry - Virt.MEMORY_START // _PAGE * kernel.btf.size("page")],
    }


def with_entries(arch: str, symbols: list[Symbol]) -> list[Symbol]:
    """The symbols that profiles go by. Each entry of a table of vectors is the start of a function."""
    if arch != "aarch64":
        return symbols
    vectors = next(address for address, name, _ in symbols if name == "vectors")
    added = [*_MADE_UP.values(), *((offset, "vectors") for offset in (*_TRAPS, *_INTERRUPTS))]
    return sorted(
        [*symbols, *((vectors + at, name, "[kernel]") for at, name in added)], key=lambda one: one[0]
    )


def port_arguments(arch: str, kernel: Kernel) -> list[str]:
    """`direct_map` is where the kernel sees physical address 0, and `page_array` has that page's `struct page`."""
    facts = {**{"x86_64": _x86_64, "aarch64": _aarch64}[arch](kernel), "direct_map_size": [1 << 46]}
    return [f"{key}={value:#x}" for key, values in facts.items() for value in values]
