"""A program that succeeds if it can make user, mount, PID and network namespaces, and mount /proc."""

import ctypes
import os

if __name__ == "__main__":
    user, group = os.geteuid(), os.getegid()
    os.unshare(os.CLONE_NEWUSER | os.CLONE_NEWNS | os.CLONE_NEWPID | os.CLONE_NEWNET)
    for name, content in (("setgroups", "deny"), ("uid_map", f"0 {user} 1"), ("gid_map", f"0 {group} 1")):
        with open(f"/proc/self/{name}", "w") as file:
            file.write(content)
    # Only a child is inside the new PID namespace. Its mount does not propagate out of a user namespace.
    if os.fork() == 0:
        os._exit(ctypes.CDLL(None).mount(b"proc", b"/proc", b"proc", 0, None) != 0)
    os._exit(os.wait()[1] != 0)
