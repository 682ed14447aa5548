"""The TLS variants beyond the quick sizes."""

from lab_cli import lab, run_cells, samples


def test_memory_pools_avoid_malloc_but_cost_more_than_static_buffers(tmp_path):
    variants = "tls=wolfssl-study-staticmemory,wolfssl-study-static-buffers"
    pools, buffers = run_cells(tmp_path, "tls-records", "--with", variants, "--with", "io=callback")
    assert samples(pools, "allocations") == samples(buffers, "allocations") == [0, 0, 0]
    assert min(samples(pools, "encrypt.instructions")) > max(samples(buffers, "encrypt.instructions"))


def test_the_wolfssl_that_refuses_bare_host_names_works_as_a_client(tmp_path):
    sides = {"tls-records": "tls", "tls-throughput": "tls", "tls-handshake": "client"}
    for scenario, axis in sides.items():
        cells = run_cells(tmp_path / scenario, scenario, f"--with={axis}=wolfssl-5.9", "--seeds=1")
        assert {(cell["axes"][axis], cell["status"]) for cell in cells} == {("wolfssl-5.9", "ok")}


def test_a_shaped_link_bounds_the_throughput(tmp_path):
    [cell] = run_cells(
        tmp_path, "tls-throughput", "--with=tls=s2n-tls", "--with=link=100Mbit-5ms", "--seeds=1"
    )
    [megabytes_per_second] = samples(cell, "throughput")
    # Slow start takes a share of so short a transfer.
    assert 0.6 * 12.5 < megabytes_per_second < 12.5


def test_s2n_refuses_a_setting_that_it_would_ignore(tmp_path):
    cell = ("tls-records", "--with=tls=s2n-tls", "--with=io=callback")
    done = lab("run", *cell, "--flags", "s2n-tls=S2N_NO_SUCH=ON", "--out", tmp_path, status=1)
    assert "there is no setting S2N_NO_SUCH" in done.stdout + done.stderr
