"""The points of a scenario's axes. modules/nix/matrix.nix does the same for the flake."""

import itertools
import math
import re

from pinlab.architectures import ARCHITECTURES, AXIS, FIRST, HOST
from pinlab.declarations.catalogue import Catalogue, require
from pinlab.declarations.nodes import MOST_EXACT_CPUS
from pinlab.declarations.scenarios import BACKENDS, Scenario, Skip, Value
from pinlab.errors import InputError

MAX_CELLS = 20_000
# In one spelling, so that equal values are the same cell.
_QUANTITY = re.compile(
    r"(?P<number>(?!-0$)-?(0|[1-9][0-9]{0,17})(?P<fraction>\.[0-9]+)?)(?P<unit> ?[A-Za-zµ%/]+|)"
)

type Point = dict[str, str]
type Choices = dict[str, list[str]]


def axis_values(scenario: Scenario, catalogue: Catalogue) -> Choices:
    """Every axis with its values, `kernel`, `cpus` and `arch` included."""
    declared = {
        name: [str(value) for value in axis.values]
        or [
            variant
            for variant, row in catalogue.variants.items()
            if row.subject in catalogue.subjects_of(axis)
        ]
        for name, axis in scenario.axes.items()
    }
    implied = {"kernel": catalogue.kernels, "cpus": [str(count) for count in range(1, MOST_EXACT_CPUS + 1)]}
    implied[AXIS] = [*ARCHITECTURES]
    return declared | {name: declared.get(name, values) for name, values in implied.items()}


def _check(choices: Choices, values: Choices, place: str) -> None:
    for axis, chosen in choices.items():
        require("axis", axis, values, place)
        for value in chosen:
            require(f"value of {axis}", value, values[axis], place)


def _require_adapters(
    axis: str, interface: str, chosen: list[str], valid: list[str], catalogue: Catalogue
) -> None:
    for name in (name for name in chosen if name in catalogue.variants and name not in valid):
        raise InputError(
            f"'{name}' is no value of {axis}: its subject has no adapter with provides = \"{interface}\" in "
            "modules/programs; docs/guides/tls-adapters.org says how to add one"
        )


def _check_chosen(
    scenario: Scenario, chosen: Choices, values: Choices, catalogue: Catalogue, place: str
) -> None:
    """An axis of numbers or sizes also takes others that are written like one of its own."""
    for name, some in chosen.items():
        require("axis", name, values, place)
        axis = scenario.axes.get(name)
        if axis and axis.interface:
            _require_adapters(name, axis.interface, some, values[name], catalogue)
        listed = [found for text in values[name] if (found := _QUANTITY.fullmatch(text))]
        if (
            name == "kernel"
            or not axis
            or not axis.values
            or axis.only_listed
            or len(listed) < len(values[name])
        ):
            _check({name: some}, values, place)
            continue
        # Zero needs no unit, and so says nothing of the others'.
        units = {one["unit"] for one in listed if one[0] != "0"} or {""}
        fractions, signs = any(one["fraction"] for one in listed), any(one[0][0] == "-" for one in listed)
        for text in (text for text in some if text not in values[name]):
            found = _QUANTITY.fullmatch(text)
            if not (
                found
                and found["unit"] in units
                and (fractions or not found["fraction"])
                and (signs or text[0] != "-")
            ):
                kind = f"{'' if fractions else 'whole '}number{'' if signs else ' from 0 up'}"
                raise InputError(
                    f"{place}: the axis {name} takes a {kind}, written like {', '.join(values[name])}; not '{text}'"
                )


def default_choices(scenario: Scenario, values: Choices) -> Choices:
    return {
        name: values[name][:1] if axis.default is None else [str(axis.default)]
        for name, axis in scenario.axes.items()
    }


def _slices(scenario: Scenario, values: Choices, size: str, place: str) -> list[Choices]:
    defaults = default_choices(scenario, values)
    _check(defaults, values, f"{place}: option 'default'")
    slices = []
    for name, table in sorted((scenario.quick if size == "quick" else scenario.full).items()):
        chosen = {
            axis: values.get(axis, []) if some == "all" else [str(value) for value in some]
            for axis, some in table.items()
        }
        _check(chosen, values, f"{place}: [{size}.{name}]")
        slices.append(defaults | chosen)
    return slices or [defaults if size == "quick" else {name: values[name] for name in scenario.axes}]


def _applies(rule: Skip, point: Point, catalogue: Catalogue) -> bool:
    def has(axis: str, some: list[Value]) -> bool:
        return point.get(axis) in [str(value) for value in some]

    rows = {axis: catalogue.variants[value] for axis, value in point.items() if value in catalogue.variants}
    return (
        all(has(axis, some) for axis, some in rule.when.items())
        and not any(has(axis, some) for axis, some in rule.unless.items())
        and all(int(point[axis]) < limit for axis, limit in rule.below.items())
        and all(rows[axis].subject in some for axis, some in rule.subject.items())
        and all(catalogue.lacks(rows[axis].subject, feature) for axis, feature in rule.lacks.items())
        and all(rows[axis].source in some for axis, some in rule.source.items())
        and all(
            rows[axis].source and set(some).isdisjoint(rows[axis].flags)
            for axis, some in rule.without_flags.items()
        )
    )


def _is_for_another_guest(value: str, point: Point, catalogue: Catalogue) -> bool:
    row = catalogue.variants.get(value)
    return bool(row and row.only_on not in (None, point.get(AXIS, FIRST)))


