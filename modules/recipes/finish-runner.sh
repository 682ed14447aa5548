# shellcheck shell=busybox disable=SC2154
# Ends the unpacking of the runner's tree. The store is read-only, so Python could never cache byte-code.
PYTHONHOME=$out/usr PYTHONDONTWRITEBYTECODE=1 run_from "$out" /usr/bin/python3 -m compileall -qq -s "$out" \
	--invalidation-mode unchecked-hash -x '/(test|tests|dns|v1|pydoc_data)/' "$out/usr/lib/python3" "$out"/usr/lib/python3.13
