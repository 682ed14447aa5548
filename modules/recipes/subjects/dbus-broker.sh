# shellcheck shell=sh
# Builds dbus-broker and its launcher, and installs them under /out. Arguments are flags for Meson.

meson setup /build/objects --prefix=/usr/local --libdir=lib --buildtype=plain --wrap-mode=nodownload "$@"
# By name, since the default target has a hundred test programs.
meson compile -C /build/objects -j "$JOBS" dbus-broker:executable dbus-broker-launch:executable
install -D -t /out/usr/local/bin /build/objects/src/dbus-broker /build/objects/src/dbus-broker-launch
