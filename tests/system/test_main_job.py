"""`scripts/lab run`, the README's first command."""

import json
import re

import pytest

from lab_cli import cells_in, lab, profile, run_cells, samples

ONE_CELL = ("tls-throughput", "--with", "tls=wolfssl-intelasm", "--seeds", "1")


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return tmp_path_factory.mktemp("main job é")


@pytest.fixture(scope="module")
def cells(out):
    return {cell["axes"]["tls"]: cell for cell in run_cells(out)}


def stacks(out, cell):
    """The workload's stacks on both nodes, with their sample counts."""
    lines = [
        line
        for trace in cell["traces"]
        if trace["tool"] == "perf"
        for line in (out / trace["path"]).read_text().splitlines()
    ]
    rows = [line.rsplit(" ", 1) for line in lines if line.startswith("tls-stream;")]
    return [(stack.split(";"), int(count)) for stack, count in rows]


def share(rows, pattern):
    matching = sum(count for frames, count in rows if any(re.fullmatch(pattern, frame) for frame in frames))
    return matching / sum(count for _, count in rows)


def test_it_leaves_a_cell_per_library_with_its_artefacts(out, cells):
    assert list(cells) == ["wolfssl-plain", "wolfssl-intelasm", "gnutls", "openssl"]
    assert (out / "report.html").stat().st_size > 10_000
    for cell in cells.values():
        assert (cell["status"], cell["backend"], cell["warnings"]) == ("ok", "exact", [])
        assert all((out / name).is_file() for name in cell["artifacts"])
        data = [out / name for name in cell["artifacts"] if name.endswith(".perf.data")]
        assert [file.read_bytes()[:8] for file in data] == [b"PERFILE2"] * 2


def test_splits_and_profiles_add_up_to_the_totals(out, cells):
    for cell in cells.values():
        for space in ("user", "kernel"):
            total = samples(cell, f"instructions.{space}")
            for split in ("region", "node"):
                parts = [
                    samples(cell, name)
                    for name in cell["metrics"]
                    if re.fullmatch(rf"{split}\..*\.{space}", name)
                ]
                assert [sum(column) for column in zip(*parts, strict=True)] == total
            rows = [counts for site, counts in profile(out, cell).instructions.items() if site.space == space]
            assert [sum(column) for column in zip(*rows, strict=True)] == total


def test_the_counts_are_steady_enough_to_rank_the_libraries(cells):
    for cell in cells.values():
        assert cell["provenance"]["scheduler"] == "steady"
        for metric, limit in (("instructions.kernel", 0.005), ("instructions_per_byte", 0.002)):
            counts = samples(cell, metric)
            assert len(counts) == 3 and (max(counts) - min(counts)) / 2 < limit * min(counts)


def test_more_seeds_reuse_those_that_have_run(cells, tmp_path):
    said = lab("run", *ONE_CELL[:3], "--seeds", "4", "--out", tmp_path).stderr
    assert not re.search(r"-seed-[123]\b", said)
    [cell] = cells_in(tmp_path)
    known = samples(cells["wolfssl-intelasm"], "instructions.total")
    assert (cell["seeds"], samples(cell, "instructions.total")[:3]) == ([1, 2, 3, 4], known)


def test_the_job_leads_with_cycles_and_names_their_processor(out, cells):
    assert all(cell["presentation"]["headline"][0] == "cycles_per_byte" for cell in cells.values())
    plain, assembly = (samples(cells[f"wolfssl-{name}"], "cycles_per_byte") for name in ("plain", "intelasm"))
    assert max(assembly) * 5 < min(plain)
    assert "Cycles are estimates for an AMD Zen 3." in (out / "report.html").read_text()


def test_each_library_shows_what_a_connection_holds(cells):
    held = {name: samples(cell, "memory_per_connection") for name, cell in cells.items()}
    assert all("memory_per_connection" in cell["presentation"]["headline"] for cell in cells.values())
    # A whole record at least, and not what a library sets up only once.
    assert all(min(some) > 16384 and max(some) < min(1.01 * min(some), 150_000) for some in held.values())
    assert held["wolfssl-plain"] == held["wolfssl-intelasm"]


def test_no_line_of_instructions_explains_a_finding_on_memory(out, cells):
    findings = re.findall(r"<li\b.*?</li>", (out / "report.html").read_text(), re.DOTALL)
    on_memory = [one for one in findings if "wolfssl-plain: memory_per_connection" in one]
    assert len(on_memory) == 2 and not any("The line:" in one for one in on_memory)


def test_assembly_needs_far_fewer_instructions(cells):
    plain, assembly = (
        samples(cells[name], "instructions_per_byte") for name in ("wolfssl-plain", "wolfssl-intelasm")
    )
    assert max(assembly) * 5 < min(plain)


def test_each_wolfssl_names_its_own_aes_gcm(out, cells):
    plain, assembly = (stacks(out, cells[name]) for name in ("wolfssl-plain", "wolfssl-intelasm"))
    in_c, in_assembly = "(AesEncrypt_C|GHASH).*", r"(L_)?AES_GCM_(en|de)crypt_avx2.*"
    assert share(plain, in_c) > 0.5 and share(plain, in_assembly) == 0
    assert share(assembly, in_assembly) > 0.2 and share(assembly, in_c) == 0


@pytest.mark.parametrize("library", ["gnutls", "openssl", "wolfssl-plain"])
def test_stacks_reach_main_and_the_kernel(out, cells, library):
    rows = stacks(out, cells[library])
    assert share(rows, "main") >= 0.8
    assert share(rows, r"tcp_sendmsg_\[k\]") > 0


def test_bpftrace_sees_each_record_written(out, cells):
    for cell in cells.values():
        [trace] = [trace for trace in cell["traces"] if trace["tool"] == "bpftrace"]
        messages = [json.loads(line) for line in (out / trace["path"]).read_text().splitlines() if line]
        maps = {
            name: value
            for one in messages
            if one["type"] in ("map", "hist")
            for name, value in one["data"].items()
        }
        [records] = [bucket["count"] for bucket in maps["@write_bytes"] if bucket.get("min") == 16384]
        assert records == 2097152 // 16384
        assert max(maps["@syscalls"].values()) >= records
        assert sum(bucket["count"] for bucket in maps["@write_latency_ns"]) >= records


def test_a_fresh_run_repeats_the_one_in_the_sandbox(out, cells, tmp_path):
    [fresh] = run_cells(tmp_path, *ONE_CELL, "--fresh")
    cached = profile(out, cells["wolfssl-intelasm"]).instructions
    assert profile(tmp_path, fresh).instructions == {
        site: counts[:1] for site, counts in cached.items() if counts[0]
    }


def test_a_corrupt_payload_fails_the_cell(tmp_path):
    [cell] = run_cells(tmp_path, *ONE_CELL, "--set", "corrupt_at=70000", status=1)
    assert (cell["status"], cell["metrics"]) == ("failed", {})
    assert "payload is corrupt at offset 70000" in cell["error"]


def test_an_earlier_result_is_kept_and_other_files_are_never_touched(cells, tmp_path):
    run_cells(tmp_path / "twice", "tls-throughput")
    assert "is now in" in lab("run", "tls-throughput", "--out", tmp_path / "twice").stderr
    assert len(list(tmp_path.glob("twice/earlier/*/results.json"))) == 1
    assert "already holds something" in lab("run", "--out", tmp_path, status=2).stderr
