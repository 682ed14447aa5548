# shellcheck shell=busybox disable=SC2154
# A layer for a build's root that makes the tools of $trees for $guest the default ones, as on a host of that
# architecture. Those for $host keep their long names.
# shellcheck source=modules/recipes/common.sh
. "$common"

# As deep as /usr/bin, since compilers find their parts from where they lie.
mkdir -p "$out/usr/bin" "$out/usr/cross" "$out/usr/$host/bin"
cd "$out/usr" || exit

# wrap NAME LINE: /usr/bin/NAME runs LINE.
wrap() {
	rm -f "bin/$1"
	printf '#!/bin/sh\n%s\n' "$2" >"bin/$1"
	chmod 755 "bin/$1"
}

# A cross compiler looks neither in /usr/local nor at LIBRARY_PATH.
local_folders='-isystem /usr/local/include -L/usr/local/lib'
for tree in $trees; do
	[ -d "$tree/usr/bin" ] || continue
	names=$(ls "$tree/usr/bin")
	for name in $names; do
		case $name in
		"$guest"-g[c+][c+]-[0-9]*)
			cp "$tree/usr/bin/$name" cross
			wrap "$name" "exec /usr/cross/$name \"\$@\" $local_folders"
			;;
		"$guest"-g[c+][c+]) cp -P "$tree/usr/bin/$name" bin ;;
		clang | clang++ | clang-[0-9]* | clang++-[0-9]*)
			cp -P "$tree/usr/bin/$name" cross
			wrap "$name" "exec /usr/cross/$name --target=$guest \"\$@\""
			;;
		esac
		case $name in "$guest"-*) ln -sf "$name" "bin/${name#"$guest"-}" ;; esac
	done
done
ln -s gcc bin/cc
ln -s g++ bin/c++

# The compilers get the guest's own $libraries. They name a header by its real path, so even debug information is the same.
version=$(ls "$libraries/usr/lib/gcc/$guest")
mkdir -p "lib/gcc-cross/$guest/$version" "$guest/include/c++" "include/c++/$version"
names=$(ls "$libraries/usr/lib/gcc/$guest/$version")
for name in $names; do ln -s "/usr/lib/gcc/$guest/$version/$name" "lib/gcc-cross/$guest/$version"; done
ln -s "/usr/include/c++/$version" "$guest/include/c++"
ln -s "/usr/include/$guest/c++/$version" "include/c++/$version/$guest"

# The host's gcc would take the first `as` and `ld` on the PATH.
for name in as ld ld.bfd; do ln -s "/usr/bin/$host-$name" "$host/bin/$name"; done

search=/usr/local/lib/$guest/pkgconfig:/usr/local/lib/pkgconfig:/usr/local/share/pkgconfig
search=$search:/usr/lib/$guest/pkgconfig:/usr/lib/pkgconfig:/usr/share/pkgconfig
wrap pkg-config "PKG_CONFIG_LIBDIR=\${PKG_CONFIG_LIBDIR-$search} PKG_CONFIG_SYSTEM_LIBRARY_PATH=/usr/lib/$guest:/usr/lib \\
	exec /usr/bin/pkgconf \"\$@\""
