# shellcheck shell=busybox disable=SC2154
# A layer for a build's root that makes the compiler and pkg-config target another Debian release ($tree).
# What they link runs on that release's loader and libraries, where nodes.nix puts them on a node.
# shellcheck source=modules/recipes/common.sh
. "$common"

home=/opt/releases/$suite
libraries=$home/usr/lib/$triplet
copy_tree "$tree" "$out$home"
for link in $(find "$out$home" -type l); do
	target=$(readlink "$link")
	case $target in /*) ln -sfn "$home$target" "$link" ;; esac
done

# wrap NAME LINE: NAME, first on a build's PATH, runs LINE.
wrap() {
	mkdir -p "$out/usr/local/bin"
	printf '#!/bin/sh\n%s\n' "$2" >"$out/usr/local/bin/$1"
	chmod 755 "$out/usr/local/bin/$1"
}

# Even with --sysroot, gcc looks in its own release's folders first. Unlike DT_RUNPATH, DT_RPATH also holds for
# the libraries' own needs and for dlopen().
target="--sysroot=$home -B$libraries -L/usr/local/lib -L$libraries -Wl,--dynamic-linker=$libraries/$loader"
target="$target -Wl,--disable-new-dtags,-rpath,/usr/local/lib:$libraries,-rpath-link,$libraries,-z,nodefaultlib"
# Before glibc 2.34 these were not part of libc.
split_off="-Wl,--as-needed -ldl -lpthread -lrt"
for compiler in cc gcc c++ g++ "$triplet-gcc" "$triplet-g++"; do
	wrap "$compiler" "exec /usr/bin/$compiler $target \"\$@\" -isystem /usr/local/include $split_off"
done
# shellcheck disable=SC2016
wrap cmake "CMAKE_PREFIX_PATH=/usr/local:$home/usr"' exec /usr/bin/cmake "$@"'
# pkg-config puts the sysroot before every path, also those of variants.
ln -s /usr/local "$out$home/usr/local"
search=/usr/local/lib/pkgconfig:$libraries/pkgconfig:$home/usr/lib/pkgconfig:$home/usr/share/pkgconfig
for name in pkg-config pkgconf; do
	wrap $name "PKG_CONFIG_SYSROOT_DIR=$home PKG_CONFIG_LIBDIR=$search exec /usr/bin/pkgconf \"\$@\""
done
