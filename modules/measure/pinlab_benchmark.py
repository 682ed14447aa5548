"""A plugin for pytest in the guest. It fixes each benchmark's iterations, and makes its timer mark a region."""

from __future__ import annotations

import json
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pinlab_bytecode
import pinlab_levels as levels
import pinlab_region

found: list[dict[str, Any]] = []


def pytest_addoption(parser: Any) -> None:
    parser.addoption("--pinlab-report")
    parser.addoption("--pinlab-iterations", type=json.loads)


def marking_timer(region: str) -> Callable[[], int]:
    """It is read as a stretch starts, and as it ends."""
    name, running = region.encode(), False

    def timer() -> int:
        nonlocal running
        running = not running
        (pinlab_region._begin if running else pinlab_region._end)(name)
        return 0 if running else 1

    return timer


def calibrated(runner: Callable[..., float]) -> int:
    for iterations in levels.LEVELS:
        if levels.is_enough(iterations, runner(range(iterations), timer=time.perf_counter) * 1e9, 0):
            break
    return int(iterations)


def pytest_configure(config: Any) -> None:
    from pytest_benchmark.fixture import BenchmarkFixture

    make_runner, pedantic = BenchmarkFixture._make_runner, BenchmarkFixture.pedantic

    def marked_runner(fixture: Any, *arguments: object) -> Callable[..., object]:
        runner = make_runner(fixture, *arguments)
        # In pedantic mode each round has a runner of its own.
        names = {"name": fixture.name, "fullname": fixture.fullname, "region": f"lap.{len(found)}"}
        one = vars(fixture).setdefault("lap", names | {"iterations": 0})
        timer = marking_timer(one["region"])

        def run(loops: range | None, timer: object = timer, measured: object = timer) -> object:
            if timer is not measured:
                return runner(loops, timer=timer)
            pinlab_bytecode.list_new_functions()
            if getattr(fixture, "rounds_to_warm_up", 0):
                fixture.rounds_to_warm_up -= 1
                return runner(loops, timer=marking_timer("warm-up"))
            found.extend([one] * (not one["iterations"]))
            one["iterations"] += len(loops) if loops else 1
            return runner(loops, timer=timer)

        return run

    def calibrate(fixture: Any, runner: Callable[..., float]) -> tuple[int, int, range]:
        iterations = config.getoption("pinlab_iterations").get(str(len(found))) or calibrated(runner)
        fixture._min_rounds, fixture._max_time, fixture._warmup = min(iterations, 2), 0, False
        fixture.rounds_to_warm_up = fixture._min_rounds - 1
        return 1, iterations, range(iterations)

    def with_own_rounds(fixture: Any, *arguments: object, **options: object) -> object:
        fixture.rounds_to_warm_up = options.get("warmup_rounds", 0)
        return pedantic(fixture, *arguments, **options)

    BenchmarkFixture._make_runner, BenchmarkFixture._calibrate_timer = marked_runner, calibrate
    BenchmarkFixture.pedantic = with_own_rounds


def pytest_sessionfinish(session: Any) -> None:
    Path(session.config.getoption("pinlab_report")).write_text(json.dumps(found))
