PREFIX ?= /usr/local

.PHONY: install
install:
	PYTHONPATH=../test-pki python3 -B make_pool.py $(DESTDIR)$(PREFIX)/share/pinlab/roots
