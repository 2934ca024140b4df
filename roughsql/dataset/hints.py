"""Notes that tell a user why an answer may be less than it seems, and what to do about it."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from numpy.typing import NDArray

from roughsql.columns.column import Column
from roughsql.common.arguments import argument, call
from roughsql.common.text import NAMED, counted, quoted
from roughsql.dataset.dataset import Dataset
from roughsql.search.encoding import Dictionary
from roughsql.search.universe import Universe
from roughsql.trees.build import select

GLANCE = 1_000  # rows, where no working set is at hand
TOO_FEW = 20  # rows to judge a column by


def about_source(data: Dataset, attributes: Sequence[Column], size: int) -> Iterator[str]:
    """How the source was read, less what is said only of columns that are not in the question.

    Those notes are written before the question is known, and name a column as "column 'x'".
    """
    asked = {*attributes, *data.decisions, data.weight}
    for note in data.notes(size):
        named = [c for c in data.source.columns if _speaks_of(note, c)]
        if "was read as text" in note and any(column.notation for column in named):
            continue  # it has been converted since
        # The note on a column that is aside says why it is not in the question.
        if not named or any(column in asked or column.aside for column in named):
            yield note
    placeholders = {
        column.name: column.notation.placeholders
        for column in data.source.columns
        if column in asked and column.notation and column.notation.placeholders
    }
    if placeholders:
        words = sorted({word for own in placeholders.values() for word in own})
        yield f"{' or '.join(map(repr, words))} counts as NULL in {quoted(list(placeholders))}."


def _speaks_of(note: str, column: Column) -> bool:
    return any(f"{before} {column.name!r}" in note for before in ("Column", "column", "of", "',"))


def about_table(data: Dataset, attributes: Sequence[Column], universe: Universe) -> Iterator[str]:
    yield from about_source(data, attributes, universe.size)
    if universe.undecided:
        which = " or ".join(repr(column.name) for column in data.decisions)
        yield (
            f"{which} is NULL in {counted(universe.undecided, 'row')}, which counts as a decision "
            f"of its own. {argument('missing', 'drop')} leaves such rows out."
        )


def from_a_glance(data: Dataset, attributes: Sequence[Column], universe: Universe) -> Iterator[str]:
    if not attributes or data.weight:  # with weights, the first rows say little of the others
        return iter(())
    query = select(*map(data.key, attributes), source=data.relation, limit=GLANCE)
    values = map(_distinct, data.engine.arrays(query))
    return about_columns(data, attributes, values, min(universe.size, GLANCE), universe.size)


def _distinct(array: NDArray[Any]) -> list[Any]:
    dictionary = Dictionary()
    dictionary.encode(array)
    return dictionary.values


def about_columns(
    data: Dataset, attributes: Sequence[Column], seen: Iterable[Sequence[Any]], rows: int, size: int
) -> Iterator[str]:
    """Notes from the values `seen` in so many `rows` of a table of that `size`."""

    def distinct(column: Column, at_least: int) -> int:
        if rows == size:
            return at_least
        return data.engine.count(select(column.key, source=data.relation, group=[column.key]))

    identifiers: list[str] = []
    continuous = []
    twins = {column.name: column.case_twins for column in data.decisions}
    for column, values in zip(attributes, seen, strict=True):
        if column in data.cuts:
            continue
        if column.kind == "text":
            twins[column.name] = column.case_twins or _case_twins(values)
        if rows < TOO_FEW:
            continue
        ordered = column.kind in ("float", "decimal", "date", "timestamp") or column.iso_dates
        if ordered and len(values) > min(100, rows // 5 + 10):
            continuous.append(column.name)
        elif len(values) >= 0.9 * rows:
            # Only the whole table can say: its first rows may be one of each store, or day.
            if len(identifiers) >= NAMED or distinct(column, len(values)) >= 0.9 * size:
                identifiers.append(column.name)
        elif column.kind == "integer" and len(values) > min(GLANCE, rows // 2 + 10):
            continuous.append(column.name)
    if identifiers:
        yield (
            f"Nearly every row has its own value of {quoted(identifiers)}, as with an identifier. "
            "That determines any decision and explains nothing. Leave it out with "
            f"{argument('exclude', identifiers[0])}, or cut a measurement into intervals with "
            f"{argument('bins', 4)}."
        )
    if continuous:
        yield (
            f"Continuous values in {quoted(continuous)} tell rows apart without explaining them. "
            f"Cut them into intervals with {argument('bins', 4)} or {argument('bins', 'mdl')}, "
            f"or let {call('explain')} choose the intervals."
        )
    if cased := [(name, pair) for name, pair in twins.items() if pair]:
        one, other = cased[0][1]
        how = f"letter case, such as {one!r} and {other!r}"
        if one.casefold() != other.casefold():  # they look alike, unless escaped
            how = f"Unicode form, such as {one!a} and {other!a}"
        yield (
            f"Some values of {quoted([name for name, _ in cased])} differ only by {how}. "
            "They count as different."
        )


def _case_twins(values: Sequence[str | None]) -> tuple[str, str] | None:
    first: dict[str, str] = {}
    for value in filter(None, values):
        folded = unicodedata.normalize("NFC", value).casefold()
        if (other := first.setdefault(folded, value)) != value:
            return other, value
    return None
