# Static, so that they run in the root of any release.
PROGRAMS = pinlab-terminal pinlab-resume

all: $(PROGRAMS)

pinlab-%: %.c
	$(CC) $(CFLAGS) -D_GNU_SOURCE -static -o $@ $<

install: all
	install -D -t $(DESTDIR)$(PREFIX)/libexec $(PROGRAMS)
