# shellcheck shell=sh
# Builds a subject that has no recipe of its own, with whichever common build system it uses.

fail() {
	echo "error: $*" >&2
	exit 1
}

# A project that sets its own CFLAGS, or its own -O, would otherwise drop or override the variant's.
if [ -n "$EXTRA_CFLAGS" ]; then
	mkdir /build/compilers
	for compiler in cc gcc c++ g++; do
		printf '#!/bin/sh\nexec %s "$@" %s\n' "$(command -v $compiler)" "$EXTRA_CFLAGS" >/build/compilers/$compiler
		chmod 755 /build/compilers/$compiler
	done
	PATH=/build/compilers:$PATH
fi

if [ -f configure ] || [ -f configure.ac ]; then
	system=autotools
elif [ -f meson.build ]; then
	system=meson
elif [ -f CMakeLists.txt ]; then
	system=cmake
elif [ -f Makefile ] || [ -f GNUmakefile ] || [ -f makefile ]; then
	system="make"
else
	fail "the source has no configure, configure.ac, meson.build, CMakeLists.txt or Makefile"
fi

# Meson and CMake take a setting as -DNAME=VALUE, which on the command line would be the compiler's.
for flag; do
	case $system:$flag in
	meson:[A-Za-z]*=* | cmake:[A-Za-z]*=*) flag=-D$flag ;;
	esac
	set -- "$@" "$flag"
	shift
done

case $system in
autotools)
	changed=$(find . -newer /build/recipe.sh \( -name '*.am' -o -name '*.ac' -o -name '*.m4' \))
	if [ -f configure.ac ] && { [ ! -x configure ] || [ -n "$changed" ]; }; then autoreconf --install; fi
	chmod +x configure
	./configure --prefix=/usr/local --enable-option-checking=fatal "$@"
	make -j "$JOBS"
	make install DESTDIR=/out
	;;
meson)
	meson setup /build/objects --prefix=/usr/local --libdir=lib --buildtype=plain "$@"
	meson compile -C /build/objects -j "$JOBS"
	meson install -C /build/objects --destdir /out
	;;
cmake)
	status=0
	cmake -S . -B /build/objects -DCMAKE_INSTALL_PREFIX=/usr/local -DCMAKE_INSTALL_LIBDIR=lib "$@" 2>/tmp/said || status=$?
	cat /tmp/said >&2
	[ $status = 0 ] || exit $status
	unused=$(sed -n '/variables were not used by the project/,$s/^    \([^ ]*\)$/\1/p' /tmp/said | grep -v '^CMAKE_INSTALL_' || :)
	[ -z "$unused" ] || fail "the project has no setting $unused"
	cmake --build /build/objects --parallel "$JOBS"
	DESTDIR=/out cmake --install /build/objects
	;;
make)
	# The prefix may be compiled in, so both steps get it.
	set -- PREFIX=/usr/local prefix=/usr/local "$@"
	sh /build/helpers/outdate-targets.sh "$PWD" "$@"
	sh /build/helpers/outdate-targets.sh "$PWD" install "$@"
	make -j "$JOBS" "$@"
	if make -n install DESTDIR=/out "$@" >/dev/null 2>&1; then
		make install DESTDIR=/out "$@"
	else
		# Without an install target, take the programs and libraries that the build made.
		find . ! -type d -newer /build/recipe.sh \( -name '*.so' -o -name '*.so.*' \) -exec install -D -t /out/usr/local/lib {} +
		find . -type f -newer /build/recipe.sh -perm -100 ! -name '*.so' ! -name '*.so.*' -exec install -D -t /out/usr/local/bin {} +
	fi
	;;
esac
