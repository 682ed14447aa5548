LDLIBS = -linih

install: parse
	install -D -t $(DESTDIR)$(PREFIX)/bin parse
