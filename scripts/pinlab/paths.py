"""Where the lab's own files and its cache are."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def cache() -> Path:
    """The one folder, besides the output folder, that the lab writes to."""
    if setting := os.environ.get("PINLAB_CACHE"):
        return Path(setting).absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "pinlab"
