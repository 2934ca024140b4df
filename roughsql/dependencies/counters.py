"""Counters from which one GROUP BY bounds the violating rows of every right side.

The values of each right side are dealt into a few *lots*, and a class's rows are counted by lot.
All but its largest lot are sure to violate. So the bound is exact for a column of few values, and
leaving rows out only lowers it.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count, islice

import numpy as np
from numpy.typing import NDArray
from sqlglot import exp

from roughsql.dependencies import trees, tuning
from roughsql.dependencies.sample import Sampled
from roughsql.trees import build
from roughsql.trees.build import Node, named, op, select

Counts = NDArray[np.int64]


@dataclass(frozen=True)
class Lots:
    """Of one column. A row's lot depends on some bits of a word of its signature."""

    word: str
    mask: int
    listed: list[int]  # those bits for each lot but the last, which has all other rows
    spread: float  # about the share of the rows that are outside the largest lot

    @classmethod
    def of(cls, word: str, field: int, words: Counts, sizes: Counts) -> Lots:
        """The commonest values by themselves or, if that is more even, the field's lowest bits."""

        def by(mask: int) -> Lots:
            distinct, places = np.unique(words & mask, return_inverse=True)
            shares = np.bincount(places, sizes) / sizes.sum()
            top = np.argsort(-shares)[: max(1, min(tuning.LOTS, len(distinct)) - 1)]
            largest = max(shares[top[0]], 1 - shares[top].sum())
            return cls(word, mask, distinct[top].tolist(), 1 - largest)

        lowest = (field & -field) * (tuning.LOTS - 1)
        return max(by(field), by(lowest), key=lambda lots: round(lots.spread, 2))


@dataclass(frozen=True)
class Counters:
    """The first counts all rows. They lie side by side in BIGINTs, so that a SUM adds several."""

    lots: Mapping[int, Lots]  # by right side
    bits: int  # of a counter

    @classmethod
    def of(cls, table: Sampled) -> Counters:
        """For every column of a `signed` table, from a sample of its signatures."""
        places = [trees.signature_field(a) for a in range(table.width)]
        words = [*dict.fromkeys(word for word, _ in places)]
        sample = trees.by_salt(table.source, table.stride)
        sizes, *arrays = table.engine.arrays(
            select("n", *words, source=sample, limit=table.capacity)
        )
        fetched = dict(zip(words, arrays, strict=True))
        lots = (Lots.of(word, field, fetched[word], sizes) for word, field in places if len(sizes))
        return cls(dict(enumerate(lots)), table.size.bit_length())

    def only(self, rights: Iterable[int]) -> Counters:
        return Counters({a: self.lots[a] for a in rights if a in self.lots}, self.bits)

    def counted(self, source: str | Node, columns: Sequence[str]) -> exp.Select:
        """Some columns of `signed` rows, and each row's counters."""
        counters = [build.bigint("n")]
        for lots in self.lots.values():
            for bits in lots.listed:
                is_in = op(exp.EQ, exp.Paren(this=op(exp.BitwiseAnd, lots.word, lots.mask)), bits)
                counters.append(build.bigint(build.case((is_in, "n"), otherwise=0)))
        parts: dict[str, list[Node]] = {}
        for n, counter in enumerate(counters):
            word, shift = self._place(n)
            parts.setdefault(word, []).append(build.times(counter, 2**shift))
        words = (named(build.fold(exp.Add, own), word) for word, own in parts.items())
        return select(*columns, *words, source=source)

    def summed(self, counted: str | Node, columns: Sequence[str]) -> exp.Select:
        """The classes of some columns, with the sums of their counters."""
        words = dict.fromkeys(self._place(n)[0] for n in range(self._number))
        sums = (named(build.total(word), word) for word in words)
        return select(*columns, *sums, source=counted, group=columns)

    def bounds_query(self, summed: Node) -> exp.Select:
        """One row, with the bound for each right side."""

        def counter(n: int) -> Node:  # as a double, which holds it exactly: Polars has no shift
            word, shift = self._place(n)
            masked = op(exp.BitwiseAnd, word, (2**self.bits - 1) << shift)
            return named(build.ratio(masked, 2**shift), f"size_{n}")

        def bound(own: Sequence[int]) -> Node:
            listed = [f"size_{n}" for n in own]
            last = op(exp.Sub, "size_0", build.fold(exp.Add, listed))
            largest = exp.Greatest(this=last, expressions=build.nodes(listed), ignore_nulls=True)
            return build.coalesce(exp.Sum(this=op(exp.Sub, "size_0", largest)), 0)

        several = op(exp.GT, exp.Paren(this=op(exp.BitwiseAnd, "n_0", 2**self.bits - 1)), 1)
        sizes = select(*map(counter, range(self._number)), source=summed, where=several)
        return select(*(named(bound(own), f"n_{own[0]}") for own in self._owned), source=sizes)

    def bounds(self, sums: Counts) -> Counts:
        """The same in Python, from a row of summed words for each class."""
        words, places = np.divmod(np.arange(self._number), self._a_word)
        counts = sums.T[words] >> (places * self.bits)[:, None] & 2**self.bits - 1
        starts = [own[0] for own in self._owned]
        last = counts[0] - np.add.reduceat(counts, starts)
        largest = np.maximum(last, np.maximum.reduceat(counts, starts))
        return np.asarray((counts[0] - largest).sum(axis=1))

    @cached_property
    def _owned(self) -> list[list[int]]:
        """For each right side, its counters."""
        numbers = count(1)
        return [[*islice(numbers, len(lots.listed))] for lots in self.lots.values()]

    @property
    def _number(self) -> int:
        return 1 + sum(map(len, self._owned))

    @property
    def _a_word(self) -> int:
        return 63 // self.bits

    def _place(self, counter: int) -> tuple[str, int]:
        """Its word, and its lowest bit there."""
        word, place = divmod(counter, self._a_word)
        return f"n_{word}", place * self.bits
