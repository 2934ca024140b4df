"""Rules from rows: what matches this row in some of its attributes has this decision.

A rule is *certain* if no row that may meet it has another decision, and *possible* if each such
row is at least in the upper approximation. Under order it concludes "at least" or "at most".
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from roughsql.columns.column import Column
from roughsql.common.arguments import argument
from roughsql.common.options import TIMEOUT
from roughsql.common.text import counted
from roughsql.errors import RoughSQLError
from roughsql.matching import pairs, premises
from roughsql.matching.premises import Flags, Premises
from roughsql.matching.scheme import Scheme
from roughsql.matching.textbook import MAX_SETS, hitting_sets
from roughsql.rules import Rule, Rules
from roughsql.rules.bitsets import Test
from roughsql.rules.classes import Classes, fetch
from roughsql.rules.training import Training
from roughsql.search.budget import Budget
from roughsql.trees.build import select

MAX_CLASSES = 20_000  # each may have to be compared with every other
MAX_CLASSES_FOR_ALL = 2_000  # each has a search of its own
MAX_ORDERED_DECISIONS = 50  # each is two conclusions, which any class may seed


@dataclass(frozen=True)
class Conclusion:
    decision: int  # its code
    bound: str | None  # "at_least" or "at_most"
    weakness: int  # 0 for the strongest with that bound
    support: NDArray[np.int64]  # of each class, the rows that it is true of

    @property
    def upward(self) -> bool:
        return self.bound != "at_most"


@dataclass(frozen=True)
class Draft:
    tests: tuple[Test, ...]
    decision: int
    bound: str | None
    weakness: int
    possible: bool
    support: int
    matched: int
    total: int  # rows that the conclusion is true of

    @property
    def precedence(self) -> tuple[object, ...]:
        """The first rule that a row meets must be the one that says most."""
        doubt = -Fraction(self.support, self.matched)
        kind = self.possible, doubt, self.bound == "at_most", self.weakness
        return *kind, -self.support, len(self.tests), self.tests, self.decision


class Induction:
    """It lasts for one call."""

    def __init__(self, scheme: Scheme, attributes: Sequence[Column], every: bool) -> None:
        scheme, _ = scheme.surveyed(attributes)
        self._scheme, self._attributes, self._every = scheme, attributes, every
        self._classes = classes = _few_classes(scheme, attributes, every)
        self._sizes = classes.sizes()
        self._premises = Premises(scheme, attributes, classes)
        self._budget, self._room = Budget(TIMEOUT), MAX_SETS

    def rules(self, possible: bool, min_support: int) -> Rules:
        drafts = [draft for kind in {False, possible} for draft in self._drafts(kind)]
        if self._every:
            drafts = list(_most_general(drafts))
        drafts = [draft for draft in drafts if draft.support >= min_support]
        return self._result(sorted(drafts, key=lambda draft: draft.precedence), min_support)

    def _conclusions(self) -> Iterator[Conclusion]:
        """Under order, the strongest come first."""
        classes = self._classes
        if not self._scheme.ordered:
            for code in range(len(classes.decisions)):
                yield Conclusion(code, None, 0, classes.sizes(code))
            return
        way = self._scheme.ways[self._scheme.data.decision]
        ranks = premises.ranks(classes.decisions, premises.in_order(way, classes.decisions))
        rising = np.argsort(ranks).tolist()
        for bound, codes in (("at_least", rising[:0:-1]), ("at_most", rising[:-1])):
            support = np.zeros_like(self._sizes)
            for weakness, code in enumerate(codes):
                support = support + classes.sizes(code)
                yield Conclusion(code, bound, weakness, support)

    def _drafts(self, possible: bool) -> Iterator[Draft]:
        covered = np.zeros(len(self._sizes), np.bool_)
        for conclusion in self._conclusions():
            if not conclusion.weakness or possible:  # otherwise, a stronger rule will do
                covered[:] = False
            seeds, against = conclusion.support > 0, conclusion.support < self._sizes
            if possible:
                seeds, against = self._boundary(conclusion, seeds, against)
            find = self._all_minimal if self._every else self._covering
            total = int(conclusion.support.sum())
            for tests in find(seeds & ~covered, against, conclusion.upward):
                meets = self._premises.passing(tests).all(axis=0)
                if not self._every:
                    covered |= meets
                figures = int(conclusion.support[meets].sum()), int(self._sizes[meets].sum()), total
                kind = conclusion.decision, conclusion.bound, conclusion.weakness, possible
                yield Draft(tests, *kind, *figures)

    def _boundary(self, conclusion: Conclusion, own: Flags, others: Flags) -> tuple[Flags, Flags]:
        """The conclusion's own classes in its boundary, and its negative region."""
        doubted, upper = np.zeros_like(own), own.copy()
        for seed in own.nonzero()[0]:
            tests = self._premises.of(seed, conclusion.upward)
            matching = self._premises.passing(tests, possibly=True).all(axis=0)
            doubted[seed] = (matching & others).any()
            upper |= matching
        return doubted, ~upper

    def _covering(self, seeds: Flags, against: Flags, upward: bool) -> list[tuple[Test, ...]]:
        """Rules that cover each seed which any rule can, and none that the others make needless."""
        left, found = seeds.copy(), []
        order = seeds.nonzero()[0][np.argsort(-self._sizes[seeds], kind="stable")]
        times = np.zeros(len(seeds), np.int32)
        for seed in self._premises.weakest_first(order, upward):
            if not left[seed]:
                continue
            tests = self._premises.of(seed, upward)
            threats = self._premises.passing(tests, possibly=True).compress(against, axis=1)
            if threats.all(axis=0).any():
                continue
            passes = self._premises.passing(tests)
            chosen = _greedy(passes.compress(left, axis=1), self._sizes[left], threats)
            meets = (passes[chosen].all(axis=0) & seeds).nonzero()[0]
            found.append((tuple(tests[n] for n in chosen), meets))
            left[meets] = False
            times[meets] += 1
        kept = []
        for rule, meets in sorted(found, key=lambda pair: len(pair[1])):
            if times[meets].min() > 1:
                times[meets] -= 1
            else:
                kept.append(rule)
        return kept

    def _all_minimal(self, seeds: Flags, against: Flags, upward: bool) -> list[tuple[Test, ...]]:
        found: set[tuple[Test, ...]] = set()
        for seed in seeds.nonzero()[0]:
            tests = self._premises.of(seed, upward)
            fails = ~self._premises.passing(tests, possibly=True).compress(against, axis=1)
            if fails.any(axis=0).all():
                edges = pairs.minimal(pairs.packed(fails))
                sets = hitting_sets(len(tests), edges, self._budget, self._room, "minimal rules")
                self._room += len(found)
                found.update(tuple(tests[n] for n in sorted(chosen)) for chosen in sets)
                self._room -= len(found)
        return sorted(found)

    def _result(self, drafts: Sequence[Draft], min_support: int) -> Rules:
        data, classes, size = self._scheme.data, self._classes, int(self._sizes.sum())
        predicted = np.full(len(classes), -1)
        for draft in reversed(drafts):
            predicted[self._premises.passing(draft.tests).all(axis=0)] = draft.decision
        unmatched = predicted < 0
        default = int(classes.totals(unmatched if unmatched.any() else None).argmax())
        predicted[unmatched] = default
        right = classes.tally_size[predicted[classes.tally_class] == classes.tally_decision].sum()
        rules = tuple(self._rule(draft, size) for draft in drafts)
        by_name = {column.name: column for column in self._attributes}
        conditions = {condition for rule in rules for condition in rule.conditions}
        values = [
            (v, by_name[c.attribute]) for c in conditions for v in (c.value, *c.ends.values())
        ]
        for decision in [*(rule.decision for rule in rules), classes.decisions[default]]:
            values += zip(
                decision if data.decisions[1:] else [decision], data.decisions, strict=True
            )
        tested = {condition.attribute for condition in conditions}
        uncovered = int(self._sizes[unmatched].sum())
        advice = f"No rule covers {counted(uncovered, 'row')}. {argument('possible', True)} adds "
        has_boundary = uncovered and len(classes.decisions) > 1
        wanting = has_boundary and min_support == 1 and not any(rule.possible for rule in rules)
        return Rules(
            rules=rules,
            default=classes.decisions[default],
            attributes=tuple(by_name),
            decision=data.decision_name,
            beta=Fraction(1),
            min_support=min_support,
            rows=size,
            covered=size - uncovered,
            accuracy=int(right) / size,
            baseline_accuracy=int(classes.totals().max()) / size,
            notes=(*[f"{advice}rules for the boundary."] * bool(wanting), *data.notes(size)),
            training=Training.of(
                data, (c for c in self._attributes if c.name in tested), values=values
            ),
            labels=Training.of(data, data.decisions),
        )

    def _rule(self, draft: Draft, size: int) -> Rule:
        upward = draft.bound != "at_most"
        return Rule(
            conditions=tuple(self._premises.condition(test, upward) for test in draft.tests),
            decision=self._classes.decisions[draft.decision],
            support=draft.support,
            matched=draft.matched,
            confidence=draft.support / draft.matched,
            coverage=draft.support / draft.total,
            lift=draft.support * size / (draft.matched * draft.total),
            target=self._scheme.data.decision_name,
            bound=draft.bound,
            possible=draft.possible,
        )


