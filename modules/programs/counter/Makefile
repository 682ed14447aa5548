# The guests' architecture. The counter itself runs on the host, and gives the same figures on any.
ARCHITECTURE = $(or $(SUBJECT),x86_64)
include $(ARCHITECTURE)/settings.mk
SOURCES = $(wildcard *.c clocks/*.c model/*.c timeline/*.c $(ARCHITECTURE)/*.c)
CFLAGS += -flto -fomit-frame-pointer -fPIC -fvisibility=hidden -idirafter /build/source/include/qemu $(shell pkg-config --cflags glib-2.0)
CFLAGS += -fsigned-char -ffp-contract=off
CFLAGS += -DPROCESSOR='"$(PROCESSOR).h"' -iquote model

all: counter.so syscalls

counter.so: $(SOURCES) $(wildcard *.h */*.h model/*.def)
	$(CC) $(CFLAGS) -shared -o $@ $(SOURCES) -ldw $(DECODER)

syscalls:
	$(CC) -dM -E /usr/include/$(ARCHITECTURE)-linux-gnu/asm/unistd_64.h | sed -n 's/^#define __NR_//p' | sort >$@

install: all
	install -D -m 644 -t $(DESTDIR)$(PREFIX)/lib/pinlab counter.so syscalls
