"""Decides whether an attribute set preserves the labels of the whole table.

Search on a small working set, prove on the whole table. Whenever the engine refutes a set, its
counter-examples join the working set, and the classes in conflict are kept as a *residue*: any
superset can only conflict there, so it needs no further pass over the table.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

from sqlglot import exp

from roughsql.algorithms.forecast import Forecast
from roughsql.algorithms.universe import Universe, progress
from roughsql.algorithms.working_set import WorkingSet
from roughsql.errors import EngineError
from roughsql.queries import conflicts, labels
from roughsql.queries.build import Node, select
from roughsql.queries.conflicts import GRANULE
from roughsql.queries.labels import NONE, Labelling

CAPACITY = 20_000  # granules that one query may bring into Python …
CELLS = 2_000_000  # … and values, which is the tighter bound on wide tables
KEPT_RESIDUES = 8


@dataclass(frozen=True)
class Residue:
    """Where every conflict that the working set lacks is, for any superset of `attributes`."""

    attributes: frozenset[int]
    relation: str
    size: int
    labelled: bool = True  # granules; otherwise the table's own rows


class Judge:
    def __init__(self, universe: Universe, labelling: Labelling) -> None:
        self.universe = universe
        self.engine = universe.engine
        self.labelling = labelling
        self.everything = range(len(universe.rows.attributes))
        self.capacity = max(4, min(CAPACITY, CELLS // len(self.everything)))
        self.seen = WorkingSet(len(self.everything))
        self._negative: int | None = None  # rows whose label is NONE, once all have been met
        self._whole = Residue(frozenset(), universe.source, universe.stored, labelled=False)
        self._residues: list[Residue] = []
        self._settled: list[frozenset[int]] = []  # sets whose conflicts are all in `seen`
        self._granule = [*universe.rows.attributes, *GRANULE]
        self._start()

    @property
    def complete(self) -> bool:
        """Whether the working set holds every granule."""
        return frozenset() in self._settled

    @property
    def collapsed(self) -> bool:
        """Whether granules are so few, or so often mixed, that it pays to group the table once."""
        return self.complete or self._whole.labelled

    def positive_rows(self) -> int:
        """|POS(C, β)|, for `lower` labels: a by-product of any pass that found every conflict."""
        if self._negative is None:
            self._search(frozenset(self.everything), self.capacity)
        assert self._negative is not None
        return self.universe.size - self._negative

    def preserves(self, attributes: Collection[int], *, evidence: int | None = None) -> bool:
        """The exact verdict. A no leaves a conflict in `seen`, adding at most `evidence`."""
        if self.seen.conflict(attributes):
            return False
        if not self._search(frozenset(attributes), evidence or self.capacity // 2):
            return True
        if not self.seen.conflict(attributes):
            raise EngineError(
                "The engine takes two values of a column to be equal that differ once fetched. "
                "Cast columns with a collation or an unusual type to plain text."
            )
        return False

    def needs(self, attributes: Collection[int], a: int, others: Iterable[int]) -> bool:
        """Whether `attributes` stops preserving without `a`.

        If that takes a pass, the pass also serves as many as it can of the `others`, which will be
        asked about next.
        """
        rest = frozenset(attributes) - {a}
        if self.seen.conflict(rest):
            return True
        if not self._is_settled(rest) and self._smallest(rest).size > self._budget:
            spare = (b for b in others if not self.seen.conflict(set(attributes) - {b}))
            self._search(frozenset(self.loosened(rest, list(spare))), self.capacity // 2)
        return not self.preserves(rest, evidence=min(256, self.capacity))

    def loosened(self, attributes: Iterable[int], spare: Iterable[int]) -> set[int]:
        """`attributes`, less as many of `spare` as should still leave a small residue."""
        return self.forecast.loosened(attributes, spare, self._budget // 2)

    @property
    def _budget(self) -> int:
        """The size of residue that is cheap beside a pass."""
        return max(self.capacity, self._whole.size // 16)

    def _start(self) -> None:
        """Fill the working set: with every granule if they fit, or else with a sample."""
        progress.info("Sampling %s rows", f"{self.universe.size:,}")
        stride = 1
        if self.universe.stored <= self.capacity:
            self._take_all(labels.granules(self.universe.rows, self.labelling))
        else:
            stride = -(-2 * self.universe.stored // self.capacity)
            keys = self.universe.rows.attributes
            part = conflicts.sample(self.universe.source, self.universe.columns, keys, stride)
            sample = self.engine.materialise(self._labelled(part))
            self.seen.add(self.engine.arrays(conflicts.first(sample, keys, self.capacity)))
            self.engine.drop(sample)
            if self._worth_collapsing(stride):
                self._whole = self._store(self._whole.attributes, self._whole, None)
                if self._whole.size <= self.capacity:
                    self.seen, stride = WorkingSet(len(keys)), 1
                    self._take_all(select(*self._granule, source=self._whole.relation))
        self.forecast = Forecast(self.seen, stride)

    def _take_all(self, granules: exp.Query) -> None:
        columns = self.engine.arrays(granules)
        sizes, label = columns[-len(GRANULE) :][:2]
        if self.labelling.kind == "lower":
            self._negative = int(sizes[label == NONE].sum())
        self.seen.add(columns)
        self._settled.append(frozenset())

    def _worth_collapsing(self, stride: int) -> bool:
        """With few granules, or many inconsistent ones, labelling once beats doing so each pass."""
        low, high = self.seen.decisions
        few = len(self.seen) * stride <= max(self.capacity, self.universe.stored // 4)
        return few or bool(self.seen.sizes[low != high].sum() * 16 > self.seen.sizes.sum())

    def _is_settled(self, attributes: frozenset[int]) -> bool:
        return any(settled <= attributes for settled in self._settled)

    def _smallest(self, attributes: frozenset[int]) -> Residue:
        fitting = (residue for residue in self._residues if residue.attributes <= attributes)
        return min([*fitting, self._whole], key=lambda residue: residue.size)

    def _search(self, attributes: frozenset[int], evidence: int) -> bool:
        """Ask the engine for conflicts, and add them to the working set. True if there are any."""
        if self._is_settled(attributes):
            return False
        base = self._smallest(attributes)
        if base is self._whole:
            progress.info("Checking %d attributes on the whole table", len(attributes))
        if base.labelled and base.size <= self._budget:
            return self._collect(base, attributes, evidence, exhaustive=True)

        # A class with one decision has one label, so rows need no labels to be ruled out.
        label = "label" if base.labelled else self.universe.rows.decision
        keys, classes, size = self._mixed(base, attributes, label, exact=False)
        try:
            if size > 2 * self._budget:
                share = max(1, classes * self.capacity // size)
                part = self._store(attributes, base, keys, share)
                found = self._collect(part, attributes, evidence, exhaustive=False)
                self.engine.drop(part.relation)
                if found:
                    return True
            if not size:
                self._settled.append(attributes)
                self._negative = self._negative if base.labelled else 0
                return False
            self._residues.append(self._store(attributes, base, keys))
        finally:
            self.engine.drop(keys)
        if len(self._residues) > KEPT_RESIDUES:
            self.engine.drop(self._residues.pop(0).relation)
        return self._collect(self._residues[-1], attributes, evidence, exhaustive=True)

    def _mixed(
        self, base: Residue, attributes: frozenset[int], label: str, *, exact: bool
    ) -> tuple[str, int, int]:
        """The stored keys of the classes where `label` varies, their number and their size."""
        query = conflicts.mixed_keys(
            base.relation, self.universe.keys(attributes), label, exact=exact
        )
        keys = self.engine.materialise(query)
        [(classes, size)] = self.engine.rows(conflicts.tally(keys))
        return keys, classes, size

    def _store(
        self, attributes: frozenset[int], base: Residue, keys: str | None, limit: int | None = None
    ) -> Residue:
        """Keep the granules of `base` that lie in the classes `keys`, or in `limit` of them."""
        columns = self._granule if base.labelled else self.universe.columns
        part = select(*columns, source=base.relation)
        if keys:
            names = self.universe.keys(attributes)
            part = conflicts.members(base.relation, columns, names, keys, limit)
        relation = self.engine.materialise(part if base.labelled else self._labelled(part))
        # Every inconsistent granule lies in a class with two decisions.
        has_all = not base.labelled and limit is None and self.labelling.kind == "lower"
        [(size, negative)] = self.engine.rows(conflicts.census(relation, negative=has_all))
        if has_all:
            self._negative = negative
        return Residue(attributes, relation, size)

    def _collect(
        self, base: Residue, attributes: frozenset[int], evidence: int, *, exhaustive: bool
    ) -> bool:
        """Fetch conflicts among labelled granules, confirmed on their values."""
        names = self.universe.keys(attributes)
        source: str | Node = base.relation
        size, keys = base.size, None
        if size > evidence:
            keys, classes, size = self._mixed(base, attributes, "label", exact=True)
            share = max(1, classes * evidence // size) if size > evidence else None
            source = conflicts.members(base.relation, self._granule, names, keys, share)
        if size:
            limit = evidence if size > evidence else None
            query = conflicts.counterexamples(source, self.universe.rows.attributes, names, limit)
            columns = self.engine.arrays(query)
            if len(columns[0]):
                self.seen.add(columns)
        if keys:
            self.engine.drop(keys)
        if exhaustive and size <= evidence:
            self._settled.append(attributes)
        return bool(size and len(columns[0]))

    def _labelled(self, part: exp.Query) -> exp.Query:
        return labels.granules(replace(self.universe.rows, source=part), self.labelling)
