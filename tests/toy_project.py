"""A small C project in git, standing for a user's own code."""

import os
import subprocess

import guests

MAKEFILE = "toy: toy.c\n\t$(CC) $(CFLAGS) -o toy toy.c\n"
LOOPS = {
    "x86_64": '"mov %0, %%ecx; 1: dec %%ecx; jnz 1b" : : "i"(TURNS) : "ecx"',
    "aarch64": '"ldr w9, =%0; 1: subs w9, w9, 1; b.ne 1b" : : "i"(TURNS) : "x9", "cc"',
}
SOURCE = """\
#ifndef TURNS
#define TURNS {turns}
#endif
__attribute__((noinline)) static void steady(void)
{{
	for (long n = 100000; n; n--) __asm__ volatile("");
}}
__attribute__((noinline)) static void varying(void)
{{
	__asm__ volatile({loop});
}}
int main(void)
{{
	steady();
	varying();
	return 0;
}}
"""


def git(folder, *arguments, date="1700000000 +0100"):
    """With a fixed date, a build that reads its commit comes from the store the next time."""
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    dates = dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), date)
    return subprocess.run(
        ["git", "-C", folder, *identity, *arguments],
        check=True,
        capture_output=True,
        text=True,
        env=os.environ | dates,
    ).stdout


def write(folder, turns, ending=""):
    """`varying` takes two instructions a turn."""
    folder.mkdir(exist_ok=True)
    (folder / "Makefile").write_text(MAKEFILE)
    (folder / "toy.c").write_text(SOURCE.format(turns=turns, loop=LOOPS[guests.ARCH.name]) + ending)


def commit(folder, subject, turns, ending=""):
    write(folder, turns, ending)
    git(folder, "init", "-q")
    git(folder, "add", ".")
    git(folder, "commit", "-q", "--allow-empty", "-m", subject)
    return git(folder, "rev-parse", "HEAD").strip()


def fill(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def repository(folder, files):
    """With one commit, whose id is the same each time."""
    git(fill(folder, files), "init", "-q", "-b", "main")
    git(folder, "add", ".")
    git(folder, "commit", "-qm", "start")
    return folder
