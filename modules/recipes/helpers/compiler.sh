#!/bin/sh
# Runs a compiler with the lines of /build/cc/first before the project's arguments and those of /build/cc/last after
# them, and leaves /build/cc/reached once these have had an effect. See compilers.sh and project.sh.
compiler=/usr/compilers/@NAME@ state=/build/cc
compiles=false links=true objects=false

# A build must not depend on its host. Every guest's processor has these instructions.
portable() {
	case $(uname -m)$argument in
	x86_64-march=* | x86_64-mtune=*) argument=${argument%=*}=haswell ;;
	aarch64-march=*) argument=-march=armv8.2-a+crypto+dotprod+fp16+rcpc ;;
	aarch64-mcpu=*) argument=-mcpu=neoverse-n1+crypto ;;
	aarch64-mtune=*) argument=-mtune=neoverse-n1 ;;
	esac
}

for argument; do
	shift
	case $argument in
	# It would take the functions' names away.
	-s | -Wl,-s) continue ;;
	-m*=native) portable ;;
	-c | -S | -E) links=false ;;
	-*) ;;
	*.[cCsS] | *.cc | *.c[px][px] | *.c++) compiles=true ;;
	*.o) objects=true ;;
	esac
	set -- "$@" "$argument"
done

while IFS= read -r flag; do set -- "$flag" "$@"; done <$state/first
while IFS= read -r flag; do
	argument=$flag
	case $argument in -m*=native) portable ;; esac
	set -- "$@" "$argument"
	case $compiles:$links:$objects:$flag in
	true:* | *:true:true:-Wl,* | *:true:true:-[lL]* | *:true:true:-fuse-ld=*) : >$state/reached ;;
	esac
done <$state/last
# Each command gets all flags, also those for linking.
case $compiler in *clang*) set -- -Qunused-arguments "$@" ;; esac
exec $compiler "$@"
