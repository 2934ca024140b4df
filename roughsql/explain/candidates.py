"""Every test that could be added to a rule, scored at once from histograms of the residuals."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from roughsql.explain.ends import Floats
from roughsql.explain.features import Feature, Indexes, Mask, Test

LONGEST_SET = 6  # longer sets fit better, and nobody reads them
PACK = 1_024  # features are counted together while their buckets combine in no more ways than this
BLOCK = 2**14  # codes counted by one call: more save calls, until they outgrow the CPU's cache
SMOOTHING = 1.0  # added to a rule's curvature, so that a row or two cannot look decisive

# The share of its gain that a rule gives up, so that the plainer of two near equals wins.
PER_MEMBER, PER_LETTER = 0.02, 0.001
PER_DIGIT = 0.006
NEGATION = 0.02
INTEGER_SET = 0.08  # a list of numbers must be clearly better than a range of them
# Integers are amounts, and never listed, if one cut accounts for this share of their effect.
ONE_CUT = 0.5


class Price(NamedTuple):
    """What a test must earn."""

    chance: float  # the log-likelihood that the best of so many tests would gain on noise
    wordiness: float  # a share of the rule's gain

    def net(self, gain: float) -> float:
        return gain * (1 - self.wordiness) - self.chance


class Candidates:
    """The tests on some rows' features, in flat arrays: cuts first, and then sets."""

    def __init__(self, features: Sequence[Feature]) -> None:
        self.features = features
        sizes = [feature.size for feature in features]
        self._offsets = np.cumsum([0, *sizes])
        # How many features could show something by luck: one that is nearly constant hardly can.
        varied = [len(f.codes) - np.bincount(f.codes).max() for f in features]
        self.breadth = max(1.0, float(np.minimum(np.array(varied) / 10, 1).sum()))
        self._pack()
        self._list_cuts()
        self._list_sets()
        self.feature = np.concatenate([*[self._cut_feature] * 2, *[self._set_feature] * 4])
        self.is_set = np.arange(len(self.feature)) >= 2 * len(self._cut_feature)
        self.is_beyond = ~self.is_set & (np.arange(len(self.feature)) >= len(self._cut_feature))
        self.column = np.array([feature.column for feature in features])[self.feature]
        cuts, sets = self._cut_prices, self._set_prices
        negated = sets + np.array([0, NEGATION])
        self.chance, self.wordiness = np.concatenate([cuts, cuts, sets, sets, negated, negated]).T

    def _pack(self) -> None:
        """Join the codes of small features, since a histogram costs the same at any size."""
        packs: list[list[int]] = [[]]
        limit = min(PACK, len(self.features[0].codes) // 16)
        for f in sorted(range(len(self.features)), key=lambda f: self.features[f].size):
            if packs[-1] and math.prod(self.features[g].size for g in [*packs[-1], f]) > limit:
                packs.append([])
            packs[-1].append(f)
        codes, starts, sources, buckets = [], [0], [], []
        for pack in packs:
            shape = [self.features[f].size for f in pack]
            joint = np.ravel_multi_index([self.features[f].codes for f in pack], shape)
            seen = np.flatnonzero(np.bincount(joint))
            for f, bucket in zip(pack, np.unravel_index(seen, shape), strict=True):
                sources.append(starts[-1] + seen)
                buckets.append(self._offsets[f] + bucket)
            codes.append(joint.astype(np.uint16))
            starts.append(starts[-1] + math.prod(shape))
        self._codes, self._starts = np.stack(codes), np.array(starts)
        self._sources, self._buckets = np.concatenate(sources), np.concatenate(buckets)

    def _list_cuts(self) -> None:
        ordered = np.array([feature.ordered for feature in self.features])
        counts = np.maximum(ordered - 1, 0)
        self._cut_feature = np.repeat(np.arange(len(counts)), counts)
        self._cut = np.concatenate([np.arange(count) for count in counts])
        self._first = self._offsets[self._cut_feature]
        self._stop = self._first + ordered[self._cut_feature]
        prices = [_cut_prices(feature) for feature in self.features if feature.ordered > 1]
        self._cut_prices = np.concatenate([np.empty((0, 2)), *prices])

    def _list_sets(self) -> None:
        """A set is the first or the last few of a feature's values, once they are ranked."""
        counts = [len(feature.named) for feature in self.features]
        named = [self._offsets[f] + b for f, x in enumerate(self.features) for b in x.named]
        self._named = np.array(named, np.intp)
        self._named_feature = np.repeat(np.arange(len(counts)), counts)
        sets = [(f, n + 1) for f, k in enumerate(counts) for n in range(min(k, LONGEST_SET))]
        self._set_feature, self._length = np.array(sets, np.intp).reshape(-1, 2).T
        starts = np.cumsum([0, *counts])
        self._low, self._high = starts[self._set_feature], starts[self._set_feature + 1]
        prices = [self.price(Test(f, None, tuple(range(n)), False)) for f, n in sets]
        self._set_prices = np.array(prices).reshape(-1, 2)

    def price(self, test: Test) -> Price:
        feature = self.features[test.feature]
        if test.cut is not None:
            return Price(*_cut_prices(feature)[test.cut])
        n, values = len(test.members), len(feature.named)
        each = PER_MEMBER + PER_LETTER * min(feature.letters, 25)
        wordiness = each * (n - 1) + NEGATION * test.opposite
        if feature.ordered and values > feature.size - feature.ordered:
            wordiness += INTEGER_SET
        choices = math.comb(values, min(n, values // 2)) * (1 if feature.size == 2 else 2)
        return Price(math.log(choices), wordiness)

    def histogram(self, rows: Indexes | None, slope: Floats, curvature: Floats) -> Floats:
        """The sums of both over `rows`, for each bucket of each feature."""
        if rows is not None:
            slope, curvature = slope.take(rows), curvature.take(rows)
        step = max(1, BLOCK // max(len(slope), 1))  # packs
        slope, curvature = np.tile(slope, step), np.tile(curvature, step)
        slopes, curvatures = [], []
        for first in range(0, len(self._codes), step):
            packed = self._codes[first : first + step]
            starts = self._starts[first : first + step + 1] - self._starts[first]
            codes = ((packed if rows is None else packed.take(rows, 1)) + starts[:-1, None]).ravel()
            slopes.append(np.bincount(codes, slope[: len(codes)], starts[-1]))
            curvatures.append(np.bincount(codes, curvature[: len(codes)], starts[-1]))
        joint = (np.concatenate(sums).take(self._sources) for sums in (slopes, curvatures))
        return np.stack([np.bincount(self._buckets, sums, self._offsets[-1]) for sums in joint])

    def sums(self, histogram: Floats) -> tuple[Floats, Indexes]:
        """The slope and curvature of the rows that pass each test, and the ranking behind sets."""
        running = _running(histogram)
        whole = running[:, self._offsets[1], None]
        at = running.take(self._first + self._cut + 1, axis=1)
        # Values rank by how surely they differ from the rest, so that a short set is worth most.
        slope, curvature = histogram.take(self._named, axis=1)
        usual = whole[0] / (whole[1] + SMOOTHING)
        surprise = (slope - usual * curvature) / (curvature + 2 * SMOOTHING) ** 0.75
        squashed = np.arctan(surprise).round(9)  # sorts within each feature, in one pass
        ranked = self._named[np.argsort(4 * self._named_feature + squashed, kind="stable")]
        by_rank = _running(histogram.take(ranked, axis=1))
        lowest = by_rank.take(self._low + self._length, axis=1) - by_rank.take(self._low, axis=1)
        highest = by_rank.take(self._high, axis=1) - by_rank.take(self._high - self._length, axis=1)
        parts = (at - running.take(self._first, axis=1), running.take(self._stop, axis=1) - at)
        return np.hstack([*parts, lowest, highest, whole - lowest, whole - highest]), ranked

    def lists_of_amounts(self, slope: Floats, curvature: Floats) -> Mask:
        """The sets on columns whose effect follows their order, given residuals with no rule."""
        histogram = self.histogram(None, slope, curvature)
        (slopes, curvatures), _ = self.sums(histogram)
        spread = curvatures * (1 - curvatures / curvature.sum()) + SMOOTHING
        by_cut = np.zeros(self.features[-1].column + 1)
        np.maximum.at(by_cut, self.column, ~self.is_set * slopes**2 / spread)
        parts = histogram[0] ** 2 / (histogram[1] + SMOOTHING)
        beyond_chance = np.add.reduceat(parts - 1, self._offsets[:-1])[self.feature]
        in_order = by_cut[self.column] > ONE_CUT * np.maximum(beyond_chance, 30)
        # NULL and NaN have no place in the order, so a set may still name them.
        listable = np.array([len(f.named) > 2 for f in self.features])[self.feature]
        found: Mask = self.is_set & in_order & listable
        return found

    def test(self, place: int, ranked: Indexes) -> Test:
        f = int(self.feature[place])
        if not self.is_set[place]:
            return Test(f, int(self._cut[place % len(self._cut)]), (), bool(self.is_beyond[place]))
        kind, n = divmod(place - 2 * len(self._cut), len(self._length))
        start = self._high[n] - self._length[n] if kind % 2 else self._low[n]
        members = ranked[start : start + self._length[n]] - self._offsets[f]
        return Test(f, None, tuple(sorted(members.tolist())), kind >= 2)

    def best(self, scores: Floats, slope: Floats, most: int) -> Iterator[int]:
        """The places of the best tests, no two of which push one column's rows the same way."""
        for _ in range(most):
            place = int(scores.argmax())
            if scores[place] == -np.inf:
                return
            yield place
            alike = (self.column == self.column[place]) & ((slope > 0) == (slope[place] > 0))
            scores = np.where(alike, -np.inf, scores)


def _cut_prices(feature: Feature) -> Floats:
    """A row for each of its cuts, with the two parts of a `Price`."""
    assert feature.ends is not None
    prices = np.empty((feature.ordered - 1, 2))
    # Neighbouring cuts pick nearly the same rows, so they count as fewer choices.
    prices[:, 0] = math.log(2 + 4 * math.log(feature.ordered - 1))
    prices[:, 1] = PER_DIGIT * feature.ends.detail
    return prices


def _running(sums: Floats) -> Floats:
    running = np.zeros((2, sums.shape[1] + 1))
    np.cumsum(sums, axis=1, out=running[:, 1:])
    return running
