"""A bounded sample in which rare outcomes are well represented, whatever the row order."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlglot import exp

from roughsql.columns.column import Column
from roughsql.columns.literals import literal
from roughsql.dataset.dataset import Dataset
from roughsql.explain.ends import Floats
from roughsql.explain.features import Indexes
from roughsql.explain.values import Values
from roughsql.search.universe import is_repetitive
from roughsql.trees import build
from roughsql.trees.build import Node, named, op, select

MOST_ROWS = 50_000  # ten rules gain next to nothing from more
MOST_VALUES = 2_500_000  # which bounds the rows of a wide table, for the search's sake
FEWEST_ROWS = 2_000  # however wide the table
COMMON_FOR_RARE = 2.5  # rows of a common label add little beyond so many for each of the rarest
ENOUGH = 16_000  # rows of one label, where that ratio would give fewer
SLOTS = 1_000_003  # a fingerprint's remainder by this prime is a row's lottery number


@dataclass(frozen=True, eq=False)
class Sample:
    """Tallies: each stands for the rows that are equal in every column and in their label."""

    columns: list[Values]
    labels: Indexes
    rows: Floats  # how many rows of the table it is
    weights: Floats  # their weight
    shares: Floats  # the weight that it stands for, with that of tallies which were not drawn
    table_rows: int


@dataclass(frozen=True)
class Labelled:
    """The rows in question, each with a `label` from 0 up, and its weight as a double."""

    data: Dataset
    label: Node
    where: Node | None
    stored: str | None = None  # a relation of their tallies, which is read in place of the table

    def rows(self, *items: Node | str) -> exp.Select:
        if self.stored:
            return select(*items, "label", "n", "size", source=self.stored)
        weight = self.data.weight
        size = [named(build.cast(weight.key, exp.DType.DOUBLE), "size")] if weight else []
        label, where = named(self.label.copy(), "label"), self.where and self.where.copy()
        return select(*items, label, *size, source=self.data.relation, where=where)

    def totals(self) -> list[Node]:
        """Aggregates over `rows`: their number `n`, and their weight `size`."""
        n = build.total("n") if self.stored else build.bigint(build.count())
        size = exp.Sum(this=build.column("size")) if self.data.weight else n.copy()
        return [named(n, "n"), named(size, "size")]

    def tallies(self, keys: Sequence[str], where: Node | None = None) -> exp.Select:
        group = [*keys, "label"]
        return select(*group, *self.totals(), source=self.rows(*keys), where=where, group=group)

    def collapsed(self, keys: Sequence[str], rows: int) -> Labelled:
        """Where most of the `rows` repeat, their tallies are stored, and read from then on."""
        engine = self.data.engine
        if not is_repetitive(engine, self.data.relation, keys, rows):
            return self
        return replace(self, stored=engine.materialise(self.tallies(keys)))

    def sizes(self) -> tuple[Floats, Floats]:
        """The rows of each label, and their weight."""
        query = select("label", *self.totals(), source=self.rows(), group=["label"])
        label, n, size = self.data.engine.arrays(query)
        label = np.asarray(label, np.intp)
        return np.bincount(label, n), np.bincount(label, steady(size))


def steady(sums: NDArray[Any]) -> Floats:
    """Sums of fractions, without the last digits, which depend on the order of adding."""
    values = np.asarray(sums, np.float64)
    mantissa, exponent = np.frexp(values)
    rounded = np.ldexp(np.rint(np.ldexp(mantissa, 30)), exponent - 30)
    return np.where(np.abs(values - np.rint(values)) < 1e-13 * values, np.rint(values), rounded)


def draw(labelled: Labelled, columns: Sequence[Column], rows: Floats, sizes: Floats) -> Sample:
    """`rows` and `sizes` are those of `Labelled.sizes`."""
    keys = [column.key for column in columns]
    quotas = _quotas(rows, len(columns))
    rates = quotas / np.maximum(rows, 1)

    def fetched(query: exp.Select) -> tuple[list[NDArray[Any]], Indexes, Floats, Floats]:
        *arrays, label, n, size = labelled.data.engine.arrays(query)
        return arrays, np.asarray(label, np.intp), np.asarray(n, np.float64), steady(size)

    whole = (rates == 1).all()
    lottery = None if whole else _lottery(keys, _by_label(np.ceil(rates * SLOTS)))
    arrays, labels, n, weights = fetched(labelled.tallies(keys, lottery))
    shares = weights / rates[labels]
    if not whole and _is_lumpy(labels, shares, quotas, sizes, rates < 1):
        # Equal rows are drawn together, so that a large tally was hit or missed by luck. Group
        # first, which costs more, and give each tally a chance in proportion to its weight.
        rates = np.where(rates < 1, quotas / np.maximum(sizes, 1e-300), 1e200)
        lottery = _lottery(keys, op(exp.Mul, "size", _by_label(rates * SLOTS)))
        drawn = select(*keys, "label", "n", "size", source=labelled.tallies(keys), where=lottery)
        arrays, labels, n, weights = fetched(drawn)
        shares = np.maximum(weights, 1 / rates[labels])
    values = [Values.of(column, array) for column, array in zip(columns, arrays, strict=True)]
    order = np.lexsort((labels, mixed(values, len(labels))))
    labels, shares = labels[order], shares[order]
    shares *= (sizes / np.maximum(np.bincount(labels, shares, len(sizes)), 1e-300))[labels]
    ordered = [column.take(order) for column in values]
    return Sample(ordered, labels, n[order], weights[order], shares, int(rows.sum()))


def mixed(columns: Sequence[Values], rows: int) -> NDArray[np.uint64]:
    """A hash of each row's values that is the same on every engine."""
    found = np.zeros(rows, np.uint64)
    for column in columns:
        found += column.ranks.astype(np.uint64) + np.uint64(1)
        found *= np.uint64(0x9E3779B97F4A7C15)
        found ^= found >> np.uint64(29)
    return found


def _quotas(rows: Floats, width: int) -> Floats:
    """As equal for all labels as their rows allow."""
    room = max(FEWEST_ROWS, min(MOST_ROWS, MOST_VALUES // width))
    if rows.sum() <= room:
        return rows
    quotas, present = np.zeros(len(rows)), np.flatnonzero(rows)
    most = max(ENOUGH, COMMON_FOR_RARE * rows[present].min())
    for done, label in enumerate(present[np.argsort(rows[present], kind="stable")]):
        quotas[label] = min(rows[label], most, (room - quotas.sum()) / (len(present) - done))
    return quotas


def _by_label(numbers: Floats) -> Node:
    branches = ((op(exp.EQ, "label", n), literal(x)) for n, x in enumerate(numbers.tolist()))
    return build.case(*branches)


def _lottery(keys: Sequence[str], tickets: Node) -> Node:
    """It leaves the label out, so that rows which differ only there are drawn together."""
    remainder = build.bigint(op(exp.Mod, build.fingerprint(keys), SLOTS))
    return op(exp.LT, exp.Abs(this=remainder), tickets)


def _is_lumpy(
    labels: Indexes, shares: Floats, quotas: Floats, sizes: Floats, sampled: NDArray[np.bool_]
) -> bool:
    """Whether some label's sample is far off its known weight, or rests on few tallies."""
    totals, squares = (
        np.bincount(labels, (shares / sizes[labels]) ** power, len(sizes)) for power in (1, 2)
    )
    off = np.abs(totals - 1) > 0.02 + 4 / np.sqrt(quotas + 1)
    return bool((sampled & (sizes > 0) & (off | (squares * quotas > 4))).any())
