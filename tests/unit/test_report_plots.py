"""How the cells of a sparse matrix are laid out in pictures."""

from pinlab.report import plots
from pinlab.report.runs import Runs
from pinlab.results.presentation import Plot
from unit import synthetic_results as made


def drawn(kind, sizes_by_build, metrics=("cost",)):
    cells = [
        made.cell(dict.fromkeys(metrics, made.metric([size])), axes={"build": build, "size": str(size)})
        for build, sizes in sizes_by_build.items()
        for size in sizes
    ]
    return list(plots.draw(Runs([]), "title", Plot(kind=kind, metrics=list(metrics), axis="size"), cells, []))


def legends(picture):
    return [trace["name"].partition(":")[0] for trace in picture.data if "name" in trace]


def test_cells_of_one_size_are_drawn_only_where_they_do_not_scatter_the_curves():
    [few] = drawn("sweep", {"first": [1, 2, 4], "lone": [2], "last": [1, 2, 4]})
    assert legends(few) == ["first", "lone", "last"]
    [many] = drawn("sweep", {"first": [1, 2, 4], **{f"lone{n}": [2] for n in range(7)}, "last": [1, 2, 4]})
    assert legends(many) == ["first", "last"]


def test_bars_that_would_need_too_many_colours_get_a_row_for_each_cell():
    [grouped] = drawn("bars", {"a": [1, 2], "b": [1]}, ("loss", "delay"))
    assert legends(grouped) == ["a loss", "b loss", "a delay", "b delay"]
    [by_cell] = drawn("bars", {"a": [1, 2], **{build: [1] for build in "bcde"}}, ("loss", "delay"))
    assert legends(by_cell) == ["loss", "delay"]
    assert [trace["x"] for trace in by_cell.data] == [[1, 2, 1, 1, 1, 1]] * 2
