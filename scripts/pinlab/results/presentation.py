"""What a scenario declares about how its results are shown. The report knows no more of it."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from pinlab.results.model import Clock

# For each kind of plot: the options that it needs, and those that it also takes.
_OPTIONS = {
    "bars": ({"metrics"}, {"axis", "log"}),
    "distribution": ({"metrics"}, {"log"}),
    "sweep": ({"metrics", "axis"}, set()),
    "series": ({"series"}, {"log"}),
    "timeline": ({"artifact"}, set()),
}


class Declaration(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False, defer_build=True)


class Plot(Declaration):
    """A table `[plots.NAME]`. It is left out on a back end that records none of what it names."""

    kind: Literal["bars", "distribution", "sweep", "series", "timeline"] = Field(
        description="`bars`: medians by an axis. `distribution`: every sample of each cell. `sweep`: log-log "
        "over a numeric axis, with the fitted exponent. `series`: curves over time. `timeline`: who ran when."
    )
    title: str = Field(default="", description="The heading; the table's name if empty.")
    metrics: list[str] = Field(
        default=[],
        description="For `bars`, `distribution` and `sweep`: the metrics to draw. Those that share a unit "
        "and a clock share a picture.",
    )
    axis: str | None = Field(
        default=None,
        description="For `sweep`: the numeric axis. For `bars`: the axis to group by; else a bar per cell.",
    )
    series: list[str] = Field(
        default=[], description="For `series`: the recorded curves to draw, in at most two units."
    )
    artifact: str | None = Field(
        default=None,
        description="For `timeline`: the file name, or a glob, of an artefact in Chrome's trace-event JSON.",
    )
    log: bool = Field(default=False, description="Use a logarithmic scale for the values.")

    @model_validator(mode="after")
    def _options_suit_the_kind(self) -> Self:
        needed, optional = _OPTIONS[self.kind]
        given = {name for name in ("metrics", "axis", "series", "artifact", "log") if getattr(self, name)}
        if missing := needed - given:
            raise ValueError(f"a {self.kind} plot needs {' and '.join(sorted(missing))}")
        if unused := given - needed - optional:
            raise ValueError(f"a {self.kind} plot takes no {' or '.join(sorted(unused))}")
        return self


class Finding(Declaration):
    """A table `[findings.NAME]`: a question of the study, which the report opens on and answers from its cells."""

    title: str = Field(description="What is measured or compared.")
    metrics: list[str] = Field(min_length=1, description="Shown where the back end records them.")
    where: dict[str, str] = Field(default={}, description="The values of other axes that the cells need.")
    axis: str | None = Field(default=None, description="The axis whose `values` are compared.")
    values: list[str] = Field(default=[], description="Each after the first is compared with the first.")
    published: str = Field(default="", description="What the published study found, with its source.")

    @model_validator(mode="after")
    def _an_axis_has_values_to_compare(self) -> Self:
        if (self.axis or self.values) and not (self.axis and len(self.values) > 1):
            raise ValueError("give an axis and two or more of its values, or neither")
        return self


class Published(Declaration):
    """A table `[published.NAME]`: someone else's figures, to be shown beside ours."""

    source: str = Field(description="Who published the figures, when, and for which version.")
    metric: str = Field(description="Our metric that they stand beside.")
    unit: str = Field(description="Their unit. A ratio is given only if unit and clock equal ours.")
    clock: Clock = Field(default="real", description="The clock that they were measured on.")
    value: int | float | None = Field(default=None, description="The figure, if there is only one.")
    axis: str | None = Field(default=None, description="The axis whose values are the keys of `values`.")
    values: dict[str, int | float] = Field(default={}, description="A figure for each value of `axis`.")
    where: dict[str, str] = Field(
        default={}, description="Values of other axes that a cell needs to match the published set-up."
    )
    note: str = Field(default="", description="What a reader must know before comparing.")

    @model_validator(mode="after")
    def _one_figure_or_a_table(self) -> Self:
        single = self.value is not None and not self.axis and not self.values
        table = self.value is None and self.axis and self.values
        if not (single or table):
            raise ValueError("give either value, or both axis and values")
        return self
