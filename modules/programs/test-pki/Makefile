PREFIX ?= /usr/local

.PHONY: install
install:
	python3 -B make_pki.py $(DESTDIR)$(PREFIX)/share/pinlab/pki
