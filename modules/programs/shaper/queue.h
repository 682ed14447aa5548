/* SPDX-License-Identifier: MIT */
/* The queue on an ifb device: streams go straight through, and all else shares one limit. */
#ifndef QUEUE_H
#define QUEUE_H

#include "flow.h"

int queue_create(unsigned int ifb, uint64_t limit);
int queue_set_limit(unsigned int ifb, uint64_t limit);
int queue_background_bytes(unsigned int ifb, uint64_t *bytes);
int queue_exempt(unsigned int ifb, uint32_t id, const struct flow *flow);
int queue_end_exemption(unsigned int ifb, uint32_t id, const struct flow *flow);

#endif
