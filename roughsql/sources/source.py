"""A table once it is open: a relation in an engine, and what is known of its columns."""

import datetime as dt
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from roughsql.engines.base import Engine
from roughsql.queries.build import Node

Kind = Literal[
    "integer",  # fits a signed 64-bit integer
    "float",
    "decimal",  # any other exact number
    "text",
    "boolean",
    "date",
    "timestamp",
    "other",  # can be grouped and ordered
    "ungroupable",  # may be carried along, but not analysed
]
NUMBERS = ("integer", "float", "decimal")


@dataclass(frozen=True)
class Column:
    key: str  # its name in the engine: c0, c1, …, so that no name of the user's can go wrong
    name: str  # the user's own name
    kind: Kind
    dtype: str  # the engine's own word for its type
    sql_name: str | None = None  # its name in `Source.origins`, where that is not `name`
    case_twins: tuple[str, str] | None = None  # two of its values that differ only by case
    iso_dates: bool = False  # text that is ISO dates or timestamps throughout, so sorts by time
    zoned: bool = False  # timestamps that are instants, not readings of a local clock

    @property
    def single(self) -> bool:
        """Whether it holds 32-bit floats."""
        return self.kind == "float" and self.dtype.lower() in ("float", "float32", "real")

    def value(self, fetched: Any) -> Any:
        """A value from `Engine.arrays`, as users know it. An instant is in UTC on every engine."""
        if not isinstance(fetched, dt.datetime):
            return fetched
        if self.zoned:
            return fetched.astimezone(dt.UTC) if fetched.tzinfo else fetched.replace(tzinfo=dt.UTC)
        return fetched.date() if self.kind == "date" else fetched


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
    path: Path | None = None  # the file, glob or folder that it is read from
    hides_files: bool = False  # it may read other files, through a view or a lazy frame
    na: tuple[str, ...] = ()  # other spellings of NULL
    na_applied: bool = False  # its reader has made the `na` spellings NULL already
