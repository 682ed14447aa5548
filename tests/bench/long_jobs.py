"""`lab measure` of long jobs, in processor time over valgrind's for the very same program."""

import json
import shutil
import sys
from datetime import datetime
from functools import partial
from pathlib import Path

import costs
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from lab_cli import cells_in, samples
from pinlab.backends import processes
from pinlab.builders.workspace import Workspace

_SCRIPTS = Path(__file__).with_name("long-jobs")
_VALGRIND = {
    "callgrind": ("--tool=callgrind", "--cache-sim=yes", "--branch-sim=yes"),
    "cachegrind": ("--tool=cachegrind", "--cache-sim=no"),
}
_WAYS = {
    "all seeds, over callgrind with both simulations": ((), "callgrind"),
    "one seed, over the same": (("--seeds", 1), "callgrind"),
    "counts alone, over cachegrind without its simulation": (
        ("--seeds", 1, "--no-calls", "--no-cycles"),
        "cachegrind",
    ),
}


def numbers(folder, count):
    (file := folder / "numbers").write_text("".join(f"{n * 7919 % 1_000_003}\n" for n in range(count)))
    return file


def pinned_gzip():
    """The command line of the very gzip that nodes have, on its own libraries."""
    workspace = Workspace()
    axes = {"tls": "openssl", "cipher": "aes-128-gcm", "record": "16384"}
    [plan] = workspace.build(
        [{"kind": "plan", "of": {"scenario": "tls-throughput", "backend": "native", "axes": axes}}]
    )
    root = json.loads(plan.read_text())["nodes"]["client"]["layers"][-1]["tree"]
    return processes.from_tree(workspace.nix.real_path(root), "/usr/bin/gzip")


def _beside_valgrind(bench, name, options, command, program):
    """`program` is the first word of `command`, as the host runs it."""
    if not shutil.which("valgrind"):
        sys.exit("the baseline needs valgrind; install it")
    actions = {
        tool: partial(costs.of, ["valgrind", "-q", *words, *program, *command[1:]], bench.folder)
        for tool, words in _VALGRIND.items()
    }
    for lab, root in bench.labs.items():
        measure = partial(costs.of_lab, bench.folder, "measure", "--fresh", *options, root=root)
        measure("--seeds", 1, "--", "true")  # Builds.
        for way, (more, _) in _WAYS.items():
            actions[way, lab] = partial(measure, *more, "--out", lab, "--", *command)
    taken = {key: cost.processor for key, cost in costs.typical(bench.rounds, actions).items()}
    [cell] = cells_in(bench.folder / next(iter(bench.labs)))
    print(
        f"{name}: {samples(cell, 'instructions.user')[0] / 1e9:.1f} billion instructions; "
        + ", ".join(f"{tool} takes {taken[tool]:.1f} s" for tool in _VALGRIND)
    )
    for way, (_, tool) in _WAYS.items():
        costs.row(f"  {way}", [taken[way, lab] / taken[tool] for lab in bench.labs])


def _in_python(bench, name, script, count, *files):
    """The Python that runs this is the pin that a node gets."""
    copies = [f"--copy={file}" for file in (shutil.copy(_SCRIPTS / script, bench.folder), *files)]
    command = ["python3", "-S", script, count]
    _beside_valgrind(bench, name, ["--package=python3-minimal", *copies], command, [sys.executable])


def compressor(bench):
    options = ["--copy", numbers(bench.folder, 1_500_000)]
    _beside_valgrind(bench, "gzip", options, ["gzip", "-kf", "numbers"], pinned_gzip())


def interpreter(bench):
    _in_python(bench, "Python", "paths.py", 300)


def handshakes(bench):
    key, name = ec.derive_private_key(2026, ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=server")
    years = datetime(2020, 1, 1), datetime(2120, 1, 1)
    certificate = x509.CertificateBuilder(name, name, key.public_key(), 1, *years).sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    (file := bench.folder / "server.pem").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        + certificate.public_bytes(pem)
    )
    _in_python(bench, "OpenSSL's handshakes", "handshakes.py", 200, file)
