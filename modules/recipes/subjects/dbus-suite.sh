# shellcheck shell=sh
# Builds dbus with its assertions and all its tests. They run from the build's own folders, so those are installed.
# Arguments are flags for Meson. Needs CFLAGS and JOBS.

meson setup /build/objects --prefix=/usr/local --libdir=lib --localstatedir=/var --buildtype=plain \
	--auto-features=disabled -Depoll=enabled -Dinotify=enabled -Dstats=true -Druntime_dir=/run \
	-Dsession_socket_dir=/tmp -Dasserts=true -Dintrusive_tests=true -Dmodular_tests=enabled "$@"
meson compile -C /build/objects -j "$JOBS"
find /build/objects \( -name '*.p' -o -name '*.a' -o -name meson-logs -o -name meson-private -o -name '.ninja_*' \) \
	-prune -exec rm -r {} +
mkdir /out/build
cp -R /build/objects /build/source /out/build
