/* SPDX-License-Identifier: MIT */
/*
 * Costs by the bytecode that an interpreter is running. A program lists its functions, and from then on each access
 * to their bytecode says where it is. All that the task does until the next one is charged there.
 *
 * A spot is a place in a function, under the spot that called it. A recursive call hangs where the outer one does.
 */
#include "detail.h"

/* The size of an instruction. */
#define UNIT 2

struct listed {
	uint64_t start, size;
	bool *leaves; /* by unit */
	char *description;
	uint32_t number; /* 0 until it has run */
};

enum { CALLS, RUN, RUN_AS_USER, TAKEN, SPOT_SUMS };

struct spot {
	const struct spot *caller;
	const struct listed *function;
	uint64_t unit;
	uint32_t number, sums;
};

struct program {
	GArray *functions; /* by address */
	GHashTable *stacks; /* of spots, by task */
};

PER_PROCESSOR struct bytecode bytecode;
static PER_PROCESSOR struct program *program;
static PER_PROCESSOR GPtrArray *spots_open;

static GHashTable *programs, *known_spots;
static GPtrArray *spots, *descriptions;

static guint hash_spot(const void *key)
{
	const struct spot *spot = key;

	return mixed(mixed((uintptr_t)spot->caller + spot->unit) + (uintptr_t)spot->function) >> 32;
}

static gboolean same_spot(const void *one, const void *other)
{
	return !memcmp(one, other, offsetof(struct spot, number));
}

static struct spot *spot_at(const struct spot *caller, struct listed *function, uint64_t unit)
{
	struct spot wanted = { .caller = caller, .function = function, .unit = unit };
	struct spot *spot = g_hash_table_lookup(known_spots, &wanted);

	if (spot)
		return spot;
	if (!function->number) {
		g_ptr_array_add(descriptions, function->description);
		function->number = descriptions->len;
	}
	g_ptr_array_add(spots, spot = g_memdup2(&wanted, sizeof(wanted)));
	g_hash_table_add(known_spots, spot);
	spot->number = spots->len;
	spot->sums = sums_reserve(SPOT_SUMS);
	return spot;
}

static struct spot *innermost(void)
{
	return spots_open->len ? spots_open->pdata[spots_open->len - 1] : NULL;
}

/* How many spots are open up to the innermost one in that function, or 0 if there is none. */
static guint depth_of(const struct listed *function)
{
	guint depth = spots_open->len;

	while (depth && ((struct spot *)spots_open->pdata[depth - 1])->function != function)
		depth--;
	return depth;
}

/* An exception leaves functions unseen, and a generator is entered in its middle. */
static void arrive(struct listed *function, uint64_t unit)
{
	struct spot *last = innermost();
	guint depth = depth_of(function);
	const struct spot *caller = depth ? ((struct spot *)spots_open->pdata[depth - 1])->caller : last;

	if (last && last->function == function && last->unit == unit && !function->leaves[unit])
		return;
	if (!unit)
		sums_add(spot_at(last, function, 0)->sums + CALLS, 1);
	else if (depth)
		g_ptr_array_set_size(spots_open, depth - 1);
	if (!function->leaves[unit])
		g_ptr_array_add(spots_open, spot_at(caller, function, unit));
}

static int compare_address(const void *address, const void *entry)
{
	const struct listed *function = *(struct listed *const *)entry;

	return *(const uint64_t *)address < function->start ? -1 : *(const uint64_t *)address - function->start >= function->size;
}

__attribute__((noinline)) void bytecode_access(uint64_t address)
{
	struct listed **function = bsearch(&address, program->functions->data, program->functions->len, sizeof(*function),
					   compare_address);

	if (!function)
		return;
	timing_book();
	tree_settle();
	arrive(*function, (address - (*function)->start) / UNIT);
	bytecode.sums = innermost() ? innermost()->sums : 0;
}

void bytecode_charge(struct spent amount, bool in_kernel)
{
	sums_add(bytecode.sums + RUN, amount.instructions);
	sums_add(bytecode.sums + RUN_AS_USER, in_kernel ? 0 : amount.instructions);
	sums_add(bytecode.sums + TAKEN, amount.cycles);
}

