/* SPDX-License-Identifier: MIT */
/*
 * Inside a region, whether netem loses, doubles, delays or reorders a packet depends on the packet's place in its own
 * flow. So an earlier connection, or a neighbour that is already known, leaves the other packets their luck.
 */
#include <net/ethernet.h>
#include <netinet/icmp6.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/tcp.h>

#include "counter.h"

#define GENERATOR_SIZE 16
/* netem's own data follows its Qdisc, and ends within this. */
#define QDISC_SIZE 1024

static struct {
	uint64_t qdisc_queue, queue_device, device_address, packet_head, packet_network, packet_protocol;
} offset;

/* Of the packet that netem is deciding on. */
static PER_PROCESSOR uint64_t qdisc, luck;
static uint64_t netem_start, netem_end;
static GHashTable *flows;

/* Ports depend on earlier connections, so flows go by their order. Those that began before the region come apart. */
static uint64_t flow_of(uint64_t stream, uint32_t ports, bool opens)
{
	void *key = (void *)stream_with(stream, ports);

	if (!g_hash_table_contains(flows, key))
		g_hash_table_insert(flows, key, (void *)stream_draw(stream_with(stream, opens)));
	return (uint64_t)g_hash_table_lookup(flows, key);
}

static uint64_t stream_of(uint64_t packet, uint64_t device)
{
	uint16_t kind, start;
	uint64_t sender = 0;
	union {
		struct ip v4;
		struct ip6_hdr v6;
	} network;
	union {
		struct tcphdr tcp;
		struct icmp6_hdr icmp;
		uint32_t ports;
	} transport;

	guest_read(guest_pointer(device + offset.device_address), &sender, ETH_ALEN);
	guest_read(packet + offset.packet_protocol, &kind, sizeof(kind));
	uint64_t stream = stream_with(sender, kind);
	bool v4 = ntohs(kind) == ETHERTYPE_IP;

	if (!v4 && ntohs(kind) != ETHERTYPE_IPV6)
		return stream;
	guest_read(packet + offset.packet_network, &start, sizeof(start));
	uint64_t header = guest_pointer(packet + offset.packet_head) + start;

	guest_read(header, &network, sizeof(network));
	uint8_t protocol = v4 ? network.v4.ip_p : network.v6.ip6_nxt;

	stream = stream_with(stream, protocol);
	if (v4 && ntohs(network.v4.ip_off) & IP_OFFMASK)
		return stream;
	guest_read(header + (v4 ? network.v4.ip_hl * sizeof(uint32_t) : sizeof(network.v6)), &transport, sizeof(transport));
	if (protocol == IPPROTO_TCP || protocol == IPPROTO_UDP)
		return flow_of(stream, transport.ports, protocol == IPPROTO_TCP && transport.tcp.syn);
	return protocol == IPPROTO_ICMPV6 ? stream_with(stream, transport.icmp.icmp6_type) : stream;
}

static void on_packet(void)
{
	qdisc = region_current() ? guest_register(ARGUMENT_2) : 0;
	if (!qdisc)
		return;
	uint64_t device = guest_pointer(guest_pointer(qdisc + offset.qdisc_queue) + offset.queue_device);

	luck = stream_draw(stream_of(guest_register(ARGUMENT_1), device));
}

/* netem has a generator of its own since Linux 6.6. */
static void on_generator(void)
{
	if (qdisc && guest_register(ARGUMENT_1) - qdisc < QDISC_SIZE) {
		guest_fill(guest_register(ARGUMENT_1), GENERATOR_SIZE, luck);
		qdisc = 0;
	}
}

/* Before that it called the kernel's. */
uint64_t impairments_draw(void)
{
	if (!qdisc || !region_current())
		return 0;
	uint64_t caller = return_address();

	if (caller < netem_start || caller >= netem_end)
		return 0;
	luck = stream_with(luck, 0);
	return luck;
}

void impairments_restart(void)
{
	g_hash_table_remove_all(flows);
}

void impairments_init(void)
{
#define LEARN(name) offset.name = kernel_fact(#name)
	LEARN(qdisc_queue);
	LEARN(queue_device);
	LEARN(device_address);
	LEARN(packet_head);
	LEARN(packet_network);
	LEARN(packet_protocol);
	netem_start = kernel_fact("netem_start");
	netem_end = kernel_fact("netem_end");
	flows = g_hash_table_new(NULL, NULL);
	kernel_watch("netem_packet", on_packet);
	kernel_watch("netem_generator", on_generator);
}
