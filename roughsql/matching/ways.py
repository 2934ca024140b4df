"""The ways in which two values of a column can match, as trees.

A test is true, or else false or NULL. So it belongs in a WHEN or a WHERE, and never after a NOT.
"""

from __future__ import annotations

import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from sqlglot import exp

from roughsql.columns.literals import equals, literal
from roughsql.trees.build import Node, bigint, case, cast, column, fold, is_null, op, text

SECONDS = {"DAY": 86_400, "SECOND": 1}
# The share of a distance that rounding may add to it. More forgives the rounding of larger floats;
# less keeps apart those that are exact, such as whole numbers.
MOST_ROUNDING = 0.01
DOUBLE_ROUNDING, SINGLE_ROUNDING = 2.0**-52, 2.0**-24  # as a share of a float's size
# Seconds by which two times may seem further apart: an engine may round each to a whole second,
# and count them on a clock that is put forward an hour.
CLOCK_SLACK = 3_600 + 2


@dataclass(frozen=True, kw_only=True)
class Way:
    """Equality, and what the other ways share. NULL matches NULL, and a `wildcard` anything."""

    wildcard: bool = False
    complete: bool = False  # the column is known to hold no NULL, so no test need mind it
    span: tuple[float, float] | None = None  # the least and the greatest `number`, once known

    def operand(self, name: str) -> Node | None:
        """What is compared in place of the column, if not the column itself."""
        return None

    def number(self, operand: Node) -> Node | None:
        """The operand as a float that never falls as it rises. It only narrows a search."""
        return None

    def agrees(self, y: Node, x: Node) -> Node:
        """That one known value matches another."""
        return op(exp.EQ, y, x)

    def matches(self, y: Node, x: Node) -> Node:
        return self._or_unknown(self.agrees(y.copy(), x.copy()), y, x, [y, x])

    def covers(self, y: Node, other: Node) -> Node:
        """That y matches whatever the `other` does, which need then not be tried."""
        return self._or_unknown(self._outdoes(y.copy(), other.copy()), y, other, [y])

    def mirrored(self) -> Self:
        """The way in which x matches y."""
        return self

    @property
    def has_wildcards(self) -> bool:
        return self.wildcard and not self.complete

    @property
    def partitions(self) -> bool:
        """Whether values match only if GROUP BY puts them together."""
        return type(self) is Way and not self.has_wildcards

    def _outdoes(self, y: Node, other: Node) -> Node:
        return op(exp.EQ, y, other)

    def _or_unknown(self, known: Node, y: Node, x: Node, wild: Sequence[Node]) -> Node:
        if self.complete:
            return known
        if self.wildcard:
            return fold(exp.Or, [known, *(is_null(value.copy()) for value in wild)])
        return op(exp.Or, known, op(exp.And, is_null(y.copy()), is_null(x.copy())))


@dataclass(frozen=True, kw_only=True)
class Ordered(Way):
    """y matches x if it is at least as good: Greco, Matarazzo and Słowiński's dominance."""

    increasing: bool = True
    levels: tuple[object, ...] = ()  # the values from least to greatest, unless their type says
    kind: str = "integer"  # of the operand

    def operand(self, name: str) -> Node | None:
        places = ((equals(name, level), n) for n, level in enumerate(self.levels))
        return case(*places) if self.levels else None

    def number(self, operand: Node) -> Node | None:
        if self.kind == "text":  # dates in ISO form
            return None
        if self.kind in ("date", "timestamp"):
            return _seconds(operand, is_date=self.kind == "date")
        return _double(operand)

    def agrees(self, y: Node, x: Node) -> Node:
        return op(exp.GTE if self.increasing else exp.LTE, y, x)

    def mirrored(self) -> Self:
        return replace(self, increasing=not self.increasing)

    def _outdoes(self, y: Node, other: Node) -> Node:
        return self.agrees(y, other)


@dataclass(frozen=True, kw_only=True)
class Near(Way):
    """Whole numbers that differ by at most a `distance`."""

    distance: float

    def operand(self, name: str) -> Node | None:
        return bigint(name)  # the difference of two small or unsigned integers can overflow

    def number(self, operand: Node) -> Node:
        return _double(operand)

    def agrees(self, y: Node, x: Node) -> Node:
        return op(exp.LTE, exp.Abs(this=op(exp.Sub, y, x)), int(self.distance))

    @property
    def reach(self) -> float:
        """More than the `number`s of two values that match can differ by, after any rounding.

        The margins are generous, since too long a reach only brings more pairs to the test.
        """
        return 1.001 * self.distance + 8 * self._rounding * max(map(abs, self.span or [0]))

    @property
    def _rounding(self) -> float:
        return DOUBLE_ROUNDING


@dataclass(frozen=True, kw_only=True)
class NearFloat(Near):
    """As floats, 1.1 − 1.0 is above 0.1. So the test allows for the rounding of both values."""

    single: bool = False

    def operand(self, name: str) -> Node | None:
        return _double(column(name))

    def agrees(self, y: Node, x: Node) -> Node:
        size = op(exp.Add, exp.Abs(this=y.copy()), exp.Abs(this=x.copy()))
        allowed = op(exp.Add, literal(self.distance), op(exp.Mul, size, literal(self._rounding)))
        gap, most = exp.Abs(this=op(exp.Sub, y, x)), self.distance * (1 + MOST_ROUNDING)
        near = op(exp.LTE, gap.copy(), literal(min(most, sys.float_info.max)))
        return op(exp.And, near, op(exp.LTE, gap, allowed))

    @property
    def _rounding(self) -> float:
        return SINGLE_ROUNDING if self.single else DOUBLE_ROUNDING


@dataclass(frozen=True, kw_only=True)
class NearTime(Near):
    """Dates or times that are at most `distance` of a `unit` apart."""

    unit: str
    from_text: bool = False

    def operand(self, name: str) -> Node | None:
        return cast(name, exp.DType.TIMESTAMPNTZ) if self.from_text else None

    def number(self, operand: Node) -> Node:
        return _seconds(operand, is_date=self.unit == "DAY")

    def agrees(self, y: Node, x: Node) -> Node:
        def not_after(one: Node, other: Node) -> Node:
            gap = exp.Interval(this=text(str(int(self.distance))), unit=exp.Var(this=self.unit))
            return op(exp.LTE, one.copy(), op(exp.Add, other.copy(), gap))

        return op(exp.And, not_after(y, x), not_after(x, y))

    @property
    def reach(self) -> float:
        return self.distance * SECONDS[self.unit] + CLOCK_SLACK


def _double(value: Node) -> Node:
    return cast(value, exp.DType.DOUBLE)


def _seconds(moment: Node, *, is_date: bool) -> Node:
    moment = cast(moment, exp.DType.TIMESTAMPNTZ) if is_date else moment
    return _double(exp.TimeToUnix(this=moment))


def every(tests: Sequence[Node]) -> Node:
    """All of some tests, of which there may be none."""
    return fold(exp.And, tests) if tests else op(exp.EQ, 1, 1)


def identical(one: Node, other: Node) -> Node:
    """That GROUP BY would put two values together."""
    return Way().matches(one, other)
