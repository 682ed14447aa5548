# shellcheck shell=sh
# The recipe of every program: its own Makefile. A pinned source, if it has one, is in /build/source.
export CFLAGS="$CFLAGS -Wall -Wextra -Werror"
export CPATH=/build/programs/include
exec make -C "/build/programs/$PROGRAM" -j "$JOBS" install DESTDIR=/out PREFIX=/usr/local SUBJECT="$SUBJECT"
