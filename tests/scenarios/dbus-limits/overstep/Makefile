PREFIX ?= /usr/local

overstep bystander: %: %.c client.h
	$(CC) -D_GNU_SOURCE $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $< $(shell pkg-config --cflags --libs dbus-1)

.PHONY: install
install: overstep bystander
	install -D -m 755 -t $(DESTDIR)$(PREFIX)/bin $^
