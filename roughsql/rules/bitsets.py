"""Sets of classes, at a bit each, and the tests that a rule is made of."""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from roughsql.rules.classes import Classes

Bits = NDArray[np.uint64]

CACHE_BYTES = 200_000_000


class Test(NamedTuple):
    """That an attribute's code is from `first` to `last`."""

    attribute: int
    first: int
    last: int


def packed(flags: NDArray[np.bool_]) -> Bits:
    words = np.zeros(-(-len(flags) // 64), np.uint64)
    words.view(np.uint8)[: -(-len(flags) // 8)] = np.packbits(flags, bitorder="little")
    return words


def members(bits: Bits) -> NDArray[np.intp]:
    [words] = (bits != 0).nonzero()
    [places] = np.unpackbits(bits[words].view(np.uint8), bitorder="little").view(np.bool_).nonzero()
    return np.asarray(words[places >> 6] << 6 | places & 63)


def sampled_words(sets: Bits, member: int, enough: int) -> NDArray[np.intp]:
    """The word of one class, and evenly spaced words of each set: at least `enough`, or all."""
    taken = np.zeros(sets.shape[1], np.bool_)
    taken[member >> 6] = True
    for bits in sets:
        [words] = (bits != 0).nonzero()
        taken[words[:: max(1, len(words) // enough)]] = True
    return taken.nonzero()[0]


class Index:
    """The classes that pass each test. Values may be too many to keep a set for each."""

    def __init__(self, classes: Classes) -> None:
        self._classes = classes
        self.everything = packed(np.ones(len(classes), np.bool_))
        self.passing = lru_cache(CACHE_BYTES // (self.everything.nbytes + 200))(self._passing)
        self._tests = lru_cache(10_000)(self._tests_of_value)

    def tests_of(self, seed: int, attributes: Iterable[int]) -> list[Test]:
        """Every test that a class passes, attribute by attribute."""
        codes = self._classes.codes[:, seed].tolist()
        return [test for a in attributes for test in self._tests(a, codes[a])]

    def _tests_of_value(self, attribute: int, code: int) -> list[Test]:
        """Equality or, for an interval, each bound below and above it, the tightest first."""
        last = self._classes.bins[attribute] - 1
        if code > last:
            return [Test(attribute, code, code)]
        lower = (Test(attribute, first, last) for first in range(code, 0, -1))
        return [*lower, *(Test(attribute, 0, end) for end in range(code, last + 1))]

    def _passing(self, test: Test) -> Bits:
        codes = self._classes.codes[test.attribute]
        return packed((codes >= test.first) & (codes <= test.last))
