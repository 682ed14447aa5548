# shellcheck shell=sh
# Builds a kernel, and installs it as Debian's image and headers packages would.
# An argument is an option (CONFIG_NAME=VALUE; the last one counts), or a configuration of the kernel's own to
# start from (defconfig). Without one, all that no option names is off.
export KCFLAGS="$EXTRA_CFLAGS" KBUILD_BUILD_USER=pinlab KBUILD_BUILD_HOST=pinlab KBUILD_BUILD_VERSION=1
export KBUILD_BUILD_TIMESTAMP='Thu Jan  1 00:00:01 UTC 1970'
unset CFLAGS CXXFLAGS LDFLAGS EXTRA_CFLAGS LIBRARY_PATH LD_RUN_PATH

bases=
: >/build/given
for argument; do
	case $argument in
	CONFIG_*=*) printf '%s\n' "$argument" >>/build/given ;;
	*config) bases="$bases $argument" ;;
	*)
		echo "error: the kernel's flag '$argument' is neither CONFIG_NAME=VALUE nor a target such as defconfig" >&2
		exit 1
		;;
	esac
done
tac /build/given | awk -F = '!seen[$1]++' | tac >/build/options

# The user's own tree may have been built in.
if [ -e .config ]; then make -s mrproper; fi
if [ -z "$bases" ]; then
	make -s allnoconfig KCONFIG_ALLCONFIG=/build/options
else
	for base in $bases; do make -s "$base"; done
	cat /build/options >>.config
	make -s olddefconfig 2>/dev/null
fi

# Kconfig drops without a word an option that is misspelt, or whose dependencies are off.
awk -F = '
	NR == FNR { actual[$1] = $0; next }
	{ found = $1 in actual ? actual[$1] : $1 "=n" }
	found != $0 { print "error: " $0 " did not take effect; the kernel has " found; failed = 1 }
	END {
		if (failed) print "error: check each name, and turn on what it depends on in its Kconfig file"
		exit failed
	}' .config /build/options >&2

make -j "$JOBS"
release=$(make -s kernelrelease)
modules=/out/usr/lib/modules/$release
headers=/out/usr/src/linux-headers-$release
mkdir -p /out/boot "$modules" "$headers"
image=$(make -s image_name)
arch=${image%/boot/*}
# On ARM the compressed image cannot unpack itself, and Debian installs the plain one too.
cp "${image%.gz}" "/out/boot/vmlinuz-$release"
cp .config "/out/boot/config-$release"
cp System.map "/out/boot/System.map-$release"
if grep -q '^CONFIG_MODULES=y' .config; then
	make -s modules_install MODLIB="$modules" INSTALL_MOD_STRIP=1 DEPMOD=true
	rm -f "$modules/build" "$modules/source"
	ln -s "../../../src/linux-headers-$release" "$modules/build"
	# What building a module outside the tree reads.
	find .config Makefile Module.symvers include scripts "$arch"/Makefile* "$arch/include" tools/objtool/objtool \
		! -type d ! -name '*.o' ! -name '.*.cmd' 2>/dev/null | tar -cf - -T - | tar -xf - -C "$headers"
fi
