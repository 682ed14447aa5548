PREFIX ?= /usr/local

.PHONY: install
install:
	python3 -B index_keys.py $(DESTDIR)$(PREFIX)/share/pinlab/keys
