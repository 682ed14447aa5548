/* SPDX-License-Identifier: MIT */
/* What becomes of the two system calls by which a build could tell that it is on another architecture. */
#include <elf.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "foreign-exec.h"

/* As in Linux: the bytes of a file that are looked at, and how many scripts may lead to a program. */
enum { START = 256, MOST_SCRIPTS = 4 };

static bool folder_of(pid_t id, const char *which, char *folder)
{
	char link[64];

	snprintf(link, sizeof link, "/proc/%d/%s", id, which);
	ssize_t size = readlink(link, folder, PATH_MAX - 1);
	folder[size < 0 ? 0 : size] = 0;
	return size > 0;
}

/* Opens `path` as that thread would, in its own root. */
static int open_as(pid_t id, const char *path)
{
	char root[PATH_MAX], working[PATH_MAX], whole[2 * PATH_MAX];

	if (path[0] != '/') {
		if (!folder_of(id, "root", root) || !folder_of(id, "cwd", working))
			return -1;
		size_t above = strcmp(root, "/") ? strlen(root) : 0;
		if (strncmp(root, working, above))
			return -1;
		snprintf(whole, sizeof whole, "%s/%s", working + above, path);
		path = whole;
	}
	snprintf(root, sizeof root, "/proc/%d/root", id);
	int top = open(root, O_PATH), file;
	struct open_how how = { .flags = O_RDONLY | O_NONBLOCK, .resolve = RESOLVE_IN_ROOT };
	/* A rename anywhere on the host interrupts a look-up of "..". */
	do
		file = syscall(SYS_openat2, top, path, &how, sizeof how);
	while (file < 0 && errno == EAGAIN);
	if (file < 0 && errno == ENOSYS)
		errx(1, "a build for another architecture needs Linux 5.6 or later");
	close(top);
	return file;
}

static bool read_start(pid_t id, const char *path, char start[START])
{
	struct stat status;
	int file = open_as(id, path);
	bool executable = !fstat(file, &status) && S_ISREG(status.st_mode) && status.st_mode & 0111;

	memset(start, 0, START);
	executable = executable && read(file, start, START - 1) > 0;
	close(file);
	return executable;
}

static bool is_foreign(const char *start, const struct emulation *emulation)
{
	Elf64_Ehdr header;

	memcpy(&header, start, sizeof header);
	return !memcmp(header.e_ident, ELFMAG, SELFMAG) &&
	       header.e_machine == (strcmp(emulation->machine, "x86_64") ? EM_AARCH64 : EM_X86_64);
}

/* Cuts "#!INTERPRETER ARGUMENT" up in place. */
static bool split_script(char *start, const char **interpreter, const char **argument)
{
	if (strncmp(start, "#!", 2))
		return false;
	char *end = start + strcspn(start, "\n");
	while (end[-1] == ' ' || end[-1] == '\t')
		end--;
	*end = 0;
	char *rest = start + 2 + strspn(start + 2, " \t");
	*interpreter = strsep(&rest, " \t");
	*argument = rest ? rest + strspn(rest, " \t") : NULL;
	return true;
}

struct words {
	unsigned long *addresses;
	size_t count;
};

static void add(struct words *words, unsigned long address)
{
	if (!(words->addresses = reallocarray(words->addresses, words->count + 1, sizeof address)))
		err(1, "arguments");
	words->addresses[words->count++] = address;
}

static void add_text(struct words *words, struct tracee *tracee, const char *text)
{
	add(words, tracee_push(tracee, text, strlen(text) + 1));
}

void redirect_execve(struct tracee *tracee, const struct emulation *emulation)
{
	char path[PATH_MAX], starts[MOST_SCRIPTS + 1][START];
	/* The file, then its interpreter, then that one's. */
	const char *files[MOST_SCRIPTS + 1] = { path }, *options[MOST_SCRIPTS + 1] = { NULL };
	unsigned long given = tracee_argument(tracee, 1), word;
	int depth = 0;

	if (!tracee_text(tracee, tracee_argument(tracee, 0), path, sizeof path))
		return;
	for (;; depth++) {
		if (!read_start(tracee->id, files[depth], starts[depth]))
			return;
		if (is_foreign(starts[depth], emulation))
			break;
		if (depth == MOST_SCRIPTS || !split_script(starts[depth], &files[depth + 1], &options[depth + 1]))
			return;
	}
	if (!tracee_word(tracee, given, &word))
		return;

	struct words words = { NULL, 0 };
	add_text(&words, tracee, emulation->emulator);
	add_text(&words, tracee, "-cpu");
	add_text(&words, tracee, emulation->cpu);
	if (depth == 0 && word) {
		add_text(&words, tracee, "-0");
		add(&words, word);
	}
	for (; depth >= 0; depth--) {
		add_text(&words, tracee, files[depth]);
		if (options[depth])
			add_text(&words, tracee, options[depth]);
	}
	while (word && tracee_word(tracee, given += sizeof word, &word) && word)
		add(&words, word);
	add(&words, 0);
	tracee_call_with(tracee, words.addresses[0], tracee_push(tracee, words.addresses, words.count * sizeof word));
	free(words.addresses);
}

void answer_uname(struct tracee *tracee, const struct emulation *emulation)
{
	struct utsname names;

	uname(&names);
	snprintf(names.machine, sizeof names.machine, "%s", emulation->machine);
	if (tracee_write(tracee, tracee_argument(tracee, 0), &names, sizeof names))
		tracee_skip_call(tracee);
}
