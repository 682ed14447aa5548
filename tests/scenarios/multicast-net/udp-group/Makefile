udp-group: udp-group.c
	$(CC) -D_GNU_SOURCE $(CFLAGS) -Wl,-z,now -o $@ $<

install: udp-group
	install -D -t $(DESTDIR)$(PREFIX)/bin $<
