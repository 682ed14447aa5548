"""A TLS library loads a trust store, and then verifies its first certificate."""

import json

import memcheck

ROOTS, STORE = "/usr/local/share/pinlab/roots", "/dev/shm/store"
CURVE_POINTS = 25
count, layout = int(lab.axes["roots"]), lab.axes["layout"]
pooled = int(machine.succeed(f"wc -l <{ROOTS}/order"))
assert 1 <= count <= pooled, f"the axis 'roots' takes 1 to {pooled}, not {count}"

# The issuer of the known certificate comes last, and all lie in memory, on any back end.
machine.succeed(
    f"mkdir -p {STORE}/folder; cd {ROOTS}/pool; "
    f"{{ head -n {count} ../order | sed 1d; head -n 1 ../order; }} >{STORE}/names; "
    f"xargs -a {STORE}/names cp -t {STORE}/folder; "
    f"xargs -a {STORE}/names cat >{STORE}/bundle; "
    f"sed 's|^|{STORE}/folder/|' {STORE}/names >{STORE}/files"
)
command = f"load-roots {layout} {STORE}/{layout} {ROOTS}/known.pem {ROOTS}/stranger.pem"

CALLS = {"x86_64": (257, 0), "aarch64": (56, 63)}[lab.arch]
with lab.perf(machine, "load"), lab.bpftrace(machine, "reads.bt", *CALLS):
    report = json.loads(machine.succeed(command))

assert report["library"].startswith(f"{lab.prefix(lab.axes['tls'])}/lib/"), report["library"]
# libcrypto reads from a folder only the root that it needs.
on_demand = layout == "folder" and any(name in report["library"] for name in ("libssl", "libs2n"))
missing = (1 if on_demand else count) - report["held"]
unlawful = sum(int(place) < count for place in machine.succeed(f"cat {ROOTS}/unlawful").split())
assert missing in (0, unlawful), f"the store holds {report['held']} of {count} roots"
if missing:
    lab.warn(f"the library refused {missing} of Debian's roots: as many as have the serial number 0")

lab.record("roots_in_memory", report["held"], "certificates", better="neither")
lab.record_cost("instructions_per_root", count, "instructions/root")
lab.record_memory("allocations_per_root", "heap.allocations", count, "allocations")
lab.record_timed("time", (report["load_ns"] + report["verify_ns"]) / 1e6, "ms")

if layout == "files":
    done_at, step = [0, *report["progress_ns"]], max(count // CURVE_POINTS, 1)
    curve = [(n, (done_at[n] - done_at[n - step]) / step / 1e3) for n in range(step, count + 1, step)]
    lab.series("time_per_file", curve, "µs", x_unit="files")

if lab.axes["check"] == "leaks" and not lab.tracer:
    found = memcheck.run(machine, f"{command} leak" if lab.settings["leak"] else command)
    lab.artifact("valgrind.log").write_text(found.log)
    assert not found.lost_bytes, f"valgrind found {found.lost_bytes} bytes lost:\n{found.log[-3000:]}"
    assert not found.errors, f"valgrind found {found.errors} errors:\n{found.log[-3000:]}"
    lab.record("lost_bytes", found.lost_bytes, "B")
