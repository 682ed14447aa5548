/* SPDX-License-Identifier: MIT */
/*
 * Marks a measured region from inside a workload.
 *
 * A marker is an instruction without effect that the counter of the `exact` back end recognises: a long NOP on
 * x86-64, and a move to the zero register on AArch64. On any other architecture it compiles to nothing.
 *
 * While a region is open, all work in the guest is counted, on every node. Regions may nest or overlap:
 * work goes to the one opened last. A name that is opened again adds to its count.
 */
#ifndef PINLAB_H
#define PINLAB_H

#define PINLAB_MARK_BEGIN 0x504c0001
#define PINLAB_MARK_END 0x504c0002
/* The guest agent's own marker: its reply is posted, and it waits for the next request. */
#define PINLAB_MARK_YIELD 0x504c0003

#define PINLAB_NAME_MAX 63

#if defined(__x86_64__) && defined(__GNUC__)
#define PINLAB_MARK(kind, name) __asm__ volatile("nopl %c0(%%rax,%%rax,1)" : : "i"(kind), "a"(name) : "memory")
#elif defined(__aarch64__) && defined(__LP64__) && defined(__GNUC__)
#define PINLAB_MARK(kind, name)                                                        \
	do {                                                                           \
		const char *pinlab_name = (name);                                      \
		register const char *pinlab_x0 __asm__("x0") = pinlab_name;            \
		__asm__ volatile("movz xzr, %0, lsl %1"                                \
				 :                                                     \
				 : "i"((kind) >> 16), "i"((kind) % 4 * 16), "r"(pinlab_x0) \
				 : "memory");                                          \
	} while (0)
#else
#define PINLAB_MARK(kind, name) ((void)sizeof(name))
#endif

/* The counter cannot fault a page in, so the name is read here first. */
static inline const char *pinlab_resident(const char *name)
{
	for (const volatile char *letter = name; *letter; letter++)
		;
	return name;
}

static inline void pinlab_begin(const char *name)
{
	PINLAB_MARK(PINLAB_MARK_BEGIN, pinlab_resident(name));
}

/* Pass the string that pinlab_begin() got, which is resident by then. */
static inline void pinlab_end(const char *name)
{
	PINLAB_MARK(PINLAB_MARK_END, name);
}

#endif
