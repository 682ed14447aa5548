"""`lab doctor`."""

import sys

import click

from pinlab.host.doctor import all_checks

COLOURS = {"ok": "green", "warning": "yellow", "error": "red"}


@click.command()
def command() -> None:
    """Check that this machine can run the lab, and say how to mend it if not."""
    findings = all_checks()
    for subject, level, found, mend in findings:
        click.echo(f"{click.style(f'{level:8}', fg=COLOURS[level])} {subject:11} {found}")
        if mend:
            click.echo(f"{'':20} Mend: {mend}")
    sys.exit(1 if any(finding.level == "error" for finding in findings) else 0)
