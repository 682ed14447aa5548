// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A member's queue: a ring of references to shared messages, with the places
 * where messages were lost.
 *
 * A queue that is under its limit takes a message of any size. So whether a
 * send would block does not depend on the message, and poll() can tell.
 */
#include <linux/log2.h>
#include <linux/mm.h>
#include <linux/slab.h>

#include "internal.h"

/* Enough for the smallest messages, so that only bytes can fill a queue. */
static unsigned int mcast_queue_slots(unsigned int limit)
{
	return roundup_pow_of_two(limit / SKB_TRUESIZE(0) + 1);
}

size_t mcast_queue_worst_case(unsigned int limit)
{
	return limit + SKB_TRUESIZE(MCAST_MAX_MESSAGE + PAGE_SIZE) +
	       mcast_queue_slots(limit) * sizeof(struct mcast_slot);
}

int mcast_queue_alloc(struct mcast_queue *queue, unsigned int limit)
{
	unsigned int slots = mcast_queue_slots(limit);

	queue->slots = kvmalloc_array(slots, sizeof(*queue->slots),
				      GFP_KERNEL_ACCOUNT);
	if (!queue->slots)
		return -ENOMEM;
	queue->mask = slots - 1;
	queue->limit = limit;
	return 0;
}

void mcast_queue_free(struct mcast_queue *queue)
{
	while (queue->head != queue->tail)
		consume_skb(queue->slots[queue->head++ & queue->mask].skb);
	kvfree(queue->slots);
	queue->slots = NULL;
}

/* Adds a reference to @skb, or notes its loss if the queue is full. */
void mcast_queue_put(struct mcast_queue *queue, struct sk_buff *skb)
{
	struct mcast_slot *slot;

	spin_lock(&queue->lock);
	if (unlikely(mcast_queue_full(queue))) {
		queue->lost++;
		WRITE_ONCE(queue->ends_in_loss, true);
	} else {
		slot = &queue->slots[queue->tail++ & queue->mask];
		slot->skb = skb_get(skb);
		slot->mark = queue->mark;
		slot->follows_loss = queue->ends_in_loss;
		WRITE_ONCE(queue->bytes, queue->bytes + skb->truesize);
		WRITE_ONCE(queue->ends_in_loss, false);
	}
	spin_unlock(&queue->lock);
}

/*
 * Returns a reference to the next message, -ENOBUFS where messages are
 * missing, or NULL. Other members read the same skb, so it must not change.
 */
struct sk_buff *mcast_queue_take(struct mcast_queue *queue, bool peek,
				 struct mcast_taken *taken)
{
	struct sk_buff *skb = NULL;
	struct mcast_slot *slot;
	bool was_full;

	spin_lock(&queue->lock);
	slot = &queue->slots[queue->head & queue->mask];
	if (queue->head == queue->tail) {
		if (unlikely(queue->ends_in_loss)) {
			WRITE_ONCE(queue->ends_in_loss, peek);
			skb = ERR_PTR(-ENOBUFS);
		}
	} else if (unlikely(slot->follows_loss)) {
		slot->follows_loss = peek;
		skb = ERR_PTR(-ENOBUFS);
	} else if (peek) {
		skb = skb_get(slot->skb);
	} else {
		skb = slot->skb;
		queue->head++;
		was_full = mcast_queue_full(queue);
		WRITE_ONCE(queue->bytes, queue->bytes - skb->truesize);
		taken->made_room = was_full && !mcast_queue_full(queue);
	}
	if (!IS_ERR_OR_NULL(skb)) {
		taken->mark = slot->mark;
		taken->waiting = queue->tail - queue->head - peek;
	}
	spin_unlock(&queue->lock);
	return skb;
}

u64 mcast_queue_lost(struct mcast_queue *queue)
{
	u64 lost;

	spin_lock(&queue->lock);
	lost = queue->lost;
	spin_unlock(&queue->lock);
	return lost;
}
