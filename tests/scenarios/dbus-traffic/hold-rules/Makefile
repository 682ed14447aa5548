PREFIX ?= /usr/local

hold-rules: hold-rules.c
	$(CC) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $< $(shell pkg-config --cflags --libs dbus-1)

.PHONY: install
install: hold-rules
	install -D -m 755 $< $(DESTDIR)$(PREFIX)/bin/$<
