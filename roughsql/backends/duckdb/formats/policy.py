"""The type that each column of text gets. No choice made here merges two distinct values."""

import json
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Literal

from sqlglot import exp

from roughsql.backends.duckdb import sql
from roughsql.backends.duckdb.engine import DuckDB
from roughsql.backends.duckdb.formats.cells import NO_NAME, Cells
from roughsql.backends.duckdb.formats.profile import (
    NOT_NUMBERS,
    Profile,
    Shape,
    as_double,
    profiles,
    trimmed,
)
from roughsql.columns.missing import null_if
from roughsql.common.arguments import argument
from roughsql.common.text import quoted
from roughsql.engine.names import keys
from roughsql.errors import NoRowsError
from roughsql.files.options import ReadOptions
from roughsql.trees import build
from roughsql.trees.build import Node

NOTED_WORDS = 3  # found among numbers, with a note each: more would bury the answer
SHOWN_WORD = 40  # characters of such a word

Reading = Literal["text", "integer", "point", "comma", "boolean", "json string"]

_CERTAIN = {".": Shape.POINT, ",": Shape.COMMA}
_DOUBTFUL = {".": Shape.POINT_OR_THOUSANDS, ",": Shape.COMMA_OR_THOUSANDS}


@dataclass(frozen=True)
class ColumnPlan:
    position: int  # among the cells
    profile: Profile
    reading: Reading

    @property
    def iso_dates(self) -> bool:
        return self.profile.shapes & ~Shape.STRING == Shape.ISO_DATE and self.profile.one_spelling

    @property
    def case_twins(self) -> tuple[str, str] | None:
        twins = self.profile.case_twins
        if twins and self.reading == "json string":
            return json.loads(twins[0]), json.loads(twins[1])
        return twins

    def cell(self, name: str) -> Node:
        return trimmed(name) if self.profile.padded else build.column(name)

    def value(self, name: str) -> Node:
        value = null_if(self.cell(name), self.profile.nulls)
        match self.reading:
            case "integer":
                return build.bigint(value)
            case "point" | "comma":
                return as_double(value, comma=self.reading == "comma")
            case "boolean":
                return build.cast(value, exp.DType.BOOLEAN)
            case "json string":
                return sql.apply("JSON_EXTRACT_STRING", value, "$")
        return value


@dataclass(frozen=True)
class Plan:
    columns: Sequence[ColumnPlan]
    has_empty_rows: bool
    notes: Sequence[str]
    decimal: str | None  # the file's mark, if it is known

    def changes(self, cells: Cells) -> bool:
        """Whether the typed table differs from the cells as they are stored."""
        untouched = sum(
            column.position in cells.integers or isinstance(column.value("cell"), exp.Column)
            for column in self.columns
        )
        return self.has_empty_rows or len(cells.relations) > 1 or untouched < len(cells.names)

    def select(self, cells: Node, cell_names: Sequence[str], names: Sequence[str]) -> exp.Select:
        """The typed table, with its columns called `names`."""
        items = []
        for column, name in zip(self.columns, names, strict=True):
            value = column.value(cell_names[column.position])
            items.append(build.named(value.name if isinstance(value, exp.Column) else value, name))
        where = _holds_anything(self.columns, cell_names) if self.has_empty_rows else None
        return build.select(*items, source=cells, where=where)


def plan(parser: DuckDB, cells: Cells, options: ReadOptions, label: str) -> Plan:
    rows = _count(parser, cells)
    found = profiles(parser, cells, rows, _nulls(cells, options)) if rows else []
    kept = {
        position: profile
        for position, profile in enumerate(found)
        if cells.asides.get(position) != NO_NAME or profile.shapes or any(profile.nulls)
    }
    numeric = {
        position: profile
        for position, profile in kept.items()
        if not options.keeps_text(cells.names[position]) and _all_numbers(profile)
    }
    marks = _decimal_marks(list(numeric.values()), cells.delimiter, options.decimal)
    columns = []
    for position, profile in kept.items():
        reading = _number(profile, *marks) if position in numeric else _other(profile)
        columns.append(ColumnPlan(position, profile, reading))
    notes = list(_hints(columns, cells, numeric.keys(), options))

    empty = 0
    droppable = columns and not cells.is_json and not options.keep_empty_rows
    if droppable and all(column.profile.has_blank for column in columns):
        empty = rows - _count(parser, cells, _holds_anything(columns, keys(len(cells.names))))
    if rows == empty:
        raise NoRowsError(f"There are no rows in {label}.")
    if empty:
        notes.append(f"{empty:,} row{' was' if empty == 1 else 's were'} empty, and left out.")
    return Plan(columns, bool(empty), notes, marks[1])


