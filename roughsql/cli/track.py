"""Commands that keep the core current as a table changes."""

from dataclasses import replace
from typing import Any

import click

import roughsql
from roughsql.cli import shared
from roughsql.cli.progress import reporting
from roughsql.cli.shared import option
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


@track.command()
@shared.together(
    click.argument("source"),
    state,
    shared.beta,
    option("--overwrite", is_flag=True, help="Replace the state file if it exists."),
    shared.table_options,
    shared.output,
)
def init(source: str, as_json: bool, verbose: bool, **options: Any) -> int:
    """Read a table once, and start a state file."""
    with reporting(verbose):
        tracker = roughsql.track(source, **options)
        status = replace(tracker.status(), notes=tracker.notes)
    shared.emit(status, as_json)
    return 0


@track.command()
@shared.together(
    state,
    option("--insert", multiple=True, metavar="SOURCE", help="Rows to add."),
    option(
        "--delete", multiple=True, metavar="SOURCE", help="Rows to remove, before any is added."
    ),
    option("--batch-id", metavar="ID", help="Skip the batch if this id was applied before."),
    option("--engine", metavar="NAME", help="That reads the rows. Default: the one they are in."),
    shared.connect,
    shared.reading,
    shared.resources,
    shared.output,
)
def apply(state: str, as_json: bool, verbose: bool, **options: Any) -> int:
    """Apply one batch, wholly or not at all."""
    if options.pop("na"):
        raise OptionError("--na is fixed by `track init`, and holds for every batch.")
    for side in ("insert", "delete"):
        if len(options[side]) > 1:  # click would keep only the last
            raise OptionError(f"Give --{side} once. A glob or a folder names several files.")
        options[side] = next(iter(options[side]), None)
    resources = {name: options.pop(name) for name in ("memory_limit", "threads", "temp_directory")}
    with reporting(verbose):
        status = roughsql.Tracker.open(state, **resources).apply(**options)
    shared.emit(status, as_json)
    return 0


@track.command()
@shared.together(state, shared.output)
def show(state: str, as_json: bool, verbose: bool) -> int:
    """Print where the table stands. It only reads the state."""
    with reporting(verbose):
        status = roughsql.Tracker.open(state).status()
    shared.emit(status, as_json)
    return 0


COMMANDS = [track]
