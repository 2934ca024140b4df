"""From a user's options to a way of matching for each column, checked against the data."""

from __future__ import annotations

import datetime as dt
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

from sqlglot import exp

from roughsql.binning.ordering import is_ordered
from roughsql.columns.column import NUMBERS, Column
from roughsql.columns.literals import is_nan
from roughsql.columns.lookup import find
from roughsql.columns.spellings import value_of
from roughsql.common.arguments import argument, either
from roughsql.common.comparison import Comparison
from roughsql.common.text import listed
from roughsql.dataset.dataset import Dataset
from roughsql.errors import OptionError, SourceError
from roughsql.matching.ways import SECONDS, Near, NearFloat, NearTime, Ordered, Way
from roughsql.trees import build
from roughsql.trees.build import Node, op

MAX_LEVELS = 1_000  # each is a branch of a CASE
LONGEST_SECONDS = 2**31 - 1  # of a distance between times: some engines keep it in 32 bits
LARGEST_WHOLE = 2.0**62  # the difference of two such numbers still fits a BIGINT
LARGEST_FLOAT = 1e300  # sums of a few such numbers are still finite
DECIMAL_DIGITS = 1e13  # times the distance: a larger decimal is too coarse as a float
_UNITS = {"s": 1, "m": 60, "h": 3_600, "d": 86_400, "w": 604_800}


