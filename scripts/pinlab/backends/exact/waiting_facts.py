"""What the counter must know of a kernel to have tasks give way, and to follow the disk."""

from pinlab.backends.exact.btf import Btf
from pinlab.backends.exact.kernel_facts import Symbol, find_functions

_OFFSETS = {
    "task_link": "task_struct.rt.run_list",
    "thread_flags": "task_struct.thread_info.flags",
    "request_file": "kiocb.ki_filp",
    "request_position": "kiocb.ki_pos",
    "request_flags": "kiocb.ki_flags",
    "request_completion": "kiocb.ki_complete",
    "request_size": "iov_iter.count",
    "disk_file_inode": "file.f_inode",
    "disk_file_dentry": "file.f_path.dentry",
    "disk_dentry_name": "dentry.d_name.name",
    "disk_inode_system": "inode.i_sb",
    "disk_inode_number": "inode.i_ino",
    "disk_inode_size": "inode.i_size",
    "disk_system_name": "super_block.s_id",
    "disk_fault_area": "vm_fault.vma",
    "disk_fault_flags": "vm_fault.flags",
    "disk_area_flags": "vm_area_struct.vm_flags",
    "disk_area_file": "vm_area_struct.vm_file",
    "bio_flags": "bio.bi_opf",
    "bio_size": "bio.bi_iter.bi_size",
}


def _system_calls(names: str) -> list[str]:
    return [f"sys_{name}" for name in names.split()]


# All of each list that the kernel has, which must be at least one.
_GROUPS = {
    "pick": ["pick_task_rt", "pick_next_task_rt"],
    "look": _system_calls(
        "poll ppoll select pselect6 epoll_wait epoll_pwait epoll_pwait2 wait4 waitid io_getevents io_uring_enter"
    ),
    "move_data": [
        *(
            "sock_read_iter",
            "sock_write_iter",
            "pipe_read",
            "pipe_write",
            "anon_pipe_read",
            "anon_pipe_write",
        ),
        *_system_calls("sendto recvfrom sendmsg recvmsg sendmmsg recvmmsg sendfile64 splice"),
    ],
    "disk_write": ["generic_write_checks"],
    "disk_read": ["ovl_read_iter", "ext4_file_read_iter"],
    "disk_mapped_fault": ["shmem_fault", "ext4_page_mkwrite"],
    "disk_sync_file": ["noop_fsync", "ext4_sync_file"],
    "disk_sync_range": ["sync_file_range"],
    "disk_sync_system": ["sync_filesystem", "ext4_sync_fs"],
    "disk_sync_call": _system_calls("sync"),
    "disk_delete": ["shmem_evict_inode"],
    "disk_block_request": ["submit_bio"],
    "disk_copy_up": ["ovl_copy_up_start"],
    "disk_copied_up": ["ovl_copy_up_end"],
}


def waiting_arguments(symbols: list[Symbol], btf: Btf) -> list[str]:
    facts = {key: [btf.offset(path)] for key, path in _OFFSETS.items()}
    # Without a function of its own, tmpfs ends a synchronous write with its fsync.
    facts["tmpfs_skips_sync"] = [any(name == "shmem_file_write_iter" for _, name, _ in symbols)]
    facts |= find_functions(symbols, _GROUPS, "waits")
    return [f"{key}={value:#x}" for key, values in facts.items() for value in values]
