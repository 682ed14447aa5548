"""The C libraries that are pinned beside this Python."""

import ctypes
import sys
from pathlib import Path

from pinlab.architectures import HOST
from pinlab.errors import LabError


def load(pattern: str) -> ctypes.CDLL:
    if not (found := sorted(Path(sys.base_prefix).glob(f"lib/{HOST.name}-linux-gnu/{pattern}"))):
        raise LabError(f"this Python has no {pattern}; use scripts/lab or scripts/dev")
    return ctypes.CDLL(found[0])
