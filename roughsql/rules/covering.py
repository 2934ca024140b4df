"""Sequential covering: describe a class that has no rule yet, as briefly as it allows.

That class is the rule's *seed*. The classes that call for the seed's decision are *wanted*, and
those of them that no rule has reached are *open*.
"""

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from functools import reduce
from itertools import islice
from operator import and_
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pyroaring import BitMap

from roughsql.common.progress import progress
from roughsql.errors import RoughSQLError
from roughsql.rules.bitsets import Index, Subset, Test, Weights, bitmap, members
from roughsql.rules.classes import Classes, fewer_rules
from roughsql.rules.growing import Grower

MAX_RULES = 100_000
FORECAST_EVERY = 500  # rules between two estimates of how many the table will take
# Classes on which tests are ranked. A larger sample is slower, and gives rules that are right a
# little more often on new rows, which is what majority rules are for.
SAMPLE, MAJORITY_SAMPLE = 255, 1_000
# The rules of a batch are grown without knowing what the others will cover. Larger batches are
# quicker, but their rules overlap more. So each is to cover about this share of the open classes.
BATCH_SHARE = 1 / 24
LARGEST_BATCH = 256
BATCH_CLASSES = 20_000_000  # seeds × classes at most, so that a batch's sets fit the CPU's cache
# Starting a rule in two ways gives better rules, and takes longer. From MANY_CLASSES on, only the
# FIRST_TRIALS and one rule in TRIAL_EVERY are. The others start in the way that has won more often.
MANY_CLASSES = 20_000
FIRST_TRIALS = 100
TRIAL_EVERY = 16

NO_LABEL = -1


class Draft(NamedTuple):
    tests: tuple[Test, ...]  # one for each attribute that it uses
    decision: int
    matched: int  # rows that pass the tests
    support: int  # of those, the rows with the decision
    classes: BitMap  # that pass the tests


class Covering:
    """With `beta` None, every class is to get its majority decision. Classes must be shuffled."""

    def __init__(self, classes: Classes, beta: Fraction | None, min_support: int) -> None:
        self.classes, self.beta, self.min_support = classes, beta, min_support
        self.index = Index(classes)
        self.grower = Grower(classes, MAJORITY_SAMPLE if beta is None else SAMPLE)
        self.sizes = classes.sizes()
        self.rows = Weights(self.sizes)
        self.labels, largest = classes.majorities()
        if beta is not None:
            # Heavy weights times a fine β can overflow 64 bits, which Python's integers cannot.
            exact = np.int64 if int(self.sizes.max()) * beta.denominator < 2**63 else object
            own, sizes = largest.astype(exact), self.sizes.astype(exact)
            self.labels[own * beta.denominator < sizes * beta.numerator] = NO_LABEL
        self.labelled = bitmap(np.flatnonzero(self.labels != NO_LABEL))
        self.needed_first = _by_significance(classes.codes, self.labels)
        self.drafted = 0

    def rules(self) -> Iterator[Draft]:
        for decision in np.unique(self.labels[self.labels != NO_LABEL]).tolist():
            yield from _Concept(self, decision).rules()


