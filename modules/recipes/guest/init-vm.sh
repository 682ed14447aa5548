#!/bin/sh
# Stacks a node's layers under its writable disk, and starts systemd.
# The disks are, in order: the writable one, the node's own files as a tar archive, the layers from the top down.
set -e
export PATH=/bin
/bin/busybox --install -s /bin
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs dev /dev
for module in /boot-modules/*.ko; do
	[ ! -e "$module" ] || insmod "$module" || true
done

mkdir /state /node
mount -t ext4 -o noinit_itable /dev/vda /state
lower=
for disk in /dev/vd[c-z] /dev/vd[a-z][a-z]; do
	[ -e "$disk" ] || continue
	mkdir "/${disk##*/}"
	mount -t ext4 -o ro "$disk" "/${disk##*/}"
	lower=${lower:+$lower:}/${disk##*/}
done
mkdir -p /state/upper /state/work
mount -t overlay overlay -o "lowerdir=$lower,upperdir=/state/upper,workdir=/state/work" /node
# A kept disk keeps the user's edits to the node's own files, until their declaration changes.
if ! cmp -s /dev/vdb /state/files.tar; then
	cat /dev/vdb >/state/files.tar
	tar -xf /state/files.tar -C /node
	chmod 1777 /node/tmp /node/var/tmp
fi
for share in shared xchg; do
	mkdir -p /node/tmp/$share
	mount -t 9p -o trans=virtio,version=9p2000.L,msize=262144 $share /node/tmp/$share
done
# A mount unit would cost an emulated guest ten times as much. A small kernel may lack some of these.
mount -t tmpfs -o mode=755,nosuid,nodev run /node/run
mkdir /node/run/lock /dev/mqueue
mount -t tmpfs -o mode=1777,nosuid,nodev,noexec lock /node/run/lock
mount -t mqueue mqueue /dev/mqueue 2>/dev/null || true
mount -t debugfs debugfs /sys/kernel/debug 2>/dev/null || true
mount -t tracefs tracefs /sys/kernel/tracing 2>/dev/null || true
# `lab vm` starts the declared services itself, after its snapshot. This file hides the one that lists them.
if [ -e /node/tmp/xchg/.hold-services ]; then
	mkdir -p /node/run/systemd/system.control/multi-user.target.d
	echo "[Unit]" >/node/run/systemd/system.control/multi-user.target.d/declared.conf
fi
for folder in dev proc sys; do mount --move /$folder /node/$folder; done
exec switch_root /node /usr/lib/systemd/systemd
