"""One cell of the main job on aarch64. The full check runs every scenario there."""

from lab_cli import ONE_SEED, profile, run_cells


def test_openssl_runs_its_arm_assembly(tmp_path):
    [cell] = run_cells(tmp_path, "tls-throughput", "--arch", "aarch64", "--with", "tls=openssl", *ONE_SEED)
    assert (cell["status"], cell["axes"]["arch"], cell["provenance"]["arch"]) == ("ok", "aarch64", "aarch64")
    counts = {
        site: row[0] for site, row in profile(tmp_path, cell).instructions.items() if site.space == "user"
    }
    in_assembly = sum(count for site, count in counts.items() if site.function.startswith("aes_gcm_"))
    assert in_assembly > 0.5 * sum(counts.values())
