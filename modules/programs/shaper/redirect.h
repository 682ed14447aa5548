/* SPDX-License-Identifier: MIT */
/*
 * Leads what an interface receives through an ifb device. All that is put in the kernel carries a mark,
 * so removal needs no memory of it, and works the same after a crash.
 */
#ifndef REDIRECT_H
#define REDIRECT_H

/* The index of the interface's ifb device, or 0. */
unsigned int redirect_device(unsigned int interface);
int redirect_create_device(unsigned int interface);
int redirect_start(unsigned int interface);
/* Undoes both, or as much of them as was done. */
int redirect_remove(unsigned int interface);
int redirect_remove_all(void);

#endif
