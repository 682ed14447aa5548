# shellcheck shell=busybox disable=SC2154
# A layer that puts the shared libraries of $tree in the place of Debian's, under each of $prefixes.
# shellcheck source=modules/recipes/common.sh
. "$common"

for prefix in $prefixes; do
	mkdir -p "$out$prefix/lib/$triplet"
	for folder in usr/lib usr/local/lib64 usr/local/lib/$triplet usr/local/lib; do
		[ -d "$tree/$folder" ] || continue
		for library in $(cd "$tree" && find "$folder" -maxdepth 1 ! -type d \( -name '*.so' -o -name '*.so.*' \)); do
			ln -sf "/$library" "$out$prefix/lib/$triplet/"
		done
	done
done