void bytecode_follow(const struct task *task)
{
	bytecode = (struct bytecode){ 0 };
	if (!programs || !task || !(program = g_hash_table_lookup(programs, GUINT_TO_POINTER(task->address_space))))
		return;
	if (!(spots_open = g_hash_table_lookup(program->stacks, (void *)task->address)))
		g_hash_table_insert(program->stacks, (void *)task->address, spots_open = g_ptr_array_new());
	const struct listed *first = g_array_index(program->functions, struct listed *, 0);
	const struct listed *last = g_array_index(program->functions, struct listed *, program->functions->len - 1);

	bytecode = (struct bytecode){ first->start, last->start + last->size - first->start,
				      innermost() ? innermost()->sums : 0 };
}

/* START SIZE UNIT..., a tab, and a description for the driver. The units are those that leave the function. */
static struct listed *read_function(char *line)
{
	struct listed *function = g_new0(struct listed, 1);

	function->start = g_ascii_strtoull(line, &line, 10);
	function->size = g_ascii_strtoull(line, &line, 10);
	function->leaves = g_new0(bool, function->size / UNIT + 1);
	while (*line == ' ' && g_ascii_isdigit(line[1])) {
		uint64_t unit = g_ascii_strtoull(line, &line, 10);

		function->leaves[MIN(unit, function->size / UNIT)] = true;
	}
	function->description = g_strdup(line);
	return function;
}

static int compare_starts(const void *one, const void *other)
{
	return compare_address(&(*(struct listed *const *)one)->start, other);
}

void bytecode_list(char *where)
{
	uint64_t address = g_ascii_strtoull(where, &where, 10), size = g_ascii_strtoull(where, NULL, 10);
	void *space = GUINT_TO_POINTER(task_current()->address_space);
	g_autofree char *text = g_malloc0(size + 1);
	struct program *listing;

	guest_read(address, text, size);
	if (!*text)
		return;
	if (!programs) {
		programs = g_hash_table_new(NULL, NULL);
		known_spots = g_hash_table_new(hash_spot, same_spot);
		spots = g_ptr_array_new();
		descriptions = g_ptr_array_new();
	}
	if (!(listing = g_hash_table_lookup(programs, space))) {
		g_hash_table_insert(programs, space, listing = g_new(struct program, 1));
		*listing = (struct program){ g_array_new(false, false, sizeof(struct listed *)), g_hash_table_new(NULL, NULL) };
	}
	g_auto(GStrv) lines = g_strsplit(text, "\n", 0);

	for (char **line = lines; *line; line++)
		g_array_append_vals(listing->functions, &(struct listed *){ read_function(*line) }, 1);
	g_array_sort(listing->functions, compare_starts);
}

void bytecode_dump(FILE *out)
{
	for (guint index = 0; programs && index < descriptions->len; index++)
		fprintf(out, ROW_LISTED "%s\n", (char *)descriptions->pdata[index]);
	for (guint index = 0; programs && index < spots->len; index++) {
		const struct spot *spot = spots->pdata[index];

		fprintf(out, ROW_SPOT "\t%u\t%u\t%" PRIu64 "\n", spot->caller ? spot->caller->number : 0, spot->function->number,
			spot->unit * UNIT);
	}
	for (guint index = 0; programs && index < contexts->len; index++) {
		const struct context *context = contexts->pdata[index];

		fprintf(out, ROW_CONTEXT "%s\n", context->label);
		for (guint number = 1; number <= spots->len; number++) {
			const uint64_t *sums = context->sums + ((struct spot *)spots->pdata[number - 1])->sums;

			if (sums[CALLS] || sums[RUN] || sums[TAKEN])
				fprintf(out, ROW_SPOT_COST "\t%u\t%" PRIu64 "\t%" PRIu64 "\t%" PRIu64 "\t%" PRIu64 "\n", number,
					sums[CALLS], sums[RUN], sums[RUN_AS_USER], sums[TAKEN]);
		}
	}
}
