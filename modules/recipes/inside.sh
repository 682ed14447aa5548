# shellcheck shell=sh
# The first thing to run in a build's root: unpacks and patches the source, then hands over to the recipe.
set -eu
cd /build

if [ ! -d source ]; then
	mkdir source
	for archive in sources/*.orig.tar.*; do
		[ -e "$archive" ] || continue
		tar -xf "$archive" -C source --strip-components=1 --no-same-owner --no-same-permissions
	done
fi
cd source
for patch in ../patches/*; do
	[ -e "$patch" ] || continue
	echo "applying ${patch#*-}"
	# A patch saved on Windows has CRLF throughout; patch(1) strips that by itself.
	patch -p1 --batch --forward --fuzz=0 --no-backup-if-mismatch <"$patch" || {
		find . -name '*.rej' -exec cat {} +
		echo "error: ${patch#*-} does not apply to this source" >&2
		exit 1
	}
done

export CFLAGS="-O2 -g -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer${EXTRA_CFLAGS:+ $EXTRA_CFLAGS}"
export LDFLAGS="-Wl,-rpath,/usr/local/lib -Wl,--build-id"
while IFS= read -r flag; do
	if [ -n "$flag" ]; then set -- "$@" "$flag"; fi
done </build/flags
exec sh -eu /build/recipe.sh "$@"
