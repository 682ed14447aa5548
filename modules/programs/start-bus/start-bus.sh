#!/bin/sh
# Runs the node's bus in the foreground, open to every user. Clients may connect once the socket exists.
set -eu

usage() {
	echo "usage: start-bus [--socket PATH] [--daemon dbus-daemon|dbus-broker] [--tcp PORT] [--limit NAME=VALUE]..." >&2
	echo "       start-bus [--socket PATH] --config FILE" >&2
	exit 2
}

fail() {
	echo "start-bus: $*" >&2
	exit 2
}

socket=/run/bus daemon='' port='' limits='' config=''
while [ $# -gt 0 ]; do
	[ $# -ge 2 ] || usage
	case $2 in *[!A-Za-z0-9_./=-]*) fail "$1 takes only letters, digits and _ . / = -, not '$2'" ;; esac
	case $1=$2 in
	--socket=/*) socket=$2 ;;
	--daemon=dbus-daemon | --daemon=dbus-broker) daemon=$2 ;;
	--config=/*) config=$2 ;;
	--tcp=[0-9]*) port=$2 ;;
	--limit=*=[0-9]*) limits="$limits<limit name=\"${2%%=*}\">${2#*=}</limit>" ;;
	*) usage ;;
	esac
	shift 2
done

[ -z "$config" ] || [ -z "$port$limits" ] || usage

# Unless told otherwise, no limit is in a benchmark's way. Of two values the later wins.
# dbus-broker multiplies max_connections_per_user by 8 MiB, and the product must fit 32 bits.
cat >"$socket.conf" <<EOF
<busconfig>
  <listen>unix:path=$socket</listen>
  <auth>EXTERNAL</auth>
  ${port:+<listen>tcp:host=0.0.0.0,port=$port,family=ipv4</listen><auth>ANONYMOUS</auth><allow_anonymous/>}
  <policy context="default">
    <allow user="*"/>
    <allow own="*"/>
    <allow send_destination="*"/>
    <allow receive_sender="*"/>
  </policy>
  <limit name="max_connections_per_user">500</limit>
  <limit name="max_incomplete_connections">500</limit>
  <limit name="max_match_rules_per_connection">50000</limit>
  $limits
</busconfig>
EOF

# limit NAME DEFAULT
limit() {
	value=$(sed 's/<limit/\n&/g' "$socket.conf" | sed -n "s/^<limit name=\"$1\">\([0-9]*\).*/\1/p" | tail -n 1)
	echo "${value:-$2}"
}

# check_quota NAME DEFAULT: a quota that wrapped around would be some other limit than the one asked for.
check_quota() {
	[ "$(limit "$1" "$2")" -le $((4294967295 / $(limit max_connections_per_user 1))) ] ||
		fail "dbus-broker needs max_connections_per_user times $1 to be below 2^32; lower one with --limit"
}

rm -f "$socket"
if [ "$daemon" != dbus-daemon ] && [ -x /usr/local/bin/dbus-broker-launch ]; then
	[ -z "$port" ] || fail "dbus-broker has no TCP transport; use a variant of dbus"
	[ -z "$config" ] || fail "--config is for dbus-daemon; use a variant of dbus"
	check_quota max_outgoing_bytes 8388608
	check_quota max_outgoing_unix_fds 64
	check_quota max_match_rules_per_connection 256
	export DBUS_SYSTEM_BUS_ADDRESS="unix:path=$socket"
	exec /usr/local/libexec/broker-sockets "$socket" \
		/usr/local/bin/dbus-broker-launch --scope system --config-file "$socket.conf"
fi
[ "$daemon" != dbus-broker ] || fail "this node has no variant of dbus-broker"
[ -x /usr/local/bin/dbus-daemon ] || fail "this node has no bus; add a variant of dbus or dbus-broker"
# Without its module, dbus-kernel would be an ordinary bus, and nothing would tell.
if grep -qs EXTENSION_MCAST /usr/local/lib/libdbus-1.so.3 && [ ! -d /sys/module/mcast ]; then
	insmod /usr/local/lib/modules/mcast.ko || fail "this bus needs the module mcast, which only root can load"
fi
exec /usr/local/bin/dbus-daemon --nofork --nopidfile --nosyslog --config-file "${config:-$socket.conf}" \
	${config:+--address "unix:path=$socket"}
