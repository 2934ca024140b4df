"""The proof of keys and exact dependencies, from one pool of difference sets.

X is a key unless some pair of rows agrees on X and differs elsewhere, and X → a holds unless such
a pair differs in a. So the pairs that agree on a set S decide every question about every superset
of S. Where those pairs are few, the engine compares them all and returns their difference sets,
which *settles* S. Otherwise it groups by value, for the one question that was asked.

Every set in the pool comes from two real rows, compared by value. The sample only chooses S.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from roughsql.common.progress import progress
from roughsql.dependencies import trees, tuning
from roughsql.dependencies.sample import Sampled, Shared
from roughsql.search.budget import Budget, Exhausted
from roughsql.search.hitting_sets import Hypergraph, mask, members
from roughsql.search.pairs import PairJudge, Pool
from roughsql.search.tuning import REFUTING_GRANULES
from roughsql.search.working_set import WorkingSet
from roughsql.theory import fingerprints


class Evidence:
    def __init__(self, table: Sampled, *, for_supersets: bool) -> None:
        """With `for_supersets`, a pass groups by fewer columns than asked, to settle more sets."""
        self.table, self.engine, self.for_supersets = table, table.engine, for_supersets
        self.pool = Pool(table.width)
        self._settled: list[int] = []
        self._expected = Pool(table.width)
        self._most_sets = tuning.DIFFERENCE_VALUES // table.width
        self._most_pairs = tuning.PAIRS_A_ROW * table.stored if for_supersets else self._most_sets

    def is_settled(self, attributes: Collection[int]) -> bool:
        absent = ~mask(attributes)
        return not all(settled & absent for settled in self._settled)

    def investigate(self, left: Collection[int], right: int | None) -> None:
        """If a pair agrees on `left` and differs in `right`, or in anything for None, pool one."""
        table, too_many = self.table, tuning.PAIRS_OVERRUN * self._most_pairs
        progress.info("Checking %d columns on the whole table", len(left))
        for part in self._parts(left):
            shared = table.shared(part)
            settled = shared.pairs <= too_many and self._settle(shared)
            if self.for_supersets:
                table.forget(shared)
            if settled:
                return
        # Two rows that share a fingerprint refute a key, unless they are whole duplicates.
        if right is None and left and self._refute(left, right, table.shared(left).relation):
            return
        table.start_pass()
        names = table.names(left), self._differing(left, right)
        violated = self.engine.materialise(
            trees.violated(table.source, *names, tuning.REFUTING_CLASSES)
        )
        if self.engine.any(violated):
            refuted = self._refute(left, right, violated)
            assert refuted
        self.engine.drop(violated)

    def expect(self, candidates: Iterable[Collection[int]]) -> None:
        """Note sets that will probably be asked about, so that passes can serve them too."""
        self._expected.add(map(mask, candidates))

    def _parts(self, left: Collection[int]) -> Iterator[Collection[int]]:
        """The parts of `left` that may have few enough pairs to compare, the most useful first.

        A smaller part has more pairs, and settles more of the sets that are expected.
        """
        table, expected = self.table, self._expected.graph
        if not self.for_supersets:
            yield from [left] if left else []
            return
        waiting = expected.missed(())
        for settled in self._settled:
            waiting &= ~expected.holding(members(settled))

        def worth(part: Collection[int]) -> float:
            served = 1 + (waiting & expected.holding(part)).bit_count()
            passes = 1 + table.pairs(part) / (tuning.PAIRS_A_PASS * table.stored)
            return served / passes

        parts, smaller = [], [frozenset(left)]
        while affordable := [s for s in smaller if s and table.pairs(s) <= self._most_pairs]:
            parts.append(max(affordable, key=worth))
            smaller = [parts[-1] - {a} for a in reversed(table.by_variety) if a in parts[-1]]
        if parts:
            best = max(reversed(parts), key=worth)
            yield from reversed(parts[: parts.index(best) + 1])

    def _settle(self, shared: Shared) -> bool:
        """Pool the difference sets of all pairs that share a fingerprint, if they fit a fetch."""
        table, everything = self.table, self.table.rows.attributes
        if shared.rows:
            names = table.names(shared.attributes)
            residue = self.engine.materialise(
                trees.residue(table.salted, everything, names, shared.relation)
            )
            query = trees.differences(residue, everything, unique_salt=table.unique_salt)
            flags = self.engine.arrays(query.limit(self._most_sets + 1, copy=False))
            self.engine.drop(residue)
            if len(flags[0]) > self._most_sets:  # on a wide table, most pairs have their own set
                self._most_pairs = min(self._most_pairs, self._most_sets)
                return False
            packed = np.packbits(np.array(flags, np.bool_).T, axis=1, bitorder="little")
            self.pool.add(int.from_bytes(row.tobytes(), "little") for row in packed)
        self._settled.append(mask(shared.attributes))
        return True

    def _refute(self, left: Collection[int], right: int | None, classes: str) -> bool:
        """Look for witnesses in a few of the `classes`, which are fingerprints of `left`."""
        table, rows, names = self.table, self.table.rows, self.table.names(left)
        columns = [*rows.attributes, *rows.weights]
        part = fingerprints.members(table.source, columns, names, classes, tuning.REFUTING_CLASSES)
        differing, limit = self._differing(left, right), min(REFUTING_GRANULES, table.capacity)
        found = WorkingSet(table.width)
        found.add(
            self.engine.arrays(trees.witnesses(replace(rows, source=part), names, differing, limit))
        )
        sets = found.labelled_by(right).difference_sets(left, *tuning.HARVEST_EFFORT)
        self.pool.add(sets)
        return bool(sets)

    def _differing(self, left: Collection[int], right: int | None) -> list[str]:
        others = set(range(self.table.width)).difference(left)
        return self.table.names(others if right is None else [right])


class ExactJudge(PairJudge):
    """Whether sets of the `allowed` columns determine the column `right` or, for None, are keys."""

    def __init__(self, evidence: Evidence, allowed: Collection[int], right: int | None) -> None:
        super().__init__(evidence.pool, allowed, right)
        self.evidence, self.table = evidence, evidence.table
        self._sample = evidence.table.seen.labelled_by(right)
        self._proven: set[int] = set()
        self.pool.add(self._sample.difference_sets((), *tuning.SEED_EFFORT))
        if evidence.for_supersets and not self.table.whole:
            graph = Hypergraph(self.width, self.difference_sets((), tuning.SEED_EFFORT))
            candidates: list[Sequence[int]] = []
            with suppress(Exhausted):
                candidates.extend(graph.minimal(Budget(steps=tuning.EXPECTING_STEPS)))
            evidence.expect(candidates)

    def preserves(self, attributes: Collection[int]) -> bool:
        if self.witness(attributes) is not None:
            return False
        if self.right is None and len(attributes) == self.width:
            return True
        if mask(attributes) in self._proven or self.evidence.is_settled(attributes):
            return True
        self.table.budget.check()
        self.pool.add(self._sample.difference_sets(attributes, *tuning.HARVEST_EFFORT))
        if self.witness(attributes) is None and not self.table.whole:
            self.evidence.investigate(attributes, self.right)
        if holds := self.witness(attributes) is None:
            self._proven.add(mask(attributes))
        return holds

    def cleared(self, subsets: Sequence[Sequence[int]]) -> list[bool]:
        if not self.table.whole:
            self.evidence.expect(subsets)
            return super().cleared(subsets)
        return list((~self._sample.may_conflict(subsets)).tolist())
