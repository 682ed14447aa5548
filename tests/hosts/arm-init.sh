#!/bin/busybox sh
# shellcheck shell=busybox
# The emulated ARM machine's first process: runs /share/job as an ordinary user, and says there if it passed.
set -e
/bin/busybox --install -s /bin
trap 'poweroff -f' EXIT
for module in /modules/*; do insmod "$module"; done
mount -t devtmpfs dev /dev
mount -t ext4 -o noatime /dev/vda /disk
cd /disk
mount -t proc proc proc
mount -t sysfs sysfs sys
mount -t devtmpfs dev dev
mkdir dev/pts dev/shm
mount -t devpts -o ptmxmode=666 devpts dev/pts
mount -t tmpfs shm dev/shm
ln -s /proc/self/fd dev/fd
mount -t 9p -o trans=virtio,msize=512000 share share
ip link set lo up
httpd -p 127.0.0.1:80 -h share/mirror

# The kernel gives no user namespace to a process in a chroot, so the disk becomes the real root.
trap - EXIT
exec switch_root . /bin/sh -c '
chown 1000:1000 /home/user
cd /home/user
setpriv --reuid=1000 --regid=1000 --clear-groups env -i HOME=/home/user PATH=/usr/bin:/home/user/pinlab/scripts \
	PINLAB_MIRROR=http://127.0.0.1/debian PINLAB_SNAPSHOT=off PINLAB_TIMEOUT=600 sh -exc "
	rm -rf pinlab work; mkdir pinlab work; tar -xf /share/checkout.tar -C pinlab; cd work; . /share/job
	: >/share/passed" 2>&1 </dev/null | cat
sync
busybox poweroff -f'
