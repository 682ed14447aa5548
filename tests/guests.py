"""The architecture that the tests of `exact` run their guests on, and what they expect of it.

It is the host's, unless PINLAB_TEST_ARCH names another, as tests/full/test_aarch64.py does.
"""

import os
import shutil

import pytest

from pinlab.architectures import ARCHITECTURES, HOST

ARCH = ARCHITECTURES[os.environ.get("PINLAB_TEST_ARCH", HOST.name)]
OPTIONS = () if ARCH == HOST else ("--arch", ARCH.name)
on_the_host = pytest.mark.skipif(ARCH != HOST, reason="`native` runs only the host's own programs")


def by_arch(**values):
    return values[ARCH.name]


def tool(name, arch=ARCH.name):
    """Such as gcc, from this machine."""
    found = name if arch == HOST.name else f"{arch}-linux-gnu-{name}"
    return found if shutil.which(found) else pytest.skip(f"needs {found}")


SYSTEM_CALL = by_arch(x86_64="entry_SYSCALL_64", aarch64="[system_call]")
PAGE_FAULT = by_arch(x86_64="asm_exc_page_fault", aarch64="[page_fault]")
GIGAHERTZ = by_arch(x86_64=3.2, aarch64=3.0)
