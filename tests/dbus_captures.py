"""Writes D-Bus messages and capture files, straight from their specifications."""

import struct

BUS = "org.freedesktop.DBus"
CALL, RETURN, ERROR, SIGNAL = 1, 2, 3, 4
FIELDS = {
    "path": (1, "o"),
    "interface": (2, "s"),
    "member": (3, "s"),
    "error_name": (4, "s"),
    "reply_serial": (5, "u"),
    "destination": (6, "s"),
    "sender": (7, "s"),
    "signature": (8, "g"),
}


def pad(buffer, alignment):
    buffer += bytes(-len(buffer) % alignment)


def append(buffer, order, signature, value):
    """A structure's value is a list of (signature, value), and a variant's is one such pair."""
    code = signature[0]
    if code in "yqut":
        number = struct.pack(order + {"y": "B", "q": "H", "u": "I", "t": "Q"}[code], value)
        pad(buffer, len(number))
        buffer += number
    elif code in "sog":
        append(buffer, order, "y" if code == "g" else "u", len(value.encode()))
        buffer += value.encode() + b"\0"
    elif code == "v":
        append(buffer, order, "g", value[0])
        append(buffer, order, *value)
    elif code == "(":
        pad(buffer, 8)
        for member in value:
            append(buffer, order, *member)
    else:
        append(buffer, order, "u", 0)
        length_at = len(buffer) - 4
        pad(buffer, 8 if signature[1] in "(t" else 1)
        start = len(buffer)
        for element in value:
            append(buffer, order, signature[1:], element)
        struct.pack_into(order + "I", buffer, length_at, len(buffer) - start)


def message(kind, *arguments, order="<", serial=1, flags=0, **fields):
    """An argument is a string, or a pair of signature and value."""
    pairs = [("s", one) if isinstance(one, str) else one for one in arguments]
    body = bytearray()
    for pair in pairs:
        append(body, order, *pair)
    fields["signature"] = "".join(signature for signature, _ in pairs)
    header = bytearray(b"l" if order == "<" else b"B")
    header += struct.pack(order + "BBBII", kind, flags, 1, len(body), serial)
    rows = [
        [("y", FIELDS[name][0]), ("v", (FIELDS[name][1], value))] for name, value in fields.items() if value
    ]
    append(header, order, "a(yv)", rows)
    pad(header, 8)
    return bytes(header + body)


def signal(*arguments, sender=":1.9", path="/a/b", interface="org.example", member="Changed", **more):
    return message(SIGNAL, *arguments, sender=sender, path=path, interface=interface, member=member, **more)


def owner_changed(name, old, new, sender=BUS):
    return signal(
        name, old, new, sender=sender, path="/org/freedesktop/DBus", interface=BUS, member="NameOwnerChanged"
    )


def call_bus(sender, member, rule, **more):
    return message(CALL, rule, sender=sender, destination=BUS, path="/", interface=BUS, member=member, **more)


def pcap(messages, order="<", snap=1 << 27, link=231, magic=0xA1B2C3D4):
    """The file's pieces: its header, then one for each message."""
    header = struct.pack(order + "IHHiIII", magic, 2, 4, 0, 0, snap, link)
    return [header, *(struct.pack(order + "4I", 1, 2, len(m[:snap]), len(m)) + m[:snap] for m in messages)]


def block(order, kind, body):
    body += bytes(-len(body) % 4)
    length = struct.pack(order + "I", len(body) + 12)
    return struct.pack(order + "I", kind) + length + body + length


def pcapng(messages, order="<", snap=1 << 27, link=231, simple=False):
    def packet(data):
        if simple:
            return block(order, 3, struct.pack(order + "I", len(data)) + data[:snap])
        kept = data[:snap]
        comment = bytes(-len(kept) % 4) + struct.pack(order + "HH", 1, 4) + b"note" + bytes(4)
        return block(order, 6, struct.pack(order + "5I", 0, 1, 2, len(kept), len(data)) + kept + comment)

    section = block(order, 0x0A0D0D0A, struct.pack(order + "IHHq", 0x1A2B3C4D, 1, 0, -1))
    return [section + block(order, 1, struct.pack(order + "HHI", link, 0, snap)), *map(packet, messages)]
