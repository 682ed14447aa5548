"""What `lab reproduce` says. Its first line is `identical`, or begins with `differs`."""

from pinlab.report.wording import plural, printable
from pinlab.reproduction.differences import Outcome

_SHOWN_FOR_A_CELL = 12


def lines(outcome: Outcome) -> list[str]:
    cells = plural(outcome.cells, "cell")
    said = [f"differs in {len(outcome.differences)} of {cells}" if outcome.differences else "identical"]
    for cell, texts in outcome.differences.items():
        said += [
            f"  {cell}",
            *(f"    {line}" for text in texts[:_SHOWN_FOR_A_CELL] for line in text.splitlines()),
        ]
        if texts[_SHOWN_FOR_A_CELL:]:
            said.append(f"    and {len(texts) - _SHOWN_FOR_A_CELL} more")
    kinds = {
        "counts": ("count", "equal"),
        "files": ("file", "equal"),
        "timings": ("timing", "within the noise"),
        "unjudged": ("timing", "too noisy or too few to judge"),
        "emulated": ("emulated figure", "not compared"),
    }
    found = [
        f"{plural(n, noun)} {state}" for kind, (noun, state) in kinds.items() if (n := outcome.tally[kind])
    ]
    said.append(f"In {cells}: {', '.join(found) or 'no figure was compared'}.")
    return [printable(line) for line in [*said, *(f"Note: {text}" for text in outcome.notes)]]
