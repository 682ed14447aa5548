# shellcheck shell=busybox disable=SC2154
# Gives another Debian release ($tree) a root of its own, and puts the commands of $asked on the PATH.
# shellcheck source=modules/recipes/common.sh
. "$common"

home=/opt/releases/$suite
copy_tree "$tree" "$out$home"
mkdir -p "$out/usr/local/bin"
for command in $(cd "$asked" && find usr/bin usr/sbin ! -type d 2>/dev/null); do
	printf '#!/bin/sh\nexec /usr/local/bin/pinlab-enter %s "/%s" "$@"\n' "$home" "$command" \
		>"$out/usr/local/bin/${command##*/}"
	chmod 755 "$out/usr/local/bin/${command##*/}"
done
