/* SPDX-License-Identifier: MIT */
/*
 * A node stands for one chain of calls, each made from one site. Recursion would make the tree grow without bound, so
 * a call to a function that is in the chain already hangs under the last node that brought a new one. The functions
 * in a node's chain are then those of the real stack, which keeps inclusive costs exact.
 *
 * A plain node has no site in its chain. Once half of the room is used, only plain nodes are added.
 */
#include "detail.h"

#define MAX_LINKS (2 * MOST_CHAINS)

struct node {
	struct link *origin;
	uint32_t parent, label;
	uint32_t plain; /* the plain node with the same functions, or 0 until that is needed */
	uint32_t sums; /* instructions, then cycles */
	bool recursive, in_kernel;
};

struct inclusive {
	uint64_t instructions, user, cycles;
};

struct call {
	uint32_t caller, callee, site;
	uint64_t calls;
	struct inclusive cost;
};

struct spent spent;

_Static_assert(NO_CALLER == 0, "the label of the root");
static struct node nodes[ROOT + 1 + MAX_LINKS];
static struct link links[MAX_LINKS];
static uint32_t node_count = ROOT + 1, link_count;
static PER_PROCESSOR uint32_t current;
static uint64_t settled_instructions;
static GHashTable *known_links;
static bool sites_lost, overflowed;

/* For anything that starts with three 32-bit numbers. */
static guint hash_triple(const void *triple)
{
	uint32_t each[3];

	memcpy(each, triple, sizeof(each));
	return mixed(mixed((uint64_t)each[0] << 32 | each[1]) + each[2]) >> 32;
}

static gboolean same_triple(const void *one, const void *other)
{
	return !memcmp(one, other, 3 * sizeof(uint32_t));
}

static struct link *link_for(uint32_t from, uint32_t site, uint32_t label, bool in_kernel);

static uint32_t node_for(struct link *link, bool in_kernel)
{
	uint32_t earlier = link->from;

	while (earlier && nodes[earlier].label != link->label)
		earlier = nodes[earlier].parent;
	if (earlier && nodes[link->from].recursive)
		return link_for(nodes[link->from].parent, 0, link->label, in_kernel)->to;
	nodes[node_count] = (struct node){ link, link->from, link->label, 0, sums_reserve(2), earlier != 0, in_kernel };
	return node_count++;
}

static uint32_t plain_node(uint32_t id)
{
	struct node *node = &nodes[id];

	if (id > ROOT && !node->plain)
		node->plain = link_for(plain_node(node->parent), 0, node->label, node->in_kernel)->to;
	return id > ROOT ? node->plain : id;
}

static struct link *known_link(uint32_t from, uint32_t site, uint32_t label)
{
	known_links = known_links ?: g_hash_table_new(hash_triple, same_triple);
	return g_hash_table_lookup(known_links, &(struct link){ .from = from, .label = label, .site = site });
}

static struct link *link_for(uint32_t from, uint32_t site, uint32_t label, bool in_kernel)
{
	struct link *link = known_link(from, site, label);

	if (link)
		return link;
	if (link_count >= MAX_LINKS - 1) {
		overflowed = true;
		return links;
	}
	link = &links[link_count++];
	*link = (struct link){ .from = from, .label = label, .site = site, .calls = sums_reserve(1) };
	link->to = node_for(link, in_kernel);
	g_hash_table_add(known_links, link);
	return link;
}

struct link *tree_link(uint32_t from, uint32_t site, const struct block *callee)
{
	if (link_count < MOST_CHAINS)
		return link_for(from, site, callee->label, callee->kind == KERNEL);
	sites_lost = true;
	return link_for(plain_node(from), 0, callee->label, callee->kind == KERNEL);
}

const struct link *tree_origin(uint32_t node)
{
	return nodes[node].origin ?: links;
}

