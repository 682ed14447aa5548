# shellcheck shell=sh
# Builds OpenSSL's shared libraries from the source in the working directory, and installs them under /out.
# Arguments are options of Configure, such as no-asm. Needs CFLAGS and JOBS.

fail() {
	echo "openssl: $*" >&2
	exit 1
}

perl ./Configure "linux-$(uname -m)" --prefix=/usr/local --libdir=lib --openssldir=/usr/lib/ssl shared no-tests \
	enable-ec_nistp_64_gcc_128 "$@"
make -j"$JOBS" build_generated
# Since 3.0 the static libraries have objects of their own, which would double the time.
libraries=$(sed -n 's/^INSTALL_SHLIBS=//p' Makefile)
# shellcheck disable=SC2086
make -j"$JOBS" $libraries libcrypto.pc libssl.pc openssl.pc

prefix=/out/usr/local
for library in $libraries; do
	install -D "$library" "$prefix/lib/$library"
	ln -s "$library" "$prefix/lib/${library%%.so*}.so"
done
install -D -m 644 -t $prefix/include/openssl include/openssl/*.h
mkdir $prefix/lib/pkgconfig
version=$(sed -n 's/^Version: //p' openssl.pc)
while read -r name links; do
	printf 'Name: %s\nDescription: OpenSSL\nVersion: %s\nLibs: -L/usr/local/lib %s\n' "$name" "$version" "$links" \
		>"$prefix/lib/pkgconfig/$name.pc"
done <<'END'
libcrypto -lcrypto
libssl    -lssl
openssl   -lssl -lcrypto
END

case " $* " in
*" no-asm "*) ! nm $prefix/lib/libcrypto.so | grep -qE 'aes(ni|_v8)_encrypt' || fail "no-asm left AES instructions in the library" ;;
esac
readelf --sections $prefix/lib/libssl.so | grep -q '\.debug_info' || fail "the library has no debug information"
