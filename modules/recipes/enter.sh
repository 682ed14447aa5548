# shellcheck shell=busybox disable=SC2154
# enter.sh mount|copy COMMAND...: assembles the root of build.sh and runs COMMAND in it.
# `copy` is for root in a container that allows no mounts.
set -euf
IFS='
'
how=$1
shift
cd "$scratch"

copy_trees() {
	for tree in $(printf '%s\n' "$trees" | tac) skeleton; do
		tar -cf - -C "$tree" . | tar -xof - -C root
		find root -type d ! -perm -200 -exec chmod u+w {} +
	done
}

if [ "$how" = copy ]; then
	copy_trees
	rmdir root/build
	mv build root/
	mknod -m 666 root/dev/null c 1 3
	mknod -m 666 root/dev/zero c 1 5
	mknod -m 666 root/dev/urandom c 1 9
	chroot root "$@"
	cp -a root/out/. "$out"
	exit
fi

lower=skeleton
number=0
for tree in $trees; do
	number=$((number + 1))
	ln -s "$tree" layer$number
	lower=$lower:layer$number
done
# Before Linux 5.11 only root may mount an overlay.
mount -t overlay overlay -o "lowerdir=$lower" root 2>/dev/null || copy_trees
mount --bind build root/build
mount --bind tmp root/tmp
mount --bind "$out" root/out
mount --rbind /dev root/dev
mount --rbind /proc root/proc
exec chroot root "$@"