void tree_settle(void)
{
	if (current) {
		if (G_UNLIKELY(!nodes[current].sums))
			nodes[current].sums = sums_reserve(2);
		sums_add(nodes[current].sums, spent.instructions);
		sums_add(nodes[current].sums + 1, spent.cycles);
	}
	if (G_UNLIKELY(bytecode.sums))
		bytecode_charge(spent, nodes[current].in_kernel);
	settled_instructions += spent.instructions;
	spent = (struct spent){ 0 };
}

uint32_t tree_current(void)
{
	return current;
}

uint64_t tree_instructions(void)
{
	return settled_instructions + spent.instructions;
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

static struct call *call_of(GHashTable *calls, GPtrArray *in_order, const struct link *link)
{
	struct call wanted = { .caller = nodes[link->from].label, .callee = link->label, .site = sites_lost ? 0 : link->site };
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
	g_autoptr(GHashTable) calls = g_hash_table_new(hash_triple, same_triple);
	g_autoptr(GPtrArray) in_order = g_ptr_array_new_with_free_func(g_free);

	for (const struct link *link = links; link < links + link_count; link++) {
		struct inclusive cost = nodes[link->to].recursive ? (struct inclusive){ 0 } : inclusive[link->to];

		if (sums[link->calls] || cost.instructions || cost.cycles) {
			struct call *call = call_of(calls, in_order, link);

			call->calls += sums[link->calls];
			add(&call->cost, cost);
		}
	}
	for (guint index = 0; index < in_order->len; index++) {
		const struct call *call = in_order->pdata[index];

		fputs(ROW_CALL, out);
		function_print(out, call->caller);
		function_print(out, call->callee);
		fprintf(out, "\t%" PRIu64 "\t%" PRIu64 "\t%" PRIu64 "\t%" PRIu64 "\t%s\n", call->calls, call->cost.instructions,
			call->cost.user, call->cost.cycles, site_source(call->site));
	}
}

/* Of the plain nodes, only those that hold `least` instructions, or as many cycles. */
static void dump_stacks(FILE *out, struct inclusive *inclusive, uint64_t least)
{
	for (uint32_t id = ROOT + 1; id < node_count; id++)
		if (nodes[id].plain != id && inclusive[id].instructions + inclusive[id].cycles)
			add(&inclusive[nodes[id].plain], inclusive[id]);
	for (uint32_t id = ROOT + 1; id < node_count; id++) {
		if (nodes[id].plain == id && (inclusive[id].instructions >= least || inclusive[id].cycles / CYCLE >= least)) {
			fprintf(out, ROW_FRAME "\t%u\t%u", id, nodes[id].parent);
			function_print(out, nodes[id].label);
			fprintf(out, "\t%" PRIu64 "\t%" PRIu64 "\n", inclusive[id].instructions, inclusive[id].cycles);
		}
	}
}

static void dump_context(FILE *out, const struct context *context, uint64_t least)
{
	g_autofree struct inclusive *inclusive = g_new0(struct inclusive, node_count);

	/* A node comes after its parent. */
	for (uint32_t id = node_count - 1; id > ROOT; id--) {
		const uint64_t *own = context->sums + nodes[id].sums;

		add(&inclusive[id], (struct inclusive){ own[0], nodes[id].in_kernel ? 0 : own[0], own[1] });
		add(&inclusive[nodes[id].parent], inclusive[id]);
	}
	fprintf(out, ROW_CONTEXT "%s\n", context->label);
	dump_calls(out, context->sums, inclusive);
	dump_stacks(out, inclusive, least);
}

void tree_dump(FILE *out, uint64_t least)
{
	for (uint32_t id = ROOT + 1; id < node_count; id++)
		plain_node(id);
	if (overflowed || sites_lost)
		fputs(overflowed ? ROW_CALLS_LOST "\n" : ROW_SITES_LOST "\n", out);
	for (guint index = 0; !overflowed && index < contexts->len; index++)
		dump_context(out, contexts->pdata[index], least);
}
