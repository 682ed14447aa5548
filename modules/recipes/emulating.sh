# shellcheck shell=busybox disable=SC2154
# Runs the recipe $emulated so that the guest's programs work in it. $emulation has the first arguments of foreign-exec.
set -euf
IFS='
'
# shellcheck disable=SC2086
exec "$supervisor/usr/local/bin/foreign-exec" $emulation "$busybox" sh "$emulated"
