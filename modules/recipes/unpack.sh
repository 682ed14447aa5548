# shellcheck shell=busybox disable=SC2154
# Unpacks $debs into one tree, and does the little of their maintainer scripts' work that the lab needs.
# shellcheck source=modules/recipes/common.sh
. "$common"

mkdir -p "$out" tars
# Decompression is the slow part, and runs in parallel. Extraction stays in order, so it repeats.
# shellcheck disable=SC2016
printf '%s\n' "$debs" | grep . | tr '\n' '\0' | xargs -0 -r -n 1 -P "$cores" sh -ec '
	member=$(ar t "$0" | grep "^data\.tar")
	case $member in *.xz) filter=xzcat ;; *.gz) filter=zcat ;; *) filter=cat ;; esac
	ar p "$0" "$member" | $filter >"tars/${0##*/}"' || [ -z "$debs" ]
for deb in $debs; do
	tar -xof "tars/${deb##*/}" -C "$out" --no-same-permissions
	rm "tars/${deb##*/}"
done
cd "$out"
find . -type d -exec chmod 755 {} +
# Root's tar keeps these bits, and Nix then refuses any other change of the mode.
find . -type f \( -perm -4000 -o -perm -2000 \) -exec chmod ug-s {} +
rm -rf usr/share/doc usr/share/man usr/share/info usr/share/locale

# Layers stack, so each must keep its files under /usr, as only Debian 13's packages do by themselves.
for folder in bin sbin lib lib64; do
	if [ -d $folder ] && [ ! -L $folder ]; then
		for link in $(find $folder -type l); do
			# A link that only bridged / and /usr would now replace its own target.
			[ "$(readlink "$link")" != "/usr/$link" ] || rm "$link"
		done
		mkdir -p usr/$folder
		tar -cf - -C $folder . | tar -xof - -C usr/$folder
		rm -r $folder
	fi
	if [ -d usr/$folder ] && [ ! -L $folder ]; then ln -s usr/$folder $folder; fi
done

# alternative NAME CHOICE: links NAME to CHOICE, which lies in the same folder or below it.
alternative() {
	if [ -e "${1%/*}/$2" ] && [ ! -e "$1" ]; then ln -sf "$2" "$1"; fi
}
alternative usr/bin/awk mawk
alternative usr/bin/nc nc.openbsd
alternative usr/bin/which which.debianutils
alternative usr/bin/cc gcc
alternative usr/bin/c++ g++
alternative usr/bin/yacc bison.yacc
alternative usr/bin/guile guile-3.0
for libraries in $(find usr/lib -maxdepth 1 -name '*-linux-gnu' 2>/dev/null); do
	alternative "$libraries/libblas.so.3" blas/libblas.so.3
	alternative "$libraries/liblapack.so.3" lapack/liblapack.so.3
done
for tool in $(find usr/bin -name 'automake-1.*' -o -name 'aclocal-1.*' 2>/dev/null); do
	alternative "${tool%-*}" "${tool##*/}"
done

if [ -d usr/share/base-passwd ]; then
	cp usr/share/base-passwd/passwd.master etc/passwd
	cp usr/share/base-passwd/group.master etc/group
fi
if [ -d usr/share/ca-certificates/mozilla ]; then
	mkdir -p etc/ssl/certs
	for certificate in $(find usr/share/ca-certificates/mozilla -name '*.crt' | sort); do
		cat "$certificate"
	done >etc/ssl/certs/ca-certificates.crt
fi

if [ -n "$files" ]; then copy_tree "$files" .; fi
# shellcheck source=/dev/null
if [ -n "$finish" ]; then . "$finish"; fi
