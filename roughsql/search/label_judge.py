"""The judge of a labelled table: granules with different labels must be told apart.

It searches on a sample and proves on the table. `Proof` says why that is exact, and `Planner`
chooses the passes.
"""

from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from roughsql.search import tuning
from roughsql.search.heuristics import Heuristic
from roughsql.search.judge import Effort, Judge
from roughsql.search.partition import Partition
from roughsql.search.planner import Planner
from roughsql.search.proof import Proof
from roughsql.search.universe import Universe
from roughsql.search.working_set import Granule
from roughsql.theory.labels import Labelling


class LabelJudge(Judge):
    def __init__(
        self, universe: Universe, labelling: Labelling, text: Collection[int] = ()
    ) -> None:
        """The `text` attributes may be long, and fewer granules are then fetched."""
        self.universe, self.labelling = universe, labelling
        self.width = len(universe.everything)
        self._proof = Proof(universe, labelling)
        self._planner = Planner(self._proof, text)
        self._seen = self._proof.seen
        self._sampled = len(self._seen)
        self.holds_everything = self._proof.is_settled(())
        self.advice = None if self.holds_everything else self._planner

    def preserves(self, attributes: Collection[int]) -> bool:
        return self._verdict(attributes, self._planner.usual_fetch)

    def witness(self, attributes: Collection[int]) -> tuple[Granule, Granule] | None:
        pair = self._seen.conflict(attributes)
        return pair and (Granule(self._seen, pair[0]), Granule(self._seen, pair[1]))

    def difference_sets(self, attributes: Collection[int], effort: Effort) -> list[int]:
        return self._seen.difference_sets(attributes, *effort)

    def conflicts(self, attributes: Collection[int], heuristic: Heuristic) -> Partition:
        return Partition.of(self._seen, attributes, restricted=not heuristic.counts_pure_classes)

    def known(self) -> int:
        return len(self._seen)

    def refutation(self, attributes: Collection[int], effort: Effort) -> list[int]:
        while not (found := self.difference_sets(attributes, effort)):
            if self._verdict(attributes, min(tuning.REFUTING_GRANULES, self._planner.capacity)):
                break
        return found

    def needs(self, attributes: Collection[int], a: int, upcoming: Sequence[int]) -> bool:
        return not self._planner.investigate_without(attributes, a, upcoming)

    def explore(self, attributes: Collection[int]) -> None:
        self._planner.investigate(frozenset(attributes), self._planner.usual_fetch)

    def cleared(self, subsets: Sequence[Sequence[int]]) -> list[bool]:
        if not self.holds_everything:
            return super().cleared(subsets)
        return list((~self._seen.may_conflict(subsets)).tolist())

    def _verdict(self, attributes: Collection[int], wanted: int) -> bool:
        while (verdict := self._proof.verdict(attributes)) is None:
            self._planner.investigate(frozenset(attributes), wanted)
        return verdict

    # What results are described with. No search uses these.

    @cached_property
    def table(self) -> Universe:
        """The table to measure many subsets on: collapsed, where the sample shows that to pay."""
        if self.holds_everything or self._planner.table.labelled:
            return self.universe.collapsed(self.universe.everything)
        return self.universe

    @property
    def granules(self) -> int | None:
        """|U/C|, if it is known without a query."""
        if self._planner.table.labelled:
            return self._planner.table.size
        return self._sampled if self.holds_everything else None

    def positive_rows(self) -> int:
        """|POS(C, β)|, for `lower` labels. Most searches have counted it on their way."""
        if self._proof.negative is None:
            self.explore(self.universe.everything)
        assert self._proof.negative is not None
        return self.universe.size - self._proof.negative

    def loosened(self, attributes: Iterable[int], spare: Sequence[int]) -> set[int]:
        """`attributes` without as many of `spare` as should still leave few rows in conflict."""
        few = self._planner.table.size // tuning.RESIDUE_PART
        return self._planner.forecast.loosened(attributes, spare, few)

    def lost_rows(self, attributes: Collection[int], mixed: Partition | None = None) -> int | None:
        """|POS(C)| − |POS(`attributes`)| at β = 1, where the working set holds all those rows.

        `mixed` is the set's partition, if the caller has it.
        """
        if self.labelling != Labelling() or not self._proof.is_settled(attributes):
            return None
        granules = (mixed or Partition.of(self._seen, attributes)).granules
        low, high = self._seen.decisions[:, granules]
        return int(self._seen.sizes[granules][low == high].sum())

    def rows_known(self) -> int:
        return int(self._seen.sizes.sum())

    def partitions_along(self, steps: Sequence[int]) -> list[Partition]:
        """The known conflicts with no attribute, with the first of `steps`, the first two, …"""
        found = [Partition.of(self._seen, [])]
        for a in steps:
            found.append(found[-1].refined(a))
        return found

    def sampled_values(self) -> tuple[list[list[Any]], int]:
        """Each attribute's values in the first, unbiased sample, and that sample's rows."""
        seen, n = self._seen, self._sampled
        # The sample was coded first, so its values lead each dictionary.
        counts = seen.codes[:, :n].max(axis=1, initial=-1) + 1
        values = [d.values[:stop] for d, stop in zip(seen.dictionaries, counts, strict=True)]
        return values, int(seen.sizes[:n].sum())

    def is_near_key(self, attributes: Collection[int]) -> bool:
        """Whether a set tells most rows of the sample apart."""
        seen, n = self._seen, self._sampled
        whole = self.holds_everything
        enough = n * (tuning.NEAR_KEY_CLASSES if whole else tuning.NEAR_KEY_SAMPLED_CLASSES)
        classes = 1 + np.count_nonzero(np.diff(np.sort(seen.fingerprints(attributes)[:n])))
        return n >= tuning.NEAR_KEY_GRANULES and bool(
            classes > enough > tuning.NEAR_KEY_DISTINCT * seen.sizes[:n].sum()
        )
