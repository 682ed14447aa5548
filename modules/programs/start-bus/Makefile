PREFIX ?= /usr/local

broker-sockets: broker-sockets.c
	$(CC) -D_GNU_SOURCE $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $<

.PHONY: install
install: broker-sockets
	install -D -m 755 $< $(DESTDIR)$(PREFIX)/libexec/$<
	install -D -m 755 start-bus.sh $(DESTDIR)$(PREFIX)/bin/start-bus
