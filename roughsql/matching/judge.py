"""The judge of a table with ways of matching: no positive row may come into a clash.

It holds the difference sets of some pairs, and of all on a small table. A set that hits them all
is tried on a sample and then on the whole table, where any clash found is a further witness.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np
from sqlglot import exp

from roughsql.matching import pairs, tuning
from roughsql.matching.clashes import ID, OTHER, listed_in
from roughsql.matching.compared import Compared, place
from roughsql.matching.joins import PLACE
from roughsql.matching.pairs import Pairs, Words
from roughsql.search.heuristics import Heuristic, Numbers
from roughsql.search.judge import Effort, Judge
from roughsql.theory import fingerprints
from roughsql.trees import build
from roughsql.trees.build import named, op, select

Row = tuple[Any, ...]


@dataclass(frozen=True)
class Unresolved:
    """Known witnesses. There are no classes to measure, so every heuristic counts pairs."""

    words: Words

    @property
    def remaining(self) -> int:
        return int(self.words.shape[1])

    def costs(self, heuristic: Heuristic, candidates: list[int]) -> tuple[Numbers, list[int]]:
        gains = {a: np.count_nonzero(pairs.holding(self.words, a)) for a in candidates}
        useful = [a for a in candidates if gains[a]]
        return np.array([self.remaining - gains[a] for a in useful], float), useful

    def refined(self, a: int) -> Unresolved:
        return Unresolved(self.words[:, ~pairs.holding(self.words, a)])


class MatchJudge(Judge):
    def __init__(self, table: Compared) -> None:
        self.width = len(table.ways)
        conflicts = table.conflicts(table.everything)
        self.conflicting = conflicts.rows
        self._tables = _sample_and_whole(table.with_positive_rows(conflicts))
        sample = self._tables[0]
        self.holds_everything = len(self._tables) == 1 and sample.stored <= tuning.HELD_GRANULES
        names = [*sample.columns(table.everything), "n"]
        few = select(*names, source=sample.relation)
        if not self.holds_everything:
            few = select(
                *names, source=sample.relation, order=[PLACE, ID], limit=tuning.FIRST_GRANULES
            )
        self.first = Pairs.of(sample, sample.granules(table.everything, few))
        self._held = [self.first]
        self._words = self.first.words
        self._preserving = [frozenset(table.everything)]

    def preserves(self, attributes: Collection[int]) -> bool:
        return not pairs.missing(self._words, attributes).any() and not self._learn(attributes)

    def witness(self, attributes: Collection[int]) -> tuple[Row, Row] | None:
        """The row with the lower decision is first. Of those known, the pair that differs least."""
        if not len(found := np.flatnonzero(pairs.missing(self._words, attributes))):
            return None
        n = found[np.bitwise_count(self._words[:, found]).sum(axis=0).argmin()]
        for held in self._held:
            if n < len(held.y):
                break
            n -= len(held.y)
        return held.rows[held.y[n]], held.rows[held.x[n]]

    def difference_sets(self, attributes: Collection[int], effort: Effort) -> list[int]:
        found = self._words[:, pairs.missing(self._words, attributes)]
        smallest = np.argsort(np.bitwise_count(found).sum(axis=0), kind="stable")[: effort[0]]
        return pairs.minimal(found[:, smallest], effort[1])

    def conflicts(self, attributes: Collection[int], heuristic: Heuristic) -> Unresolved:
        return Unresolved(self._words[:, pairs.missing(self._words, attributes)])

    def known(self) -> int:
        """What a step costs a budget. It grows with the table, so a large one gets few searches."""
        if self.holds_everything:
            return len(self.first.rows)
        return tuning.QUERY_PAIRS + self._tables[-1].stored

    def explore(self, attributes: Collection[int]) -> None:
        if np.count_nonzero(pairs.missing(self._words, attributes)) < tuning.WITNESSES // 2:
            self._learn(attributes)

    def _learn(self, attributes: Collection[int]) -> bool:
        """Look for witnesses that may not be known yet, and say whether there were any."""
        chosen = frozenset(attributes)
        if self.holds_everything or any(known <= chosen for known in self._preserving):
            return False
        for table in self._tables:
            with table.engine.analysis():
                found = _witnesses(table, chosen)
            if found:
                self._held.append(found)
                self._words = np.hstack([self._words, found.words])
                return True
        self._preserving.append(chosen)
        return False


def _sample_and_whole(table: Compared) -> Sequence[Compared]:
    """A sample, stored as granules, and the table; or only the table so stored, if it is small."""

    def stored(part: exp.Select | None) -> Compared:
        granules = table.granules(table.everything, table.grouped(table.everything, part))
        return replace(table, relation=granules.relation, stored=granules.count)

    def sample_of(whole: Compared) -> Compared:
        # By fingerprint, so that a granule's rows are all in or all out.
        stride = whole.stored // tuning.SAMPLE_GRANULES
        drawn = op(exp.EQ, op(exp.Mod, place(table.identity(table.everything)), stride), 0)
        names = table.columns(table.everything)
        return stored(select(*names, "n", source=whole.relation, where=drawn))

    if table.stored >= 2 * tuning.SAMPLE_GRANULES:
        sample = sample_of(table)
        if 2 * sample.stored > tuning.SAMPLE_GRANULES:  # otherwise, most rows are repeats
            return [sample, table]
    whole = stored(None)
    return [whole] if whole.stored < 2 * tuning.SAMPLE_GRANULES else [sample_of(whole), whole]


def _witnesses(table: Compared, attributes: Collection[int]) -> Pairs | None:
    """Pairs that clash on some attributes and hold a positive row; None if there is none."""
    engine, granules = table.engine, table.granules(attributes)
    positive = op(exp.GT, "n", 0)
    rounds = chain(
        granules.search.rounds(positive),
        # Two positive rows would have been found from the other side.
        granules.search.mirrored().rounds(positive.copy(), op(exp.EQ, "n", 0)),
    )
    if (found := next(filter(engine.any, rounds), None)) is None:
        return None
    scattered = select(ID, OTHER, named(place([ID]), PLACE), source=found)
    some = engine.materialise(select(source=scattered, order=[PLACE, ID], limit=tuning.WITNESSES))
    identity = table.identity(attributes)
    both = build.union_all([select(named(name, ID), source=some) for name in (ID, OTHER)])
    chosen = select(*identity, source=granules.relation, where=listed_in(engine.view(both)))
    wanted = engine.materialise(fingerprints.fingerprinted(engine.view(chosen), identity))

    # A witness needs all attributes, so take one row of each granule: a positive one, if any.
    names = table.columns(table.everything)
    members = fingerprints.members(table.relation, [*names, "n"], identity, wanted)
    rows = select(
        *names,
        "n",
        named(place(table.identity(table.everything)), PLACE),
        source=table.grouped(table.everything, members),
    )
    turn = build.over(exp.RowNumber(), identity, [build.descending("n"), PLACE])
    ranked = select(*names, "n", named(turn, "turn"), source=rows)
    first = select(*names, "n", source=ranked, where=op(exp.EQ, "turn", 1))
    witnesses = Pairs.of(table, table.granules(table.everything, first), attributes)
    assert len(witnesses.y)
    return witnesses
