"""A column cut into intervals, and the histograms that cuts are chosen from."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import nan
from typing import Any

from sqlglot import exp

from roughsql.queries.build import (
    Node,
    Term,
    bigint,
    case,
    cast,
    count,
    fold,
    is_null,
    least,
    most,
    named,
    negated,
    node,
    op,
    over,
    select,
    text,
    times,
    total,
)
from roughsql.queries.values import as_single, compared, is_nan, literal


@dataclass(frozen=True)
class Cuts:
    """Ascending `points`, which make the bins (-inf, p1], (p1, p2], …, (pn, inf).

    NULL stays NULL and, in a `floating` column, NaN has the bin 'NaN'.
    """

    points: tuple[Any, ...]
    floating: bool = False
    single: bool = False  # the column has 32 bits, where what reads 0.1 is a little above 0.1

    @cached_property
    def labels(self) -> tuple[str, ...]:
        return tuple(self.label(n, n) for n in range(len(self.points) + 1))

    def label(self, first: int, last: int) -> str:
        """The interval that the bins from `first` to `last` make up."""
        low = _spelled(self.points[first - 1]) if first else "-inf"
        return (
            f"({low}, {_spelled(self.points[last])}]"
            if last < len(self.points)
            else f"({low}, inf)"
        )

    @cached_property
    def bounds(self) -> tuple[Any, ...]:
        """What values are compared with."""
        return tuple(max(p, as_single(p)) if self.single else p for p in self.points)

    def __str__(self) -> str:
        return " ".join(self.labels)

    def bin(self, name: str, *, raw: bool = False) -> Node:
        """The label of the column's value. `raw` is as in `is_nan`."""
        below = zip(self.bounds, self.labels, strict=False)
        return case(
            *([(is_nan(name, raw=raw), text("NaN"))] if self.floating else []),
            *((compared(exp.LTE, name, point), text(label)) for point, label in below),
            (negated(is_null(name)), text(self.labels[-1])),
        )

    def within(self, name: str, first: int, last: int) -> Node:
        """That the column's value is in one of the bins `labels[first]` to `labels[last]`."""
        tests = [compared(exp.GT, name, self.bounds[first - 1])] if first else []
        if last < len(self.points):
            tests.append(compared(exp.LTE, name, self.bounds[last]))
        elif self.floating or not tests:
            tests.append(is_number(name, floating=self.floating))
        return fold(exp.And, tests)


def is_number(name: str, *, floating: bool) -> Node:
    """Neither NULL nor NaN. Every engine orders NaN above all numbers, and equal to itself."""
    return compared(exp.NEQ, name, nan) if floating else negated(is_null(name))


def between(name: str, ranges: Sequence[tuple[Any, Any]]) -> Node:
    return fold(
        exp.Or,
        [
            op(exp.And, compared(exp.GTE, name, low), compared(exp.LTE, name, high))
            for low, high in ranges
        ],
    )


@dataclass(frozen=True)
class Values:
    """The values of a column that meet a condition, to be counted in cells.

    Each query gives a row for each cell (and `code`, if given): cell, code, low, high and n.
    """

    source: str
    name: str
    where: Node
    code: str | None = None

    def whole(self) -> exp.Select:
        """One cell, with the decisions together."""
        return self._cells(select(self.name, source=self.source, where=self.where), [], count())

    def each(self) -> exp.Select:
        """A cell for each value."""
        return self._by(node(self.name))

    def by_width(self, low: float, scale: float) -> exp.Select:
        """Cells 1/`scale` wide. Rounding may move a boundary, but keeps cells in order."""
        offset = op(exp.Sub, cast(self.name, exp.DType.DOUBLE), literal(low))
        return self._by(bigint(exp.Floor(this=op(exp.Mul, offset, literal(scale)))))

    def by_rank(self, cells: int) -> exp.Select:
        """Cells with equally many distinct values. It sorts, but suits any type."""
        rank = named(bigint(over(exp.DenseRank(), order=["cell"])), "place")
        ranked = select(*self._codes, named("cell", self.name), "n", rank, source=self.each())
        last = named(over(most("place")), "last")
        counted = select(*self._codes, self.name, "n", "place", last, source=ranked)
        cell = bigint(op(exp.IntDiv, times(op(exp.Sub, "place", 1), cells), "last"))
        placed = select(named(cell, "cell"), *self._codes, self.name, "n", source=counted)
        return self._cells(placed, ["cell", *self._codes], total("n"))

    @property
    def _codes(self) -> list[str]:
        return [self.code] if self.code else []

    def _by(self, cell: Node) -> exp.Select:
        items: list[Term] = [named(cell, "cell"), *self._codes, self.name]
        placed = select(*items, source=self.source, where=self.where)
        return self._cells(placed, ["cell", *self._codes], count())

    def _cells(self, source: exp.Select, group: list[str], n: Node) -> exp.Select:
        return select(
            *(name if name in group else named(0, name) for name in ("cell", self.code or "code")),
            named(least(self.name), "low"),
            named(most(self.name), "high"),
            named(n, "n"),
            source=source,
            group=group,
        )


def _spelled(point: Any) -> str:
    return str(point).removesuffix(".0").removesuffix(" 00:00:00")
