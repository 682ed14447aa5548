/* SPDX-License-Identifier: MIT */
/* An Arm Neoverse N1, as in an Ampere Altra. Latencies are in cycles. docs/reference/cycles.org names each figure's source. */
#define INSTRUCTION_TABLE "n1.def"

enum {
	MEGAHERTZ = 3000,
	WIDTH = 4,
	WINDOW = 128,
	MISPREDICTION = 11,
	RETURNS = 16,
	TRAP = 50,

	LOAD_LATENCY = 4,
	VECTOR_LOAD_LATENCY = 4,
	STORE_LATENCY = 1,
	/* No load takes its value from a store's register. */
	NARROWEST_RENAMED = 256,
	FAILED_FORWARDING = 11,

	L1I_BYTES = 64 << 10,
	L1D_BYTES = 64 << 10,
	L2_BYTES = 1 << 20,
	L3_BYTES = 32 << 20,
	L3_WAYS = 16,
	L2_LATENCY = 11,
	L3_LATENCY = 100,
	MEMORY_LATENCY = 360,
	/* From the cache of another core. */
	MOVE_LATENCY = 150,
	STORE_QUEUE = 72,
	/* For each line of a stream. */
	L2_TRANSFER = 3,
	L3_TRANSFER = 6,
	MEMORY_TRANSFER = 8,
	MISS_BUFFERS = 20,

	L1_TLB_ENTRIES = 48,
	L2_TLB_ENTRIES = 1280,
	L2_CODE_TLB_ENTRIES = 1280,
	L2_TLB_LATENCY = 5,
	HUGE_PAGE = 2 << 20,
};
