# shellcheck shell=sh
# Builds the commands of a Go module or workspace offline, and installs them under /out. Runs under project.sh.
# Compiler flags are those of `go build`. Arguments are packages, by default all. With --test, their tests and
# benchmarks are built, as PACKAGE.test.

PATH=$(echo /usr/lib/go-*/bin):$PATH
export GOCACHE=/build/go-cache GOMODCACHE=/build/go-modules GOPROXY=file:///build/dependencies/modules
export GOSUMDB=off GOTOOLCHAIN=local GOFLAGS='-buildvcs=false -modcacherw'
# Go itself may be of another architecture than the guest, and would then turn cgo off.
GOARCH=$(uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/')
export GOARCH CGO_ENABLED=1

: >/build/cc/last
cp /build/cflags /tmp/options
: >/tmp/patterns
tests=false wanted='eq .Name "main"' previous=
for flag; do
	case $previous:$flag in
	*:--test) tests=true wanted='or .TestGoFiles .XTestGoFiles' ;;
	*:-* | --tags:* | --mod:* | --pgo:* | --*flags:*) printf '%s\n' "$flag" >>/tmp/options ;;
	*) printf '%s\n' "$flag" >>/tmp/patterns ;;
	esac
	previous=$flag
done

# Lists hold one item a line.
IFS='
'
set -f
# shellcheck disable=SC2046
set -- -p "$JOBS" $(cat /tmp/options)

if [ "$PROGRAM" = dependencies ]; then
	cp -R /build/dependencies/skeleton/. /build/source
	# What does not build here is built with the project, or fails there with the whole message.
	# shellcheck disable=SC2046
	go build "$@" $(go list -e -f '{{if not .Incomplete}}{{.ImportPath}}{{end}}' $(cat /build/dependencies/packages)) || :
	mkdir -p $GOCACHE
	tar -cf /out/built.tar --sort=name --mtime=@2 --owner=0 --group=0 -C /build go-cache
	exit
fi

tar -xf /built.tar -C /build --no-same-owner
patterns=$(cat /tmp/patterns)
if [ -z "$patterns" ] && [ -f go.work ]; then patterns=$(go list -m -f '{{.Dir}}/...'); fi
# A line for each package: its name, its folder, and how to ask for it. Two of one name get their folders' paths.
# shellcheck disable=SC2086
go list "$@" -f "{{if $wanted}}{{.ImportPath}}	{{.Dir}}	{{join .GoFiles \" \"}}{{end}}" ${patterns:-./...} >/tmp/listed
perl -F'\t' -le '
	my ($path, $folder, $files) = @F;
	my $loose = $path eq "command-line-arguments";
	my $name = $loose ? $files =~ s/\.go.*//r : $path =~ s{(?<=.)/v[0-9]+$}{}r =~ s{.*/}{}r;
	push @{$named{$name}}, [$folder, $loose ? "" : $path];
	END {
		for my $name (sort keys %named) {
			for (@{$named{$name}}) {
				my $long = $_->[0] =~ s{^/build/source/?}{}r =~ tr{/}{-}r;
				print join "\t", @{$named{$name}} > 1 && $long || $name, @$_;
			}
		}
	}' /tmp/listed >/tmp/packages
[ -s /tmp/packages ] || {
	echo "error: these packages have no $(if $tests; then echo tests; else echo 'command; the flag --test builds their benchmarks'; fi)" >&2
	exit 1
}
# shellcheck disable=SC2086
while IFS='	' read -r name folder package; do
	if $tests; then
		go test -c "$@" -o /tmp/built ${package:-$patterns}
		sh /build/helpers/install-benchmark.sh /tmp/built "$name.test" "$folder"
	else
		go build "$@" -o "/out/usr/local/bin/$name" ${package:-$patterns}
	fi
done </tmp/packages
