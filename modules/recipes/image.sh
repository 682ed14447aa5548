# shellcheck shell=busybox disable=SC2154
# Packs $tree as a read-only ext4 image, with a table of where its programs and libraries lie in it.
# The counter sees which block of an image is executed; the table turns that into a file and an offset.
# shellcheck source=modules/recipes/common.sh
. "$common"

mkdir "$out"
inodes=$(($(find "$tree" | wc -l) + 32))
data=$(find "$tree" -type f -exec stat -c %s {} + | awk '{ n += int(($1 + 4095) / 4096) } END { print n + 0 }')
others=$(find "$tree" ! -type f | wc -l)
# QEMU maps an image in steps of 2 MiB.
blocks=$(((data + data / 50 + others + inodes / 8 + 128 + 511) / 512 * 512))
uuid=70696e6c-6162-4000-8000-000000000000

: >mke2fs.conf
run_from "$imager" /usr/bin/tar -c -C "$tree" --sort=name --owner=0 --group=0 --numeric-owner --mode=u+w \
	--mtime=@1 --hard-dereference . |
	MKE2FS_CONFIG=mke2fs.conf LC_ALL=C.UTF-8 LOCPATH="$imager/usr/lib/locale" \
		run_from "$imager" /usr/sbin/mke2fs -q -b 4096 -I 256 -N "$inodes" -m 0 -U $uuid \
		-O none,filetype,extent,flex_bg,large_file,sparse_super,sparse_super2,ext_attr \
		-E hash_seed=$uuid,num_backup_sb=0,root_owner=0:0,nodiscard -d - "$out/image" "$blocks"

(cd "$tree" && find . -type f \( -perm -100 -o -name '*.so' -o -name '*.so.*' \)) | sort |
	sed 's/^\.//; s/"/""/g; s/.*/dump_extents -l "&"/' >requests
run_from "$imager" /usr/sbin/debugfs -f requests "$out/image" 2>/dev/null | awk '
	/^debugfs: / { path = substr($0, index($0, "\"") + 1); sub(/"$/, "", path); gsub(/""/, "\"", path); next }
	/^Level/ { next }
	{ gsub(/[-\/]/, " "); print $7 "\t" $9 "\t" $5 "\t" path }' | sort -n >"$out/extents"
