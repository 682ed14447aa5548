"""Parses a text of three keys over and over."""

rounds = lab.settings["rounds"]
parsed = lab.measure(machine, f"parse {rounds}")
t.assertEqual(int(parsed.stdout), 3 * rounds)

if not lab.counting:
    lab.record("time", parsed.seconds * 1e9, "ns")
