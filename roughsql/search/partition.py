"""The classes of the working set, as the greedy loop refines them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from roughsql.search import tuning
from roughsql.search.encoding import densify
from roughsql.search.heuristics import Heuristic, Numbers, Splits
from roughsql.search.working_set import Indexes, WorkingSet


@dataclass(frozen=True)
class Partition:
    """Classes of the working set: if `restricted`, only those that hold two labels."""

    seen: WorkingSet
    granules: Indexes
    classes: Indexes  # of each granule, numbered from 0
    remaining: int  # rows in classes with two labels
    restricted: bool

    @classmethod
    def of(
        cls, seen: WorkingSet, attributes: Iterable[int], *, restricted: bool = True
    ) -> Partition:
        granules, one_class = np.arange(len(seen)), np.zeros(len(seen), np.intp)
        partition = cls(seen, granules, one_class, 0, restricted)._grouped_by(one_class)
        for a in attributes:
            partition = partition.refined(a)
        return partition

    def refined(self, a: int) -> Partition:
        values = len(self.seen.dictionaries[a].values)
        return self._grouped_by(self.classes * values + self.seen.codes[a, self.granules])

    def costs(self, heuristic: Heuristic, candidates: list[int]) -> tuple[Numbers, list[int]]:
        """The cost of each candidate that splits some class, and those candidates."""
        step = max(1, tuning.VALUES_AT_ONCE // len(self.granules))
        chunks = [self._splits(candidates[n : n + step]) for n in range(0, len(candidates), step)]
        costs = np.concatenate([heuristic.cost(splits) for splits in chunks])
        splitting = np.concatenate([splits.classes for splits in chunks]) > self.classes.max() + 1
        return costs[splitting], np.array(candidates)[splitting].tolist()

    def _grouped_by(self, numbers: Indexes) -> Partition:
        distinct, classes = densify(numbers)
        labels = self.seen.labels[self.granules]
        some_label = np.empty(len(distinct), labels.dtype)
        some_label[classes] = labels
        mixed = np.zeros(len(distinct), np.bool_)
        mixed[classes[labels != some_label[classes]]] = True
        inside = mixed[classes]
        remaining = int(self.seen.sizes[self.granules[inside]].sum())
        if not self.restricted:
            return Partition(self.seen, self.granules, classes, remaining, False)
        renumbered = (np.cumsum(mixed) - 1)[classes[inside]]
        return Partition(self.seen, self.granules[inside], renumbered, remaining, True)

    def _splits(self, candidates: list[int]) -> Splits:
        """Count the tallies of each candidate with one sort.

        Each granule is packed into an integer: its class, its value of the candidate, its label,
        and the rank of its size. Once sorted, each run that is equal but for the size is a tally.
        """
        seen, n = self.seen, len(self.granules)
        label_bits = len(seen.label_values.values).bit_length()
        value_bits = max(len(seen.dictionaries[a].values) for a in candidates).bit_length()
        bits = int(self.classes.max()).bit_length() + value_bits + label_bits
        sizes, ranks = densify(seen.sizes[self.granules])
        size_bits = (len(sizes) - 1).bit_length()
        if bits + size_bits > 63:  # no room for sizes, so each granule counts as one row
            size_bits = 0
        dtype = np.int32 if bits + size_bits < 32 else np.int64
        packed: Any = seen.codes[candidates].take(self.granules, axis=1).astype(dtype, copy=False)
        packed <<= label_bits + size_bits
        rest = self.classes << value_bits + label_bits | seen.labels[self.granules]
        packed |= (rest << size_bits | ranks if size_bits else rest).astype(dtype)
        packed.sort()
        if size_bits:
            weights = sizes[packed.ravel() & (1 << size_bits) - 1]
            packed >>= size_bits

        # Any change from one integer to the next starts a tally; one above the label, a class.
        changes = np.empty_like(packed)
        np.bitwise_xor(packed[:, 1:], packed[:, :-1], out=changes[:, 1:])
        changes[:, 0] = 1 << label_bits
        starts = np.flatnonzero(changes != 0)
        ends = np.append(starts[1:], packed.size)
        tallies = np.add.reduceat(weights, starts) if size_bits else ends - starts
        first_tally = np.flatnonzero(changes.ravel()[starts] >= 1 << label_bits)
        first_class = np.searchsorted(starts[first_tally], np.arange(len(candidates)) * n)
        return Splits(tallies.astype(np.float64), first_tally, first_class)
