"""What the engine is asked about the distinct values of columns of text.

Planning a query takes time for each column of the table, so one query for each column would be
quadratic. Here a question is answered for many columns at once, and the answers are kept.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from sqlglot import exp

from roughsql.columns.column import Column
from roughsql.columns.notation import MAX_LENGTH, Notation
from roughsql.columns.notation.base import ABSENT, one_of, spelling_of
from roughsql.columns.spellings import matches
from roughsql.engine.interface import Engine
from roughsql.engine.source import Source
from roughsql.trees import build
from roughsql.trees.build import Node, op

EXAMPLES = 200  # values of a column from which the notations worth trying are picked
STACKED_VALUES = 500_000  # surveyed together: more take fewer queries, and more memory


@dataclass(frozen=True)
class Misfit:
    """The values that a notation cannot read; with no notation, all that are not `ABSENT`."""

    notation: Notation | None = None


# Which values to count: those that match a pattern, fit a notation, or do not.
Test = str | Notation | Misfit
PRESENT = Misfit()


@dataclass(frozen=True)
class Survey:
    """Use it inside `engine.analysis()`. Columns are known by their positions in `of`."""

    engine: Engine
    relation: str  # see `Engine.distinct_values`
    positions: Sequence[int]
    placeholders: Sequence[str]  # values that are left out, as NULL is
    _answers: dict[object, dict[int, Any]] = field(default_factory=dict, init=False)

    @classmethod
    def of(cls, source: Source, columns: Sequence[Column], placeholders: Sequence[str]) -> Survey:
        values = source.engine.distinct_values(source.relation, [*map(start_of, columns)])
        return cls(source.engine, values, range(len(columns)), placeholders)

    def among(self, positions: Sequence[int]) -> Survey:
        """For columns that will be asked the same, so that no other pays for their patterns."""
        return replace(self, positions=positions)

    def placeholders_met(self) -> dict[int, list[str]]:
        if not self.placeholders:
            return defaultdict(list)
        where = self._is_placeholder()
        return self._listed(build.select("position", "value", source=self.relation, where=where))

    def examples(self) -> dict[int, list[str]]:
        """Each column's least values that hold a digit."""
        values = self._values(matches("value", ".*[0-9].*"))
        if len(self.positions) == 1:  # it may have millions, which a window would sort
            return self._listed(build.select(source=values, order=["value"], limit=EXAMPLES))
        place = build.named(build.over(exp.RowNumber(), ["position"], ["value"]), "n")
        placed = build.select("position", "value", place, source=values)
        first = op(exp.LTE, "n", EXAMPLES)
        return self._listed(build.select("position", "value", source=placed, where=first))

    def counts(self, position: int, *tests: Test) -> list[int]:
        """How many of a column's values pass each test."""
        if tests not in self._answers:
            counts = passing([*map(_condition, tests)])
            query = build.select("position", *counts, source=self._values(), group=["position"])
            self._answers[tests] = {n: found for n, *found in self.engine.rows(query)}
        return list(self._answers[tests].get(position, [0] * len(tests)))

    def least(self, position: int, test: Test) -> str:
        """The first of a column's values that pass a test."""
        if test not in self._answers:
            values = self._values(_condition(test))
            query = build.select(
                "position", build.least("value"), source=values, group=["position"]
            )
            self._answers[test] = dict(self.engine.rows(query))
        return str(self._answers[test].get(position))

    def _values(self, *conditions: Node) -> exp.Select:
        tests = [
            exp.In(this=build.column("position"), expressions=build.nodes(self.positions)),
            *([build.negated(self._is_placeholder())] if self.placeholders else []),
            *conditions,
        ]
        where = build.fold(exp.And, tests)
        return build.select("position", "value", source=self.relation, where=where)

    def _is_placeholder(self) -> Node:
        return one_of(build.column("value"), self.placeholders)

    def _listed(self, query: exp.Select) -> dict[int, list[str]]:
        found = defaultdict(list)
        for position, value in self.engine.rows(query):
            found[position].append(value)
        return found


def batches(source: Source, columns: Sequence[Column]) -> Iterator[Sequence[Column]]:
    """As many columns at a time as one survey should hold: only one, of a tall table."""
    size = 1
    if len(columns) > 1:
        rows = source.engine.count(build.select(1, source=source.relation, limit=STACKED_VALUES))
        size = min(STACKED_VALUES // max(rows, 1), source.engine.max_stacked)
    return (columns[n : n + size] for n in range(0, len(columns), size))


def start_of(column: Column) -> Node:
    """Enough of a value to tell that it is too long."""
    width = build.node(MAX_LENGTH + 1)
    return exp.Substring(this=spelling_of(column, column.key), start=build.node(1), length=width)


def passing(conditions: Sequence[Node]) -> list[Node]:
    """Aggregates that count the rows which meet each condition."""
    counts = (build.count(build.case((condition, 1))) for condition in conditions)
    return [build.named(count, f"n_{n}") for n, count in enumerate(counts)]


def _condition(test: Test) -> Node:
    if isinstance(test, str):
        return matches("value", test)
    if isinstance(test, Notation):
        short = op(exp.LTE, exp.Length(this=build.column("value")), MAX_LENGTH)
        return op(exp.And, short, matches("value", test.pattern))
    present = build.negated(matches("value", ABSENT))
    if test.notation is None:
        return present
    return op(exp.And, present, build.negated(_condition(test.notation)))
