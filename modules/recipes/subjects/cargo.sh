# shellcheck shell=sh
# Builds a cargo package or workspace offline, and installs its programs and C libraries under /out. Runs under project.sh.
# Arguments are those of `cargo build`. Compiler flags that start with -C are rustc's, and the others cc's.

export CARGO_HOME=/build/cargo CARGO_TARGET_DIR=/build/target CARGO_INCREMENTAL=0 RUSTC_WRAPPER=/build/rustc
mkdir $CARGO_HOME
cp /build/dependencies/config.toml $CARGO_HOME
install /build/helpers/rustc.sh $RUSTC_WRAPPER

# rustc may be of another architecture than the guest. Build scripts and macros are then of its own.
host=$(rustc -vV | sed -n 's/^host: \([^-]*\).*/\1/p')
if [ "$host" != "$(uname -m)" ]; then
	CARGO_BUILD_TARGET=$(uname -m)-unknown-linux-gnu
	export CARGO_BUILD_TARGET PKG_CONFIG_ALLOW_CROSS=1
	export HOST_CC="/usr/compilers/$host-linux-gnu-gcc" HOST_CXX="/usr/compilers/$host-linux-gnu-g++"
	export "CARGO_TARGET_$(echo "$host" | tr '[:lower:]' '[:upper:]')_UNKNOWN_LINUX_GNU_LINKER=$HOST_CC"
fi

profile='' default=release
for flag; do
	case $profile:$flag in
	next:*) profile=$flag ;;
	*:--profile) profile=next ;;
	*:--profile=*) profile=${flag#*=} ;;
	*:--release) profile=release ;;
	*:--bench | *:--bench=* | *:--benches) default=bench ;;
	esac
done
if [ -z "$profile" ]; then set -- --profile $default "$@"; fi
profile=$(echo "${profile:-$default}" | tr a-z- A-Z_)
export "CARGO_PROFILE_${profile}_DEBUG=2" "CARGO_PROFILE_${profile}_STRIP=none" "CARGO_PROFILE_${profile}_SPLIT_DEBUGINFO=off"

sed -n '/^-C$/ { N; s/\n//; }; /^-C/p' /build/cflags >/build/rustflags
sed '/^-C$/N; /^-C/d' /build/cflags >/build/cc/last
export CFLAGS="$LAB_CFLAGS" CXXFLAGS="$LAB_CFLAGS"
set -- build --frozen --jobs "$JOBS" "$@"

if [ "$PROGRAM" = dependencies ]; then
	cp -R /build/dependencies/skeleton/. /build/source
	# What does not build here is built with the project, or fails there with the whole message.
	cargo "$@" --keep-going || :
	mkdir -p /build/target
	tar -cf /out/built.tar --sort=name --mtime=@2 --owner=0 --group=0 -C /build target cc
	exit
fi

tar -xf /built.tar -C /build --no-same-owner
# Newer than the skeleton's stubs.
find /build/source -name .git -prune -o -type f -exec touch {} +
cargo "$@" --message-format=json-render-diagnostics >/tmp/artefacts || {
	echo "If it needs a newer compiler than $(rustc --version), name the toolchain cargo/trixie-backports." >&2
	exit 1
}
perl /build/helpers/cargo-files.pl /tmp/artefacts >/tmp/files
[ -s /tmp/files ] || {
	echo "error: cargo built no program; choose one with the flag --bin, --example or --bench, or use --workspace" >&2
	exit 1
}
while read -r file && read -r name && read -r folder; do
	if [ -n "$folder" ]; then
		sh /build/helpers/install-benchmark.sh "$file" "$name" "$folder" CARGO_MANIFEST_DIR
	else
		install -D "$file" "/out/usr/local/$name"
	fi
done </tmp/files
