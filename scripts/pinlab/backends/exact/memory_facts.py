"""Where a kernel allocates and frees, and for what, as arguments for the counter's held.c and held_parts.c."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import pairwise

from pinlab.backends.exact.btf import Btf
from pinlab.backends.exact.kernel_facts import Symbol, plain_name
from pinlab.errors import LabError

type Fact = tuple[str, int]

# The first of each list that the kernel has.
_OFFSETS = {
    "page_head": ["page.compound_head", "page.compound_info"],
    "slab_cache": ["slab.slab_cache", "page.slab_cache"],
    "cache_size": ["kmem_cache.size"],
    "cache_flags": ["kmem_cache.allocflags"],
    "stack_pages": ["vm_struct.pages"],
    "stack_page_count": ["vm_struct.nr_pages"],
    "socket_sock": ["socket.sk"],
    "request_file": ["kiocb.ki_filp"],
    "fault_mapping": ["vm_fault.vma"],
    "mapping_file": ["vm_area_struct.vm_file"],
    "file_inode": ["file.f_inode"],
    "inode_entries": ["inode.i_dentry"],
    "entry_link": ["dentry.d_u.d_alias", "dentry.d_alias"],
    "entry_name": ["dentry.d_name.name"],
    "entry_parent": ["dentry.d_parent"],
}
# Each that the kernel has. Without CONFIG_VMAP_STACK, a stack is plain pages.
_TASK_MEMBERS = [
    ("task_stack", "stack_vm_area"),
    ("freed_with_task", "security"),
    ("freed_with_task", "delays"),
    ("freed_with_process", "signal"),
    ("freed_with_process", "real_cred"),
]
_PAGE_ALLOCATORS = ["__alloc_frozen_pages", "__alloc_pages_nodemask", "__alloc_pages"]
_WRITERS = ["shmem_file_write_iter", "generic_file_write_iter"]

# Patterns, for names without `_noprof`. Every kernel must have one of each of these.
_NEEDED = {
    "make_object": "_*kmem_cache_alloc(_(node|lru|trace|from_sheaf))*"
    "|_*k(v)?malloc(_(node|cache|trace|track_caller|nolock|flags))*",
    "make_objects": "kmem_cache_alloc_bulk",
    # By the argument that points into what is freed. Handing it to RCU counts as freeing it.
    "free_first": "kfree(_nolock)?|kvfree|call_rcu(_hurry)?",
    "free_second": "kmem_cache_free|queue_rcu_work",
    "free_either": "kvfree_call_rcu|kfree_call_rcu_nolock",
    "free_objects": "kmem_cache_free_bulk",
    "fault_in_memory": "shmem_fault",
    "reserve_in_memory": "shmem_fallocate",
    "die": "do_task_dead",
    "reap": "release_task",
    "for_allocator": "allocate_slab|new_slab",
}
_FREE_PAGE = "free_(unref|frozen)_page_commit"
_OPTIONAL = {
    "make_bulk_pages": "_*alloc_pages_bulk",
    "accept": "(inet|unix)_accept",
    "migrate_page": "folio_migrate_flags|migrate_page_states",
}
_OTHER_PAGE_FREES = "free_one_page|__free_pages_ok|tlb_remove_table"

# The functions under which memory is for each purpose. held.h has their order.
_PURPOSES = {
    # The allocators' own stocks and lists, and what all processes share.
    "allocator": "__pcs_replace_.*|kmem_cache_(pre|re)fill_sheaf|kvfree_call_rcu|pcpu_(alloc|balance_workfn)"
    "|alloc_vmap_area|__pte_alloc_kernel|_*tlb_(remove_.*|next_batch)|mm_get_huge_zero_.*",
    "page_tables": "pte_alloc_one|__(pte|pmd|pud|p4d)_alloc|pgd_alloc",
    # Names and inodes that were looked up, the page cache, and the disk beneath it.
    "cache": "__lookup_(slow|hash)|lookup_one_qstr_excl|d_alloc(_parallel)?|(ovl|ext4|proc)_(.*_)?lookup"
    "|proc_(sys_)?fill_cache|ovl_(copy_up_.*|iterate|get_inode|create.*|mkdir|symlink|link|tmpfile)"
    "|__filemap_get_folio.*|pagecache_get_page"
    "|page_cache_ra_.*|do_read_cache_.*|filemap_alloc_folio|__page_cache_alloc|do_writepages|submit_bio.*"
    "|(null|brd)_(queue_rq.*|submit_bio)|jbd2__journal_start|kjournald2"
    "|ext4_(file_(read|write)_iter|map_blocks|sync_file|page_mkwrite|create|mkdir|readdir)",
    "files": "shmem_(get_inode|mknod|symlink|file_setup)|__shmem_(get_inode|file_setup)",
    "anonymous": "_*handle_mm_fault",
    "open_files": "alloc_empty_(backing_)?file.*|alloc_fdtable|dup_fd|path_openat"
    "|do_(epoll_(create|ctl)|eventfd)|sys_(epoll_(create1?|ctl)|eventfd2?|timerfd_create|signalfd4?)",
    "pipes": "create_pipe_files|alloc_pipe_info|(anon_)?pipe_write|pipe_fcntl",
    "sockets": "(__)?sys_(socket|socketpair|accept4?|connect|bind|listen|send.*|recv.*|setsockopt)"
    "|sock_(alloc|close|sendmsg|sendpage|(read|write)_iter)|sk_(alloc|clone.*)|net_rx_action|__alloc_skb"
    "|skb_page_frag_refill",
    "tasks": "kernel_clone|copy_process|wake_up_new_task|do_execveat_common|alloc_bprm|bprm_execve"
    "|do_mmap|do_brk_flags|__do_munmap|do_(mas|vmi)_align_munmap|mprotect_fixup|__split_vma|move_vma",
}


class _Functions:
    """A function has one entry, and its code includes the parts that the compiler split off, such as `.cold`."""

    def __init__(self, symbols: list[Symbol]) -> None:
        ends = dict(pairwise(sorted({address for address, _, _ in symbols})))
        self._pieces = defaultdict[str, list[tuple[str, int, int]]](list)
        for address, name, _ in symbols:
            plain = plain_name(name).partition(".")[0].removesuffix("_noprof")
            self._pieces[plain].append((name, address, ends.get(address, address)))

    def _matching(self, pattern: str) -> list[tuple[str, int, int]]:
        return [
            piece
            for name in filter(re.compile(pattern).fullmatch, self._pieces)
            for piece in self._pieces[name]
        ]

    def entries(self, pattern: str) -> dict[str, int]:
        """A copy that the compiler has specialised may take other arguments, and is no entry."""
        return {name: start for name, start, _ in self._matching(pattern) if "." not in name}

    def first(self, names: list[str]) -> str:
        return next(filter(self.entries, names), "|".join(names))

    def facts(self, key: str, pattern: str) -> Iterator[Fact]:
        if not key.startswith("for_"):
            yield from ((key, address) for address in self.entries(pattern).values())
        if key.startswith(("for_", "make_", "accept")):
            for _, start, end in self._matching(pattern):
                yield from ((f"{key}_start", start), (f"{key}_end", end))


def _offset(btf: Btf, paths: Iterable[str]) -> int:
    *others, last = paths
    for path in others:
        with suppress(LabError):
            return btf.offset(path)
    return btf.offset(last)


def _position(parameters: list[str], *names: str) -> int:
    """From 1, or 0 if the function has none of these."""
    return next((number for number, name in enumerate(parameters, 1) if name in names), 0)


def memory_arguments(symbols: list[Symbol], btf: Btf) -> list[str]:
    functions = _Functions(symbols)
    writer = functions.first(_WRITERS)
    needed = _NEEDED | {"make_pages": functions.first(_PAGE_ALLOCATORS), "write_in_memory": writer}
    if missing := [pattern for pattern in (*needed.values(), _FREE_PAGE) if not functions.entries(pattern)]:
        raise LabError(
            f"the kernel has no function {', and no '.join(missing)}, without which peak_memory would be wrong; "
            "build it with CONFIG_SLUB and so that they are not inlined, or use --backend vm"
        )
    facts = [("page_size", btf.size("page"))]
    facts += [(key, _offset(btf, paths)) for key, paths in _OFFSETS.items()]
    for key, member in _TASK_MEMBERS:
        with suppress(LabError):
            facts.append((key, btf.offset(f"task_struct.{member}")))
    content = {"fault": "shmem_fault", "write": f"{writer}|shmem_fallocate"}
    purposes = [(f"for_{name}", pattern) for name, pattern in (_PURPOSES | content).items()]
    for key, pattern in [*needed.items(), *_OPTIONAL.items(), *purposes]:
        facts += functions.facts(key, pattern)
    for name in functions.entries(_OPTIONAL["make_bulk_pages"]):
        facts.append(("bulk_pages_array", _position(btf.parameters(name), "page_array")))
    for name, address in functions.entries(f"{_FREE_PAGE}|{_OTHER_PAGE_FREES}").items():
        parameters = btf.parameters(name)
        facts += [("free_pages", address), ("free_pages_page", _position(parameters, "page", "table"))]
        facts.append(("free_pages_order", _position(parameters, "order")))
    return [f"{key}={value:#x}" for key, value in facts]
