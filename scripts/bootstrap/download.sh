# shellcheck shell=sh
# Downloads for first-python.sh, which sets $mirrors and the folder $work.
# shellcheck disable=SC2154
apt_helper=/usr/lib/apt/apt-helper
timeout=${PINLAB_TIMEOUT:-30}
snapshots=${PINLAB_SNAPSHOT:-http://snapshot.debian.org/archive}
[ "$snapshots" != off ] || snapshots=
answered=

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

# insist BASE PATH PATIENT: downloads into $work/download, or sets $cause. The pauses are those of downloads/pace.py.
insist() {
  attempts=0
  for pause in 1 2 4 8 15 30 60 60 60 60 0; do
    rm -f "$work/download"
    if output=$(get "$1/$2" "$work/download" 2>&1 </dev/null); then
      answered=$1
      return
    fi
    cause=$(printf '%s\n' "$output" | grep -E '^(E|curl|wget|lab): |ERROR|failed' | head -n 1)
    status=$(last 'HTTP/[0-9.]* ') asked=$(last '[Rr]etry-[Aa]fter:') attempts=$((attempts + 1))
    [ -z "$status" ] || answered=$1
    case $status in 408 | 429) ;; 4??) return 1 ;; esac
    if $3 && [ "$answered" = "$1" ]; then longest=900; else longest=10; fi
    [ "${asked:-0}" -le $longest ] && [ "$pause" != 0 ] && { [ $longest = 900 ] || [ $attempts -lt 2 ]; } || return 1
    [ "${asked:-0}" -le "$pause" ] || pause=$asked
    [ "$pause" -le 5 ] || echo "Waiting $pause s for a busy server" >&2
    sleep "$pause"
  done
}

# fetch PATH SHA256 SNAPSHOT FILE
fetch() {
  intact "$4" "$2" && return
  causes=
  bases=$(printf '%s\n' "$mirrors" ${snapshots:+"$snapshots/debian/$3"})
  for base in $bases; do
    case $bases in *"$base") patient=true ;; *) patient=false ;; esac
    if insist "$base" "$1" $patient; then
      cause="wrong SHA-256"
      if intact "$work/download" "$2"; then
        mkdir -p "${4%/*}"
        mv -f "$work/download" "$4"
        return
      fi
    fi
    causes="$causes
  $base: ${cause:-it failed}"
  done
  die "cannot fetch ${1##*/}$(printf %s "${causes:-: no mirror is known}" | sed 's,//[^/ ]*@,//,g')
Check the network, or set PINLAB_MIRROR to a Debian mirror that has this file."
}