def _with_counterparts(point: Point, chosen: Choices, catalogue: Catalogue) -> Point:
    """What the user has named is never replaced."""
    return point | {
        axis: catalogue.variants[value].counterpart or value
        for axis, value in point.items()
        if axis not in chosen and _is_for_another_guest(value, point, catalogue)
    }


def _on_guests(choices: Choices, scenario: Scenario) -> Choices:
    """A cell without the axis is x86-64's, so that a cell has one name on every host."""
    guests = choices.get(AXIS, [HOST.name])
    if guests == [FIRST] and AXIS not in scenario.axes:
        return {axis: values for axis, values in choices.items() if axis != AXIS}
    return choices | {AXIS: guests}


def _opt_out(scenario: Scenario, point: Point, catalogue: Catalogue) -> Skip | None:
    point = {AXIS: FIRST} | point
    if point["backend"] == "native" and point[AXIS] != HOST.name:
        return Skip(reason=f"this machine is {HOST.name}; for {point[AXIS]}, use --backend exact or vm")
    for value in (value for value in point.values() if _is_for_another_guest(value, point, catalogue)):
        row = catalogue.variants[value]
        instead = f", or take {row.counterpart}" if row.counterpart else ""
        return Skip(reason=f"{value} is only for {row.only_on}; use --arch {row.only_on}{instead}")
    catalogue = catalogue.for_guest(point[AXIS])
    return next((rule for rule in scenario.skip.values() if _applies(rule, point, catalogue)), None)


def _check_opt_out(rule: Skip, scenario: Scenario, values: Choices, catalogue: Catalogue, place: str) -> None:
    for table in (rule.when, rule.unless):
        named = {axis: [str(value) for value in some] for axis, some in table.items()}
        _check_chosen(scenario, named, values | {"backend": list(BACKENDS)}, catalogue, place)
    numeric = [name for name, axis in scenario.axes.items() if {type(one) for one in axis.values} == {int}]
    for axis in rule.below:
        require("axis of whole numbers", axis, numeric, place)
    of_variants = [name for name in scenario.axes if catalogue.variants.keys() >= set(values[name])]
    for axis in (*rule.subject, *rule.lacks, *rule.source, *rule.without_flags):
        require("axis of variants", axis, of_variants, place)
    for option, by_axis in (("subject", rule.subject), ("source", rule.source)):
        known = {getattr(row, option) for row in catalogue.variants.values()} - {None}
        for name in itertools.chain(*by_axis.values()):
            require(option, name, known, place)


def _check_processors(scenario: Scenario, slices: list[Choices], backend: str, place: str) -> None:
    on_axis = [value for choices in slices for value in choices.get("cpus", [])]
    declared = [node.cpus for node in scenario.nodes.values() if "cpus" in node.model_fields_set]
    if on_axis and len(declared) == len(scenario.nodes):
        raise InputError(f"{place}: the axis cpus would change nothing, since every node has its own `cpus`")
    for value in on_axis:
        if not re.fullmatch("[1-9][0-9]*", value):
            raise InputError(f"{place}: the axis cpus takes a number of processors; not '{value}'")
    if backend == "exact" and (most := max([1, *declared, *map(int, on_axis)])) > MOST_EXACT_CPUS:
        raise InputError(
            f"{place}: exact has at most {MOST_EXACT_CPUS} processors, not {most}; "
            "ask for fewer, or use --backend native or vm"
        )


def check(name: str, scenario: Scenario, catalogue: Catalogue) -> None:
    """Its sizes, opt-outs and findings name only axes and values that exist."""
    place, values = f"scenario '{name}'", axis_values(scenario, catalogue)
    _check({AXIS: values[AXIS]}, {AXIS: [*ARCHITECTURES]}, place)
    for rule_name, rule in scenario.skip.items():
        _check_opt_out(rule, scenario, values, catalogue, f"{place}: [skip.{rule_name}]")
    for finding_name, finding in scenario.findings.items():
        named = {axis: [value] for axis, value in finding.where.items()}
        named |= {finding.axis: finding.values} if finding.axis else {}
        _check_chosen(scenario, named, values, catalogue, f"{place}: [findings.{finding_name}]")
    for size in ("quick", "full"):
        _slices(scenario, values, size, place)


def points(
    name: str, scenario: Scenario, catalogue: Catalogue, size: str, backend: str, chosen: Choices
) -> list[Point]:
    """The cells of one size, where `chosen` replaces the values of some axes."""
    place = f"scenario '{name}'"
    values = axis_values(scenario, catalogue)
    _check_chosen(scenario, chosen, values, catalogue, place)
    check(name, scenario, catalogue)
    slices = [_on_guests(choices | chosen, scenario) for choices in _slices(scenario, values, size, place)]
    _check_processors(scenario, slices, backend, place)
    count = sum(math.prod(map(len, choices.values())) for choices in slices)
    if count > MAX_CELLS:
        raise InputError(
            f"{place} would have {count} cells, and the limit is {MAX_CELLS}; narrow it with --with"
        )
    declared = (
        dict(zip(choices, row, strict=True))
        for choices in slices
        for row in itertools.product(*choices.values())
    )
    replaced = (_with_counterparts(point, chosen, catalogue) for point in declared)
    found = {tuple(sorted(point.items())): point for point in replaced}
    opt_outs = [
        (point, _opt_out(scenario, point | {"backend": backend}, catalogue)) for point in found.values()
    ]
    kept = [point for point, rule in opt_outs if rule is None]
    if not kept:
        reasons = sorted({rule.reason for _, rule in opt_outs if rule})
        raise InputError(
            f"{place} has no such cell on {backend}: {'; '.join(reasons) or 'an axis has no values'}"
        )
    return kept
