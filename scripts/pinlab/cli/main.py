"""Finds the commands, and turns errors and signals into exit statuses."""

import gc
import importlib
import io
import os
import pkgutil
import signal
import sys
import traceback
from pathlib import Path
from typing import NoReturn

import click

from pinlab.errors import CRASH_STATUS, InputError, LabError, is_full_disk, unknown
from pinlab.pruning import automatic


class _Stopped(LabError):
    """Its exit status is the one that a shell gives to a command which a signal has ended."""

    by: signal.Signals = signal.SIGINT

    def __init__(self, notes: list[str]) -> None:
        super().__init__(". ".join([f"stopped by {self.by.name}", *notes]))
        self.exit_status = 128 + self.by


def _unwind(number: int, _: object) -> NoReturn:
    """Like Ctrl-C, so that every context manager cleans up."""
    _Stopped.by = signal.Signals(number)
    raise KeyboardInterrupt


def _describe(error: OSError) -> str:
    cause = ": ".join(
        filter(None, [error.filename and os.fsdecode(error.filename), error.strerror or str(error)])
    )
    if is_full_disk(error):
        return f"{cause}. Make room, or move the results with --out or the cache with PINLAB_CACHE."
    return cause


class Commands(click.Group):
    """Imports a command only when it is called, which keeps start-up short."""

    def invoke(self, ctx: click.Context) -> object:
        try:
            with automatic.around_command():
                return super().invoke(ctx)
        except KeyboardInterrupt as interrupt:
            raise _Stopped(getattr(interrupt, "__notes__", [])) from None
        except BrokenPipeError:
            raise  # click ends quietly, as `lab list | head` should.
        except OSError as error:
            raise LabError(_describe(error)) from None

    def list_commands(self, ctx: click.Context) -> list[str]:
        modules = pkgutil.iter_modules([str(Path(__file__).parent)])
        return sorted(m.name.replace("_", "-") for m in modules if m.name != "main" and m.name[0] != "_")

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            if ctx.resilient_parsing:
                return None
            raise InputError(unknown("command", cmd_name, self.list_commands(ctx)))
        command: click.Command = importlib.import_module(f"pinlab.cli.{cmd_name.replace('-', '_')}").command
        return command


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
def lab() -> None:
    """Did this flag, patch or version change the cost, and where?

    \b
    Start with:
      lab run     build TLS libraries, move traffic between two nodes, and count instructions
      lab list    show the scenarios and their axes
    """


def main() -> None:
    # Imports and profiles make many objects and no garbage, which the collector would scan again and again.
    gc.set_threshold(200_000)
    # Output that waited for the exit would meet a closed pipe where nothing handles it.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)
    signal.signal(signal.SIGTERM, _unwind)
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # As under nohup.
        signal.signal(signal.SIGHUP, _unwind)
    try:
        for argument in sys.argv[1:]:
            # Arguments go into JSON, for Nix and for the result, which holds text only.
            if any("\udc80" <= letter <= "\udcff" for letter in argument):
                raise InputError(f"the argument {argument!a} is not UTF-8; put such bytes in a file")
        lab.main(prog_name="lab")
    except LabError as error:
        print(f"lab: {error}", file=sys.stderr)
        sys.exit(error.exit_status)
    except Exception:
        traceback.print_exc()
        sys.exit(CRASH_STATUS)
    finally:
        gc.freeze()  # Python would scan them all once more as it exits.
