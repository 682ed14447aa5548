"""A shell for nodes without a terminal: a line is a command, and only the working folder carries over."""

import shlex
from contextlib import suppress

from pinlab.backends.base import Guest


def interact(guest: Guest) -> None:
    folder = "/root"
    with suppress(EOFError):
        while (line := input(f"{guest.name}:{folder}# ")).strip() != "exit":
            script = f'set +euo pipefail; cd {shlex.quote(folder)}; trap \'printf "\\0%s" "$PWD"\' EXIT'
            _, output = guest.run(f"{script}; eval {shlex.quote(line)} 2>&1", None)
            text, ended, last = output.decode(errors="replace").rpartition("\0")
            folder = last if ended else folder
            print(text if ended else last, end="", flush=True)
