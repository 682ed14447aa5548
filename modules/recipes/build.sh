# shellcheck shell=busybox disable=SC2154
# Builds a variant or a program in a root stacked from $trees (the first on top). Inside, inputs are under
# /build and the result goes to /out, so no store path can reach the result.
# shellcheck source=modules/recipes/common.sh
. "$common"

mkdir -p "$out" build/sources build/patches build/programs build/helpers tmp root skeleton
for folder in build out tmp dev proc; do mkdir skeleton/$folder; done

# A store name is a hash, a dash and the file's own name.
for archive in $archives; do
	file=${archive##*/}
	cp "$archive" "build/sources/${file#*-}"
done
number=100
for patch in $patches; do
	file=${patch##*/}
	cp "$patch" "build/patches/$number-${file#*-}"
	number=$((number + 1))
done
for folder in $folders; do
	file=${folder##*/}
	copy_tree "$folder" "build/programs/${file#*-}"
done
for helper in $helpers; do
	file=${helper##*/}
	cp "$helper" "build/helpers/${file#*-}"
done
if [ -n "$sourceTree" ]; then copy_tree "$sourceTree" build/source; fi
if [ -n "${dependencies-}" ]; then
	tar -xof "$dependencies" -C build
	mv build/top build/dependencies
fi
cp "$inside" build/inside.sh
cp "$recipe" build/recipe.sh
printf '%s\n' "$flags" >build/flags

set -- /usr/bin/env -i PATH=/usr/local/bin:/usr/bin:/usr/sbin HOME=/tmp LC_ALL=C TZ=UTC SOURCE_DATE_EPOCH=1 \
	JOBS="$cores" SUBJECT="$subject" PROGRAM="$program" EXTRA_CFLAGS="$cflags" \
	/bin/sh /build/inside.sh "$sourceFolder"

export scratch
if unshare -r -m true 2>/dev/null; then
	unshare -r -m sh "$enter" mount "$@"
elif unshare -m -n true 2>/dev/null; then
	unshare -m -n sh "$enter" mount "$@"
elif [ "$(id -u)" = 0 ]; then
	sh "$enter" copy "$@"
else
	die "this build needs a user namespace or root; 'lab doctor' names the setting"
fi
[ -n "$(ls -A "$out")" ] || die "the recipe installed nothing under /out"
