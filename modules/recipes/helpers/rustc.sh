#!/bin/sh
# cargo's RUSTC_WRAPPER: adds the lines of /build/rustflags. Any setting of cargo's would replace some of the project's.

# They are for the guest, and so not for a build script of another architecture.
case ${CARGO_BUILD_TARGET:+crossing}:" $* " in crossing:*' --target '* | :*) ;; *) exec "$@" ;; esac
while IFS= read -r flag; do set -- "$@" "$flag"; done </build/rustflags
for argument; do
	shift
	case $argument in
	# As in compiler.sh.
	target-cpu=native | -Ctarget-cpu=native)
		case $(uname -m) in x86_64) argument=${argument%=*}=haswell ;; *) argument=${argument%=*}=neoverse-n1 ;; esac
		;;
	# The standard library's #[bench] is unstable.
	--test) export RUSTC_BOOTSTRAP=1 ;;
	esac
	set -- "$@" "$argument"
done
exec "$@"
