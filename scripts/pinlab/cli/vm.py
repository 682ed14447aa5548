"""`lab vm`"""

import signal
import sys
from contextlib import ExitStack
from pathlib import Path

import click

from pinlab.backends.errors import GuestFailure
from pinlab.builders.workspace import Workspace
from pinlab.cli import _architecture, _completion, _running
from pinlab.declarations.catalogue import require
from pinlab.driver import prompt, terminal
from pinlab.driver.lab import Findings, Lab
from pinlab.driver.logger import Logger
from pinlab.driver.script import Driver
from pinlab.errors import InputError
from pinlab.host.scratch import scratch_in_cache
from pinlab.inputs import own_code
from pinlab.interactive import ports, target
from pinlab.interactive.network import Network
from pinlab.runs import execute, selection
from pinlab.runs.jobs import RunOptions


def _python_prompt(network: Network) -> None:
    backend, out = network.backend, Path.cwd()
    lab = Lab(backend, "quick", {}, out, Findings())
    driver = Driver(backend, lab, Logger(sys.stderr), out)
    prompt.interact(driver, driver.symbols(), "ends the guests")


@click.command(cls=_running.CommandAfterDashes)
@click.argument(
    "name",
    default="default",
    metavar="[MACHINE|SCENARIO] [-- COMMAND...]",
    shell_complete=_completion.machines_and_scenarios,
)
@click.option(
    "--with",
    "with_",
    multiple=True,
    metavar="AXIS=VALUE",
    shell_complete=_completion.axis_values,
    help="The value of an axis.",
)
@_architecture.option
@click.option(
    "--variant",
    "variants",
    multiple=True,
    metavar="NAME",
    shell_complete=_completion.variants,
    help="Install this variant, in place of any other of its subject.",
)
@click.option("--package", "packages", multiple=True, metavar="NAME[/SUITE]", help="Add a Debian package.")
@_running.own_code_options
@click.option(
    "--node", metavar="NAME", help="The node for the shell, the command or gdb.  [default: the first]"
)
@click.option(
    "--python", is_flag=True, help="The driver's Python prompt, which is the default with several nodes."
)
@click.option(
    "--share",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    metavar="DIR",
    help="Mount this folder at /tmp/shared, and start there.",
)
@click.option(
    "--forward",
    multiple=True,
    metavar="HOST_PORT[:[NODE:]PORT]",
    help="Forward a TCP port of the host's 127.0.0.1.",
)
@click.option(
    "--keep",
    type=click.Path(file_okay=False, resolve_path=True, path_type=Path),
    metavar="DIR",
    help="Keep the nodes' disks in this folder.",
)
@click.option(
    "--gdb",
    type=click.IntRange(1, 65535),
    metavar="PORT",
    help="Serve the node's kernel to gdb on the host's 127.0.0.1.",
)
@click.option("--online", is_flag=True, help="Let the guests reach the host and all that it can reach.")
@click.option("--accel", type=click.Choice(["tcg", "kvm"]), default="tcg", show_default=True)
def command(
    name: str,
    arguments: list[str],
    with_: tuple[str, ...],
    arch: str | None,
    variants: tuple[str, ...],
    packages: tuple[str, ...],
    sources: tuple[str, ...],
    nix: tuple[str, ...],
    guix: tuple[str, ...],
    patches: tuple[str, ...],
    flags: tuple[str, ...],
    node: str | None,
    python: bool,
    share: Path | None,
    forward: tuple[str, ...],
    keep: Path | None,
    gdb: int | None,
    online: bool,
    accel: str,
) -> None:
    """Boot a machine, or a scenario's whole network, and give a root shell.

    Every node has perf, bpftrace, gdb, strace and tcpdump. With a COMMAND, its input, output and exit status
    pass through. Ctrl-] three times leaves a guest that hangs.

    \b
    Examples:
      lab vm
      lab vm tls --with tls=wolfssl-intelasm --share . -- perf stat ./my-test
      lab vm tls-throughput --node client
      lab vm kernel --gdb 1234
    """
    if python and arguments:
        raise InputError("give either --python or a command")
    rules = [ports.Forward.parse(text) for text in forward]
    code = own_code.OwnCode.parse(sources, patches, flags, nix, guix)
    chosen = selection.choices(_architecture.among(with_, arch))
    workspace, job = target.job(Workspace(), name, chosen, variants, packages, code)
    nodes = sorted(job.scenario.nodes)
    python = python or (len(nodes) > 1 and not node and not arguments)
    node = node or nodes[0]
    for named in (node, *(rule.node for rule in rules if rule.node)):
        require("node", named, nodes)
    execute.check_host(RunOptions(accelerator=accel))
    plan = target.build(workspace, job, accel)

    signal.signal(signal.SIGHUP, signal.default_int_handler)
    with scratch_in_cache(), ExitStack() as cleanup:
        network = Network(plan, cleanup, share, keep, online)
        guest = network.guests[node]
        try:
            network.start()
            for rule in rules:
                ports.forward(network.guests[rule.node or node], rule)
            if gdb:
                attach = ports.serve_gdb(guest, gdb, job.arch)
                click.echo(f"To debug the kernel of {node}: {attach}", err=True)
            if python:
                return _python_prompt(network)
            status = terminal.run(guest, arguments, "/tmp/shared" if share else "/root")
        except GuestFailure as failure:
            raise GuestFailure(f"{failure}{network.console_tails()}") from None
        # To power off is a way to leave a shell, but a command that is cut short has failed.
        if not guest.booted and not arguments:
            status = 0
    sys.exit(status)
