"""The bus's small limits, and what each daemon's documentation promises of them."""

from typing import NamedTuple

CONFIGURED = {
    "max_replies_per_connection": 32,
    "max_incomplete_connections": 6,
    "auth_timeout": 500,
    "max_connections_per_user": 8,
    "max_message_unix_fds": 10,
    "max_outgoing_unix_fds": 2,
    "max_match_rules_per_connection": 20,
    "max_outgoing_bytes": 1 << 20,
}

# As in overstep.c.
_QUEUED_MESSAGE_BYTES = 1 << 16
# A socket holds some 200 kB besides, which no limit counts.
_MESSAGES_IN_SOCKET = 5
_ERROR = "org.freedesktop.DBus.Error.LimitsExceeded"


class Promise(NamedTuple):
    accepted: range
    refusal: str


def _exactly(count: int, refusal: str) -> Promise:
    return Promise(range(count, count + 1), refusal)


def _per_user(limit: str) -> int:
    """dbus-broker's launcher turns a limit for each connection into a quota for each user."""
    return CONFIGURED["max_connections_per_user"] * CONFIGURED[limit]


_QUEUE = CONFIGURED["max_outgoing_bytes"] // _QUEUED_MESSAGE_BYTES
_BYTE_QUOTA = _per_user("max_outgoing_bytes") // _QUEUED_MESSAGE_BYTES
_FD_QUOTA = _per_user("max_outgoing_unix_fds")

PROMISES = {
    "dbus-daemon": {
        "pending-replies": _exactly(CONFIGURED["max_replies_per_connection"], _ERROR),
        "unauthenticated": _exactly(CONFIGURED["max_incomplete_connections"], "kept waiting"),
        "connections": _exactly(CONFIGURED["max_connections_per_user"], _ERROR),
        "descriptors": _exactly(CONFIGURED["max_message_unix_fds"], "disconnected"),
        "match-rules": _exactly(CONFIGURED["max_match_rules_per_connection"], _ERROR),
        "queued-bytes": Promise(range(_QUEUE, _QUEUE + _MESSAGES_IN_SOCKET + 1), _ERROR),
    },
    # No setting reaches its quota of objects, to which pending replies are charged.
    "dbus-broker": {
        "unauthenticated": _exactly(_FD_QUOTA, "disconnected"),
        "connections": _exactly(_FD_QUOTA, "disconnected"),
        # The connection is one descriptor.
        "descriptors": _exactly(_FD_QUOTA - 1, "disconnected"),
        "match-rules": _exactly(_per_user("max_match_rules_per_connection"), _ERROR),
        # Connections and their buffers are charged too.
        "queued-bytes": Promise(range(_BYTE_QUOTA - 3, _BYTE_QUOTA + _MESSAGES_IN_SOCKET + 1), _ERROR),
    },
}
