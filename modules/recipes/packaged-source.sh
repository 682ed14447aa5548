# shellcheck shell=busybox disable=SC2154
# Takes the source archive out of $deb, a binary package that holds the source $package in /usr/src.
# shellcheck source=modules/recipes/common.sh
. "$common"

ar p "$deb" data.tar.xz | xzcat | tar -xOf - "./usr/src/$package.tar.xz" >"$out"
