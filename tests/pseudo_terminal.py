"""Runs a program on a terminal, and plays the person in front of it."""

import fcntl
import os
import re
import select
import signal
import struct
import subprocess
import termios
import time

PATIENCE = 600


def _take_the_terminal():
    fcntl.ioctl(0, termios.TIOCSCTTY, 0)
    # Tests that run as a shell's background job inherit an ignored SIGINT.
    signal.signal(signal.SIGINT, signal.SIG_DFL)


class Terminal:
    def __init__(self, *command, env=None):
        self.ours, self._theirs = os.openpty()
        self.resize(24, 80)
        self.first_settings = self.settings()
        self.unread = ""
        self.process = subprocess.Popen(
            list(map(str, command)),
            stdin=self._theirs,
            stdout=self._theirs,
            stderr=self._theirs,
            env=os.environ | {"TERM": "xterm"} | (env or {}),
            start_new_session=True,
            preexec_fn=_take_the_terminal,
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait()
        os.close(self.ours)
        os.close(self._theirs)

    def settings(self):
        return termios.tcgetattr(self._theirs)

    def resize(self, rows, columns):
        fcntl.ioctl(self.ours, termios.TIOCSWINSZ, struct.pack("HH4x", rows, columns))

    def type(self, keys):
        os.write(self.ours, keys.encode())

    def expect(self, pattern):
        """The next match in what the program prints."""
        end = time.monotonic() + PATIENCE
        while not (found := re.search(pattern, self.unread)):
            if select.select([self.ours], [], [], 0.2)[0]:
                self.unread += os.read(self.ours, 65536).decode(errors="replace")
            else:
                assert self.process.poll() is None and time.monotonic() < end, (pattern, self.unread)
        self.unread = self.unread[found.end() :]
        return found

    def status(self):
        return self.process.wait(PATIENCE)
