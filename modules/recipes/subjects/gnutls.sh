# shellcheck shell=sh
# Builds GnuTLS's shared library, and none of its tools, from the source in the working directory.
# Arguments are flags for configure, of which the later wins. Needs CFLAGS and JOBS.

library=/out/usr/local/lib/libgnutls.so
# configure and libtool start thousands of shells, and dash starts faster than bash.
export CONFIG_SHELL=/bin/sh

fail() {
	echo "gnutls: $*" >&2
	exit 1
}

defines() { grep -q "^#define $1 " config.h; }
has_function() { nm "$library" | grep -Eq " [Tt] $1\$"; }

if [ ! -f configure ]; then
	for file in gnulib/gnulib-tool cligen/cligen.mk devel/nettle/configure.ac devel/libtasn1/configure.ac; do
		grep -qs "path = ${file%/*}\$" .gitmodules || continue
		[ -f "$file" ] || fail "the source has no configure, and lacks the submodule ${file%/*} to make one." \
			"Run 'git submodule update --init' there, and name the working tree, not a revision"
	done
	# A build has no network, and makes no manual.
	echo 'AC_DEFUN([GTK_DOC_CHECK], [AM_CONDITIONAL([ENABLE_GTK_DOC], [false])])' >m4/gtk-doc.m4
	GTKDOCIZE=true WGET=true ./bootstrap --no-git --skip-po --gnulib-srcdir=gnulib
elif [ -n "$(find . -newer /build/recipe.sh \( -name '*.am' -o -name '*.ac' -o -name '*.m4' \))" ]; then
	AUTOPOINT=true GTKDOCIZE=true autoreconf --install
fi

# Releases differ in what can be left out. The warnings include the slow -fanalyzer.
known=$(./configure --help)
for flag in --disable-cxx --disable-dependency-tracking --disable-doc --disable-gcc-warnings --disable-guile \
	--disable-libdane --disable-maintainer-mode --disable-nls --disable-tests --disable-tools \
	--without-brotli --without-idn --without-p11-kit --without-tpm --without-tpm2 --without-zlib --without-zstd; do
	case $known in *-"${flag#--*-}"[[:space:]=[]*) set -- "$flag" "$@" ;; esac
done
./configure --prefix=/usr/local --enable-option-checking=fatal --enable-shared --disable-static \
	--with-default-trust-store-file=/etc/ssl/certs/ca-certificates.crt "$@"
make -j"$JOBS" -C gl
make -j"$JOBS" -C lib
make -C lib install DESTDIR=/out
rm /out/usr/local/lib/libgnutls.la

# configure refuses an unknown flag, but drops a feature in silence. So look at the result.
while read -r name check evidence; do
	wanted=
	for flag; do
		case $flag in
		"--disable-$name" | "--enable-$name=no") wanted=disable ;;
		"--enable-$name" | "--enable-$name="*) wanted=enable ;;
		esac
	done
	found=disable
	if "$check" "$evidence"; then found=enable; fi
	[ "${wanted:-$found}" = "$found" ] || fail "--$wanted-$name had no effect (judged by $evidence)"
done <<'EOF'
hardware-acceleration has_function (aesni_gcm|aes_v8)_encrypt
fips140-mode          defines      ENABLE_FIPS140
gost                  defines      ENABLE_GOST
ktls                  defines      ENABLE_KTLS
ocsp                  has_function gnutls_ocsp_req_init
srp-authentication    defines      ENABLE_SRP
EOF
readelf --sections "$library" | grep -q '\.debug_info' || fail "the library has no debug information"
