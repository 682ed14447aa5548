# shellcheck shell=sh
# Finds the unpacked, pinned tools. The caller sets $scripts.
: "${scripts:?}"

pins=${scripts%/*}/profiles/pins
case $(uname -sm) in
  'Linux x86_64') lock=$pins/trixie.json ;;
  'Linux aarch64') lock=$pins/trixie.arm64.json ;;
  *)
    echo "lab: this machine is $(uname -sm), and the pins are for Linux on x86_64 and aarch64; run the lab on one of those" >&2
    exit 1
    ;;
esac
cache=${PINLAB_CACHE:-${XDG_CACHE_HOME:-${HOME:?set HOME or PINLAB_CACHE}/.cache}/pinlab}
case $cache in /*) ;; *) cache=$PWD/$cache ;; esac

# find_tools SET...: sets $tools to a tree that holds those sets of sets.toml.
# Every start pays for this, so it is one checksum and one look at a link that is named after it.
find_tools() {
  key=$({
    printf '%s\n' "$cache" "$*"
    cat "$lock" "$pins/sets.toml" "$scripts/pinlab/tools/trees.py"
  } | sha256sum)
  tools=$cache/tools/by-lock/${key%% *}
  if [ ! -x "$tools/usr/bin/python3" ]; then
    sh "$scripts/bootstrap/first-python.sh" "$lock" "$cache" "$tools" "$@"
  fi
  # Byte-code is cached by path, and should outlive a change to some other pin.
  tools=$(CDPATH='' cd -P "$tools" && pwd)
}
