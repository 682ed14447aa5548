"""Ways to look into Guix and its derivations, for the tests in tests/system and tests/full."""

import ast
import functools
import hashlib
import json
import re
import shlex
import subprocess

from lab_cli import ROOT
from pinlab.host import guix_setup
from pinlab.host.guix import Guix
from pinlab.reproduction.trees import archive_hash

STORE_ITEM = re.compile(r"/(?:nix|gnu)/store/[0-9a-z]{32}-[A-Za-z0-9+._=-]+")


def guix(*arguments):
    """The finished pinned `guix ARGUMENTS`, with no pins seeded."""
    command = Guix(guix_setup.pinned()).command(*arguments)
    return subprocess.run(command, capture_output=True, text=True, cwd=ROOT, stdin=subprocess.DEVNULL)


def guile(folder, program, *arguments, modules=ROOT / "modules/guix"):
    """The value of the last expression of `program`, by way of JSON."""
    (script := folder / "script.scm").write_text(
        f"(use-modules (json)) (scm->json (eval-string {json.dumps(program)}))"
    )
    done = guix("repl", "-L", modules, "--", script, *arguments)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


class Graph:
    """Describes derivations with no store path, so that those of Nix and Guix can be compared unbuilt."""

    def __init__(self, builder):
        self.builder, self.makers = builder, {}
        self.read, self.describe, self.label = map(functools.cache, (self._read, self._describe, self._label))

    def _read(self, drv):
        """Its outputs, input derivations, sources, system, builder, arguments and environment."""
        return ast.literal_eval(self.builder.real_path(drv).read_text().removeprefix("Derive"))

    def _describe(self, drv):
        outputs, inputs, _, _, program, arguments, environment = self.read(drv)
        if sha256 := outputs[0][3]:
            return {"download": sha256}
        self.makers |= {self._output(other): other for other, _ in inputs}
        values = dict(environment)
        # Guix has no passAsFile.
        if file := values.pop("textPath", None):
            values["text"] = self.builder.real_path(file).read_text()
        # It passes text that is not ASCII in a file.
        if len(arguments) == 5:
            exports = shlex.split(self.builder.real_path(arguments[3]).read_text())[1::2]
            values |= dict(word.split("=", 1) for word in exports)
            arguments = ["sh", arguments[4]]
        for name in ("out", "name", "system", "builder", "passAsFile", "preferLocalBuild"):
            values.pop(name, None)

        def neutral(text):
            return STORE_ITEM.sub(lambda item: self.label(item[0]), text.replace(program, "BUSYBOX"))

        described = {name: neutral(value) for name, value in values.items()}
        if "text" in described:
            described["text"] = json.loads(described["text"])
        # The last argument of a cell is JSON too, which may be spelt in several ways.
        if (lines := described.get("arguments", "").split("\n"))[-1].startswith("{"):
            described["arguments"] = [*lines[:-1], json.loads(lines[-1])]
        return described | {"command": list(map(neutral, arguments))}

    def _output(self, drv):
        return self.read(drv)[0][0][1]

    def _label(self, item):
        if item in self.makers:
            text = json.dumps(self.describe(self.makers[item]), sort_keys=True)
            digest = hashlib.sha256(text.encode()).hexdigest()
        else:
            digest = archive_hash(self.builder.real_path(item))
        return f"{item.partition('-')[2]}#{digest[:12]}"

    def all_beneath(self, drvs):
        """The labels of `drvs` and of all that they are built from."""
        self.makers |= {self._output(drv): drv for drv in drvs}
        for drv in drvs:
            self.describe(drv)
        # Each builder has its own way to the first tool.
        return {self.label(item) for item in list(self.makers) if not item.endswith("-busybox")}
