"""Where a kernel keeps the contents of files, as arguments for the counter's page_cache.c.

In a kernel that keeps them otherwise, code that was written during a run has no names. No count is wrong.
"""

from contextlib import suppress

from pinlab.backends.exact.btf import Btf
from pinlab.backends.exact.kernel_facts import Symbol
from pinlab.errors import LabError

# The first of each list that the kernel has.
_OFFSETS = {
    "page_head": ["page.compound_head", "page.compound_info"],
    "folio_file": ["folio.mapping", "page.mapping"],
    "folio_index": ["folio.index", "page.index"],
    "mapping_inode": ["address_space.host"],
    "file_pages": ["address_space.i_pages.xa_head"],
    "node_shift": ["xa_node.shift"],
    "node_slots": ["xa_node.slots"],
    "inode_size": ["inode.i_size"],
    "inode_names": ["inode.i_dentry"],
    "name_link": ["dentry.d_u", "dentry.d_alias"],
    "name_text": ["dentry.d_name.name"],
    "request_file": ["kiocb.ki_filp"],
    "open_file": ["file.f_mapping"],
}
_WRITE = "generic_write_checks"


def _first(btf: Btf, paths: list[str]) -> int | None:
    for path in paths:
        with suppress(LabError):
            return btf.offset(path)
    return None


def file_arguments(symbols: list[Symbol], btf: Btf, first_layer: int) -> list[str]:
    """The guest's own memory lies below the physical address `first_layer`."""
    facts = {key: _first(btf, paths) for key, paths in _OFFSETS.items()}
    facts["cached_write"] = next((address for address, name, _ in symbols if name == _WRITE), None)
    facts |= {"page_bytes": btf.size("page"), "first_layer": first_layer}
    return [] if None in facts.values() else [f"{key}={value:#x}" for key, value in facts.items()]
