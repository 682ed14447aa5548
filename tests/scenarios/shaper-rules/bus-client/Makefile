PREFIX ?= /usr/local

bus-client: bus-client.c
	$(CC) -I../shaper $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $< -lsystemd

.PHONY: install
install: bus-client
	install -D -m 755 -t $(DESTDIR)$(PREFIX)/bin $<
