"""Minimal and smallest hitting sets.

An *edge* is a set of attributes, and a hitting set holds at least one of each edge. Sets of
attributes, and sets of edges, are bit masks.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from roughsql.search import tuning
from roughsql.search.budget import Budget

MANY = 64  # members; beyond, NumPy's overhead is less than going through the mask for each


def mask(members: Iterable[int]) -> int:
    return sum(1 << member for member in set(members))


def members(bits: int) -> list[int]:
    if bits.bit_count() > MANY:
        return list(np.flatnonzero(_flags([bits], bits.bit_length())).tolist())
    found = []
    while bits:
        low = bits & -bits
        found.append(low.bit_length() - 1)
        bits ^= low
    return found


def _flags(masks: Sequence[int], width: int) -> NDArray[np.uint8]:
    """A row for each mask, with a column for each bit."""
    size = -(-width // 8)
    packed = np.frombuffer(b"".join(bits.to_bytes(size, "little") for bits in masks), np.uint8)
    return np.unpackbits(packed.reshape(len(masks), size), axis=1, count=width, bitorder="little")


class Price(NamedTuple):
    """What each attribute costs, and the most that a set may."""

    each: Sequence[int]
    most: int

    def left(self, attributes: Iterable[int]) -> int:
        return self.most - sum(self.each[a] for a in attributes)


class Hypergraph:
    def __init__(self, width: int, edges: Iterable[int] = ()) -> None:
        self.edges: list[int] = []
        self.hit_by = [0] * width  # for each attribute, the edges that hold it
        self.extend(edges)

    def extend(self, edges: Iterable[int]) -> None:
        new, first = sorted(edges, key=lambda edge: (edge.bit_count(), edge)), len(self.edges)
        self.edges += new
        if len(new) > MANY:
            columns = np.packbits(_flags(new, len(self.hit_by)).T, axis=1, bitorder="little")
            for a, column in enumerate(columns):
                self.hit_by[a] |= int.from_bytes(column.tobytes(), "little") << first
            return
        for n, edge in enumerate(new, first):
            position = 1 << n
            for a in members(edge):
                self.hit_by[a] |= position

    def missed(self, attributes: Iterable[int]) -> int:
        """The edges that hold none of `attributes`."""
        hit = 0
        for a in attributes:
            hit |= self.hit_by[a]
        return ((1 << len(self.edges)) - 1) ^ hit

    def holding(self, attributes: Iterable[int]) -> int:
        """The edges that hold all of `attributes`."""
        edges = (1 << len(self.edges)) - 1
        for a in attributes:
            edges &= self.hit_by[a]
        return edges

    def forced(self) -> list[int]:
        """The attributes that are an edge by themselves, and so in every hitting set."""
        return sorted({edge.bit_length() - 1 for edge in self.edges if edge.bit_count() == 1})

    def minimal(self, budget: Budget, price: Price | None = None) -> Iterator[tuple[int, ...]]:
        """Every minimal hitting set within the price, once: Murakami and Uno's MMCS.

        Each chosen attribute must keep a *critical* edge, which it alone hits.
        """
        hit_by, forced = self.hit_by, tuple(self.forced())
        # Not ~hit_by[a]: Python copies a negative integer each time that it is an operand of &.
        spared_by = [self.missed([a]) for a in range(len(hit_by))]

        @cache
        def affordable(left: int) -> int:
            assert price
            return mask(a for a, cost in enumerate(price.each) if cost <= left)

        stack: list[tuple[tuple[int, ...], list[int], int, int]]
        stack = [(forced, [], self.missed(forced), (1 << len(hit_by)) - 1)]
        if price and price.left(forced) < 0:
            return
        while stack:
            budget.spend()
            chosen, critical, missed, allowed = stack.pop()
            if not missed:
                yield chosen
                continue
            choices = self._tightest(missed, allowed)
            allowed ^= choices
            if price:
                choices &= affordable(price.left(chosen))
            for a in members(choices):
                spared, kept = spared_by[a], []
                for edges in critical:
                    if not (edges := edges & spared):
                        break
                    kept.append(edges)
                else:
                    kept.append(missed & hit_by[a])
                    stack.append(((*chosen, a), kept, missed & spared, allowed))
                allowed |= 1 << a

    def within(
        self, size: int, refute: Callable[[list[int]], list[int]], budget: Budget
    ) -> list[int] | None:
        """A hitting set of at most `size` attributes, or None if there is none.

        Edges arrive lazily: `refute` returns some that a set misses, or none to accept it.
        """
        stack = [(self.forced(), (1 << len(self.hit_by)) - 1)]
        while stack:
            budget.spend()
            chosen, allowed = stack.pop()
            room = size - len(chosen)
            if room < 0:
                continue
            if not (missed := self.missed(chosen)):
                if not (edges := refute(chosen)):
                    return chosen
                self.extend(edges)
                missed = self.missed(chosen)
            # With room for one or two, trying them is quicker than the lower bound.
            if not room or (room > 2 and self.disjoint(missed, allowed) > room):
                continue
            choices = self._tightest(missed, allowed)
            allowed ^= choices
            # The stack is popped from its end, so the attribute that hits most goes on last.
            gains = sorted(((missed & self.hit_by[a]).bit_count(), a) for a in members(choices))
            for gain, a in gains:
                if room > 1 or gain == missed.bit_count():
                    stack.append(([*chosen, a], allowed))
                allowed |= 1 << a
        return None

    def disjoint(self, edges: int, allowed: int = -1) -> int:
        """A number of `edges` that share no allowed attribute: a lower bound on what hits them."""
        found = 0
        while edges:
            first = edges & -edges
            edges ^= first
            found += 1
            for a in members(self.edges[first.bit_length() - 1] & allowed):
                edges &= ~self.hit_by[a]
        return found

    def _tightest(self, missed: int, allowed: int) -> int:
        """The allowed attributes of a missed edge that has few."""
        best, fewest = 0, len(self.hit_by) + 1
        for _ in range(tuning.BRANCHING_EDGES):
            first = missed & -missed
            choices = self.edges[first.bit_length() - 1] & allowed
            if choices.bit_count() < fewest:
                best, fewest = choices, choices.bit_count()
            missed ^= first
            if fewest <= 1 or not missed:
                break
        return best
