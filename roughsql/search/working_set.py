"""The working set: a bounded number of granules, with the labels that the engine gave them.

The search proposes attribute sets from it. A conflict in it is a conflict of the table; the
absence of one proves nothing until the engine has said that no granule is missing.
"""

import copy
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from roughsql.search import tuning
from roughsql.search.encoding import Dictionary, densify

Indexes = NDArray[np.intp]
Fingerprints = NDArray[np.uint64]
Masks = NDArray[np.uint64]  # a set of attributes in each column, as 64-bit words


class WorkingSet:
    def __init__(self, width: int) -> None:
        self.width = width
        self.dictionaries = [Dictionary() for _ in range(width)]
        self.label_values = Dictionary()
        self.codes = np.empty((width, 0), np.int32)  # attribute × granule
        self.labels = np.empty(0, np.int32)
        self.sizes = np.empty(0, np.int64)
        self.decisions = np.empty((2, 0), np.int64)  # the lowest and highest code in each
        self._multipliers = np.array([_scrambled(a) for a in range(width)], np.uint64)
        self._last: tuple[frozenset[int], Fingerprints] | None = None

    def __len__(self) -> int:
        return len(self.labels)

    def add(self, columns: Sequence[NDArray[Any]]) -> None:
        """Take the engine's granules: their values, then size, label, low and high."""
        *values, sizes, labels, low, high = columns
        if not len(sizes):
            return
        codes = np.array([d.encode(v) for d, v in zip(self.dictionaries, values, strict=True)])
        prints = self._multipliers @ codes.astype(np.uint64)
        new = np.argsort(prints)  # an order of our own, since the engine's is arbitrary
        if len(self):
            new = new[~self._holds(codes[:, new], prints[new])]
        self.codes = np.hstack([self.codes, codes[:, new]])
        self.labels = np.append(self.labels, self.label_values.encode(labels)[new])
        self.sizes = np.append(self.sizes, np.asarray(sizes, np.int64)[new])
        self.decisions = np.hstack([self.decisions, np.array([low, high], np.int64)[:, new]])
        self._last = None

    def _holds(self, codes: NDArray[np.int32], prints: Fingerprints) -> NDArray[np.bool_]:
        """Which granules are held already, by value: one that is held twice is counted twice."""
        held = self.fingerprints(range(self.width))
        by_print = np.argsort(held)
        first, stop = (np.searchsorted(held[by_print], prints, side) for side in ("left", "right"))
        found = np.zeros(len(prints), np.bool_)
        for n in range((stop - first).max()):  # more than once only where fingerprints collide
            twins = by_print[(first + n) % len(self)]
            found |= (self.codes[:, twins] == codes).all(axis=0)
        return found

    def labelled_by(self, a: int | None) -> "WorkingSet":
        """The granules held now, with an attribute as their label; for None, each with its own."""
        view = copy.copy(self)
        view.labels = np.arange(len(self), dtype=np.int32) if a is None else self.codes[a]
        return view

    def classes(self, attributes: Iterable[int]) -> Indexes:
        """The class of each granule, by value, numbered from 0."""
        classes = np.zeros(len(self), np.intp)
        for a in attributes:
            _, classes = densify(classes * len(self.dictionaries[a].values) + self.codes[a])
        return classes

    def paired_off(self, attributes: Iterable[int]) -> tuple[Indexes, Indexes]:
        """Pairs of granules with one fingerprint, in which no granule comes twice."""
        prints, order = self.in_order(attributes)
        first = 2 * np.flatnonzero(prints[:-1:2] == prints[1::2])
        return order[first], order[first + 1]

    def fingerprints(self, attributes: Iterable[int]) -> Fingerprints:
        """A hash of each granule's values, which is a sum over the attributes.

        A search mostly asks about a set much like the last, so the last sum is kept and adjusted.
        """
        wanted = frozenset(attributes)
        if self._last and len(wanted ^ self._last[0]) < len(wanted):
            held, prints = self._last
            prints = prints + self._sum(wanted - held) - self._sum(held - wanted)
        else:
            prints = self._sum(wanted)
        self._last = wanted, prints
        return prints

    def _sum(self, attributes: Collection[int]) -> Fingerprints:
        prints = np.zeros(len(self), np.uint64)
        for a in attributes:
            prints += self.codes[a].astype(np.uint64) * self._multipliers[a]
        return prints

    def may_conflict(self, subsets: Sequence[Sequence[int]]) -> NDArray[np.bool_]:
        """For many subsets at once: False where the working set surely has no conflict."""
        terms = np.zeros((self.width + 1, len(self)), np.uint64)  # the last row pads
        terms[:-1] = self.codes.astype(np.uint64) * self._multipliers[:, None]
        longest = max(map(len, subsets))
        padded = np.array([[*s, *[-1] * (longest - len(s))] for s in subsets], np.intp)
        verdicts = []
        for chunk in np.array_split(padded, 1 + len(subsets) * len(self) // tuning.VALUES_AT_ONCE):
            prints = np.zeros((len(chunk), len(self)), np.uint64)
            for attributes in chunk.T:
                prints += terms[attributes]
            verdicts.append(self._clashes(prints))
        return np.concatenate(verdicts)

    def _clashes(self, prints: Fingerprints) -> Any:
        """For each row of fingerprints, whether two granules share one but not a label."""
        bits = np.uint64(int(self.labels.max(initial=1)).bit_length())
        tagged = (prints >> bits << bits) | self.labels.astype(np.uint64)
        tagged.sort()
        # The label is in the low bits, so look for neighbours that differ, but only there.
        steps = tagged[..., 1:] ^ tagged[..., :-1]
        return (steps - np.uint64(1) < (np.uint64(1) << bits) - np.uint64(1)).any(axis=-1)

    def in_order(self, attributes: Iterable[int]) -> tuple[Fingerprints, Indexes]:
        """The fingerprints, sorted so that classmates are together, and the granule of each."""
        bits = np.uint64(len(self).bit_length())
        tagged = self.fingerprints(attributes) >> bits << bits | np.arange(
            len(self), dtype=np.uint64
        )
        tagged.sort()  # several times quicker than a stable argsort
        return tagged >> bits, (tagged ^ tagged >> bits << bits).astype(np.intp)

    def conflict(self, attributes: Collection[int]) -> tuple[int, int] | None:
        """Two granules that agree on `attributes` and differ in label."""
        prints, order = self.in_order(attributes)
        labels, columns = self.labels[order], sorted(attributes)
        suspects = np.flatnonzero((prints[1:] == prints[:-1]) & (labels[1:] != labels[:-1]))
        if not len(suspects):
            return None
        i, j = order[suspects[0] : suspects[0] + 2].tolist()
        if np.array_equal(self.codes[columns, i], self.codes[columns, j]):
            return i, j
        # Two fingerprints collided, so sort by the values themselves.
        order = np.lexsort([self.labels, *self.codes[columns]])
        values, labels = self.codes[columns][:, order], self.labels[order]
        real = (values[:, 1:] == values[:, :-1]).all(axis=0) & (labels[1:] != labels[:-1])
        return (int(order[real.argmax()]), int(order[real.argmax() + 1])) if real.any() else None

    def difference_sets(self, attributes: Collection[int], pairs: int, limit: int) -> list[int]:
        """What tells conflicting granules apart: the smallest such sets, as bit masks.

        Every reduct meets each, and `attributes` meets none. About `pairs` pairs are tried.
        """
        prints, order = self.in_order(attributes)
        labels = self.labels[order]
        found: list[Indexes] = []
        alive = np.arange(len(self))
        # Classmates are together, so pair each granule with the next, then the next but one, …
        for gap in range(1, len(self)):
            alive = alive[: np.searchsorted(alive, len(self) - gap)]
            alive = alive[prints[alive] == prints[alive + gap]]
            # A class with two labels has them side by side somewhere, so the first round tells.
            if not len(alive) or (pairs < 0 if found else gap > 1):
                break
            pairs -= len(alive) + tuning.ROUND_COST_PAIRS
            if len(mixed := alive[labels[alive] != labels[alive + gap]]):
                found.append(order[np.array([mixed, mixed + gap])])
        if not found:
            return []
        edges = _minimal(self._differences(*np.hstack(found)), limit)
        avoided = sum(1 << a for a in set(attributes))
        edges = [edge for edge in edges if not edge & avoided]  # fingerprints may collide
        if not edges and (pair := self.conflict(attributes)):
            return _minimal(self._differences(*np.array(pair)[:, None]), limit)
        return edges

    def _differences(self, left: Indexes, right: Indexes) -> Masks:
        """Where each pair of granules differs, as a column of 64-bit words."""
        packed = np.zeros((len(left), -(-self.width // 64) * 8), np.uint8)
        for start in range(0, self.width, 64):  # a word at a time: there may be 10,000 attributes
            codes = self.codes[start : start + 64]
            differs = codes.take(left, axis=1) != codes.take(right, axis=1)
            word = np.packbits(np.ascontiguousarray(differs.T), axis=1, bitorder="little")
            packed[:, start // 8 :][:, : word.shape[1]] = word
        return packed.view("<u8").T


class Granule(NamedTuple):
    """One granule of a working set."""

    seen: WorkingSet
    place: int

    @property
    def values(self) -> list[Any]:
        codes = self.seen.codes[:, self.place].tolist()
        return [d.values[code] for d, code in zip(self.seen.dictionaries, codes, strict=True)]

    @property
    def label(self) -> Any:
        return self.seen.label_values.values[self.seen.labels[self.place]]

    @property
    def decisions(self) -> list[int]:
        """The codes of its lowest and its highest decision."""
        return list(self.seen.decisions[:, self.place].tolist())


def _minimal(masks: Masks, limit: int) -> list[int]:
    """Up to `limit` of the sets that hold no other, smallest first. A column is one set."""
    sizes = np.bitwise_count(masks).sum(axis=0, dtype=np.uint16)
    masks = masks[:, np.argsort(sizes, kind="stable")[: tuning.SETS_SORTED * limit]]
    found: list[Masks] = []
    # The smallest few often give enough, and the others are then never compared.
    least, for_each = tuning.SETS_TRIED_FIRST
    for block in np.split(masks, [max(least, for_each * limit)], axis=1):
        for smaller in found if len(found) < limit else ():
            block = block[:, (smaller & ~block).any(axis=0)]
        while block.shape[1] and len(found) < limit:
            found.append(block[:, :1].copy())
            block = block[:, (found[-1] & ~block).any(axis=0)]
    return [int.from_bytes(mask.astype("<u8").tobytes(), "little") for mask in found]


def _scrambled(seed: int) -> int:
    """An odd 64-bit number that looks random (SplitMix64); NumPy's own streams may change."""
    x = (seed + 1) * 0x9E3779B97F4A7C15 % 2**64
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    x = (x ^ x >> 27) * 0x94D049BB133111EB % 2**64
    return x ^ x >> 31 | 1
