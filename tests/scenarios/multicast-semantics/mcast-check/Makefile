mcast-check: $(wildcard *.c *.h)
	$(CC) -D_GNU_SOURCE $(CFLAGS) -I../mcast-api -o $@ $(filter %.c,$^)

install: mcast-check
	install -D -t $(DESTDIR)$(PREFIX)/bin $^
