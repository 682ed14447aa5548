#!/bin/sh
# Prints the Debian mirrors to try, one a line: $PINLAB_MIRROR, else those that apt uses.
# shellcheck disable=SC2016 # apt expands $(FIELD).
set -euf

# Mirrors whose lists are at hand say who they are.
by_release_file() {
  apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' 'Identifier: Packages'
}

# Before the first `apt-get update` there are only the sources files to go by.
by_sources() {
  apt-get indextargets --no-release-info --format '$(REPO_URI) $(RELEASE)' 'Component: main' 'Identifier: Packages' |
    awk '$2 ~ /^(bullseye|bookworm|trixie|forky|duke|sid|(old|un)*stable|testing)$/ &&
         $1 ~ /(\/debian\/?|\/debian\.list\/?)$/ { print $1 }'
}

if [ -n "${PINLAB_MIRROR-}" ]; then
  mirrors=$PINLAB_MIRROR
elif command -v apt-get >/dev/null 2>&1; then
  mirrors=$(by_release_file 2>/dev/null) || true
  [ -n "$mirrors" ] || mirrors=$(by_sources 2>/dev/null)
else
  mirrors=
fi

for mirror in $mirrors; do
  mirror=${mirror%/}
  case $mirror in
    mirror+file:*) awk '/^https?:/ { sub(/\/$/, "", $1); print $1 }' "${mirror#mirror+file:}" ;;
    *) printf '%s\n' "$mirror" ;;
  esac
done | awk '!seen[$0]++'
