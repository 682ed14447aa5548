"""What `lab` prints for a small project, in the manual's blocks `#+BEGIN: transcript NAME`."""

import re
import textwrap
from collections.abc import Mapping
from pathlib import Path

from pinlab import paths
from user_shell import shell

_BLOCK = re.compile(r"^(#\+BEGIN: transcript (\S+)\n)(.*?)^(?=#\+END:$)", re.M | re.S)
_PROGRAM = """\
#include <stdio.h>

int main(void)
{
	FILE *log = fopen("/dev/null", "w");

	for (int i = 0; i < 3000; i++) {
		fprintf(log, "record %d\\n", i);
	}
	return fclose(log);
}
"""
_HISTORY = r"""
printf 'mylib-bench: bench.c\n\t$(CC) $(CFLAGS) -o $@ $<\n' >Makefile
git init -q -b main --object-format=sha1; git add .; git commit -qm 'Write a log'; git tag v1.0
git update-ref refs/remotes/origin/main HEAD
sed -i '/fprintf/a\\t\tfflush(log);' bench.c; git commit -qam 'Flush each record'
lab measure --source mylib=.@v1.0 --out before -- mylib-bench
lab measure --source mylib=. --out after -- mylib-bench
"""
_COMMANDS = {
    "gate": ("lab gate origin/main --source mylib=. --out gate -- mylib-bench", 1),
    "compare": ("lab compare before after --metric instructions.total --top 1", 0),
    "history": ("lab history --source mylib=. --from v1.0 --out history -- mylib-bench", 0),
}
_SAME_COMMITS = {
    f"GIT_{role}_{key}": value
    for role in ("AUTHOR", "COMMITTER")
    for key, value in {
        "NAME": "test",
        "EMAIL": "test@example.invalid",
        "DATE": "2026-01-01T00:00:00Z",
    }.items()
} | {"GIT_CONFIG_GLOBAL": "/dev/null"}


def made(parent: Path) -> dict[str, str]:
    (folder := parent / "mylib").mkdir()
    (folder / "bench.c").write_text(_PROGRAM)
    shell(_HISTORY, folder, **_SAME_COMMITS)
    said = {
        name: f"$ {line}\n{shell(line, folder, status).stdout}" for name, (line, status) in _COMMANDS.items()
    }
    said["verdict"] = said["gate"].partition("\n\n")[0] + "\n...\n"
    return {name: textwrap.indent(text, ": ").replace("\n\n", "\n:\n") for name, text in said.items()}


def _pages() -> list[Path]:
    return [paths.ROOT / "README.org", *sorted((paths.ROOT / "docs").glob("*/*.org"))]


def blocks() -> list[tuple[str, str]]:
    return [(found[2], found[3]) for page in _pages() for found in _BLOCK.finditer(page.read_text())]


def rewrite(texts: Mapping[str, str]) -> None:
    for page in _pages():
        if (
            new := _BLOCK.sub(lambda found: found[1] + texts[found[2]], page.read_text())
        ) != page.read_text():
            page.write_text(new)
