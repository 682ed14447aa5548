#!/bin/sh
# reproduce [--out DIR]: runs the result in this folder again, and says whether it is identical.
# It needs no network and no pinlab. It runs the code in this folder, so use it only if you trust that.
set -eu
here=$(readlink -f -- "$0")
here=${here%/*}
scripts=$here/pinlab/scripts
# shellcheck source=scripts/bootstrap/tools.sh
. "$scripts/bootstrap/tools.sh"

# The pinned Python comes from these files too. Each is checked against its pin before use.
for file in "$here"/pinned/*/*; do
  target=$cache/downloads/${file#"$here"/pinned/}
  if [ ! -f "$target" ]; then
    mkdir -p "${target%/*}"
    ln "$file" "$target" 2>/dev/null || { cp "$file" "$target.$$" && mv "$target.$$" "$target"; }
  fi
done
exec "$scripts/lab" reproduce "$here" "$@"
