"""`python3 -m pinlab.nixos.link_scripts DEVICE LIMITS OUT` writes OUT/start and OUT/stop. LIMITS is JSON."""

import json
import re
import sys
from pathlib import Path

from pinlab.backends import link_shaping
from pinlab.backends.link_shaping import STATE, Course
from pinlab.declarations.checking import check
from pinlab.declarations.links import Link
from pinlab.errors import InputError, LabError

_LONGEST_NAME = 15


def _stop(device: str, course: Course) -> list[str]:
    """Each step may find nothing to undo: the start may have failed, or the interface may be gone."""
    steps = [f"tc qdisc delete dev {device} root"]
    if course.has_rate:
        steps += [
            f"tc filter delete dev {device} egress prio 65000",
            f"ip link delete {link_shaping.queue_device(device)}",
        ]
    files = " ".join(f"{STATE}/{device}.{kind}" for kind in ("pid", "start", "steps", "sh", "failed"))
    return [*(f"{step} 2>/dev/null || true" for step in steps), f"rm -f {files}"]


def scripts(device: str, limits: object) -> dict[str, str]:
    place = f"pinlab.links.{device}"
    link = check(Link, limits, place)
    if "@" in link.model_dump_json():
        raise InputError(f"{place}: only a scenario has axes; write the value in place of @AXIS@")
    link.read_traces(Path())
    course = Course.declared(link, None)
    room = _LONGEST_NAME - len(link_shaping.queue_device("") if course.has_rate else "")
    if not re.fullmatch(rf"\w[\w.-]{{0,{room - 1}}}", device, re.ASCII):
        raise InputError(
            f"{place}: with these limits, an interface's name has up to {room} letters, digits and _ . -; "
            "rename it with systemd.network.links"
        )
    if not course.shapes:
        raise InputError(f"{place}: it has no limits; give it one, such as rate or delay, or remove it")
    start = [] if link.offloads else [link_shaping.without_offloads(device)]
    start.append(link_shaping.script(device, course))
    return {"start": "\n".join([*start, ""]), "stop": "\n".join([*_stop(device, course), ""])}


def main(device: str, limits: str, out: str) -> None:
    try:
        texts = scripts(device, json.loads(limits))
    except LabError as error:
        sys.exit(f"error: {error}")
    Path(out).mkdir()
    for name, text in texts.items():
        Path(out, name).write_text(text)


if __name__ == "__main__":
    main(*sys.argv[1:])
