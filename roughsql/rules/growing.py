"""Grow rules from no test, many at a time, so that they share each call to NumPy."""

from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from roughsql.rules.bitsets import Subset, Test
from roughsql.rules.classes import Classes

# At most so many cuts of an attribute are ranked, since each takes a byte for every class.
# Shortening can still move a bound to any other cut.
CUTS = 15
CHUNK_BYTES = 1_000_000  # compared at once: more take fewer calls, but outgrow the CPU's cache
_BYTE = 255
_NEARLY_NONE = 1e-12  # keeps a logarithm finite where no class of a sample passes


class Grower:
    """Each class has a row of bytes: one for each attribute or, if it is binned, for each cut.

    The byte of a cut is 0 below it, 1 above it, and more for NaN and NULL.
    A class passes one of a seed's tests where its byte equals the seed's. Codes that are 256 apart
    share a byte, which can only change the ranking. Spare bytes, at least one, fill the row up to
    a multiple of eight. Every class passes those, so the last byte counts a whole set.
    """

    def __init__(self, classes: Classes, sample: int) -> None:
        """Tests are ranked on `sample` of the wanted classes that pass, and as many unwanted."""
        self._classes, self._sample = classes, sample
        self._cuts = [(a, cut) for a, bins in enumerate(classes.bins) for cut in _ranked_cuts(bins)]
        columns = np.zeros((len(self._cuts) // 8 * 8 + 8, len(classes)), np.uint8)
        for column, (a, cut) in zip(columns, self._cuts, strict=False):
            codes = np.arange(len(classes.values[a]))
            sides = np.where(codes < classes.bins[a], codes > cut, codes - classes.bins[a] + 2)
            sides.astype(np.uint8).take(classes.codes[a], out=column, mode="clip")
        self._rows = np.ascontiguousarray(columns.T)
        self._attributes = np.array([a for a, _ in self._cuts] + [0] * 8)
        self._test = cache(self._test_at)

    def grown(self, seeds: list[int], wanted: Subset, unwanted: Subset) -> dict[int, list[Test]]:
        """For each seed, add its test with the greatest FOIL gain until no unwanted class passes.

        A seed is left out if the ranked tests are not enough for that, or if it needs none.
        """
        rules: dict[int, list[Test]] = {seed: [] for seed in seeds if unwanted.classes}
        growing = [(seed, wanted, unwanted) for seed in rules]  # with the classes that still pass
        while growing:
            these, good, bad = zip(*growing, strict=True)
            chosen = zip(growing, self._best(np.array(these), good, bad), strict=True)
            growing = []
            for (seed, goods, bads), test in chosen:
                if test is None:
                    del rules[seed]
                    continue
                rules[seed].append(test)
                if (left := bads[test]).classes:
                    growing.append((seed, goods[test], left))
        return rules

    def _best(
        self, seeds: NDArray[np.intp], wanted: Sequence[Subset], unwanted: Sequence[Subset]
    ) -> Iterator[Test | None]:
        """For each seed, the test with the greatest gain among those that exclude something."""
        good, bad = self._passing(seeds, wanted), self._passing(seeds, unwanted)
        share = good / (good + bad + _NEARLY_NONE) + _NEARLY_NONE
        gains = np.where(bad < bad[:, -1:], good * np.log(share / share[:, -1:]), -np.inf)
        gains[:, -1] = np.finfo(gains.dtype).min  # the spare byte wins only if nothing else can
        best = gains.argmax(axis=1)
        codes = self._classes.codes[self._attributes[best], seeds]
        return map(self._test, best.tolist(), codes.tolist())

    def _passing(self, seeds: NDArray[np.intp], subsets: Sequence[Subset]) -> NDArray[np.float64]:
        """By seed and byte, about how many classes of the seed's subset pass. None may be empty."""
        samples = [subset.sample(self._sample) for subset in subsets]
        taken = np.array(list(map(len, samples)))
        counts = np.empty((len(seeds), self._rows.shape[1]))
        step = max(1, CHUNK_BYTES * len(seeds) // (int(taken.sum()) * self._rows.shape[1]))
        for start in range(0, len(seeds), step):
            chunk = slice(start, start + step)
            rows = self._rows.take(np.frombuffer(b"".join(samples[chunk]), np.uint32), axis=0)
            equal = rows == self._rows[seeds[chunk]].repeat(taken[chunk], axis=0)
            counts[chunk] = _column_sums(equal, taken[chunk])
        return np.asarray(counts * ([len(s.classes) for s in subsets] / taken)[:, None])

    def _test_at(self, place: int, code: int) -> Test | None:
        """What a byte tests, for a seed with this code."""
        if place >= len(self._cuts):
            return None
        attribute, cut = self._cuts[place]
        last = self._classes.bins[attribute] - 1
        if code > last:
            return Test(attribute, code, code)
        return Test(attribute, 0, cut) if code <= cut else Test(attribute, cut + 1, last)


def _column_sums(flags: NDArray[np.bool_], lengths: NDArray[np.intp]) -> NDArray[np.integer]:
    """For each run of so many rows, how many are true in each column.

    Read as 64-bit words, eight columns are added up at once, but each sum has only a byte. So
    longer runs are added up in pieces.
    """
    words, starts = flags.view(np.uint64), lengths.cumsum() - lengths
    if lengths.max() <= _BYTE:
        return np.add.reduceat(words, starts).view(np.uint8)
    is_start = np.zeros(len(flags), np.bool_)
    is_start[starts] = is_start[::_BYTE] = True
    [pieces] = is_start.nonzero()
    sums = np.add.reduceat(words, pieces).view(np.uint8).astype(np.int32)
    return np.add.reduceat(sums, pieces.searchsorted(starts))


def _ranked_cuts(bins: int) -> list[int]:
    """Evenly spaced cuts, each as the bin below it. An attribute with none still needs a byte."""
    return sorted({n * bins // (CUTS + 1) - 1 for n in range(1, CUTS + 1)} - {-1}) or [0]
