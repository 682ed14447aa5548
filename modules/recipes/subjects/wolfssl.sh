# shellcheck shell=sh
# Builds wolfSSL's shared library from the source in the working directory, and installs it under /out.
# Arguments are flags for configure, of which the later wins. Needs CFLAGS and JOBS.

library=/out/usr/local/lib/libwolfssl.so
options=/out/usr/local/include/wolfssl/options.h
# configure and libtool start thousands of shells, and dash starts faster than bash.
export CONFIG_SHELL=/bin/sh

fail() {
	echo "wolfssl: $*" >&2
	exit 1
}

defines() { grep -Eq "^#define $1( |\$)" "$options"; }
has_function() { nm "$library" | grep -Eq " [Tt] $1\$"; }
has_cpu_extensions() { objdump -d --no-show-raw-insn "$library" | grep -Eq 'aesenc|pclmul|sha256rnds|%ymm|\b(aese|pmull|sha256h)\b'; }

# Large static buffers lie inside the session, a whole record for each direction.
has_large_buffers() {
	echo 'int wolfSSL_GetObjectSize(void); int main(void) { return wolfSSL_GetObjectSize() < 2 * 16384; }' |
		cc -x c -o /tmp/object-size - -x none "$library" || fail "cannot link against the library"
	LD_LIBRARY_PATH=${library%/*} /tmp/object-size
}

# Prints enable, disable, or nothing if the flags leave FEATURE alone.
# Usage: wish FEATURE FLAG...
wish() {
	feature=$1 last=
	shift
	for flag; do
		case $flag in
		"--disable-$feature" | "--enable-$feature=no") last=disable ;;
		"--enable-$feature" | "--enable-$feature="*) last=enable ;;
		esac
	done
	echo "$last"
}

autoreconf --install --force
# The reproducible build asks for -g0, which the later -g in CFLAGS overrides.
./configure --prefix=/usr/local --enable-option-checking=fatal --enable-reproducible-build \
	--enable-shared --disable-static --disable-dependency-tracking --disable-examples --disable-crypttests "$@"
make -j"$JOBS"
make install DESTDIR=/out
# --enable-crypttests builds it, and nothing installs it.
if [ -e wolfcrypt/benchmark/benchmark ]; then
	./libtool --mode=install install -D wolfcrypt/benchmark/benchmark /out/usr/local/bin/benchmark
fi
rm -rf /out/usr/local/lib/libwolfssl.la /out/usr/local/share

# configure refuses an unknown flag, but lets one flag cancel another in silence. So look at the result.
while read -r name check evidence; do
	found=disable
	if "$check" "$evidence"; then found=enable; fi
	wanted=$(wish "$name" "$@")
	[ "${wanted:-$found}" = "$found" ] || fail "--$wanted-$name had no effect (judged by $evidence)"
done <<'EOF'
aesni          has_function AES_GCM_encrypt(_aesni)?
armasm         defines      WOLFSSL_ARMASM
curve25519     has_function wc_curve25519_shared_secret
ed25519        has_function wc_ed25519_sign_msg
fasthugemath   has_function fp_mul_comba64
fastmath       has_function fp_mul
harden         defines      WC_RSA_BLINDING
intelasm       has_function chacha_encrypt_avx2
opensslall     defines      OPENSSL_ALL
session-ticket has_function wolfSSL_CTX_UseSessionTicket
singlethreaded defines      SINGLE_THREADED
sp             defines      WOLFSSL_HAVE_SP_(RSA|ECC)
sp-asm         defines      WOLFSSL_SP_ASM
staticmemory   defines      WOLFSSL_STATIC_MEMORY
tls13          has_function wolfTLSv1_3_client_method
EOF

if [ "$(wish asm "$@")" = disable ]; then
	defines WOLFSSL_NO_ASM || fail "--disable-asm had no effect (judged by WOLFSSL_NO_ASM)"
	! has_cpu_extensions || fail "--disable-asm left instructions of CPU extensions in the library"
fi
case " $CFLAGS " in
*" -DLARGE_STATIC_BUFFERS "*) has_large_buffers || fail "-DLARGE_STATIC_BUFFERS had no effect (judged by a session's size)" ;;
esac
readelf --sections "$library" | grep -q '\.debug_info' || fail "the library has no debug information"
