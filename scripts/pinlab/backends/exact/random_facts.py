"""Where a kernel keeps its random generators, as arguments for the counter's randomness.c and impairments.c.

A generator that is not found is left alone. Seeds then pair less well, but no count is wrong.
"""

import io
from collections.abc import Callable
from contextlib import suppress

from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection

from pinlab.backends.exact.btf import Btf
from pinlab.errors import LabError

_PAGE = 4096

type Facts = dict[str, int]
type Addresses = dict[str, int]


def _keys(addresses: Addresses, _: Btf) -> Facts:
    """The function that turns a key into random bytes, and the key that the processor's own is made from."""
    return {"key_use": addresses["crng_fast_key_erasure"], "base_key": addresses.get("base_crng", 0)}


def _batches(addresses: Addresses, btf: Btf) -> Facts:
    """The processor's stocks of small numbers, which hold while their generation is the base key's."""
    base = btf.nameless("key", "generation", "lock")
    return {
        **{f"batch_u{bits}": addresses.get(f"batched_entropy_u{bits}", 0) for bits in (8, 16, 32, 64)},
        "batched_u32": addresses["get_random_u32"] if "batched_entropy_u32" in addresses else 0,
        "batch_generation": btf.offset("batch_u32.generation"),
        "batch_position": btf.offset("batch_u32.position"),
        "base_generation": addresses["base_crng"] + base["generation"],
    }


def _prandom(addresses: Addresses, _: Btf) -> Facts:
    """The network's generator before Linux 5.19."""
    names = {"prandom": "prandom_u32", "prandom_state": "net_rand_state", "prandom_noise": "net_rand_noise"}
    return {key: addresses[name] for key, name in names.items()}


def _netem(addresses: Addresses, btf: Btf) -> Facts:
    return {
        "netem_packet": addresses["netem_enqueue"],
        "netem_generator": addresses["prandom_u32_state"],
        "qdisc_queue": btf.offset("Qdisc.dev_queue"),
        "queue_device": btf.offset("netdev_queue.dev"),
        "device_address": btf.offset("net_device.dev_addr"),
        "packet_head": btf.offset("sk_buff.head"),
        "packet_network": btf.offset("sk_buff.network_header"),
        "packet_protocol": btf.offset("sk_buff.protocol"),
    }


_GENERATORS: list[Callable[[Addresses, Btf], Facts]] = [_keys, _batches, _prandom, _netem]


def _vdso_getrandom(image: bytes) -> int:
    """Since Linux 6.11."""
    table = ELFFile(io.BytesIO(image)).get_section_by_name(".dynsym")
    symbols = table.iter_symbols() if isinstance(table, SymbolTableSection) else ()
    return next((int(one["st_value"]) for one in symbols if one.name.endswith("_getrandom")), 0)


def _netem_code(kallsyms: str) -> Facts:
    """Where the module lies. Its last function is taken to end within a page."""
    lines = (line.split() for line in kallsyms.splitlines() if line.endswith("[sch_netem]"))
    starts = [int(address, 16) for address, kind, *_ in lines if kind in "tT"]
    return {"netem_start": min(starts), "netem_end": max(starts) + _PAGE} if starts else {}


def random_arguments(kallsyms: str, btf: Btf, vdso: bytes) -> list[str]:
    addresses = {name: int(address, 16) for address, _, name, *_ in map(str.split, kallsyms.splitlines())}
    facts = {
        "processor_offsets": addresses.get("__per_cpu_offset", 0),
        "vdso_getrandom": _vdso_getrandom(vdso),
        **_netem_code(kallsyms),
    }
    for generator in _GENERATORS:
        with suppress(KeyError, LabError):
            facts |= generator(addresses, btf)
    return [f"{key}={value:#x}" for key, value in facts.items()]
