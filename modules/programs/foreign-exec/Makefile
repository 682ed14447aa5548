# Static, since it runs outside any root.
foreign-exec: supervisor.c redirect.c tracee.c foreign-exec.h
	$(CC) $(CFLAGS) -D_GNU_SOURCE -static -o $@ $(filter %.c,$^)

install: foreign-exec
	install -D -t $(DESTDIR)$(PREFIX)/bin $^
