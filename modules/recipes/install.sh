# shellcheck shell=busybox disable=SC2154
# Installs `lab` with all that it builds from. Each of $parts is a folder of the checkout.
# shellcheck source=modules/recipes/common.sh
. "$common"

home=$out/share/pinlab
for part in $parts; do
	name=${part##*-}
	[ "$name" != scenarios ] || name=tests/scenarios
	copy_tree "$part" "$home/$name"
done
mkdir "$out/bin"
ln -s ../share/pinlab/scripts/lab "$out/bin/lab"
