# shellcheck shell=busybox disable=SC2154
# Cuts $folder out of the upstream archive among $archives: the tree of a subject that another source bundles.
# shellcheck source=modules/recipes/common.sh
. "$common"

mkdir whole
for archive in $archives; do
	case $archive in *.orig.tar.*) tar -xof "$archive" -C whole --strip-components=1 --no-same-permissions ;; esac
done
[ -d "whole/$folder" ] || die "the source has no folder '$folder'; mend the variant's source_folder"
copy_tree "whole/$folder" "$out"
