/* SPDX-License-Identifier: MIT */
/* The answer to `memory`. backends/exact/ledger.py reads it, and docs/reference/exact.org lists its rows. */
#include "accounts.h"
#include "detail.h"

/* A stack with less than this part of every figure is counted as its caller's. */
#define THINNEST_HOLDER 10000

enum figure { PEAK, REGION_PEAK, KEPT, ALLOCATIONS, BYTES, FIGURES };

struct holder {
	struct account_key key;
	uint64_t figures[FIGURES];
	struct holder *merged_into;
	unsigned int number;
};

static void print_names(FILE *out, const char *region, const char *node, const char *process)
{
	g_autoptr(GString) text = g_string_new("");

	append_field(text, region ?: "");
	append_field(text, node ?: "");
	append_field(text, process ?: "");
	fputs(text->str, out);
}

static void dump_scope(FILE *out, const struct scope *scope)
{
	/* A process may have an empty name, so the breadth is given too. */
	fprintf(out, "scope\t%d\t%d", scope->book, !!scope->node + !!scope->process);
	print_names(out, scope->region, scope->node, scope->process);
	fprintf(out, "\t%" PRId64 "\t%" PRId64, scope->peak, scope->net);
	for (uint32_t part = 0; part < part_count; part++)
		fprintf(out, "\t%" PRId64, scope->split[part]);
	fputc('\n', out);
}

/* Callees come first, since a node's number is higher than its parent's. */
static int deepest_first(const void *first, const void *second)
{
	const struct account_key *one = first, *other = second;

	if (one->stack != other->stack)
		return one->stack > other->stack ? -1 : 1;
	if (one->part != other->part)
		return one->part < other->part ? -1 : 1;
	return g_strcmp0(one->region, other->region) ?: strcmp(one->owner->node, other->owner->node) ?:
							  strcmp(one->owner->process, other->owner->process);
}

static struct holder *add_to(GTree *waiting, GPtrArray *all, struct account_key key, const uint64_t *figures)
{
	struct holder *holder = g_tree_lookup(waiting, &key);

	if (!holder) {
		g_ptr_array_add(all, holder = g_new0(struct holder, 1));
		holder->key = key;
		g_tree_insert(waiting, holder, holder);
	}
	for (enum figure figure = 0; figure < FIGURES; figure++)
		holder->figures[figure] += figures[figure];
	return holder;
}

static void dump_stack(FILE *out, GHashTable *written, uint32_t node)
{
	if (node <= ROOT || !g_hash_table_add(written, GUINT_TO_POINTER(node)))
		return;
	const struct link *origin = tree_origin(node);

	dump_stack(out, written, origin->from);
	fprintf(out, "call\t%u\t%u", node, origin->from);
	function_print(out, origin->label);
	fprintf(out, "\t%s\n", site_source(origin->site));
}

static void dump_holder(FILE *out, const struct holder *holder)
{
	const struct account_key *key = &holder->key;

	fprintf(out, "holder\t%u\t%u\t%u", holder->number, key->part, key->stack);
	print_names(out, key->region, key->owner->node, key->owner->process);
	for (enum figure figure = 0; figure < FIGURES; figure++)
		fprintf(out, "\t%" PRIu64, holder->figures[figure]);
	fputc('\n', out);
}

static bool is_thin(const struct holder *holder, const uint64_t *totals)
{
	for (enum figure figure = 0; figure < FIGURES; figure++)
		if (holder->figures[figure] > totals[figure] / THINNEST_HOLDER)
			return false;
	return true;
}

/* The first holders in `all` are those of the accounts, in their order. */
static void dump_holders(FILE *out, GPtrArray *all)
{
	g_autoptr(GTree) waiting = g_tree_new(deepest_first);
	g_autoptr(GHashTable) written = g_hash_table_new(NULL, NULL);
	uint64_t totals[BOOKS][FIGURES] = { 0 };
	unsigned int count = 0;

	for (guint number = 1; number < accounts->len; number++) {
		const struct account *account = accounts->pdata[number];
		uint64_t figures[FIGURES] = { [ALLOCATIONS] = account->allocations, [BYTES] = account->bytes };

		if (account->key.region) {
			figures[PEAK] = account_held(account, AT_PEAK);
			figures[REGION_PEAK] = account_held(account, AT_REGION_PEAK);
			figures[KEPT] = account->held + account->abandoned;
			for (enum figure figure = 0; figure < FIGURES; figure++)
				totals[account->book][figure] += figures[figure];
		}
		add_to(waiting, all, account->key, figures);
	}
	while (g_tree_nnodes(waiting)) {
		struct holder *holder = g_tree_node_value(g_tree_node_first(waiting));
		struct account_key caller = holder->key;

		g_tree_remove(waiting, holder);
		if (caller.stack > ROOT && is_thin(holder, totals[parts[caller.part].book])) {
			caller.stack = tree_origin(caller.stack)->from;
			holder->merged_into = add_to(waiting, all, caller, holder->figures);
		} else {
			holder->number = ++count;
			dump_stack(out, written, holder->key.stack);
			dump_holder(out, holder);
		}
	}
}

static void dump_sample(FILE *out, enum book book, uint64_t end, struct sample sample, GPtrArray *holders)
{
	fprintf(out, "sample\t%d\t%" PRIu64 "\t%" PRId64, book, end, sample.gain);
	for (guint index = 0; index < sample.shares->len; index++) {
		struct share share = g_array_index(sample.shares, struct share, index);
		const struct holder *holder = holders->pdata[share.account - 1];

		while (holder->merged_into)
			holder = holder->merged_into;
		fprintf(out, "\t%u\t%" PRIu64, holder->number, share.held);
	}
	fputc('\n', out);
}

static void dump_samples(FILE *out, enum book book, GPtrArray *holders)
{
	const struct samples *all = &samples[book];

	samples_catch_up(book);
	for (unsigned int index = 0; index < all->count; index++)
		dump_sample(out, book, (index + 1) * all->length, all->ended[index], holders);
	if (tree_instructions()) {
		struct sample running = sample_running(book);

		dump_sample(out, book, MAX(tree_instructions(), all->count * all->length + 1), running, holders);
		g_array_unref(running.shares);
	}
}

void ledger_dump(FILE *out)
{
	g_autoptr(GPtrArray) holders = g_ptr_array_new_with_free_func(g_free);

	for (uint32_t part = 0; part < part_count; part++)
		fprintf(out, "part\t%d\t%s\n", parts[part].book, parts[part].name);
	for (guint index = 0; index < contexts->len; index++)
		fprintf(out, "ran%s\n", ((struct context *)contexts->pdata[index])->label);
	for (guint index = 0; index < scopes->len; index++)
		dump_scope(out, scopes->pdata[index]);
	dump_holders(out, holders);
	for (enum book book = 0; book < BOOKS; book++)
		dump_samples(out, book, holders);
}
