"""What an administrator could set up on the device's ingress with tc alone."""

_REDIRECT = (
    "ip link add rival up type ifb",
    "tc qdisc add dev eth1 clsact",
    "tc filter add dev eth1 ingress u32 match u32 0 0 action mirred egress redirect dev rival",
)


def static(limit: float, stream_port: int) -> list[str]:
    """A fixed limit for all but the stream, with the same queue as the daemon's."""
    return [
        *_REDIRECT,
        "tc qdisc add dev rival root handle 1: htb default 1 direct_qlen 1000",
        f"tc class add dev rival parent 1: classid 1:1 htb rate {limit:.0f}bit quantum 1514",
        "tc qdisc add dev rival parent 1:1 fq_codel limit 1000 target 100ms interval 500ms",
        *(
            f"tc filter add dev rival parent 1: protocol {protocol} flower ip_proto tcp "
            f"dst_port {stream_port} classid 1:0"
            for protocol in ("ip", "ipv6")
        ),
    ]


def cake(rate: float) -> list[str]:
    return [*_REDIRECT, f"tc qdisc add dev rival root cake bandwidth {rate:.0f}bit besteffort ingress"]
