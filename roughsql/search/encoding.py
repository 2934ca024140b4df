"""Values as dense integer codes that stay the same from one batch of granules to the next.

`Engine.arrays` gives values that are equal, and sort, just as they do in the engine. So nothing
here knows about types.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Hashable
from functools import cached_property
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray


class Dictionary:
    """The values of one column. Codes depend on the values alone, never on the row order."""

    def __init__(self) -> None:
        self.values: list[Any] = []

    @cached_property
    def _codes(self) -> dict[Hashable, int]:
        """Made only when it is needed: it takes twice the memory of the values."""
        return dict(zip(self.values, count()))

    def encode(self, array: NDArray[Any]) -> NDArray[np.int32]:
        if array.dtype == object:
            return self._encode_objects(array.tolist())
        present = np.asarray(array)
        missing = getattr(array, "mask", np.False_)
        known: Any = ~missing if missing.any() else slice(None)
        distinct, positions = densify(present[known])
        met = self._coded([None] * bool(missing.any()) + to_values(distinct))
        codes = np.repeat(met[:1], len(array))  # NULL's, if there is one
        codes[known] = met[len(met) - len(distinct) :][positions]
        return codes

    def ranks(self) -> NDArray[np.int32]:
        """By code, each value's place in the engine's order, with NaN and then NULL last.

        A later batch may move the places, but never a code: `ranks()[codes]` is always in order.
        """
        ranks = np.empty(len(self.values), np.int32)
        ranks[[self._codes[value] for value in _ascending(self.values)]] = np.arange(len(ranks))
        return ranks

    def _encode_objects(self, values: list[Any]) -> NDArray[np.int32]:
        met: defaultdict[Hashable, int] = defaultdict(count().__next__)
        positions = np.fromiter(map(met.__getitem__, values), np.intp, len(values))
        codes = self._coded(ascending := _ascending(met))
        by_first_seen = np.empty(len(met), np.int32)
        by_first_seen[[*map(met.__getitem__, ascending)]] = codes
        return by_first_seen[positions]

    def _coded(self, distinct: list[Any]) -> NDArray[np.int32]:
        """The codes of some values. New ones are numbered in the order given."""
        if self.values or "_codes" in vars(self):
            return np.array([self._code(value) for value in distinct], np.int32)
        self.values += distinct
        return np.arange(len(distinct), dtype=np.int32)

    def _code(self, value: Hashable) -> int:
        code = self._codes.setdefault(value, len(self.values))
        if code == len(self.values):
            self.values.append(value)
        return code


def in_order(array: NDArray[Any]) -> tuple[list[Any], NDArray[np.int32]]:
    """A column's distinct values in the engine's order, and each element's place among them.

    >>> in_order(np.array(["b", None, "a", "b"], object))
    (['a', 'b', None], array([1, 2, 0, 1], dtype=int32))
    """
    dictionary = Dictionary()
    codes = dictionary.encode(array)
    ranks = dictionary.ranks()
    return [dictionary.values[code] for code in np.argsort(ranks).tolist()], ranks[codes]


def _ascending(values: Collection[Any]) -> list[Any]:
    ordinary = sorted(value for value in values if value is not None and value is not math.nan)
    if len(ordinary) == len(values):
        return ordinary
    return ordinary + [last for last in (math.nan, None) if any(v is last for v in values)]


def densify(array: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """The distinct values in order, and the position of each element among them."""
    if array.dtype.kind == "i" and len(array):
        low = int(array.min())
        if int(array.max()) - low <= 8 * len(array):  # a table is quicker than a sort
            offsets = array.astype(np.intp) - low
            occurs = np.bincount(offsets) > 0
            return np.flatnonzero(occurs) + low, (np.cumsum(occurs) - 1)[offsets]
    return np.unique(array, return_inverse=True)


def to_values(array: NDArray[Any]) -> list[Any]:
    """A column from `Engine.arrays` as Python values, with one NaN and one zero."""
    values: list[Any] = array.tolist()
    if array.dtype.kind != "f":
        return values
    # Containers match the one object `math.nan` by identity, and adding 0.0 turns −0.0 into 0.0.
    return [v if v is None else v + 0.0 if v == v else math.nan for v in values]
