PREFIX ?= /usr/local

# The shared library hides the function, so it comes from the archive of the same objects.
comparisons: main.c ../tls-workload/arguments.c
	$(CC) -D_GNU_SOURCE -I../tls-workload -I../tls-adapters $(CFLAGS) -Wl,-z,now $(LDFLAGS) -o $@ $^ \
		$(PREFIX)/lib/libs2n.a -lcrypto

.PHONY: install
install: comparisons
	install -D -m 755 $< $(DESTDIR)$(PREFIX)/bin/$<
