# shellcheck shell=sh disable=SC2086
# Runs in the unpacked and patched source, and installs under /out/usr/local.
install -D -m 644 -t /out/usr/local/include ini.h
mkdir /out/usr/local/lib
cc $CFLAGS $LDFLAGS -shared -fPIC -o /out/usr/local/lib/libinih.so ini.c
