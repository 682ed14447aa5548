PREFIX ?= /usr/local

.PHONY: install
install:
	install -D -m 755 make-probeable.sh $(DESTDIR)$(PREFIX)/bin/make-probeable
