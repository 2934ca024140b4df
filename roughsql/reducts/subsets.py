"""Reducts of the `positive` and `quality` kinds at β < 1.

These are not monotone: a set can pass where a superset fails. So subsets are tried by increasing
size, and only two monotone facts rule any out unseen:

- A positive class has at most 1/β times its majority's rows, and majorities only shrink as classes
  merge. So once they total less than β·|POS(C)|, no subset can reach γ(C).
- For `positive`, no class may hold granules from both sides of the region. Given that, POS(R) lies
  within POS(C), so the two are equal when their sizes are.
"""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import combinations, islice

from roughsql.common.progress import progress
from roughsql.reducts.analysis import Analysis
from roughsql.search import tuning
from roughsql.search.budget import Budget, Exhausted
from roughsql.search.hitting_sets import Hypergraph, mask
from roughsql.search.label_judge import LabelJudge
from roughsql.search.reduct import reduct
from roughsql.search.universe import Universe
from roughsql.theory.labels import Labelling
from roughsql.theory.measures import Measure, majority_rows, positive_rows


def one(
    analysis: Analysis, keep: Sequence[int], budget: Budget, *, shortest: bool
) -> tuple[Collection[int], int]:
    """A set that preserves, and a lower bound that equals its length once it is proven."""
    # Keeping every granule's `lower` label keeps the positive region too.
    best: Collection[int] = reduct(analysis.judge, keep)
    if len(best) == len(keep):
        return best, len(best)
    search = SubsetSearch(analysis, budget, best)
    with suppress(Exhausted):
        while fewer := search.passing([set(best) - {a} for a in best if a not in keep]):
            best = fewer[-1]
        if best:
            search = SubsetSearch(analysis, budget, None if shortest else best)
            best = next(search.minimal(keep))
        return best, len(best)
    return best, search.searched if shortest else 0


class SubsetSearch:
    def __init__(
        self, analysis: Analysis, budget: Budget, within: Collection[int] | None = None
    ) -> None:
        """Search the subsets of `within`, a set that preserves: by default, of all attributes.

        Such a set has the positive region, or the γ, of all attributes. So it can stand in for
        them, and no query has to read the other columns.
        """
        self.analysis, self.budget, self.beta = analysis, budget, analysis.goal.beta
        self.within = sorted(analysis.universe.everything if within is None else within)
        self.searched = 0  # no smaller subset passes
        self._places = {a: place for place, a in enumerate(self.within)}
        self._needed = Hypergraph(len(self.within))  # of places: every set that passes hits these

    def passing(self, subsets: Sequence[Collection[int]]) -> list[Collection[int]]:
        """Those of `subsets` that preserve."""
        subsets = [subset for subset in subsets if self._possible(subset)]
        sizes = self._measured(subsets, positive_rows(self.beta))
        return [subset for subset, n in zip(subsets, sizes, strict=True) if n == self._target]

    def minimal(self, keep: Sequence[int]) -> Iterator[Collection[int]]:
        """The reducts that hold `keep`, shortest first."""
        forced = [*keep, *self._indispensable(keep)]
        free = sorted(set(self.within).difference(forced))
        found: list[int] = []
        for size in range(len(free) + 1):
            self.searched = len(forced) + size
            progress.info("Trying subsets of %d attributes", self.searched)
            candidates = self._candidates(forced, combinations(free, size), found)
            any_left = False
            while subsets := list(islice(candidates, self._table.subsets_a_query)):
                any_left = True
                for subset in self.passing(subsets):
                    found.append(mask(subset))
                    yield subset
            if found and not any_left and not self._needed.edges:
                return  # every larger subset holds a reduct too

    @cached_property
    def _table(self) -> Universe:
        self.budget.check()
        return self.analysis.universe.collapsed(self.within)

    @cached_property
    def _target(self) -> int:
        return self._measured([self.within], positive_rows(self.beta))[0]

    @cached_property
    def _sides(self) -> LabelJudge:
        """The judge of whether a set keeps the positive region apart from the rest."""
        rows = replace(self._table.rows, attributes=tuple(self._table.names(self.within)))
        self.budget.check()
        table = replace(self._table, rows=rows)
        text = [self._places[a] for a in self.analysis.text if a in self._places]
        return LabelJudge(table, Labelling("region", self.beta), text)

    def _measured(self, subsets: Sequence[Collection[int]], measure: Measure) -> list[int]:
        found, batch = [], self._table.subsets_a_query
        for start in range(0, len(subsets), batch):
            self.budget.check()
            found += self._table.measure(subsets[start : start + batch], measure)
        return found

    def _candidates(
        self, forced: list[int], extras: Iterator[tuple[int, ...]], found: list[int]
    ) -> Iterator[list[int]]:
        for extra in extras:
            self.budget.spend()
            subset = [*forced, *extra]
            absent = ~mask(subset)
            if not self._ruled_out(subset) and all(smaller & absent for smaller in found):
                yield subset

    def _ruled_out(self, subset: Collection[int]) -> bool:
        return bool(self._needed.missed(self._places[a] for a in subset))

    def _possible(self, subset: Collection[int]) -> bool:
        if self.analysis.goal.preserve == "positive" and not self._ruled_out(subset):
            sides, places = self._sides, [self._places[a] for a in subset]
            self.budget.check()
            self._needed.extend(sides.refutation(places, tuning.REFUTING_EFFORT))
        return not self._ruled_out(subset)

    def _indispensable(self, keep: Sequence[int]) -> list[int]:
        """Attributes without which no subset can pass."""
        found = []
        for a in sorted(set(self.within).difference(keep)):
            rest = set(self.within) - {a}
            if (
                not self._possible(rest)
                or self._measured([rest], majority_rows)[0] < self.beta * self._target
            ):
                found.append(a)
        return found
