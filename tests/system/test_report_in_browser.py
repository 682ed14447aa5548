"""The report in a real browser."""

from collections.abc import Iterator
from pathlib import Path

import pytest

from pinlab.report.html import write_report
from system import browser
from unit import synthetic_results as made


@pytest.fixture(scope="module")
def report(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = made.showcase(tmp_path_factory.mktemp("showcase"))
    return write_report([folder], folder / "report.html")


@pytest.fixture(scope="module")
def page() -> Iterator[browser.Page]:
    if not (program := browser.find()):
        pytest.skip("needs Chromium, on PATH or in PINLAB_BROWSER")
    with browser.launch(program) as opened:
        yield opened


def texts(page: browser.Page, selector: str) -> list[str]:
    return list(page.evaluate(f"[...document.querySelectorAll({selector!r})].map(e => e.textContent)"))


def click(page: browser.Page, selector: str) -> None:
    page.evaluate(f"document.querySelector({selector!r}).click()")


def enter(page: browser.Page, selector: str, value: str) -> None:
    page.evaluate(f"""{{
        const control = document.querySelector({selector!r});
        control.value = {value!r};
        for (const name of ['input', 'change']) control.dispatchEvent(new Event(name));
    }}""")


@pytest.mark.parametrize(("width", "theme", "paper"), [(1280, "light", "255"), (360, "dark", "20")])
def test_all_is_drawn_offline_and_guest_text_stays_text(
    page: browser.Page, report: Path, width: int, theme: str, paper: str
) -> None:
    page.open(report, width, theme)
    page.draw_plots()
    assert len(texts(page, ".js-plotly-plot")) == 7
    assert not page.seen("Runtime.exceptionThrown") and not page.seen("Log.entryAdded")
    requests = [each["request"]["url"] for each in page.seen("Network.requestWillBeSent")]
    assert [url for url in requests if not url.startswith("data:")] == [report.as_uri()]
    assert not texts(page, "img, .plot svg a")
    assert made.HOSTILE in texts(page, ".failure pre") and made.HOSTILE in texts(page, ".functions td")
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.evaluate("getComputedStyle(document.body).backgroundColor").startswith(f"rgb({paper},")


def test_the_matrix_sorts_and_changes_its_baseline(page: browser.Page, report: Path) -> None:
    page.open(report)
    for _ in range(2):
        click(page, "#section-1 .matrix th.number button")
    names = texts(page, "#section-1 .matrix td:first-child")
    assert (names[0], names[-1]) == ("slow", "broken")
    assert len(texts(page, "#section-1 .matrix div.worse")) == 1
    enter(page, "#section-1 .matrix select", "1")
    assert texts(page, "#section-1 .baseline td:first-child") == ["slow"]
    assert len(texts(page, "#section-1 .matrix div.better")) == 2


def test_flame_graphs_search_zoom_and_differ(page: browser.Page, report: Path) -> None:
    page.open(report)
    enter(page, ".flames input", "encrypt")
    assert texts(page, ".flames output") == ["Matched: 50.00%"]
    click(page, ".flame .match")
    assert texts(page, ".flame button") == ["all", "tls", "main", "write", "encrypt"]
    enter(page, ".flames select", "2")
    enter(page, ".flames select + select", "1")
    assert (
        page.evaluate("document.querySelector('.flame .match').title")
        == "encrypt: from 90 to 270 samples (+180)"
    )
