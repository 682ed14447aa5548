"""A scenario's network, laid out for drawing: nodes on the left, links on the right."""

from dataclasses import dataclass
from typing import Any

_ROW = 56


@dataclass
class Diagram:
    caption: str
    height: int
    nodes: dict[str, float]
    """Each name's vertical position."""
    links: dict[str, float]
    settings: dict[str, str]
    wires: list[tuple[float, float]]


def lay_out(topology: Any, caption: str) -> Diagram | None:
    """None if there is no network to draw."""
    declared = topology.get("links") or {}
    networks = {name: node.get("networks") or [] for name, node in (topology.get("nodes") or {}).items()}
    names = list(dict.fromkeys(str(link) for joined in networks.values() for link in joined))
    if not names:
        return None
    height = _ROW * max(len(networks), len(names))
    nodes, links = (
        {name: height * (row + 0.5) / len(column) for row, name in enumerate(column)}
        for column in (list(networks), names)
    )
    settings = {
        name: ", ".join(f"{key} {value}" for key, value in (declared.get(name) or {}).items() if value)
        for name in names
    }
    wires = [(nodes[name], links[str(link)]) for name, joined in networks.items() for link in joined]
    return Diagram(caption, height, nodes, links, settings, wires)
