"""A user's lab whose one scenario builds nothing and takes a moment."""

DECLARATION = """\
description = "What does it cost to count?"
backends = ["exact", "native"]
seeds = 1

[axes.to]
values = ["3000", "1000", "2000"]

[quick.all]
to = "all"

[nodes.machine]
networks = []
"""
SCRIPT = """\
counted = lab.measure(machine, f"seq {lab.axes['to']}")
if not lab.counting:
    lab.record("time", counted.seconds * 1e9, "ns")
"""


def write(folder, script=SCRIPT):
    (scenario := folder / "tests/scenarios/count").mkdir(parents=True, exist_ok=True)
    (folder / ".pinlab").touch()
    (scenario / "scenario.toml").write_text(DECLARATION)
    (scenario / "script.py").write_text(script)
    return folder