@dataclass(frozen=True)
class Scheme:
    """A decision table, and how its rows are compared."""

    data: Dataset
    ways: Mapping[Column, Way]  # of each attribute and each decision
    ordered: bool  # whether a clash needs a lower decision, and not just another

    @classmethod
    def of(cls, data: Dataset, asked: Comparison) -> Scheme:
        """It reads no rows."""
        if asked and not data.decisions:
            raise OptionError(
                f"With {asked}, name a column with {argument('decision')}. Keys and dependencies, "
                "which need none, compare only by equality."
            )
        data.require_decision()
        named = [*asked.increasing, *asked.decreasing, *asked.within]
        rising, falling, near = (
            _compared(data, names) for names in (asked.increasing, asked.decreasing, asked.within)
        )
        for column in find(data.source.columns, named):
            if sum(column in group for group in (rising, falling, near)) > 1:
                raise OptionError(f"Column {column.name!r} can be compared in only one way.")
        _require_plain_decision(data, asked, falling, near)
        levels = {_compared(data, [name])[0]: given for name, given in asked.levels.items()}
        if idle := set(levels).difference(rising, falling, data.decisions):
            raise OptionError(
                f"Column {min(c.name for c in idle)!r} has {argument('levels')}, but no direction. "
                f"Name it in {argument('increasing')} or {argument('decreasing')}."
            )
        ways = dict.fromkeys(data.decisions, Way())
        ways |= dict.fromkeys(data.attributes, Way(wildcard=asked.wildcards))
        for column in (*rising, *falling, *(data.decisions if asked.ordered else ())):
            order = _ordered(data, column, levels.get(column), asked.own_levels.get(column.name))
            wildcard = ways[column].wildcard
            ways[column] = replace(order, increasing=column not in falling, wildcard=wildcard)
        for name, distance in asked.within.items():
            [column] = _compared(data, [name])
            ways[column] = replace(_near(data, column, distance), wildcard=asked.wildcards)
        return cls(data, ways, asked.ordered)

    def operand(self, column: Column) -> Node:
        """What is compared for a column of the dataset's relation."""
        key = self.data.key(column)
        return self.ways[column].operand(key) or build.column(key)

    def by_equality(self, attributes: Sequence[Column]) -> list[Column]:
        return [column for column in attributes if type(self.ways[column]) is Way]

    def describe(self, attributes: Sequence[Column]) -> str:
        """How some attributes are compared, for the heading of a result."""
        ways = {column.name: self.ways[column] for column in attributes}
        ordered = {name: way for name, way in ways.items() if isinstance(way, Ordered)}
        groups = {
            "increasing": [name for name, way in ordered.items() if way.increasing],
            "decreasing": [name for name, way in ordered.items() if not way.increasing],
            "within a distance": [name for name, way in ways.items() if isinstance(way, Near)],
        }
        parts = [f"{how}: {listed(names)}" for how, names in groups.items() if names]
        if any(way.wildcard for way in ways.values()):
            parts.append("NULL matches anything")
        return "; ".join(parts)

    def require_comparable(self) -> None:
        """Refuse at once the values that `surveyed` would, which takes one pass."""
        self.surveyed([c for c in self.data.attributes if type(self.ways[c]) is not Way])

    def surveyed(self, attributes: Sequence[Column]) -> tuple[Scheme, int]:
        """With what one pass learns of these columns, and the number of rows in the relation.

        It refuses values that have no place in an order, or no distance.
        """
        columns = [*attributes, *self.data.decisions]
        figures = {(c, name): tree for c in columns for name, tree in self._figures(c).items()}
        items = (build.named(tree, f"n_{n}") for n, tree in enumerate(figures.values()))
        query = build.select(build.named(build.count(), "n"), *items, source=self.data.relation)
        [(rows, *values)] = self.data.engine.rows(query)
        if not rows:
            raise SourceError("The table has no rows.")
        found: dict[Column, dict[str, float]] = {column: {} for column in columns}
        for (column, name), value in zip(figures, values, strict=True):
            found[column][name] = value
        ways = {column: self._checked(column, rows, found[column]) for column in columns}
        return replace(self, ways={**self.ways, **ways}), rows

    def _figures(self, column: Column) -> dict[str, Node]:
        way, key = self.ways[column], self.data.key(column)
        figures = {"known": build.count(key)}
        if isinstance(way, Ordered) and way.levels:
            figures["listed"] = build.count(self.operand(column))
        elif type(way) is not Way and column.floating:
            figures["nan"] = build.count(build.case((is_nan(key), 1)))
        if number := way.number(self.operand(column)):
            figures |= {"low": build.least(number), "high": build.most(number.copy())}
        return figures

    def _checked(self, column: Column, rows: int, found: Mapping[str, float]) -> Way:
        way, name, known = self.ways[column], repr(column.name), found["known"]
        if found.get("listed", known) < known:
            raise SourceError(
                f"Column {name} holds {self._unlisted(column)!r}, which is not among its levels."
            )
        if found.get("nan"):
            raise SourceError(
                f"Column {name} holds NaN, which is neither more nor less than a number. "
                f"To read it as a missing value, pass {argument('na', 'NaN')}."
            )
        if self.ordered and column in self.data.decisions and known < rows:
            raise SourceError(
                f"The decision {name} is NULL in {rows - known:,} of the rows, and NULL has no "
                f"place in an order. Leave them out, as {argument('missing', 'drop')} does."
            )
        span = None if found.get("low") is None else (found["low"], found["high"])
        if span and isinstance(way, Near) and max(map(abs, span)) >= _largest(column, way):
            raise SourceError(
                f"Column {name} holds {max(span, key=abs):g}, which is too large to measure "
                "that distance from."
            )
        return replace(way, complete=known == rows, span=span)

    def _unlisted(self, column: Column) -> object:
        key = self.data.key(column)
        where = op(exp.And, build.is_null(self.operand(column)), build.negated(build.is_null(key)))
        query = build.select(key, source=self.data.relation, where=where, order=[key], limit=1)
        return self.data.engine.values(query)[0][0]


def _largest(column: Column, way: Near) -> float:
    if column.kind == "decimal":
        return DECIMAL_DIGITS * way.distance
    return LARGEST_WHOLE if column.kind == "integer" else LARGEST_FLOAT


def _compared(data: Dataset, names: Sequence[str] | Mapping[str, object]) -> tuple[Column, ...]:
    columns = find(data.source.columns, names)
    for column in columns:
        if column not in (*data.attributes, *data.decisions):
            raise OptionError(f"Column {column.name!r} is no attribute, so it is not compared.")
    return columns


def _require_plain_decision(
    data: Dataset, asked: Comparison, falling: Sequence[Column], near: Sequence[Column]
) -> None:
    if asked.ordered and len(data.decisions) > 1:
        raise OptionError("Ordered attributes need one ordered decision: a tuple has no order.")
    for column in data.decisions:
        if column in near:
            raise OptionError(
                f"{argument('within')} is for attributes. To let near values of the decision "
                f"{column.name!r} agree, cut it with {argument('bins')}."
            )
        if column in falling:
            raise OptionError(
                f"{argument('decreasing')} names the attributes that lower the decision, so it "
                f"cannot name {column.name!r}. If less of it is better, swap the attributes of "
                f"{argument('increasing')} and {argument('decreasing')}."
            )


