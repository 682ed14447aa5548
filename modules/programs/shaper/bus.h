/* SPDX-License-Identifier: MIT */
#ifndef BUS_H
#define BUS_H

#include <systemd/sd-event.h>

/* Takes the daemon's name on the system bus, or exits. The loop ends with status 1 if the bus goes away. */
void bus_open(sd_event *loop);
void bus_close(void);

#endif
