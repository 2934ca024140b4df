"""Sets of classes, as Roaring bitmaps, and the tests that a rule is made of."""

from array import array
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pyroaring import BitMap

from roughsql.rules.classes import Classes

CACHE_BYTES = 200_000_000  # for the sets of tests: with less, more of them are made again
REMEMBERED_TESTS = (
    24  # at the start of a rule. Later ones are seldom shared, and would fill memory.
)
_QUICK_TO_LIST = 16_384  # up to so many classes, it is quicker to list all than to cut out a sample


class Test(NamedTuple):
    """That an attribute's code is from `first` to `last`."""

    attribute: int
    first: int
    last: int


def bitmap(classes: NDArray[np.intp]) -> BitMap:
    return BitMap(array("I", classes.astype(np.uint32).tobytes()), optimize=False)


def members(classes: BitMap) -> NDArray[np.uint32]:
    return np.frombuffer(classes.to_array(), np.uint32)


class Index:
    """The classes that pass each test. A test of a binned attribute is one bound."""

    def __init__(self, classes: Classes) -> None:
        self._classes = classes
        self.everything = bitmap(np.arange(len(classes)))
        self.passing = lru_cache(CACHE_BYTES // (len(classes) // 8 + 500))(self._passing)
        self.tightest = cache(self._tightest)
        self.looser = cache(self._looser)
        self._by_code = cache(self._sorted)

    def _tightest(self, attribute: int, code: int) -> tuple[Test, ...]:
        """The tests that only this code passes: equality, or the bounds of its bin."""
        last = self._classes.bins[attribute] - 1
        if code > last or code == 0:
            return (Test(attribute, code, code),)
        lower = Test(attribute, code, last)
        return (lower,) if code == last else (lower, Test(attribute, 0, code))

    def _looser(self, test: Test) -> Test | None:
        """A bound that admits one more bin, if there is one."""
        attribute, first, last = test
        if last < self._classes.bins[attribute] - 1:
            return Test(attribute, first, last + 1)
        if first and last == self._classes.bins[attribute] - 1:
            return Test(attribute, first - 1, last)
        return None

    def _passing(self, test: Test) -> BitMap:
        order, starts = self._by_code(test.attribute)
        return bitmap(order[starts[test.first] : starts[test.last + 1]])

    def _sorted(self, attribute: int) -> tuple[NDArray[Any], list[int]]:
        """The classes in the order of an attribute's codes, and where each code starts."""
        codes, values = self._classes.codes[attribute], len(self._classes.values[attribute])
        # NumPy has a radix sort for integers of up to 16 bits.
        order = np.argsort(codes.astype(np.min_scalar_type(values)), kind="stable")
        return order.astype(np.uint32), [0, *np.bincount(codes, minlength=values).cumsum().tolist()]


class Subset(dict[Test, "Subset"]):
    """Some classes, of which `subset[test]` are those that pass a test.

    It remembers the answers, since many rules begin with the same tests.
    """

    __slots__ = ("_depth", "_passing", "_sample", "classes")

    def __init__(self, classes: BitMap, passing: Callable[[Test], BitMap], depth: int = 0) -> None:
        self.classes, self._passing, self._depth = classes, passing, depth
        self._sample: array[int] | None = None

    def __missing__(self, test: Test) -> "Subset":
        found = Subset(self.classes & self._passing(test), self._passing, self._depth + 1)
        if self._depth < REMEMBERED_TESTS:
            self[test] = found
        return found

    def sample(self, size: int) -> "array[int]":
        """Its first classes, a fair sample if they are shuffled. Always give the same size."""
        if self._sample is None:
            listed = self.classes if len(self.classes) <= _QUICK_TO_LIST else self.classes[:size]
            self._sample = listed.to_array()[:size]
        return self._sample


class Weights:
    """A whole number for each class, to add up over sets. It keeps a set for each binary digit."""

    def __init__(self, weights: NDArray[np.int64]) -> None:
        digits = (1 << n for n in range(int(weights.max()).bit_length()))
        some = np.flatnonzero(weights > 0)
        self._digits = [(digit, bitmap(some[weights[some] & digit > 0])) for digit in digits]

    def total(self, classes: BitMap) -> int:
        total = 0
        for digit, having in self._digits:
            total += digit * classes.intersection_cardinality(having)
        return total
