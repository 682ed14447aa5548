# shellcheck shell=busybox disable=SC2154
# Makes a layer that holds store items at their own paths. Each of $items comes out of the matching one of $archives,
# which $nix unpacks. Without archives, it is the closure that the builder has listed in the files `closure-*`.
# With $debug, the layer has only the items' debug files, where gdb and perf look for them.
# shellcheck source=modules/recipes/common.sh
. "$common"

mkdir "$out"
[ -z "$debug" ] && top=$out || top=$scratch/items

if [ -n "$archives" ]; then
	libraries=$nix/usr/lib/$hostTriplet
	# shellcheck disable=SC2086
	set -- $archives
	for item in $items; do
		mkdir -p "$top${item%/*}"
		HOME=$scratch NIX_CONF_DIR=$scratch "$libraries/$hostLoader" --library-path "$libraries:$nix/usr/lib" \
			"$nix/usr/bin/nix-store" --restore "$top$item" <"$1"
		shift
	done
elif [ -n "$debug" ]; then
	top=
else
	for item in $(find . -maxdepth 1 -name 'closure-*' -exec grep -h ^/ {} + | sort -u); do
		mkdir -p "$top${item%/*}"
		cp -RP "$item" "$top$item"
	done
fi

for item in ${debug:+$items}; do
	[ ! -d "$top$item/lib/debug" ] || copy_tree "$top$item/lib/debug" "$out/usr/lib/debug"
done
