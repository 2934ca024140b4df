"""Guesses about the whole table from its sample. They choose which passes run, never an answer."""

import math
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from roughsql.search import tuning
from roughsql.search.working_set import Fingerprints, WorkingSet


class Forecast:
    def __init__(self, seen: WorkingSet, stride: int) -> None:
        """`seen` holds, so far, one granule of the table in `stride`."""
        self.seen = seen
        self.sampled = len(seen)
        self.stride = stride

    def is_pattern(self, attributes: Collection[int]) -> bool:
        """Whether a set explains the sample by a rule, and not merely by being a key of it."""
        return self._repeats(attributes) * self._label_variety >= 2 * tuning.CONVINCING_PAIRS

    def has_small_classes(self, attributes: Collection[int]) -> bool:
        """Whether granules seem to have few classmates in the table, `stride` times the sample."""
        return self._repeats(attributes) * self.stride < self.sampled * tuning.JOINED_CLASSMATES

    def _repeats(self, attributes: Collection[int]) -> int:
        """The sample's granules, less its classes."""
        prints = self.seen.fingerprints(attributes)[: self.sampled]
        return int(np.count_nonzero(np.diff(np.sort(prints)) == 0))

    def conflicting(self, attributes: Collection[int]) -> float:
        """About how many granules of the table are in conflict under `attributes`.

        The conflicting pairs in the sample are scaled up to the table. A granule of common values
        is in many such pairs, so they are spread over the granules by how likely each is to have
        a classmate, were the attributes independent.
        """
        if not self.sampled:
            return 0.0
        surprise = self._surprises[list(attributes)].sum(axis=0)
        likeness = np.exp(surprise.min() - surprise)
        expected = likeness.mean() * math.exp(-surprise.min()) * self.sampled**2 / 2
        prints = self.seen.fingerprints(attributes)[: self.sampled]
        together = equal_pairs(prints)
        labels = self.seen.labels[: self.sampled].astype(np.uint64)
        clashing: float = together and together - equal_pairs(prints + labels)
        if not clashing and together < tuning.CONVINCING_PAIRS:
            # Too few classmates to rule out a conflict: assume up to one was narrowly missed.
            unseen = max(expected, together) * self._label_variety
            clashing = unseen / (1 + unseen)
        rivals = likeness * (2 * clashing * self.stride / likeness.sum())
        # With so many rivals expected, a granule has at least one with chance 1 − e^−rivals.
        return float(-np.expm1(-rivals).sum() * self.stride)

    def loosened(self, attributes: Iterable[int], spare: Sequence[int], limit: int) -> set[int]:
        """`attributes` without as many of `spare` as leave at most `limit` granules in conflict."""
        rest, dropped = set(attributes), list[int]()

        def drop(some: Sequence[int]) -> None:
            if self.conflicting(rest.difference(some)) <= limit:
                rest.difference_update(some)
                dropped.extend(some)
            elif len(some) > 1:
                drop(some[: len(some) // 2])
                drop(some[len(some) // 2 :])

        drop(spare)
        # If not all could be dropped, several passes are needed. Dropping equally many in each
        # takes no more passes, and leaves smaller residues, so put the surplus back.
        passes = math.ceil((len(spare) + 1) / (len(dropped) + 1))
        return rest.union(dropped[math.ceil((len(spare) + 1) / passes) - 1 :])

    def near_key(self, keep: Sequence[int], guess: Sequence[int], limit: int) -> list[int]:
        """`keep`, then `guess`, then the most varied attributes, until at most `limit` conflict."""
        chosen = list(keep)
        for a in [*guess, *self._by_variety]:
            if chosen and self.conflicting(chosen) <= limit:
                break
            if a not in chosen:
                chosen.append(a)
        return chosen

    def dealt(self, attributes: Sequence[int]) -> list[int]:
        """From the first on, in an order in which every half or quarter is about equally varied.

        The other attributes can then stand in for such a part.
        """
        ranked = list(filter(set(attributes).__contains__, self._by_variety))
        start = ranked.index(attributes[0])
        return _dealt(ranked[start:] + ranked[:start])

    @cached_property
    def _by_variety(self) -> list[int]:
        """The attributes, from the one on which two granules are least likely to agree."""
        order: list[int] = np.argsort(np.exp(-self._surprises).sum(axis=1), kind="stable").tolist()
        return order

    @cached_property
    def _surprises(self) -> NDArray[np.float32]:
        """For each attribute and granule, −log of the chance that another granule agrees."""
        return np.array([self._surprise(codes[: self.sampled]) for codes in self.seen.codes])

    def _surprise(self, codes: NDArray[np.int32]) -> NDArray[np.float32]:
        counts = np.bincount(codes)
        # Rare values all get their joint rate of repeats, which is never quite zero.
        rare = counts[counts <= tuning.RARE_VALUE]
        pooled = (rare @ (rare - 1) + 1) / (rare.sum() + 1)
        others = np.where(counts > tuning.RARE_VALUE, counts - 1, pooled)
        return np.log(len(codes) / others, dtype=np.float32)[codes]

    @cached_property
    def _label_variety(self) -> float:
        """The chance that two granules differ in label."""
        shares = np.bincount(self.seen.labels[: self.sampled]) / max(1, self.sampled)
        return float(1 - shares @ shares)


def _dealt(cards: list[int]) -> list[int]:
    """
    >>> _dealt([0, 1, 2, 3, 4, 5, 6, 7])
    [0, 4, 2, 6, 1, 5, 3, 7]
    """
    return cards if len(cards) < 3 else _dealt(cards[::2]) + _dealt(cards[1::2])


def equal_pairs(prints: Fingerprints) -> int:
    """How many pairs of fingerprints are equal."""
    ordered = np.sort(prints)
    later = np.flatnonzero(ordered[1:] == ordered[:-1]) + 1
    return int((later - np.searchsorted(ordered, ordered[later])).sum())
