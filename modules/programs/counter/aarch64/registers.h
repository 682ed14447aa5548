/* SPDX-License-Identifier: MIT */
/* Registers that only this architecture has. */
#include "../counter.h"
#include "encodings.h"

#define NAMED_REGISTER(name)                                                           \
	({                                                                             \
		static struct qemu_plugin_register *handle;                            \
		guest_register_value(handle = handle ?: guest_register_named(name));   \
	})
