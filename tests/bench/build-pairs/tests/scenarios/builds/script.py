"""Runs the job of the build's program, and checks its output. With `callgrind`, runs it under that instead."""

build = lab.axes["build"]
programs = f"{lab.prefix(build)}/bin"
machine.succeed(
    "cd /tmp; cat /usr/bin/bash /usr/bin/ip /usr/lib/x86_64-linux-gnu/libc.so.6 >data; head -c 1000000 data >part",
    """seq 20000 | sed 's/.*/{"id": &, "tags": ["a&", "b"]}/' >/tmp/json""",
)
# The command, and a test of its output in /tmp/out.
JOBS = {
    "lz4": ("lz4 -4 -c data", f"{programs}/lz4 -dc out | cmp - data"),
    "bzip2": ("bzip2 -c part", f"{programs}/bzip2 -dc out | cmp - part"),
    "lua": ("lua /etc/job.lua", "grep -x '317811.30000' out"),
    "xxhash": (f"xxhsum -H2 {'data ' * 40}", f"{programs}/xxhsum -c out"),
    "zstd": ("zstd --single-thread -5 -c data", f"{programs}/zstd -dc out | cmp - data"),
    "xz": ("xz -T1 -1 -c part", f"{programs}/xz -dc out | cmp - part"),
    "jq": ("jq -s 'map(.tags[0]) | unique | length' json", "grep -x 20000 out"),
    "sqlite": ("sqlite3 :memory: '.read /etc/job.sql'", "grep -x 50000 out"),
    "mawk": (
        "mawk '{ for (i = 1; i <= NF; i++) seen[$i] += length($i) } END { print NR }' json json json json json",
        "grep -x 100000 out",
    ),
    "lzip": ("lzip -1 -c part", f"{programs}/lzip -dc out | cmp - part"),
    "brotli": ("brotli -q 4 -c data", f"{programs}/brotli -dc out | cmp - data"),
}
# valgrind's processor has ERMS and ours has not, so there the C library would fill and copy by the byte.
CALLGRIND = (
    "env GLIBC_TUNABLES=glibc.cpu.hwcaps=-ERMS:glibc.cpu.x86_rep_stosb_threshold=0x7fffffff "
    "valgrind -q --tool=callgrind --callgrind-out-file=/tmp/theirs.out "
    "--separate-recs=1 --compress-strings=no --compress-pos=no --cache-sim=yes --I1=32768,8,64 --D1=32768,8,64"
)
command, check = JOBS[build.partition("-")[0]]
command = f"{CALLGRIND if lab.settings['callgrind'] else ''} {programs}/{command}"
# A shared host only ever adds time, so a repeat is the fastest of a few runs.
runs = 1 if lab.counting or lab.settings["callgrind"] else 7
fastest = min(
    lab.measure(machine, command.strip(), directory="/tmp", output="/tmp/out").seconds for _ in range(runs)
)
machine.succeed(f"cd /tmp; {check}")
lab.record_timed("time", round(fastest * 1e9), "ns")
if lab.settings["callgrind"]:
    machine.copy_from_vm("/tmp/theirs.out")
