"""What a command prints: its result on stdout, and on stderr what would spoil that for a pipe."""

import json
import shutil
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import click

from roughsql.common.result import Result, jsonable
from roughsql.common.text import columns, printable, printable_lines, shown
from roughsql.common.urls import public
from roughsql.errors import RoughSQLWarning

if TYPE_CHECKING:
    from roughsql import Relation

PREVIEW_ROWS = 10
PREVIEW_WIDTH = 24  # characters of a value
PIPE_WIDTH = 100  # characters of a line, where there is no terminal to ask


@dataclass(frozen=True, repr=False)
class Written(Result):
    """A result, and the file that the command wrote."""

    result: Result
    output: str

    def lines(self) -> Iterable[str]:
        yield str(self.result)
        yield f"Written to {printable(public(self.output))}"

    def to_dict(self) -> dict[str, Any]:
        return self.result.to_dict() | {"output": public(self.output)}


@dataclass(frozen=True, repr=False)
class FirstRows(Result):
    """A result, and the first rows of a row set that was not written to a file."""

    result: Result
    names: tuple[str, ...]
    rows: list[tuple[Any, ...]]  # one more than is shown, if there are more
    first: Sequence[str]  # the columns to show before others, where not all fit

    @classmethod
    def of(cls, result: Result, rows: "Relation", first: Sequence[str] = ()) -> Self:
        return cls(result, rows.columns, rows.first(PREVIEW_ROWS + 1), first)

    @property
    def notes(self) -> Sequence[str]:
        return getattr(self.result, "notes", ())

    def lines(self) -> Iterable[str]:
        yield from self.result.lines()
        if not self.rows:
            return
        table = [
            [shown(value, PREVIEW_WIDTH) for value in row]
            for row in (self.names, *self.rows[:PREVIEW_ROWS])
        ]
        kept = self._fitting([max(map(len, column)) + 2 for column in zip(*table, strict=True)])
        header, *entries = ([row[n] for n in kept] for row in table)
        cut = len(kept) < len(self.names)
        partial = cut or len(self.rows) > PREVIEW_ROWS
        yield ""
        yield (
            ("The first rows" if len(self.rows) > PREVIEW_ROWS else "The rows")
            + f", in {len(kept)} of {len(self.names):,} columns" * cut
            + "; --output FILE writes them all" * partial
        )
        yield from columns(header, entries, "<" * len(kept))

    def _fitting(self, widths: Sequence[int]) -> list[int]:
        """The positions of the columns that fit the terminal. The first and the last always do."""
        last, room = len(widths) - 1, shutil.get_terminal_size((PIPE_WIDTH, 0)).columns
        wanted = [n for n, name in enumerate(self.names) if name in self.first]
        kept: list[int] = []
        for n in dict.fromkeys([0, last, *wanted, *range(last)]):
            if (room := room - widths[n]) < 0 and n not in (0, last):
                break
            kept.append(n)
        return sorted(kept)

    def to_dict(self) -> dict[str, Any]:
        first = [dict(zip(self.names, row, strict=True)) for row in self.rows[:PREVIEW_ROWS]]
        return self.result.to_dict() | {"first_rows": jsonable(first)}


@dataclass(frozen=True, repr=False)
class Verbatim(Result):
    """Text for another program, so its notes go to stderr. With --json, `json` is printed."""

    text: str
    json: Callable[[], dict[str, Any]]  # called only if it is wanted
    notes: tuple[str, ...]

    @classmethod
    def of_sql(cls, sql: str, notes: tuple[str, ...] = ()) -> Self:
        return cls(sql, lambda: {"sql": sql}, notes)

    def to_dict(self) -> dict[str, Any]:
        return self.json()


def emit(result: Result, warned: Sequence[str], as_json: bool) -> None:
    """Print a result, and the warnings that came up on the way to it."""
    notes = [*(result.notes if isinstance(result, Verbatim) else ()), *warned]
    if as_json:
        found = result.to_dict()
        if notes := [*found.get("notes", ()), *notes]:
            found["notes"] = list(dict.fromkeys(notes))
        click.echo(json.dumps(found))
    elif isinstance(result, Verbatim):
        # A pipe gets every character, but a name in the text may not drive a terminal.
        click.echo(printable_lines(result.text) if sys.stdout.isatty() else result.text, color=True)
    else:
        click.echo(str(result))
    for note in dict.fromkeys(notes):
        click.echo(f"Note: {printable(note)}", err=True)


@contextmanager
def warnings_as_notes() -> Iterator[list[str]]:
    """Collects roughsql's own warnings. Those of other packages show as usual."""
    notes: list[str] = []
    show = warnings.showwarning

    def collect(message: Warning | str, *where: Any, **more: Any) -> None:
        if isinstance(message, RoughSQLWarning):
            notes.append(str(message))
        else:
            show(message, *where, **more)

    with warnings.catch_warnings(action="always", category=RoughSQLWarning):
        warnings.showwarning = collect
        yield notes
