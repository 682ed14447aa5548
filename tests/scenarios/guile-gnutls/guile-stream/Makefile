PREFIX ?= /usr/local

libpinlab-regions.so: regions.c
	$(CC) $(CPPFLAGS) $(CFLAGS) -shared -fPIC $(LDFLAGS) -o $@ $<

guile-stream.go: guile-stream.scm
	GUILE_AUTO_COMPILE=0 guild-3.0 compile -W0 -o $@ $<

.PHONY: install
install: libpinlab-regions.so guile-stream.go
	install -D -m 644 -t $(DESTDIR)$(PREFIX)/lib/guile-stream $^
	install -D -m 755 guile-stream.sh $(DESTDIR)$(PREFIX)/bin/guile-stream
