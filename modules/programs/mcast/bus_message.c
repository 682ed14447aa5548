// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Reading a D-Bus message from its sender. The skb holds an index for the
 * filters, and then the message with a SENDER field at the end of its header.
 *
 * Whatever is unusual is left to the daemon. So a recipient that finds the
 * message valid sees the same fields as were routed on.
 */
#include <linux/string.h>
#include <linux/uio.h>

#include "bus.h"

#define DBUS_NO_REPLY_EXPECTED	1
#define DBUS_LOCAL_PATH		"/org/freedesktop/DBus/Local"
#define DBUS_LOCAL_INTERFACE	"org.freedesktop.DBus.Local"

struct dbus_fixed {
	u8	byte_order;
	u8	type;
	u8	flags;
	u8	version;
	__le32	body_len;
	__le32	serial;
	__le32	fields_len;
};

enum dbus_field {
	DBUS_PATH = 1,
	DBUS_INTERFACE,
	DBUS_MEMBER,
	DBUS_ERROR_NAME,
	DBUS_REPLY_SERIAL,
	DBUS_DESTINATION,
	DBUS_SENDER,
	DBUS_SIGNATURE,
	DBUS_NR_FIELDS,
};

/* Of the fields that a sender may set. */
static const char dbus_field_types[DBUS_NR_FIELDS] = {
	[DBUS_PATH]		= 'o',
	[DBUS_INTERFACE]	= 's',
	[DBUS_MEMBER]		= 's',
	[DBUS_ERROR_NAME]	= 's',
	[DBUS_REPLY_SERIAL]	= 'u',
	[DBUS_DESTINATION]	= 's',
	[DBUS_SIGNATURE]	= 'g',
};

static const unsigned int dbus_required_fields[] = {
	[DBUS_CALL]	= BIT(DBUS_PATH) | BIT(DBUS_MEMBER) |
			  BIT(DBUS_DESTINATION),
	[DBUS_RETURN]	= BIT(DBUS_REPLY_SERIAL) | BIT(DBUS_DESTINATION),
	[DBUS_ERROR]	= BIT(DBUS_REPLY_SERIAL) | BIT(DBUS_DESTINATION) |
			  BIT(DBUS_ERROR_NAME),
	[DBUS_SIGNAL]	= BIT(DBUS_PATH) | BIT(DBUS_INTERFACE) |
			  BIT(DBUS_MEMBER),
};

struct dbus_fields {
	unsigned int	present;
	u32		reply_serial;
	const char	*text[DBUS_NR_FIELDS];
	u32		len[DBUS_NR_FIELDS];
};

/* Returns where the field at @at ends, or NULL. */
static const u8 *dbus_parse_field(const u8 *at, const u8 *end,
				  struct dbus_fields *fields)
{
	u8 code, type;
	u32 len;

	if (end - at < 6)
		return NULL;
	code = at[0];
	type = code < DBUS_NR_FIELDS ? dbus_field_types[code] : 0;
	if (!type || at[1] != 1 || at[2] != type || at[3] ||
	    fields->present & BIT(code))
		return NULL;
	fields->present |= BIT(code);

	if (type == 'g') {
		len = at[4];
		at += 5;
	} else if (end - at >= 8) {
		len = le32_to_cpup((const __le32 *)(at + 4));
		at += 8;
	} else {
		return NULL;
	}
	if (type == 'u') {
		fields->reply_serial = len;
		return at;
	}
	if (len >= end - at || at[len])
		return NULL;
	fields->text[code] = (const char *)at;
	fields->len[code] = len;
	return at + len + 1;
}

static bool dbus_starts_with(const char *text, const char *prefix)
{
	return text && str_has_prefix(text, prefix);
}

/* @start is aligned to 8 bytes, as each field is. */
static bool dbus_parse_fields(const u8 *start, u32 len, enum dbus_type type,
			      struct dbus_fields *fields)
{
	unsigned int required = dbus_required_fields[type];
	const u8 *at = start, *end = start + len;

	while (at != end) {
		at = dbus_parse_field(PTR_ALIGN(at, 8), end, fields);
		if (!at)
			return false;
	}
	return (fields->present & required) == required &&
	       !((fields->present ^ required) & BIT(DBUS_REPLY_SERIAL)) &&
	       !dbus_starts_with(fields->text[DBUS_PATH], DBUS_LOCAL_PATH) &&
	       !dbus_starts_with(fields->text[DBUS_INTERFACE],
				 DBUS_LOCAL_INTERFACE);
}

static struct mcast_bus_text mcast_bus_locate(u32 offset, u32 len)
{
	return (struct mcast_bus_text) {
		.offset = cpu_to_be32(offset),
		.size = cpu_to_be32(len + 1),
	};
}

