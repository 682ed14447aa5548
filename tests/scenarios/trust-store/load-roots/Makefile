PREFIX ?= /usr/local

SOURCES := main.c $(SUBJECT).c
LIBRARIES := $(SUBJECT)
ifneq ($(filter openssl s2n-tls,$(SUBJECT)),)
SOURCES += libcrypto.c
LIBRARIES += libcrypto
endif

# As a PIE, the program sees a library function's real address, which dladdr() needs. Binding at start-up
# keeps the dynamic linker out of the measured regions.
load-roots: $(SOURCES) $(wildcard *.h)
	$(CC) -D_GNU_SOURCE $(CPPFLAGS) $(CFLAGS) $(shell pkg-config --cflags $(LIBRARIES)) -fPIE -pie -Wl,-z,now \
		$(LDFLAGS) -o $@ $(SOURCES) $(shell pkg-config --libs $(LIBRARIES)) -ldl

.PHONY: install
install: load-roots
	install -D -m 755 $< $(DESTDIR)$(PREFIX)/bin/$<
