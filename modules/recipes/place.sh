# shellcheck shell=busybox disable=SC2154
# Makes a layer that holds each of $paths at the matching line of $targets.
# shellcheck source=modules/recipes/common.sh
. "$common"

mkdir "$out"
# shellcheck disable=SC2086
set -- $targets
for path in $paths; do
	mkdir -p "$(dirname "$out$1")"
	cp -RP "$path" "$out$1"
	chmod -R u+w "$out"
	shift
done