def _few_classes(scheme: Scheme, attributes: Sequence[Column], every: bool) -> Classes:
    data, limit = scheme.data, MAX_CLASSES_FOR_ALL if every else MAX_CLASSES
    names = [data.key(column) for column in (*attributes, *data.decisions)]
    if (distinct := data.engine.count(select(*names, source=data.relation, group=names))) > limit:
        raise RoughSQLError(
            f"The table has {distinct:,} distinct rows, and these rules are drawn from at most "
            f"{limit:,}. Choose fewer {argument('attributes')}, or cut numbers with "
            f"{argument('bins')}."
        )
    classes = fetch(data, attributes)
    if scheme.ordered and len(classes.decisions) > MAX_ORDERED_DECISIONS:
        raise RoughSQLError(
            f"The decision has {len(classes.decisions):,} values, and ordered rules take at most "
            f"{MAX_ORDERED_DECISIONS}. Cut it with {argument('bins')}."
        )
    return classes


def _greedy(passes: Flags, sizes: NDArray[np.int64], threats: Flags) -> list[int]:
    """A minimal set of tests that no *threat*, a class against the conclusion, passes in full.

    Each step takes the test that keeps the most rows for each threat that it lets through.
    """
    chosen: list[int] = []
    left = threats
    while left.shape[1]:
        remaining = np.count_nonzero(left, axis=1)
        gains = np.where(remaining < left.shape[1], passes @ sizes / (remaining + 1), -1)
        chosen.append(best := int(gains.argmax()))
        left, sizes = left.compress(left[best], axis=1), sizes[passes[best]]
        passes = passes.compress(passes[best], axis=1)
    for test in chosen[::-1]:
        rest = [other for other in chosen if other != test]
        if not threats[rest].all(axis=0).any():
            chosen = rest
    return sorted(chosen)


def _most_general(drafts: Sequence[Draft]) -> Iterator[Draft]:
    """Drop each rule that follows from another with wider tests and a conclusion no weaker.

    Rules are minimal, so it can only follow from one that tests the same attributes.
    """
    rivals = defaultdict(list)
    for draft in drafts:
        about = draft.possible, draft.bound or draft.decision
        rivals[about, tuple(test.attribute for test in draft.tests)].append(draft)
    for group in rivals.values():
        reach = np.array(
            [[-d.weakness, *(end for t in d.tests for end in (-t.first, t.last))] for d in group]
        )
        for draft, own in zip(group, reach, strict=True):
            if np.count_nonzero((reach >= own).all(axis=1)) == 1:
                yield draft
