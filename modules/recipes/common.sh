# shellcheck shell=busybox disable=SC2154
# Sourced by every recipe. A recipe runs under static busybox, takes its inputs from the environment,
# and writes $out. A list holds one item a line, so items may hold spaces.
# $hostTriplet and $hostLoader are those of the machine that builds, whatever `uname` says in a cross build.
set -euf -o pipefail
IFS='
'
umask 022
scratch=$PWD
"$busybox" mkdir "$scratch/.applets"
"$busybox" --install -s "$scratch/.applets"
export PATH="$scratch/.applets" LC_ALL=C TZ=UTC SOURCE_DATE_EPOCH=1
# Nix's `cores` and Guix's `--cores`, where 0 means all.
cores=${NIX_BUILD_CORES:-0}
[ "$cores" -gt 0 ] || cores=$(nproc)

die() {
	echo "error: $*" >&2
	exit 1
}

# run_from TREE PROGRAM ARGS...: runs a program of an unpacked tree on that tree's own libraries.
run_from() {
	local libraries="$1/usr/lib/$hostTriplet" program="$1$2"
	shift 2
	"$libraries/$hostLoader" --library-path "$libraries" "$program" "$@"
}

# copy_tree FROM TO: merges a read-only input into a folder that stays writable.
copy_tree() {
	mkdir -p "$2"
	# A build user could not keep the owner, which -a and -p try.
	cp -RP "$1/." "$2"
	chmod -R u+w "$2"
	# A store may keep equal files as one, and a write to either would change both.
	# shellcheck disable=SC2016
	find "$2" -type f -links +1 -exec sh -ec 'for file; do cp "$file" "$0"; mv "$0" "$file"; done' "$scratch/.own" {} +
	find "$2" -exec touch -h -d @1 {} +
}
