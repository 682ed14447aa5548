"""What the counter must know of a kernel, as the plugin's arguments: addresses from kallsyms, offsets from BTF."""

import re
from collections.abc import Mapping
from contextlib import suppress

from pinlab.backends.exact.btf import Btf
from pinlab.errors import LabError

type Symbol = tuple[int, str, str]
"""Address, name and object."""

_OFFSETS = {
    "task_comm": "task_struct.comm",
    "task_flags": "task_struct.flags",
    "task_leader": "task_struct.group_leader",
    "task_mm": "task_struct.mm",
    "task_nice": "task_struct.static_prio",
    "task_nsproxy": "task_struct.nsproxy",
    "task_priority": "task_struct.normal_prio",
    "task_slice": "task_struct.rt.time_slice",
    "nsproxy_uts": "nsproxy.uts_ns",
    "uts_nodename": "uts_namespace.name.nodename",
    "mm_vdso": "mm_struct.context.vdso",
    "signal_number": "ksignal.sig",
}
# Since Linux 6.7.
_PAGE_LIST_OFFSETS = {
    "pages_freed": "per_cpu_pages.free_count",
    "pages_refills": "per_cpu_pages.alloc_factor",
}
# The first of each list that the kernel has. A later one is an older name, or the function that it is inlined in.
_FUNCTIONS = {
    "fork": ["wake_up_new_task"],
    "exec": ["begin_new_exec"],
    "end_of_memory": ["exit_mmap"],
    "set_comm": ["__set_task_comm"],
    "wake_up": ["try_to_wake_up"],
    "enqueue": ["enqueue_task_rt"],
    "tick": ["tick_nohz_handler", "tick_sched_timer", "tick_nohz_highres_handler", "tick_handle_periodic"],
    "softirq_start": ["handle_softirqs", "__do_softirq"],
    "rcu_batch_start": ["rcu_do_batch", "rcu_core", "rcu_process_callbacks"],
    "timer_call_start": ["call_timer_fn"],
    "run_work": ["process_one_work"],
    "worker_start": ["worker_thread"],
    "queue_packet": ["enqueue_to_backlog", "netif_rx_internal"],
    "read_affinity": ["sys_sched_getaffinity"],
    "signal": ["signal_setup_done"],
    "signal_return": ["sys_rt_sigreturn"],
}
_PAGE_LIST_FUNCTIONS = {
    "free_page": ["free_frozen_page_commit", "free_unref_page_commit"],
    "take_page": ["__rmqueue_pcplist", "get_page_from_freelist"],
}
# All of each list that the kernel has, which must be at least one.
_GROUPS = {
    "queue_work": ["queue_work_on", "queue_work_node"],
    "queue_delayed_work": ["queue_delayed_work_on", "mod_delayed_work_on"],
    "cancel_work": [
        f"{verb}_{kind}{how}"
        for verb in ("cancel", "disable")
        for kind in ("work", "delayed_work")
        for how in ("", "_sync")
    ],
    "queue_rcu_work": ["queue_rcu_work"],
    "queue_callback": ["call_rcu", "call_rcu_hurry"],
    "arm_timer": ["__mod_timer", "mod_timer", "add_timer", "add_timer_on", "timer_reduce"],
    "receive_softirq": ["net_rx_action"],
    "device_softirq": [
        "net_tx_action",
        "blk_done_softirq",
        "tasklet_action",
        "tasklet_hi_action",
        "hrtimer_run_softirq",
    ],
    "housekeeping_softirq": [
        "rcu_core_si",
        "run_timer_softirq",
        "sched_balance_softirq",
        "run_rebalance_domains",
    ],
    "list_processors": ["show_cpus_attr", "show_cpuinfo"],
}
_SYSTEM_CALL = re.compile("^__(x64|arm64)_(?=sys_)")


def plain_name(symbol: str) -> str:
    """A system call is `sys_NAME` on every architecture."""
    return _SYSTEM_CALL.sub("", symbol) if symbol.startswith("__") else symbol


def code_symbols(kallsyms: str) -> list[Symbol]:
    """Of several names for an address, the one to show comes last."""
    symbols = []
    for line in kallsyms.splitlines():
        address, kind, name, *module = line.split()
        if kind in "tTwW" and not name.startswith(("__pfx_", "$")):
            symbols.append((int(address, 16), name, module[0] if module else "[kernel]"))
    return sorted(symbols, key=lambda one: (one[0], not one[1].endswith(("_start", "_end", "text")), one[1]))


def find_functions(
    symbols: list[Symbol], wanted: Mapping[str, list[str]], spoilt: str
) -> dict[str, list[int]]:
    """All of each list that the kernel has, which must be at least one. `spoilt` are the figures that need them."""
    addresses = {plain_name(name): address for address, name, _ in symbols}
    found = {key: [addresses[name] for name in names if name in addresses] for key, names in wanted.items()}
    if missing := [" or ".join(wanted[key]) for key in wanted if not found[key]]:
        raise LabError(
            f"the kernel has no function {', and no '.join(missing)}, without which its {spoilt} would be wrong; "
            "build it so that they are not inlined, or use --backend vm"
        )
    return found


def require_dax(symbols: list[Symbol]) -> None:
    if not any(name == "memremap_pages" for _, name, _ in symbols):
        raise LabError(
            "the kernel lacks CONFIG_ZONE_DEVICE, which exact needs to run code straight from its images; "
            "use --backend vm, or another kernel, such as the default"
        )


def counter_arguments(symbols: list[Symbol], btf: Btf, vdso: range) -> list[str]:
    facts, functions = {key: btf.offset(path) for key, path in _OFFSETS.items()}, _FUNCTIONS
    with suppress(LabError):
        facts |= {key: btf.offset(path) for key, path in _PAGE_LIST_OFFSETS.items()}
        functions = _FUNCTIONS | _PAGE_LIST_FUNCTIONS
    facts |= {"agent_vdso": vdso.start, "vdso_size": len(vdso)}
    found = find_functions(symbols, functions | _GROUPS, "counts")
    facts |= {key: found.pop(key)[0] for key in functions}
    for span in ("softirq", "rcu_batch", "timer_call", "worker"):
        facts[f"{span}_end"] = next(address for address, _, _ in symbols if address > facts[f"{span}_start"])
    grouped = [(key, address) for key, some in found.items() for address in some]
    return [f"{key}={value:#x}" for key, value in [*facts.items(), *grouped]]