class _Concept:
    """The search for the rules of one decision."""

    def __init__(self, covering: Covering, decision: int) -> None:
        self.covering, self.decision, self.index = covering, decision, covering.index
        own = covering.classes.sizes(decision)
        wanted = np.flatnonzero(covering.labels == decision)
        self.seeds = wanted[np.argsort(-own[wanted], kind="stable")].tolist()
        self.own, self.wanted = Weights(own), bitmap(wanted)
        self.open = self.wanted.copy()
        self.others = self.index.everything - self.wanted
        # Below β = 1 a rule may take in other classes, and a broad one could then take in all
        # of a rare decision. So it must match fewer than `min_support` rows that call for another.
        self.tolerance = None if covering.beta == 1 else covering.beta
        self.rivals = covering.labelled - self.wanted
        self.tried = 0
        self.left = len(self.open)  # at the last forecast
        self.trials = self.lead = 0  # the lead is growing's wins less its losses

    def rules(self) -> list[Draft]:
        seeds = filter(self.open.__contains__, self.seeds)
        drafts: list[Draft] = []
        size = 1
        largest = min(LARGEST_BATCH, BATCH_CLASSES // len(self.covering.classes))
        while batch := list(islice(seeds, size)):
            before = len(self.open)
            drafts += (d for d in self._covering(batch) if d.support >= self.covering.min_support)
            fitting = size * BATCH_SHARE * len(self.open) / (before - len(self.open))
            size = max(1, min(round(fitting), 2 * size, largest))
        return self._irredundant(drafts)

    def _covering(self, seeds: list[int]) -> Iterator[Draft]:
        """A rule for each seed that is still open at its turn.

        It is the better of two: one grown from no test, and one cut down from all of them. Growing
        finds the broad rules of a wide table, but is blind where attributes only tell together,
        as in an XOR.
        """
        covering, index = self.covering, self.index
        others = Subset(self.others, index.passing)
        judged = Subset(index.everything, index.passing) if self.tolerance else others
        is_due = self.trials <= FIRST_TRIALS + self.tried / TRIAL_EVERY
        is_trial = is_due or len(covering.classes) < MANY_CLASSES
        wanted = Subset(self.open, index.passing)
        grown = covering.grower.grown(seeds, wanted, others) if is_trial or self.lead > 0 else {}
        for seed in filter(self.open.__contains__, seeds):
            if is_trial and seed in grown:
                ways = [self._shortened(tests, judged) for tests in (grown[seed], self._all(seed))]
                first, second = map(self._merit, ways)
                self.trials += 1
                self.lead += (first > second) - (first < second)
                tests, matched = ways[first < second]
            else:
                tests, matched = self._shortened(grown.get(seed) or self._all(seed), judged)
            self.open -= matched
            self._count()
            rows, support = covering.rows.total(matched), self.own.total(matched)
            yield Draft(_merged(tests), self.decision, rows, support, matched)

    def _all(self, seed: int) -> list[Test]:
        """The seed's tightest tests, those of the most needed attribute first."""
        attributes = self.covering.needed_first
        codes = self.covering.classes.codes[:, seed].tolist()
        return [test for a in attributes for test in self.index.tightest(a, codes[a])]

    def _merit(self, rule: tuple[list[Test], BitMap]) -> tuple[bool, int, int, int]:
        """Higher is better: enough support, then more new rows, more rows, and fewer tests."""
        tests, matched = rule
        new, support = self.own.total(matched & self.open), self.own.total(matched)
        return support >= self.covering.min_support, new, support, -len(tests)

    def _shortened(self, tests: list[Test], judged: Subset) -> tuple[list[Test], BitMap]:
        """The tests that the rule needs, and the classes that pass them."""
        if not self.tolerance:
            return self._pruned(tests, judged, BitMap.intersect)
        while True:  # confidence is not monotone, so one drop can make another possible
            kept, matched = self._pruned(tests, judged, self._intolerable)
            if (kept := self._without_an_interval(kept)) == tests:
                return kept, matched
            tests = kept

    def _pruned(
        self, tests: list[Test], judged: Subset, fails: Callable[[BitMap, BitMap], bool]
    ) -> tuple[list[Test], BitMap]:
        """Last first, drop each test that the rule holds without, and loosen the bounds that stay.

        `judged` are the classes that can make a rule fail. `fails` says whether they do, of a rule
        that matches the classes in both of two sets.
        """
        passing, looser = self.index.passing, self.index.looser
        steps = []  # each test, and the judged classes that pass all before it
        for test in tests:
            if not judged.classes:
                break
            steps.append((test, judged.classes))
            judged = judged[test]
        kept: list[Test] = []
        matched = self.index.everything
        for test, before in reversed(steps):
            if fails(before, matched):
                if wider := looser(test):
                    without = before & matched
                    while wider and not fails(without, passing(wider)):
                        test, wider = wider, looser(wider)
                matched = matched & passing(test) if kept else passing(test)
                kept.append(test)
        return kept[::-1], matched

    def _without_an_interval(self, tests: list[Test]) -> list[Test]:
        """The tests, less both bounds of an attribute if they can go together."""
        everything = self.index.everything
        for attribute in sorted({test.attribute for test in tests}):
            rest = [test for test in tests if test.attribute != attribute]
            if len(rest) < len(tests) - 1:
                matched = reduce(and_, map(self.index.passing, rest), everything)
                if not self._intolerable(matched, everything):
                    return rest
        return tests

    def _intolerable(self, some: BitMap, more: BitMap) -> bool:
        """Whether, below β = 1, a rule may not match the classes that are in both sets."""
        assert self.tolerance
        matched, rows = some & more, self.covering.rows
        if rows.total(matched & self.rivals) >= self.covering.min_support:
            return True
        return self.own.total(matched) < self.tolerance * rows.total(matched)

    def _irredundant(self, drafts: list[Draft]) -> list[Draft]:
        """Drop, weakest first, each rule whose wanted classes all have another."""
        drafts.sort(key=lambda draft: (draft.support, -len(draft.tests)))
        matches = np.frombuffer(b"".join([draft.classes.to_array() for draft in drafts]), np.uint32)
        covers = np.bincount(matches, minlength=len(self.covering.classes))
        alone = bitmap(np.flatnonzero(covers == 1)) & self.wanted
        kept = []
        for draft in drafts:
            if draft.classes.intersect(alone):
                kept.append(draft)
            else:
                shared = members(draft.classes & self.wanted)
                covers[shared] -= 1
                alone.update(shared[covers[shared] == 1].tolist())
        return kept

    def _count(self) -> None:
        """Count a rule, and stop if the pace so far would lead past MAX_RULES.

        Later rules cover fewer classes each, so the estimate errs on the low side.
        """
        self.tried += 1
        self.covering.drafted += 1
        expected = self.covering.drafted
        if self.tried % FORECAST_EVERY == 0:
            progress.info("Found %d rules", expected)
            before, self.left = self.left, len(self.open)
            expected += self.left * FORECAST_EVERY // (before - self.left)
        if expected > MAX_RULES:
            raise RoughSQLError(
                f"The table would take more than {MAX_RULES:,} rules, of a few rows each. "
                + fewer_rules()
            )


def _merged(tests: Sequence[Test]) -> tuple[Test, ...]:
    """One test for each attribute, in their order: two bounds become an interval."""
    merged: list[Test] = []
    for test in sorted(tests):
        if merged and merged[-1].attribute == test.attribute:
            test = Test(test.attribute, test.first, min(test.last, merged.pop().last))
        merged.append(test)
    return tuple(merged)


def _by_significance(codes: NDArray[np.int32], labels: NDArray[np.int32]) -> list[int]:
    """The attributes, most needed first: by how many classes of two labels merge without each.

    Classes are compared by fingerprint, since a collision can only change the order.
    """
    weights = [np.uint64(pow(0x9E3779B97F4A7C15, a + 1, 2**64)) for a in range(len(codes))]
    prints = np.zeros(len(labels), np.uint64)
    for column, weight in zip(codes, weights, strict=True):
        prints += column.astype(np.uint64) * weight
    bits = np.uint64(int(labels.max() + 1).bit_length())
    tags = (labels + 1).astype(np.uint64)  # in the low bits, so that one sort does for both

    def clashes(a: int) -> tuple[int, int]:
        tagged = np.sort((prints - codes[a].astype(np.uint64) * weights[a]) << bits | tags)
        steps = tagged[1:] ^ tagged[:-1]
        return int(np.count_nonzero((steps > 0) & (steps >> bits == 0))), -int(codes[a].max())

    return sorted(range(len(codes)), key=clashes)[::-1]
