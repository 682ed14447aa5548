"""A small C project in git, standing for a user's own code."""

import subprocess

MAKEFILE = "toy: toy.c\n\t$(CC) $(CFLAGS) -o toy toy.c\n"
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
	__asm__ volatile("mov %0, %%ecx; 1: dec %%ecx; jnz 1b" : : "i"(TURNS) : "ecx");
}}
int main(void)
{{
	steady();
	varying();
	return 0;
}}
"""


def git(folder, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    return subprocess.run(
        ["git", "-C", folder, *identity, *arguments], check=True, capture_output=True, text=True
    ).stdout


def write(folder, turns, ending=""):
    """`varying` takes two instructions a turn."""
    folder.mkdir(exist_ok=True)
    (folder / "Makefile").write_text(MAKEFILE)
    (folder / "toy.c").write_text(SOURCE.format(turns=turns) + ending)


def commit(folder, subject, turns, ending=""):
    write(folder, turns, ending)
    git(folder, "init", "-q")
    git(folder, "add", ".")
    git(folder, "commit", "-q", "--allow-empty", "-m", subject)
    return git(folder, "rev-parse", "HEAD").strip()
