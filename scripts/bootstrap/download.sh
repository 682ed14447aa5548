# shellcheck shell=sh
# Downloads for first-python.sh, which sets $here, $mirrors and the folder $work.
# shellcheck disable=SC2154
apt_helper=/usr/lib/apt/apt-helper
timeout=${PINLAB_TIMEOUT:-30}
snapshots=${PINLAB_SNAPSHOT:-http://snapshot.debian.org/archive}
[ "$snapshots" != off ] || snapshots=
# shellcheck source=scripts/bootstrap/retries.conf
. "$here/retries.conf"

# get URL FILE: prints the answer's headers, and any error. apt comes first because it knows the machine's proxy.
get() {
  if [ -x "$apt_helper" ]; then
    "$apt_helper" -qq -o APT::Sandbox::User="$(id -un 2>/dev/null || echo root)" -o Acquire::Retries=0 \
      -o Acquire::http::Timeout="$timeout" -o Debug::Acquire::http=true -o Debug::Acquire::https=true \
      download-file "$1" "$2"
  elif have curl; then
    curl -fsSL -D - --connect-timeout "$timeout" --speed-time "$timeout" --speed-limit 1 -o "$2" "$1"
  elif have wget; then
    wget -nv -S -t 1 -T "$timeout" -O "$2" "$1"
  else
    echo "lab: nothing to download with: install curl or wget"
    return 1
  fi
}

intact() { [ -f "$1" ] && [ "$(sha256sum <"$1")" = "$2  -" ]; }

# last PATTERN: the number after it in the last such line of $output.
last() { printf '%s\n' "$output" | sed -n "s|^ *$1 *\([0-9][0-9]*\)\([^0-9].*\)\{0,1\}\$|\1|p" | tail -n 1; }

# from_any PATH SHA256 SNAPSHOT: asks each server once for $work/download. Sets $causes, and $busy to any Retry-After or 0.
from_any() {
  causes='' busy=''
  for base in $mirrors ${snapshots:+"$snapshots/debian/$3"}; do
    rm -f "$work/download"
    if output=$(get "$base/$1" "$work/download" 2>&1 </dev/null); then
      intact "$work/download" "$2" && return
      cause="wrong SHA-256"
    else
      cause=$(printf '%s\n' "$output" | grep -E '^(E|curl|wget|lab): |ERROR|failed' | head -n 1)
      case $(last 'HTTP/[0-9.]* ') in 408 | 429 | 5??) busy=$(last '[Rr]etry-[Aa]fter:') busy=${busy:-0} ;; esac
    fi
    causes="$causes
  $base: ${cause:-it failed}"
  done
  return 1
}

# fetch PATH SHA256 SNAPSHOT FILE: tries twice, and goes on while a server is busy.
fetch() {
  intact "$4" "$2" && return
  spare=true
  for pause in $patient_pauses ''; do
    if from_any "$@"; then
      mkdir -p "${4%/*}"
      mv -f "$work/download" "$4"
      return
    fi
    if [ -z "$pause" ] || [ -z "$busy$spare" ] || [ "${busy:-0}" -gt "$longest_retry_after" ]; then break; fi
    pause=$((${busy:-0} > pause ? busy : pause)) spare=''
    [ "$pause" -le "$worth_saying" ] || echo "Waiting $pause s for a busy server" >&2
    sleep "$pause"
  done
  die "cannot fetch ${1##*/}$(printf %s "${causes:-: no mirror is known}" | sed 's,//[^/ ]*@,//,g')
Check the network, or set PINLAB_MIRROR to a Debian mirror that has this file."
}