static bool mcast_bus_fill_index(struct sk_buff *skb, u64 sender,
				 const struct dbus_fields *fields, u32 body)
{
	struct mcast_bus_index *index = (void *)skb->data;
	const char *const *text = fields->text;
	const char *base = (char *)skb->data;
	__le32 len;

	*index = (struct mcast_bus_index) {
		.sender_high = cpu_to_be32(upper_32_bits(sender)),
		.sender_low = cpu_to_be32(lower_32_bits(sender)),
		.path = mcast_bus_locate(text[DBUS_PATH] - base,
					 fields->len[DBUS_PATH]),
		.interface = mcast_bus_locate(text[DBUS_INTERFACE] - base,
					      fields->len[DBUS_INTERFACE]),
		.member = mcast_bus_locate(text[DBUS_MEMBER] - base,
					   fields->len[DBUS_MEMBER]),
	};
	if (!dbus_starts_with(text[DBUS_SIGNATURE], "s"))
		return true;
	/* A filter that read past the end would ignore the signal. */
	if (skb_copy_bits(skb, body, &len, sizeof(len)) ||
	    le32_to_cpu(len) >= skb->len - body - sizeof(len))
		return false;
	index->arg0 = mcast_bus_locate(body + sizeof(len), le32_to_cpu(len));
	return true;
}

static void dbus_append_sender(struct sk_buff *skb, struct dbus_fixed *fixed,
			       const char *name, u32 len)
{
	u8 *field = skb_put_zero(skb, ALIGN(8 + len + 1, 8));

	field[0] = DBUS_SENDER;
	field[1] = 1;
	field[2] = 's';
	*(__le32 *)(field + 4) = cpu_to_le32(len);
	memcpy(field + 8, name, len);
	fixed->fields_len = cpu_to_le32(field + 8 + len + 1 - (u8 *)(fixed + 1));
}

struct sk_buff *mcast_bus_message_new(const struct mcast_sock *sender,
				      struct iov_iter *from, size_t len,
				      struct mcast_envelope *envelope)
{
	const char *name = sender->peer->unique_name;
	u32 name_len = strlen(name), fields_len, body_len, body, paged;
	struct dbus_fields fields = {};
	struct dbus_fixed fixed, *copy;
	struct sk_buff *skb;
	int err;

	if (len < sizeof(fixed))
		return ERR_PTR(-EREMOTE);
	if (!copy_from_iter_full(&fixed, sizeof(fixed), from))
		return ERR_PTR(-EFAULT);
	fields_len = le32_to_cpu(fixed.fields_len);
	body_len = le32_to_cpu(fixed.body_len);
	if (fixed.byte_order != 'l' || fixed.version != 1 || !fixed.serial ||
	    fixed.type < DBUS_CALL || fixed.type > DBUS_SIGNAL ||
	    fields_len > MCAST_BUS_MAX_HEADER || body_len > len ||
	    sizeof(fixed) + ALIGN(fields_len, 8) + body_len != len)
		return ERR_PTR(-EREMOTE);
	body = sizeof(struct mcast_bus_index) + len - body_len +
	       ALIGN(8 + name_len + 1, 8);
	if (body + body_len > MCAST_MAX_MESSAGE)
		return ERR_PTR(-EREMOTE);

	paged = body + body_len > SKB_MAX_ALLOC ? body_len : 0;
	skb = alloc_skb_with_frags(body + body_len - paged, paged,
				   PAGE_ALLOC_COSTLY_ORDER, &err,
				   GFP_KERNEL_ACCOUNT);
	if (!skb)
		return ERR_PTR(-ENOMEM);
	skb_reset_network_header(skb);
	BUILD_BUG_ON(sizeof(struct mcast_bus_index) % 8);
	skb_put_zero(skb, sizeof(struct mcast_bus_index));
	copy = skb_put_data(skb, &fixed, sizeof(fixed));
	err = -EFAULT;
	if (!copy_from_iter_full(skb_put(skb, ALIGN(fields_len, 8)),
				 ALIGN(fields_len, 8), from))
		goto fail;
	dbus_append_sender(skb, copy, name, name_len);
	skb_put(skb, body_len - paged);
	skb->data_len = paged;
	skb->len += paged;
	if (skb_copy_datagram_from_iter(skb, body, from, body_len))
		goto fail;

	err = -EREMOTE;
	if (!dbus_parse_fields((u8 *)(copy + 1), fields_len, fixed.type, &fields))
		goto fail;
	if (!fields.text[DBUS_DESTINATION] &&
	    !mcast_bus_fill_index(skb, sender->id, &fields, body))
		goto fail;
	mcast_cb(skb)->sender = sender->id;
	*envelope = (struct mcast_envelope) {
		.type = fixed.type,
		.wants_reply = fixed.type == DBUS_CALL &&
			       !(fixed.flags & DBUS_NO_REPLY_EXPECTED),
		.serial = le32_to_cpu(fixed.serial),
		.reply_serial = fields.reply_serial,
		.destination = fields.text[DBUS_DESTINATION],
	};
	return skb;
fail:
	kfree_skb(skb);
	return ERR_PTR(err);
}
