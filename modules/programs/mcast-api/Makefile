install:
	install -D -m 644 -t $(DESTDIR)$(PREFIX)/include mcast.h
	install -D -m 644 -t $(DESTDIR)$(PREFIX)/share/man/man7 mcast.7
