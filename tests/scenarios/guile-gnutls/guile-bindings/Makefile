PREFIX ?= /usr/local

SOURCE := /build/source
HOME_OF_BINDINGS := $(PREFIX)/lib/guile-gnutls
VERDICTS := $(DESTDIR)$(PREFIX)/share/pinlab/guile-gnutls-tests
export CONFIG_SHELL := /bin/sh

# The warnings of someone else's code are not ours to mend. GnuTLS 3.8 is built without SRP.
.PHONY: install
install:
	cd $(SOURCE) && ./configure --prefix=$(PREFIX) --enable-option-checking=fatal --disable-dependency-tracking \
		--disable-srp-authentication --with-guile-site-dir=$(HOME_OF_BINDINGS) \
		--with-guile-site-ccache-dir=$(HOME_OF_BINDINGS) --with-guile-extension-dir=$(HOME_OF_BINDINGS) \
		GUILD=/usr/bin/guild-3.0 guile_snarf=/usr/bin/guile-snarf-3.0 CFLAGS='$(filter-out -Werror,$(CFLAGS))'
	$(MAKE) -C $(SOURCE)/guile
	# A failed test is a result, which the scenario reports.
	-$(MAKE) -C $(SOURCE)/guile check
	$(MAKE) -C $(SOURCE)/guile install
	rm $(DESTDIR)$(HOME_OF_BINDINGS)/*.la
	mkdir -p $(VERDICTS)
	cd $(SOURCE)/guile/tests && grep '^:global-test-result:' *.trs >$(VERDICTS)/verdicts
	cp $(SOURCE)/guile/test-suite.log $(VERDICTS)/failures.log
