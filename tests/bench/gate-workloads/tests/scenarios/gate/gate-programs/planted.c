/*
 * Preloaded, it adds work to each write. PLANTED=TURNS,CALLS gives thousandths of a loop's turns and of system calls.
 * PLANTED_FIRST=TURNS come before the first program's main function, where nothing can overlap with them.
 * PLANTED_BYTES=HEAP,PAGES are held from its start to its end, from malloc and from mmap.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

static long turns, calls;
static __thread __attribute__((tls_model("initial-exec"))) long turns_owed, calls_owed;

/* 2 * count + 1 instructions. */
__attribute__((visibility("hidden"))) void planted_loop(long count);
__asm__(".pushsection .text\n"
	".type planted_loop, @function\n"
#if defined(__x86_64__)
	"planted_loop: dec %rdi\n"
	"jnz planted_loop\n"
#else
	".balign 4\n"
	"planted_loop: subs x0, x0, 1\n"
	"b.ne planted_loop\n"
#endif
	"ret\n"
	".size planted_loop, . - planted_loop\n"
	".popsection");

__attribute__((noipa)) static void planted_first(long count)
{
	while (count--)
		__asm__ volatile("");
}

__attribute__((constructor)) static void read_amounts(void)
{
	const char *amounts = getenv("PLANTED");

	if (!amounts || sscanf(amounts, "%ld,%ld", &turns, &calls) != 2)
		abort();
	if ((amounts = getenv("PLANTED_FIRST")))
		planted_first(1 + strtol(amounts, NULL, 10));
	unsetenv("PLANTED_FIRST");
}

static void *block;

__attribute__((constructor)) static void planted_memory(void)
{
	size_t heap, pages;

	if (sscanf(getenv("PLANTED_BYTES") ?: "", "%zu,%zu", &heap, &pages) != 2)
		abort();
	if (heap)
		block = memset(malloc(heap), 1, heap);
	if (pages)
		mmap(NULL, pages, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
}

__attribute__((destructor)) static void free_block(void)
{
	free(block);
}

static void plant(void)
{
	turns_owed += turns;
	planted_loop(1 + turns_owed / 1000);
	turns_owed %= 1000;
	for (calls_owed += calls; calls_owed >= 1000; calls_owed -= 1000)
		getppid();
}

ssize_t write(int file, const void *bytes, size_t size)
{
	plant();
	return syscall(SYS_write, file, bytes, size);
}

ssize_t writev(int file, const struct iovec *pieces, int count)
{
	plant();
	return syscall(SYS_writev, file, pieces, count);
}

ssize_t sendmsg(int file, const struct msghdr *message, int flags)
{
	plant();
	return syscall(SYS_sendmsg, file, message, flags);
}

size_t fwrite(const void *items, size_t size, size_t count, FILE *file)
{
	plant();
	return (fwrite_unlocked)(items, size, count, file);
}
