PROGRAMS := bus-traffic bus-races bus-wakeups bus-dropped bus-impostor

bus-%: %.c clients.c clients.h
	$(CC) -D_GNU_SOURCE $(CFLAGS) -I../mcast-api $(LDFLAGS) -o $@ $(filter %.c,$^) $(shell pkg-config --cflags --libs dbus-1)

bus-traffic: random_messages.c random_messages.h

install: $(PROGRAMS)
	install -D -t $(DESTDIR)$(PREFIX)/bin $^
