#!/bin/sh
# Runs guile-stream.scm, as compiled, on the bindings of this node.
bindings=/usr/local/lib/guile-gnutls
exec guile --no-auto-compile -L $bindings -C $bindings \
	-c '(load-compiled "/usr/local/lib/guile-stream/guile-stream.go")' "$@"
