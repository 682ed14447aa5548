# shellcheck shell=busybox disable=SC2154
# Fetches the crates that $source locks, with the cargo of $tools, and packs them as `lab fetch` does.
# Nix gives it the network, and checks the result against the pinned hash.
# shellcheck source=modules/recipes/common.sh
. "$common"

libraries=$tools/usr/lib/$hostTriplet
mkdir -p tools/usr/bin work
for program in cargo rustc; do
	cat >tools/usr/bin/$program <<END
#!$scratch/.applets/sh
exec "$libraries/$hostLoader" --library-path "$libraries:$tools/usr/lib" "$tools/usr/bin/$program" "\$@"
END
	chmod +x tools/usr/bin/$program
done
# The certificates that Nix trusts, where it shows them to a build.
for certificates in "${NIX_SSL_CERT_FILE-}" /etc/ssl/certs/ca-certificates.crt "$tools/etc/ssl/certs/ca-certificates.crt"; do
	if [ -s "$certificates" ]; then break; fi
done
copy_tree "$source" source

cd work
export HOME="$scratch" CARGO_HTTP_CAINFO="$certificates" PYTHONHOME="$runner/usr" PYTHONPATH="$modulePath" PYTHONUTF8=1
run_from "$runner" /usr/bin/python3 -B -m pinlab.upstream.in_nix "$scratch/tools" "$scratch/source" "$buildFolder" "$out"
