"""dbus's own tests, as `meson test` would run them."""

import json
import re
import shlex

from pinlab.driver.lab import Lab
from pinlab.driver.machine import Machine
from pinlab.scripting.dbus import kernel_messages

_LISTED = "/build/objects/meson-info/intro-tests.json"
# These open no connection, and take minutes.
_LEFT_OUT = ("marshal-recursive", "message-internals", "refs")
# These hold the daemon in their own process, and wait for a reply by waiting for the daemon to wake.
_NEED_THE_DAEMON = ("bus-normal-activation", "bus-helper-activation")
# It counts on the daemon's reading one client's calls before another's replies, which here do not wait for it.
_RACY_CASES = {"dbus-daemon": ["-s", "/limits/max-replies-per-connection"]}
# An emulated processor is slow. Failing each allocation in turn would take it hours.
_EMULATED = {"DBUS_TEST_MALLOC_FAILURES": "0", "DBUS_TEST_TIMEOUT_MULTIPLIER": "20"}


def run(lab: Lab, machine: Machine) -> None:
    verdicts = {}
    machine.succeed("chmod -R u+w /build/objects; mkdir -m 700 /build/objects/test/XDG_RUNTIME_DIR")
    for test in json.loads(machine.succeed(f"cat {_LISTED}")):
        if test["name"] in _LEFT_OUT:
            continue
        variables = [f"{name}={value}" for name, value in (test["env"] | _EMULATED).items()]
        variables += ["DBUS_NO_DIRECT=1"] * (test["name"] in _NEED_THE_DAEMON)
        command = shlex.join(["env", *variables, *test["cmd"], *_RACY_CASES.get(test["name"], [])])
        before = kernel_messages(machine) or 0
        status, output = machine.execute(
            f"cd /build/objects; s=0; timeout 900 {command} </dev/null >/tmp/out 2>&1 || s=$?; "
            "cat /tmp/out; exit $s",
            timeout=None,
        )
        lab.artifact(f"suite/{test['name']}.log").write_text(output)
        cases = re.findall(r"^(?:not )?ok\b.*", output, re.MULTILINE)
        failed = [case for case in cases if case.startswith("not") and "# TODO" not in case]
        verdicts[test["name"]] = {
            "failed": failed + [f"exit status {status}"] * (status not in (0, 77)),
            "passed": sum(case.startswith("ok") and "# SKIP" not in case for case in cases),
            "skipped": [case for case in cases if "# SKIP" in case],
            "messages_in_kernel": (kernel_messages(machine) or 0) - before,
        }
    lab.artifact("suite.json").write_text(json.dumps(verdicts, indent=1))
    failures = {name: verdict["failed"] for name, verdict in verdicts.items() if verdict["failed"]}
    assert not failures, f"these of dbus's tests fail: {failures}"
    routed = kernel_messages(machine)
    assert routed, "no test sent a message past the daemon"
    lab.record("suite.programs", len(verdicts), "programs", better="higher")
    lab.record("suite.passed", sum(one["passed"] for one in verdicts.values()), "tests", better="higher")
    lab.record("suite.skipped", sum(len(one["skipped"]) for one in verdicts.values()), "tests")
    lab.record("messages_in_kernel", routed, "messages", better="higher")
