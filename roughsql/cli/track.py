"""Commands that keep the core current as a table changes."""

from dataclasses import replace
from typing import Any

import click

import roughsql
from roughsql.cli import flags
from roughsql.cli.commands import Purpose, command, root
from roughsql.cli.flags import option
from roughsql.common.result import Result
from roughsql.errors import OptionError

state = option("--state", required=True, metavar="FILE", help="The tracker's file.")


@click.group()
def track() -> None:
    """Keep the core and a reduct current as rows come and go.

    \b
    Examples:
      roughsql track init loans.csv -d default --exclude id --state loans.core
      roughsql track apply --state loans.core --insert new.csv --delete repaid.csv
      roughsql track show --state loans.core --json
    """


root.add(track, Purpose.EXACT)


@command(
    track,
    flags.source,
    state,
    flags.beta,
    option("--overwrite", is_flag=True, help="Replace the state file if it exists."),
    flags.table,
)
def init(source: str, **options: Any) -> Result:
    """Read a table once, and start a state file."""
    for name, given in flags.take(options, flags.comparing).items():
        if given:
            raise OptionError(f"A tracker keeps counts of equal rows, so it cannot take --{name}.")
    tracker = roughsql.track(source, **options)
    return replace(tracker.status(), notes=tracker.notes)


@command(
    track,
    state,
    option("--insert", metavar="SOURCE", help="Rows to add. A glob or folder names several files."),
    option("--delete", metavar="SOURCE", help="Rows to remove, before any is added."),
    option("--batch-id", metavar="ID", help="Skip the batch if this id was applied before."),
    option("--min-gamma", metavar="G", help="If γ would be below G, apply nothing and exit 1."),
    option("--engine", metavar="NAME", help="That reads the rows. Default: the one they are in."),
    flags.connect,
    flags.na,
    flags.layout,
    flags.resources,
)
def apply(state: str, na: tuple[str, ...], **options: Any) -> Result:
    """Apply one batch, wholly or not at all."""
    if na:
        raise OptionError("--na is fixed by `track init`, and holds for every batch.")
    return roughsql.Tracker(state, **flags.take(options, flags.resources)).apply(**options)


@command(track, state)
def show(state: str) -> Result:
    """Print where the table stands. It only reads the state."""
    return roughsql.Tracker(state).status()
