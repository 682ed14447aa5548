#!/bin/sh
# first-python.sh LOCK CACHE LINK SET...
# Fetches and unpacks a bare pinned Python. That one then sets up the SETs, and points LINK at them.
set -eu
here=${0%/*}
lock=$1 cache=$2
shift 2

die() {
  printf 'lab: %s\n' "$*" >&2
  exit 1
}

have() { command -v "$1" >/dev/null 2>&1; }

# shellcheck source=scripts/bootstrap/download.sh
. "$here/download.sh"

# unpack DEB FOLDER. A .deb is an ar archive: each member follows a header of 60 bytes, which has its name and size.
unpack() {
  # Debian's essential packages have no xz. Busybox has a dpkg-deb too, without this option.
  if ! have xz && dpkg-deb --help 2>&1 | grep -q -e --fsys-tarfile; then
    dpkg-deb --fsys-tarfile "$1" | tar -xof - -C "$2"
    return
  fi
  at=9
  while header=$(tail -c +$at "$1" | head -c 58) && [ -n "$header" ]; do
    size=$(($(printf %s "$header" | cut -c 49-)))
    case $header in data.tar.xz*)
      tail -c +$((at + 60)) "$1" | head -c $size | xz -d | tar -xof - -C "$2"
      return
      ;;
    esac
    at=$((at + 60 + size + size % 2))
  done
  return 1
}

{ mkdir -p "$cache/tools" 2>/dev/null && [ -w "$cache/tools" ]; } ||
  die "cannot write to $cache; set PINLAB_CACHE to a folder of yours"

for tool in awk grep sed tar; do
  have $tool || die "there is no $tool on PATH; install it"
done

closure=$(awk -v roots="python3.13 ca-certificates" -f "$here/closure.awk" "$lock")
key=$(printf '%s\n' "$closure" | sha256sum | cut -c 1-16)
python=$cache/tools/first-python-$key

if [ ! -d "$python" ]; then
  exec 9>"$python.lock"
  if have flock; then flock 9; fi
fi
if [ ! -d "$python" ]; then
  echo "Setting up the pinned Python in $cache" >&2
  # With the lock held, any other work folder is what a killed run left.
  if have flock; then rm -rf "$python".work.*; fi
  work=$python.work.$$
  trap 'rm -rf "$work"' EXIT
  trap 'exit 130' INT TERM HUP
  mkdir -p "$work/root"
  mirrors=$(sh "$here/mirrors.sh")
  if [ -z "$mirrors" ] && [ -n "$snapshots" ]; then
    echo "This machine names no Debian mirror, so downloads come from Debian's snapshot archive, which is slow.
For a faster one, set PINLAB_MIRROR to an address from https://www.debian.org/mirror/list" >&2
  fi
  while read -r path sha256 snapshot; do
    file=$cache/downloads/$sha256/$(printf %s "${path##*/}" | tr -c 'A-Za-z0-9+._=-' _)
    fetch "$path" "$sha256" "$snapshot" "$file"
    unpack "$file" "$work/root" || die "cannot unpack ${path##*/}; is xz installed, and has $cache room?"
  done <<END
$closure
END
  # It links to the machine's own /etc.
  rm -f "$work"/root/usr/lib/python3*/sitecustomize.py
  mv -T "$work/root" "$python" 2>/dev/null || [ -d "$python" ]
  rm -rf "$work"
  trap - EXIT
fi
exec 9>&-

libraries=lib/$(uname -m)-linux-gnu
exec "$python/usr/$libraries"/ld-linux-*.so.? --library-path "\$ORIGIN/../$libraries" \
  "$python/usr/bin/python3.13" -I -X utf8 -X pycache_prefix="$cache/bytecode" \
  "$here/run.py" pinlab.tools.bootstrap "$@"
