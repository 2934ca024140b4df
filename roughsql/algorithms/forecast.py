"""Guesses about the whole table from its sample. They choose which passes run, never an answer."""

import math
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from roughsql.algorithms.working_set import Keys, WorkingSet

# Sampled granules that share a class yet never conflict: this many is a dependency, not luck.
CONVINCING = 24


class Forecast:
    def __init__(self, seen: WorkingSet, stride: int) -> None:
        """`seen` holds, so far, one granule of the table in `stride`."""
        self.seen = seen
        self.sampled = len(seen)
        self.stride = stride

    def supports(self, attributes: Collection[int]) -> bool:
        """Whether a set explains the sample by a pattern, and not merely by being a key of it."""
        keys = self.seen.keys(attributes)[: self.sampled]
        repeats = np.count_nonzero(np.diff(np.sort(keys)) == 0)
        return bool(repeats * (1 - self._agreement(self.seen.labels)) >= 2 * CONVINCING)

    def conflicting(self, attributes: Collection[int]) -> float:
        """About how many granules of the table are in conflict under `attributes`."""
        keys = self.seen.keys(attributes)[: self.sampled]
        together = _pairs(keys)
        labels = self.seen.labels[: self.sampled].astype(np.uint64)
        clashing = together and together - _pairs(keys + labels)
        if clashing or together >= CONVINCING:
            return 2.0 * clashing * self.stride**2
        # Too rare for the sample to show: take the attributes as independent.
        chance = self._agreements[list(attributes)].prod() * (1 - self._agreement(self.seen.labels))
        return float(chance * (self.sampled * self.stride) ** 2)

    def loosened(self, attributes: Iterable[int], spare: Sequence[int], budget: int) -> set[int]:
        """`attributes`, less as many of `spare` as leave about `budget` granules in conflict."""
        rest, dropped = set(attributes), []
        for a in spare:
            if self.conflicting(rest - {a}) <= budget:
                rest.discard(a)
                dropped.append(a)
        # The others need further passes anyway, and even shares leave the smallest residues.
        passes = math.ceil((len(spare) + 1) / (len(dropped) + 1))
        return rest.union(dropped[math.ceil((len(spare) + 1) / passes) :])

    def tightened(self, attributes: Sequence[int], budget: int) -> list[int]:
        """`attributes`, and enough of the most varied others to leave `budget` in conflict."""
        chosen = list(attributes)
        for a in np.argsort(self._agreements, kind="stable").tolist():
            if self.conflicting(chosen) <= budget:
                break
            if a not in chosen:
                chosen.append(a)
        return chosen

    @cached_property
    def _agreements(self) -> NDArray[np.float64]:
        return np.array([self._agreement(codes) for codes in self.seen.codes])

    def _agreement(self, codes: NDArray[np.int32]) -> float:
        """The chance that two granules have the same code."""
        counts = np.bincount(codes[: self.sampled])
        return float(counts @ (counts - 1) + 1) / (self.sampled * (self.sampled - 1) + 1)


def _pairs(keys: Keys) -> int:
    """How many pairs of keys are equal."""
    ordered = np.sort(keys)
    later = np.flatnonzero(ordered[1:] == ordered[:-1]) + 1
    return int((later - np.searchsorted(ordered, ordered[later])).sum())
