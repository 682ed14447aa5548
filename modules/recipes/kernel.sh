# shellcheck shell=busybox disable=SC2154
# Turns an installed kernel ($tree) into a layer: /boot/vmlinuz, and the modules that a guest can use.
# shellcheck source=modules/recipes/common.sh
. "$common"

version=$(ls "$tree/usr/lib/modules")
modules=usr/lib/modules/$version
mkdir -p "$out/boot" "$out/$modules"
cp "$(find "$tree/" -name 'vmlinuz*' -type f | head -n 1)" "$out/boot/vmlinuz"
# Newer Debian kernels keep the configuration with the modules.
config=$tree/boot/config-$version
[ -e "$config" ] || config=$tree/$modules/config
cp "$config" "$out/boot/config-$version"

# Drivers of real hardware are nine tenths of Debian's modules.
wanted='^\./(modules\.(builtin|order)|(extra|updates)/|kernel/(arch/[^/]+/(crypto|lib)|block|crypto|kernel|lib|mm|net)/'
wanted=$wanted'|kernel/fs/(9p|autofs|configfs|ext4|fscache|fuse|jbd2|mbcache|netfs|overlayfs)'
wanted=$wanted'|kernel/drivers/(dax/|nvdimm/|virtio/|block/(loop|null_blk|virtio)|char/(virtio|hw_random/(virtio|rng))|net/[^/]*$))'
# A kernel of the lab's own holds only what its fragments asked for.
[ ! -d "$tree/usr/src" ] || wanted='^\./(modules\.|kernel/)'
kept=$(cd "$tree/$modules" && find . -type f | grep -E "$wanted")
# shellcheck disable=SC2086
tar -cf - -C "$tree/$modules" $kept | tar -xof - -C "$out/$modules"
chmod -R u+w "$out"
# A guest would spend emulated time on decompressing them.
find "$out" -name '*.ko.xz' -print0 | xargs -0 -r -n 50 -P "$cores" unxz

ln -s usr/lib "$out/lib"
run_from "$imager" /usr/sbin/depmod -b "$out" "$version"
rm "$out/lib"
