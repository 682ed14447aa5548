"""Checks of the files that a build takes as they are, where its own error would come late and say little."""

import codecs
import re
from pathlib import Path

from pinlab.errors import InputError

MAX_PATCH_BYTES = 64 << 20


def check_patch(file: Path) -> None:
    """patch(1) itself copes with CRLF."""
    if file.stat().st_size > MAX_PATCH_BYTES:
        raise InputError(
            f"{file}: a patch may have at most {MAX_PATCH_BYTES >> 20} MiB; use --source instead"
        )
    content = file.read_bytes()
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise InputError(f"{file}: line 1: this patch is UTF-16; write it with `git diff --output=FILE`")
    if content.startswith(codecs.BOM_UTF8 + b"diff --git"):
        # patch(1) would skip that line, and with it a new name or mode, without a word.
        raise InputError(f"{file}: line 1: a byte-order mark hides the first header; save it without one")
    if not re.search(rb"^(@@ -\d|diff --git |\*{15})", content, re.MULTILINE):
        raise InputError(f"{file}: this holds no change; make it with `git diff` or `diff -u`")


def check_recipe(file: Path) -> None:
    content = file.read_bytes()
    if found := re.search(rb"\A\xef\xbb\xbf|\r", content):
        line = content.count(b"\n", 0, found.start()) + 1
        raise InputError(
            f"{file}: line {line}: a shell cannot read CRLF or a byte-order mark; save it without"
        )
