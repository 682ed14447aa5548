# shellcheck shell=busybox disable=SC2154
# Cuts $folder out of the upstream archive among $archives: the tree of a subject that another source bundles.
# shellcheck source=modules/recipes/common.sh
. "$common"

mkdir whole
for archive in $archives; do
	case $archive in
	*.orig.tar.gz) zcat "$archive" ;;
	*.orig.tar.xz) xzcat "$archive" ;;
	*.orig.tar.bz2) bzcat "$archive" ;;
	esac
done | tar -xof - -C whole --strip-components=1 --no-same-permissions
[ -d "whole/$folder" ] || die "the source has no folder '$folder'; mend the variant's source_folder"
copy_tree "whole/$folder" "$out"