def _ordered(
    data: Dataset, column: Column, given: Sequence[object] | None, own: Sequence[object] | None
) -> Ordered:
    if column in data.cuts:
        if given:
            raise OptionError(f"The bins of {column.name!r} are in order, and take no levels.")
        return Ordered(levels=tuple(data.cuts[column].labels))
    if listing := given or own or ((False, True) if column.kind == "boolean" else None):
        return Ordered(levels=_levels(column, listing))
    if is_ordered(column):
        return Ordered(kind=column.kind)
    _refuse_other_type(column)
    example = either(
        f"levels={{{column.name!r}: ['low', 'high']}}",
        argument("levels", f"{column.name}=low,high"),
    )
    raise OptionError(
        f"Column {column.name!r} holds {column.kind} values, which have no order of their own. "
        f"List them from the lowest up, as in {example}. If they spell numbers or dates, "
        f"{argument('bins')} can put them in order."
    )


def _refuse_other_type(column: Column) -> None:
    """A time of day or a duration has an order and a distance, though neither is built."""
    if column.kind == "other":
        raise OptionError(
            f"Column {column.name!r} has type {column.dtype}, which is compared only by equality. "
            "Convert it to a number first, such as seconds."
        )


def _levels(column: Column, given: Sequence[object]) -> tuple[object, ...]:
    if len(given) > MAX_LEVELS:
        raise OptionError(
            f"{column.name!r} has {len(given):,} levels; the limit is {MAX_LEVELS:,}."
        )
    levels = []
    for level in given:
        try:
            if level is None or level != level:
                raise ValueError
            levels.append(value_of(level, column))
        except ValueError:
            raise OptionError(
                f"{level!r} cannot be a level of {column.name!r}, which holds {column.kind} values."
            ) from None
        if levels[-1] in levels[:-1]:
            raise OptionError(f"The levels of {column.name!r} list {level!r} twice.")
    return tuple(levels)


def _near(data: Dataset, column: Column, given: object) -> Way:
    """A distance that is too small to reach another value is equality."""
    if column in data.cuts:
        raise OptionError(f"Give {column.name!r} {argument('bins')} or {argument('within')}.")
    if column.kind in NUMBERS:
        distance = _number(column, given, "a number from 0 up")
        if column.kind == "integer":
            return Near(distance=min(int(distance), 2**63 - 1)) if distance >= 1 else Way()
        return NearFloat(distance=float(distance), single=column.single) if distance else Way()
    _refuse_other_type(column)
    if not is_ordered(column):
        raise OptionError(
            f"Column {column.name!r} holds {column.kind} values, which have no distance. "
            f"{argument('within')} takes numbers and dates."
        )
    seconds = _duration(column, given)
    if column.kind == "date":
        days = seconds // SECONDS["DAY"]
        return NearTime(distance=days, unit="DAY") if days else Way()
    return NearTime(distance=seconds, unit="SECOND", from_text=column.iso_dates)


def _duration(column: Column, given: object) -> int:
    wanted = "whole seconds, up to 68 years: a number of days, or such as '90s', '15m' or '2h'"
    if isinstance(given, dt.timedelta):
        given = f"{given.total_seconds()}s"
    spelled = re.fullmatch(r"(.*?) ?([smhdw])?", str(given), re.DOTALL)
    assert spelled
    seconds = _number(column, spelled[1], wanted, given) * _UNITS[spelled[2] or "d"]
    if seconds.denominator > 1 or seconds > LONGEST_SECONDS:
        raise OptionError(f"The distance for {column.name!r} must be {wanted}, not {given!r}.")
    return int(seconds)


def _number(column: Column, given: object, wanted: str, typed: object = None) -> Fraction:
    try:
        if 0 <= (number := float(str(given))) < math.inf:
            return Fraction(str(number))
    except ValueError:
        pass
    raise OptionError(f"The distance for {column.name!r} must be {wanted}, not {typed or given!r}.")
