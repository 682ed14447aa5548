/* SPDX-License-Identifier: MIT */
/*
 * Replays what the guest's threads did, on the clock of the modelled machine. Like the model of a core, it knows
 * nothing of QEMU. docs/reference/exact.org has the rules. All times are in the unit of an event's work.
 */
#ifndef REPLAY_H
#define REPLAY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/param.h>

#include "../protocol.h"

#define MOST_REPLAYED_PROCESSORS 64
/* The thread of a timer's handler, and of all that runs after it in the same interrupt. */
#define HANDLER 0

/* What each says in `other`. Those up to EVENT_FIRES have the guest's clock. */
enum event_kind {
	EVENT_BLOCKS, /* the next thread */
	EVENT_GIVES_WAY, /* the next thread */
	EVENT_WAKES, /* a thread */
	EVENT_ARMS, /* a timer */
	EVENT_FIRES, /* a timer */
	EVENT_RUNS,
	EVENT_WAITS, /* the state, for as long as `clock` says */
	EVENT_STARTS_THREAD, /* the child */
	EVENT_STARTS_PROCESS, /* the child */
	EVENT_SEES_NEWS, /* in memory that it looks at after each sleep */
	EVENT_EXITS, /* of its own accord */
	EVENT_REAPS, /* a thread that has ended */
	EVENT_MARKS, /* the region from now on, or 0 */
};

/* The idle loop is a housekeeper too. */
enum party { HOUSEKEEPER, LAB, SUBJECT };

enum timer_kind { SLEEP, TIMEOUT, LINK, PROTOCOL };
/* It ends one period after its last expiry, however long the work in between took. */
#define PERIODIC 0x80

struct event {
	uint64_t clock;
	uint32_t work; /* counted on this processor since its last event */
	uint32_t thread, other;
	uint32_t worked_at, at; /* nodes of the tree of calls: a sample of that work, and where the event is */
	uint8_t kind, processor, party;
	uint8_t detail; /* the other thread's party, or the kind of timer */
};

struct events {
	const struct event *all;
	size_t count;
	uint32_t threads, timers; /* one more than the highest number */
	uint64_t microsecond;
};

/* expiries.c: tells the waits that a program needs from those that only come round while it works. */
struct expiry {
	uint32_t series; /* the thread whose loop it belongs to */
	bool needed;
	bool alone; /* nothing else was to be done when its thread went on */
	bool follows; /* the last of its series, with little work in between */
};
/* One for each EVENT_FIRES. The caller frees them. */
struct expiry *expiries_of(const struct events *events);

/* clocks.c: passes clocks along. A piece is a stretch of one thread's time. They are numbered from 1. */
struct piece {
	uint64_t start, end;
	uint32_t before; /* the piece that this one follows */
	uint32_t cause; /* for a wait, the piece that ended it */
	uint32_t thread, at, cause_at;
	uint8_t state;
	bool of_timer; /* then its thread only set the timer, and may have gone on */
	bool critical;
};
#define MOST_PIECES_PER_EVENT 7

/* From one mark to the next. */
struct stretch {
	uint64_t start, end;
	uint64_t overlap; /* the part of its work that more processors could have done meanwhile */
	uint32_t region, last;
};

struct replayed {
	struct piece *pieces; /* the caller gives both, zeroed: room for those of each event, and one for each mark */
	struct stretch *stretches;
	uint32_t piece_count, stretch_count;
};
void clocks_replay(const struct events *events, struct replayed *out);

/* path.c: the critical path. It marks its pieces, and makes those that wait for a lock say so. */
struct step {
	uint64_t length;
	uint32_t region, state, thread, at, holder, holder_at;
};
void path_walk(struct replayed *replayed, bool (*is_lock)(uint32_t at), void (*visit)(struct step step));

void *zeroed(size_t count, size_t size);

#endif
