# shellcheck shell=sh
# Builds a subject that has no recipe of its own, with whichever common build system it uses.
if [ -x configure ] || [ -f configure.ac ]; then
	[ -x configure ] || autoreconf --install
	./configure --prefix=/usr/local --enable-option-checking=fatal "$@"
	make -j "$JOBS"
	make install DESTDIR=/out
elif [ -f meson.build ]; then
	meson setup /build/objects --prefix=/usr/local --libdir=lib --buildtype=plain "$@"
	meson install -C /build/objects --destdir /out
elif [ -f CMakeLists.txt ]; then
	cmake -S . -B /build/objects -DCMAKE_INSTALL_PREFIX=/usr/local -DCMAKE_INSTALL_LIBDIR=lib "$@"
	cmake --build /build/objects --parallel "$JOBS"
	DESTDIR=/out cmake --install /build/objects
elif [ -f Makefile ] || [ -f GNUmakefile ] || [ -f makefile ]; then
	make -j "$JOBS" "$@"
	if make -n install DESTDIR=/out "$@" >/dev/null 2>&1; then
		make install DESTDIR=/out PREFIX=/usr/local prefix=/usr/local "$@"
	else
		# Without an install target, take the programs and libraries that the build made.
		find . -type f -newer /build/recipe.sh -name '*.so*' -exec install -D -t /out/usr/local/lib {} +
		find . -type f -newer /build/recipe.sh -perm -100 ! -name '*.so*' -exec install -D -t /out/usr/local/bin {} +
	fi
else
	echo "error: the source has no configure, configure.ac, meson.build, CMakeLists.txt or Makefile" >&2
	exit 1
fi
