PREFIX ?= /usr/local

include ../tls-adapters/adapter.mk

SOURCES := main.c library.c network.c options.c payload.c $(ADAPTER_SOURCE)

# As a PIE, the program sees a library function's real address, which dladdr() needs. Binding at start-up
# keeps the dynamic linker out of the measured regions.
tls-stream: $(SOURCES) $(wildcard *.h) $(ADAPTER_DIR)adapter.h
	$(CC) -D_GNU_SOURCE $(CPPFLAGS) $(CFLAGS) $(ADAPTER_CFLAGS) -fPIE -pie -Wl,-z,now $(LDFLAGS) -o $@ \
		$(SOURCES) $(ADAPTER_LIBS)

.PHONY: install
install: tls-stream
	install -D -m 755 $< $(DESTDIR)$(PREFIX)/bin/$<
