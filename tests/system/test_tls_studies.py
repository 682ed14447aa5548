"""What the quick sizes of tls-records and tls-handshake must show."""

import pytest

from lab_cli import ONE_SEED, by_axes, figure, profile, run_cells


def test_large_static_buffers_end_allocations_unless_a_bio_makes_its_own(tmp_path):
    cells = by_axes(run_cells(tmp_path, "tls-records", *ONE_SEED), "tls", "io")

    def allocations(*key):
        return [figure(cells[key], f"{step}.allocations") for step in ("encrypt", "decrypt")]

    assert allocations("wolfssl-intelasm", "callback") == [1, 1]
    assert allocations("wolfssl-study-static-buffers", "callback") == [0, 0]
    assert allocations("wolfssl-study-static-buffers", "bio") == [2, 2]

    for cell in cells.values():
        for step in ("encrypt", "decrypt"):
            # An instruction takes a virtual nanosecond, so the clock and the counter check each other.
            timed = figure(cell, f"{step}.median") - figure(cell, "clock_reading")
            assert timed == pytest.approx(figure(cell, f"{step}.instructions"), rel=0.02)


@pytest.fixture(scope="module")
def handshakes(tmp_path_factory):
    out = tmp_path_factory.mktemp("handshakes")
    return out, by_axes(run_cells(out, "tls-handshake", *ONE_SEED), "server", "protocol", "session")


@pytest.mark.parametrize(
    ("protocol", "session", "round_trips"),
    [("1.3", "full", 1), ("1.3", "resumed", 1), ("1.2", "full", 2), ("1.2", "resumed", 1)],
)
def test_a_delay_shows_the_protocols_round_trips(handshakes, protocol, session, round_trips):
    cell = handshakes[1]["openssl", protocol, session]
    assert round_trips <= figure(cell, "round_trips") < round_trips + 0.05
    assert round_trips + 1 <= figure(cell, "round_trips_to_reply") < round_trips + 1.05


def test_a_client_costs_the_same_whichever_server_answers(handshakes):
    cells = [
        handshakes[1][server, "1.3", "full"] for server in ("wolfssl-intelasm", "s2n-tls", "openssl-1.1.1")
    ]
    costs = [figure(cell, "client.instructions") for cell in cells]
    assert max(costs) < 1.02 * min(costs)


def test_another_releases_library_runs_on_that_releases_libc_and_has_names(handshakes):
    out, cells = handshakes
    cell = cells["openssl-1.1.1", "1.3", "full"]
    assert cell["provenance"]["variants"]["openssl-1.1.1"]["prefix"] == "/opt/releases/bullseye/usr"
    sites = [
        site for site in profile(out, cell).instructions if (site.node, site.space) == ("server", "user")
    ]
    libraries = {site.object for site in sites if ".so" in site.object}
    assert "/opt/releases/bullseye/usr/lib/x86_64-linux-gnu/libc-2.31.so" in libraries
    assert all(library.startswith("/opt/releases/bullseye/") for library in libraries)
    # Neither is exported.
    assert {"_int_malloc", "tls_process_client_hello"} <= {site.function for site in sites}
