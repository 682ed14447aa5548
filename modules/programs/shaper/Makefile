PREFIX ?= /usr/local
# The system bus reads policies from /usr/share and /etc, whatever the prefix.
POLICY_DIR ?= $(if $(filter /usr,$(PREFIX)),/usr/share,/etc)/dbus-1/system.d
VERSION := 1.0

SOURCES := bus.c flow.c limit.c main.c netlink.c queue.c redirect.c settings.c streams.c
HARDENING := -D_FORTIFY_SOURCE=2 -fstack-protector-strong -fPIE -pie -Wl,-z,relro,-z,now
CFLAGS ?= -O2 -g -Wall -Wextra

ingress-shaper: $(SOURCES) $(wildcard *.h)
	$(CC) -std=gnu2x -D_GNU_SOURCE $(CPPFLAGS) $(CFLAGS) $(HARDENING) $(LDFLAGS) -o $@ $(SOURCES) \
		$$(pkg-config --cflags --libs libmnl libsystemd)

.PHONY: install deb
install: ingress-shaper
	install -D -m 755 -t $(DESTDIR)$(PREFIX)/sbin $<
	install -D -m 644 -t $(DESTDIR)$(PREFIX)/include ingress-shaper.h
	install -D -m 644 -t $(DESTDIR)$(PREFIX)/share/man/man8 ingress-shaper.8
	install -D -m 644 -t $(DESTDIR)$(POLICY_DIR) packaging/org.pinlab.IngressShaper1.conf
	install -D -m 644 packaging/sysusers.conf $(DESTDIR)$(PREFIX)/lib/sysusers.d/ingress-shaper.conf
	install -d $(DESTDIR)$(PREFIX)/lib/systemd/system
	sed 's|@PREFIX@|$(PREFIX)|' packaging/ingress-shaper.service \
		>$(DESTDIR)$(PREFIX)/lib/systemd/system/ingress-shaper.service

deb:
	$(MAKE) install DESTDIR=$(CURDIR)/package PREFIX=/usr
	install -D -m 755 -t package/DEBIAN packaging/postinst packaging/prerm
	sed "s/@VERSION@/$(VERSION)/; s/@ARCHITECTURE@/$$(dpkg --print-architecture)/" packaging/control \
		>package/DEBIAN/control
	dpkg-deb --root-owner-group --build package .
	rm -r package
