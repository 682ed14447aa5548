#!/bin/sh
# Times a command in a fresh clone, as an ordinary user with an empty cache, in a minimal Debian root.
# Needs root and mmdebstrap:  tests/bench/minimal-root.sh trixie /var/tmp/trixie scripts/lab check
# The root is made if it is absent, and is left for you to look at.
set -eu
[ $# -ge 3 ] || {
  echo "usage: $0 SUITE FOLDER COMMAND..." >&2
  exit 2
}
suite=$1
root=$(readlink -m -- "$2")
shift 2
checkout=$(readlink -f -- "${0%/*}/../..")

if [ ! -d "$root" ]; then
  mmdebstrap --quiet --variant=minbase "$suite" "$root" "$(sh "$checkout/scripts/bootstrap/mirrors.sh" | head -n 1)"
  chroot "$root" useradd --create-home --uid 1000 user
  git clone --quiet --no-hardlinks "$checkout" "$root/home/user/pinlab"
  chown -R 1000:1000 "$root/home/user"
fi

start=$(date +%s)
status=0
# pivot_root, since the kernel gives no user namespace to a process in a chroot.
# shellcheck disable=SC2016 # The inner shell expands these.
unshare --mount --pid --fork --kill-child sh -euc '
  mount --bind "$0" "$0"
  cd "$0"
  mount -t proc proc proc
  mount --rbind /sys sys
  mount --rbind /dev dev
  pivot_root . mnt
  umount --lazy /mnt
  cd /home/user/pinlab
  setpriv --reuid 1000 --regid 1000 --clear-groups \
    env -i HOME=/home/user USER=user PATH=/usr/bin:/bin PINLAB_SNAPSHOT="${PINLAB_SNAPSHOT-}" "$@"
  exit
' "$root" "$@" || status=$?
echo "$* in a minimal $suite root: status $status after $(($(date +%s) - start)) s"
exit $status
