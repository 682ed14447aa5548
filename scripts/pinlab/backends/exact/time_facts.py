"""Where a kernel sets timers and ends tasks, as arguments for the counter's timeline/record.c."""

from pinlab.backends.exact.btf import Btf
from pinlab.backends.exact.kernel_facts import Symbol, find_functions
from pinlab.errors import LabError

# All of each list that the kernel has, which must be at least one. Those named `_timer` are handlers.
_GROUPS = {
    "exit_call": ["sys_exit", "sys_exit_group"],
    "reap": ["release_task"],
    "sleep": ["hrtimer_nanosleep"],
    "timer_start": ["hrtimer_start_range_ns"],
    "task_timer": ["hrtimer_wakeup", "timerfd_tmrproc", "posix_timer_fn", "it_real_fn", "io_timeout_fn"],
    "link_timer": ["qdisc_watchdog", "tcp_pace_kick"],
    "protocol_timer_start": ["sk_reset_timer"],
    "protocol_timer": ["tcp_write_timer", "tcp_delack_timer"],
}


def time_arguments(symbols: list[Symbol], btf: Btf) -> list[str]:
    found = find_functions(symbols, _GROUPS, "times")
    try:
        found["task_state"] = [btf.offset("task_struct.__state")]
    except LabError:  # Before Linux 5.14.
        found["task_state"] = [btf.offset("task_struct.state")]
    found["task_exit_word"] = [btf.offset("task_struct.clear_child_tid")]
    found["timer_function"] = [btf.offset("hrtimer.function")]
    return [f"{key}={value:#x}" for key, values in found.items() for value in values]
