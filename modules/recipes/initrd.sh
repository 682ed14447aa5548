# shellcheck shell=busybox disable=SC2154
# Packs the busybox of $shell, $init, $programs and the $modules of $kernel that it loads at boot.
# shellcheck source=modules/recipes/common.sh
. "$common"

mkdir -p root/bin root/sbin root/dev root/proc root/sys root/run root/lib/modules root/boot-modules
cp "$shell/usr/bin/busybox" root/bin/busybox
ln -s busybox root/bin/sh
ln -s ../bin/busybox root/sbin/modprobe
cp "$init" root/init
chmod 755 root/init
for tree in $programs; do copy_tree "$tree/usr/local/bin" root/bin; done

folder=$kernel/usr/lib/modules/$(ls "$kernel/usr/lib/modules")
# modules.dep lists what a module needs in reverse order of loading. A built-in one has no line.
for module in $modules; do
	grep -E "(^|/)$(echo "$module" | sed 's/_/[-_]/g')\.ko:" "$folder/modules.dep" | tr -d : | tr ' ' '\n' | tac || true
done | awk '!seen[$0]++' >order
number=100
while read -r module; do
	cp "$folder/$module" "root/boot-modules/$number-${module##*/}"
	number=$((number + 1))
done <order

chmod -R u+w root
find root -exec touch -h -d @1 {} +
(cd root && find . | sort | cpio -o -H newc -R 0:0 --ignore-devno --renumber-inodes) >"$out"
