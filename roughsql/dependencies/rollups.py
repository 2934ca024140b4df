"""Ruling out the dependencies of many left sides with one query.

A *roll-up* groups the table by several columns that have few classes even together, and sums the
`Counters` of every right side. Python then adds its rows up for each left side among those
columns. It only gives lower bounds, so it may read a part of the table, or be cut short.
"""

import math
from collections.abc import Collection, Sequence
from functools import cached_property
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from roughsql.dependencies import trees, tuning
from roughsql.dependencies.counters import Counters, Counts
from roughsql.dependencies.errors import Errors
from roughsql.search.encoding import Dictionary, densify


class Rollups:
    """For a `signed` table that Python holds only a sample of."""

    def __init__(self, errors: Errors, rights: Collection[int]) -> None:
        self.errors, self.table, self._rights = errors, errors.table, rights
        # For each left side, a bound for each of the counters' right sides. None if it has too
        # many classes for a roll-up.
        self._bounds: dict[frozenset[int], Counts | None] = {}

    def possible(self, left: frozenset[int], rights: list[int], others: Sequence[int]) -> list[int]:
        """Those of `rights` that are not ruled out. Left sides of the `others` are yet to come."""
        if left not in self._bounds:
            rights = self.errors.possible(left, rights)
            # With no error allowed, what the sample has not ruled out most likely holds.
            if not (left and rights and self.errors.allowed):
                return rights
            self._bounds[left] = None
            if self._has_few_classes(left) and not self._counters.lots.keys().isdisjoint(rights):
                self._roll_up(self._grown(left, others), left)
        if (bounds := self._bounds[left]) is None:
            return rights
        return self.errors.within_counters(rights, self._counters, bounds.tolist())

    @cached_property
    def _counters(self) -> Counters:
        """For the right sides that are not constant within the error."""
        every, least = self.errors.counters, self._allowed_share * tuning.COUNTED_SHARE
        return every.only(
            a for a in self._rights if a in every.lots and every.lots[a].spread > least
        )

    @cached_property
    def _counted(self) -> str:
        """As small a part of the table as should still rule out the most nearly constant one."""
        table, spread = self.table, min(lots.spread for lots in self._counters.lots.values())
        stride = int(spread / self._allowed_share / tuning.WORTHWHILE_MARGIN)
        part = trees.by_salt(table.source, max(1, min(stride, table.stride)))
        return table.engine.materialise(self._counters.counted(part, table.rows.attributes))

    @property
    def _allowed_share(self) -> float:
        return self.errors.allowed / self.table.size

    def _has_few_classes(self, columns: Collection[int]) -> bool:
        """By Chao's estimate, from how many the sample has met only once, and twice."""
        table = self.table
        sizes = np.unique(table.seen.fingerprints(columns)[: table.sampled], return_counts=True)[1]
        once, twice = (np.count_nonzero(sizes == n) for n in (1, 2))
        classes = len(sizes) + min(once**2 / (2 * twice + 1), once * (table.stride - 1))
        return bool(classes <= tuning.ROLLUP_CLASSES * table.capacity)

    def _grown(self, left: frozenset[int], others: Sequence[int]) -> list[int]:
        """`left`, and columns that make many further left sides with it but add few classes."""
        chosen, table = sorted(left), self.table
        # A column multiplies the classes by about the ratio of all pairs to those that it leaves.
        growth = {a: (table.pairs([]) + 1) / (table.pairs([a]) + 1) for a in others}
        cost = {a: math.log(max(growth[a], tuning.LEAST_GROWTH)) for a in others}
        gains = {a: self._unbounded(chosen, len(left), a) for a in others if a not in left}
        while gains and gains[best := max(gains, key=lambda a: gains[a] / cost[a])]:
            del gains[best]
            if self._has_few_classes([*chosen, best]):
                for a in gains:
                    gains[a] += self._unbounded(chosen, len(left), a, best)
                chosen.append(best)
        return chosen

    def _unbounded(self, columns: Sequence[int], size: int, *held: int) -> int:
        """How many left sides, of those `held` and some `columns`, have no bounds yet."""
        rests = combinations(columns, size - len(held)) if size >= len(held) else ()
        return sum(frozenset((*held, *rest)) not in self._bounds for rest in rests)

    def _roll_up(self, columns: list[int], asked: frozenset[int]) -> None:
        """Bound each left side among `columns` that is as long as the one `asked` about."""
        table, counters, columns = self.table, self._counters, sorted(columns)
        table.start_pass()
        query = counters.summed(self._counted, table.names(columns))
        arrays = table.engine.arrays(query.limit(table.capacity, copy=False))
        codes = {a: Dictionary().encode(array) for a, array in zip(columns, arrays, strict=False)}
        sums = np.stack(arrays[len(columns) :], axis=1).astype(np.int64)
        for left in map(frozenset, combinations(columns, len(asked))):
            if left == asked or left not in self._bounds:
                table.budget.check()
                self._bounds[left] = counters.bounds(_added([codes[a] for a in left], sums))


def _added(codes: Sequence[NDArray[np.int32]], rows: Counts) -> Counts:
    """The sum of the `rows` in each class of the `codes`."""
    classes = np.zeros(len(rows), np.intp)
    for column in codes:
        classes = densify(classes * (int(column.max(initial=0)) + 1) + column)[1]
    order = np.argsort(classes.astype(np.min_scalar_type(len(rows))), kind="stable")  # by radix
    starts = np.flatnonzero(np.diff(classes[order], prepend=-1))
    return np.add.reduceat(rows[order], starts)
