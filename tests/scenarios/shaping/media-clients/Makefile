PREFIX ?= /usr/local

player: LDLIBS := -lsystemd
player downloads: %: %.c http.c http.h
	$(CC) -std=gnu2x -D_GNU_SOURCE -I../shaper $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $< http.c $(LDLIBS)

.PHONY: install
install: player downloads
	install -D -m 755 -t $(DESTDIR)$(PREFIX)/bin $^
