"""A kernel that lacks what the counter must watch is refused by name."""

import struct

import pytest

from pinlab.backends.exact import kernel_facts, port_facts
from pinlab.errors import LabError

GROUPS = kernel_facts._FUNCTIONS | kernel_facts._PAGE_LIST_FUNCTIONS | kernel_facts._GROUPS


class Types:
    def __init__(self, page_lists):
        self.page_lists = page_lists

    def offset(self, path):
        if path.startswith("per_cpu_pages") and not self.page_lists:
            raise LabError(path)
        return 8

    def size(self, _name):
        return 64


def arguments(without=(), page_lists=True):
    names = [name for names in GROUPS.values() for name in names if name not in without]
    symbols = [(16 * index, name, "[kernel]") for index, name in enumerate([*names, "_etext"], 1)]
    return kernel_facts.counter_arguments(symbols, Types(page_lists), range(4096))


@pytest.mark.parametrize("key", GROUPS)
def test_one_function_of_a_group_is_enough_and_none_is_an_error(key):
    assert sum(one.startswith(f"{key}=") for one in arguments(GROUPS[key][:-1])) == 1
    with pytest.raises(LabError, match=" or ".join(GROUPS[key])):
        arguments(GROUPS[key])


def test_all_that_is_missing_is_named():
    with pytest.raises(LabError, match="exit_mmap, and no net_rx_action"):
        arguments(["net_rx_action", "exit_mmap"])


def test_a_kernel_that_cannot_map_persistent_memory_is_refused():
    kernel_facts.require_dax([(16, "memremap_pages", "[kernel]")])
    with pytest.raises(LabError, match=r"CONFIG_ZONE_DEVICE.*--backend vm"):
        kernel_facts.require_dax([(16, "memremap", "[kernel]")])


def test_a_system_call_is_found_by_either_architectures_name():
    for name in ("__x64_sys_sync", "__arm64_sys_sync"):
        assert kernel_facts.find_functions([(16, name, "[kernel]")], {"key": ["sys_sync"]}, "") == {
            "key": [16]
        }


def test_x86_needs_its_entries():
    with pytest.raises(LabError, match=r"entry_SYSCALL_64, and .* no asm_\(sysvec_"):
        port_facts.port_arguments("x86_64", port_facts.Kernel([], Types(True), "6.12", None))


def on_arm(tmp_path, code, text=0xFFFF800080010000):
    """`code` is that of el1_interrupt, which irq_exit_rcu follows."""
    (image := tmp_path / "Image").write_bytes(bytes(0x10010) + struct.pack("<4I", *code))
    names = [
        "_stext",
        "el1_interrupt",
        "irq_exit_rcu",
        "vectors",
        "do_el0_svc",
        "cpu_switch_to",
        "do_mem_abort",
    ]
    symbols = [(text + 16 * index, name, "[kernel]") for index, name in enumerate(names)]
    return port_facts.port_arguments("aarch64", port_facts.Kernel(symbols, Types(True), "6.12", image))


def test_on_arm_an_interrupt_ends_after_the_call_that_runs_soft_interrupts(tmp_path):
    elsewhere, there = 0x94000009, 0x94000003
    exits = [one for one in on_arm(tmp_path, [elsewhere, there, 0, 0]) if one.startswith("interrupt_exit")]
    assert exits == ["interrupt_exit=0xffff800080010018"]
    with pytest.raises(LabError, match="does not call irq_exit_rcu"):
        on_arm(tmp_path, [elsewhere, 0, 0, 0])


def test_on_arm_shorter_addresses_are_refused(tmp_path):
    with pytest.raises(LabError, match="VA_BITS_48"):
        on_arm(tmp_path, [0, 0x94000003, 0, 0], text=0xFFFFFFC080010000)


def test_an_older_kernel_needs_no_functions_for_its_page_lists():
    assert arguments([*GROUPS["free_page"], *GROUPS["take_page"]], page_lists=False)
