# shellcheck shell=bash disable=SC2154
# Copies data.tar.xz out of $deb with shell built-ins alone: no tool exists before this one is unpacked.
# Nix checks the result against the pinned hash.
export LC_ALL=C
{
	while IFS= read -r line; do
		case $line in *data.tar.xz*\`) break ;; esac
	done
	while IFS= read -r -d '' piece; do
		printf '%s\0' "$piece"
	done
	printf '%s' "$piece"
} <"$deb" >"$out"