def _hints(
    columns: Sequence[ColumnPlan], cells: Cells, numeric: Container[int], options: ReadOptions
) -> Iterator[str]:
    """Why columns that look like numbers stay text, once for each cause."""
    text = {cells.names[c.position]: c for c in columns if c.reading == "text"}
    for name, column in text.items():
        if column.position in numeric and not options.decimal:
            yield (
                f"Column {name!r} was read as text, since its marks may part thousands. "
                f"If they are decimal marks, say which with {argument('decimal')}."
            )
            break
    holding: dict[str, list[str]] = {}  # the columns, by the one word among their numbers
    for name, column in text.items():
        shapes, word = column.profile.shapes, column.profile.lone_word
        among_numbers = shapes & ~NOT_NUMBERS and not options.keeps_text(name)
        if word and among_numbers and not any(map(str.isdigit, word)):
            holding.setdefault(word, []).append(name)
    for word, (first, *others) in islice(holding.items(), NOTED_WORDS):
        too = f"; the same is true of {quoted(others)}" if others else ""
        can_be_typed = len(word) <= SHOWN_WORD and word.isprintable()
        advice = argument("na", word) if can_be_typed else argument("na")
        yield (
            f"Column {first!r} was read as text, since it holds {word[:SHOWN_WORD]!r} among its "
            f"numbers{too}. If that marks a missing value, name it with {advice}."
        )


def _count(parser: DuckDB, cells: Cells, where: Node | None = None) -> int:
    return parser.count(build.select(1, source=cells.relation, where=where))


def _nulls(cells: Cells, options: ReadOptions) -> list[str]:
    if cells.is_json:
        return ["null", *options.na, *(json.dumps(na, ensure_ascii=False) for na in options.na)]
    return ["", *(na.strip() for na in options.na)]


def _holds_anything(columns: Sequence[ColumnPlan], cell_names: Sequence[str]) -> Node:
    cells = [column.cell(cell_names[column.position]) for column in columns]
    return build.op(exp.NEQ, build.call("CONCAT", *cells), build.text(""))


def _marks(profile: Profile) -> list[str]:
    return [mark for mark in ".," if profile.shapes & (_CERTAIN[mark] | _DOUBTFUL[mark])]


def _all_numbers(profile: Profile) -> bool:
    return (
        bool(profile.shapes & ~(Shape.NON_FINITE | Shape.LONG))
        and not profile.shapes & NOT_NUMBERS
        and profile.fits_doubles
        and len(_marks(profile)) < 2
    )


def _decimal_marks(
    numeric: Sequence[Profile], delimiter: str, decimal: str | None
) -> tuple[set[str], str | None]:
    """The marks that may be decimal marks in this file, and the one that is so even in `1,500`."""
    if decimal or delimiter == ",":
        return {decimal or "."}, decimal or "."
    shown = {mark for mark in ".," if any(_CERTAIN[mark] in p.shapes for p in numeric)}
    if not shown and delimiter != ";":
        return {"."}, "."
    return shown, min(shown) if len(shown) == 1 else None


def _number(profile: Profile, possible: set[str], usual: str | None) -> Reading:
    if profile.shapes & ~Shape.LONG == Shape.INTEGER:
        return "integer"
    for mark in _marks(profile):
        if mark != usual and not (mark in possible and _CERTAIN[mark] in profile.shapes):
            return "text"
    return "comma" if "," in _marks(profile) else "point"


def _other(profile: Profile) -> Reading:
    """A JSON column of several types keeps its quotes, so that `1` is not `"1"`."""
    if profile.shapes & ~Shape.ISO_DATE == Shape.STRING:
        return "json string"
    return "boolean" if profile.shapes == Shape.BOOLEAN else "text"
