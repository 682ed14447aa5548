#!/bin/sh
# make-probeable WORKLOAD [DAEMON]: prints the workload's new path. The daemon starts as before.
# A uprobe needs the page cache, which the layers of a node bypass, so both are copied to a tmpfs.
set -eu
mkdir /run/probed
cd /run/probed
cp "$(command -v "$1")" fanout
if [ $# = 2 ]; then
	cp "/usr/local/bin/$2" daemon
	ln daemon "$2"
	if [ "$2" = dbus-daemon ]; then
		# Only the daemon gets the copy of libdbus, so that no listener pays for a probe.
		cp /usr/local/lib/libdbus-1.so.3 .
		printf '#!/bin/sh\nLD_LIBRARY_PATH=/run/probed exec /run/probed/dbus-daemon "$@"\n' >/usr/local/bin/dbus-daemon
	else
		ln -sf "/run/probed/$2" "/usr/local/bin/$2"
	fi
fi
echo /run/probed/fanout
