from lab_cli import run_cells, samples


def test_the_adaptive_shaper_keeps_a_steady_link_busy_without_a_stall(tmp_path):
    steady = ("--with", "link=steady", "--with", "ip=4", "--with", "congestion=cubic")
    cells = run_cells(tmp_path, "shaping", "--size", "full", "--with", "shaper=none,adaptive", *steady)
    by_shaper = {cell["axes"]["shaper"]: cell for cell in cells}
    assert min(samples(by_shaper["none"], "stalls")) > 0
    assert samples(by_shaper["adaptive"], "stalls") == [0, 0, 0]
    assert all(85 <= use <= 100 for use in samples(by_shaper["adaptive"], "link_use"))


def test_tracers_see_the_bottleneck(tmp_path):
    [cell] = run_cells(tmp_path, "shaping", "--with", "shaper=none", "--trace", "bpftrace")
    recorded = "".join((tmp_path / trace["path"]).read_text() for trace in cell["traces"])
    for name in ("@queue_delay_ms", "@drops", "@retransmissions"):
        assert name in recorded
