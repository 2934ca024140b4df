"""A table once it is open: a relation in an engine, and what is known of its columns."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field

from roughsql.columns.column import Column
from roughsql.engine.interface import Engine
from roughsql.errors import SourceError
from roughsql.files.outputs import Inputs
from roughsql.trees.build import Node


@dataclass(frozen=True)
class Source:
    engine: Engine
    relation: str  # a view in the engine, with one column for each `Column.key`
    columns: tuple[Column, ...]
    label: str  # what messages call it; never holds a password
    table_name: str  # what printed SQL calls it in a dialect that `origins` lacks
    # By dialect: a table or query that gives the same rows with no help from roughsql.
    origins: Mapping[str, Node] = field(default_factory=dict)
    notes: tuple[str, ...] = ()  # what the user should know about how it was read
    inputs: Inputs = field(default_factory=Inputs)  # where no output may go
    na: tuple[str, ...] = ()  # other spellings of NULL
    na_applied: bool = False  # its reader has made the `na` spellings NULL already
    decimal: str | None = None  # the user's answers, for text that could be read in two ways
    date_order: str | None = None
    changed: Callable[[], bool] = lambda: False  # whether it now differs from what was opened
    # Whether there is a later version. Unlike a change, that leaves the opened one readable.
    outdated: Callable[[], bool] = bool

    def require_unchanged(self) -> None:
        """Call it after reading, and before acting on what was read."""
        if self.changed():
            raise SourceError(
                "The source changed while it was being read, so there is no answer for "
                f"{self.label}. Try again once nothing writes to it."
            ) from None

    @contextmanager
    def unchanged(self) -> Iterator[None]:
        """A source that changes under the work can give a wrong answer, or any failure at all."""
        try:
            yield
        except Exception:
            if not self.engine.closed:
                self.require_unchanged()
            raise
        self.require_unchanged()
