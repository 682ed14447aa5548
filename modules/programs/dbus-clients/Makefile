PREFIX ?= /usr/local

MODULE_libdbus := dbus-1
MODULE_sd-bus := libsystemd
MODULE_gdbus := gio-2.0

LIBRARIES := libdbus sd-bus gdbus
PROGRAMS := $(LIBRARIES:%=%-pingpong) $(LIBRARIES:%=%-fanout)

# One build serves every bus: the run path prefers a variant's libdbus to Debian's. Binding at start-up
# keeps the dynamic linker out of the measured regions.
LINK = $(CC) -D_GNU_SOURCE $(CPPFLAGS) $(CFLAGS) -fPIE -pie -Wl,-z,now $(LDFLAGS) -o $@ $(filter %.c,$^) \
	$(shell pkg-config --cflags --libs $(MODULE_$*))

%-pingpong: pingpong.c workload.c %.c $(wildcard *.h)
	$(LINK)

%-fanout: fanout.c workload.c %.c $(wildcard *.h)
	$(LINK)

.PHONY: install
install: $(PROGRAMS)
	install -D -m 755 -t $(DESTDIR)$(PREFIX)/bin $^
