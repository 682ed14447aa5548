install:
	install -D -m 644 -t $(DESTDIR)$(PREFIX)/include *.h
	install -D -m 644 -t $(DESTDIR)$(PREFIX)/share/man/man7 *.7
