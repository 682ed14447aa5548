/* SPDX-License-Identifier: MIT */
/*
 * A node stands for one chain of calls. Recursion would make the tree grow without bound, so a call to a function
 * that is in the chain already hangs under the last node that brought a new one. The functions in a node's chain are
 * then those of the real stack, which keeps inclusive costs exact.
 */
#include "detail.h"

#define MAX_LINKS (1 << 21)

struct node {
	uint32_t parent, label;
	uint32_t sums; /* instructions, then cycles */
	bool recursive, in_kernel;
};

struct inclusive {
	uint64_t instructions, user, cycles;
};

struct call {
	uint32_t caller, callee;
	uint64_t calls;
	struct inclusive cost;
};

struct spent spent;

static struct node nodes[ROOT + 1 + MAX_LINKS];
static struct link links[MAX_LINKS];
static uint32_t node_count = ROOT + 1, link_count, current;
static GHashTable *known_links;
static bool overflowed;

/* For anything that starts with two 32-bit numbers. */
static guint hash_pair(const void *pair)
{
	uint64_t both;

	memcpy(&both, pair, sizeof(both));
	return mixed(both) >> 32;
}

static gboolean same_pair(const void *one, const void *other)
{
	return !memcmp(one, other, sizeof(uint64_t));
}

static uint32_t node_for(uint32_t from, const struct block *callee)
{
	uint32_t earlier = from, label = callee->label;

	while (earlier && nodes[earlier].label != label)
		earlier = nodes[earlier].parent;
	if (earlier && nodes[from].recursive)
		return tree_link(nodes[from].parent, callee)->to;
	nodes[node_count] = (struct node){ from, label, sums_reserve(2), earlier != 0, callee->kind == KERNEL };
	return node_count++;
}

struct link *tree_link(uint32_t from, const struct block *callee)
{
	known_links = known_links ?: g_hash_table_new(hash_pair, same_pair);
	struct link *link = g_hash_table_lookup(known_links, &(struct link){ .from = from, .label = callee->label });

	if (link)
		return link;
	if (link_count >= MAX_LINKS - 1) {
		overflowed = true;
		return links;
	}
	link = &links[link_count++];
	*link = (struct link){ from, callee->label, node_for(from, callee), sums_reserve(1) };
	g_hash_table_add(known_links, link);
	return link;
}

bool tree_overflowed(void)
{
	return overflowed;
}

uint32_t tree_parent(uint32_t node)
{
	return nodes[node].parent ?: ROOT;
}

void tree_settle(void)
{
	if (current) {
		if (G_UNLIKELY(!nodes[current].sums))
			nodes[current].sums = sums_reserve(2);
		sums_add(nodes[current].sums, spent.instructions);
		sums_add(nodes[current].sums + 1, spent.cycles);
	}
	spent = (struct spent){ .earlier_cycles = spent.earlier_cycles + spent.cycles };
}

void tree_move_to(uint32_t node)
{
	tree_settle();
	current = node;
}

static void add(struct inclusive *sum, struct inclusive more)
{
	*sum = (struct inclusive){ sum->instructions + more.instructions, sum->user + more.user, sum->cycles + more.cycles };
}

static struct call *call_of(GHashTable *calls, GPtrArray *in_order, uint32_t from, uint32_t callee)
{
	struct call wanted = { .caller = nodes[from].label, .callee = callee };
	struct call *call = g_hash_table_lookup(calls, &wanted);

	if (!call) {
		g_hash_table_add(calls, call = g_memdup2(&wanted, sizeof(wanted)));
		g_ptr_array_add(in_order, call);
	}
	return call;
}

/* A recursive call's cost is in that of the outer one. */
static void dump_calls(FILE *out, const uint64_t *sums, const struct inclusive *inclusive)
{
	g_autoptr(GHashTable) calls = g_hash_table_new(hash_pair, same_pair);
	g_autoptr(GPtrArray) in_order = g_ptr_array_new_with_free_func(g_free);

	for (const struct link *link = links; link < links + link_count; link++) {
		struct inclusive cost = nodes[link->to].recursive ? (struct inclusive){ 0 } : inclusive[link->to];

		if (sums[link->calls] || cost.instructions || cost.cycles) {
			struct call *call = call_of(calls, in_order, link->from, link->label);

			call->calls += sums[link->calls];
			add(&call->cost, cost);
		}
	}
	for (guint index = 0; index < in_order->len; index++) {
		const struct call *call = in_order->pdata[index];

		fputc('a', out);
		function_print(out, call->caller);
		function_print(out, call->callee);
		fprintf(out, "\t%" PRIu64 "\t%" PRIu64 "\t%" PRIu64 "\t%" PRIu64 "\n", call->calls, call->cost.instructions,
			call->cost.user, call->cost.cycles);
	}
}

/* Of the nodes, only those that hold `least` instructions, or as many cycles. */
void tree_dump(FILE *out, const struct context *context, uint64_t least)
{
	g_autofree struct inclusive *inclusive = g_new0(struct inclusive, node_count);

	/* A node comes after its parent. */
	for (uint32_t id = node_count - 1; id > ROOT; id--) {
		const uint64_t *own = context->sums + nodes[id].sums;

		add(&inclusive[id], (struct inclusive){ own[0], nodes[id].in_kernel ? 0 : own[0], own[1] });
		add(&inclusive[nodes[id].parent], inclusive[id]);
	}
	dump_calls(out, context->sums, inclusive);
	for (uint32_t id = ROOT + 1; id < node_count; id++) {
		if (inclusive[id].instructions >= least || inclusive[id].cycles / CYCLE >= least) {
			fprintf(out, "n\t%u\t%u", id, nodes[id].parent);
			function_print(out, nodes[id].label);
			fprintf(out, "\t%" PRIu64 "\t%" PRIu64 "\n", inclusive[id].instructions, inclusive[id].cycles);
		}
	}
}
