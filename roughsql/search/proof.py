"""What makes a verdict on a set of attributes exact.

No: the working set holds two granules that agree on the set, by value, and differ in label.
Yes: it holds no such pair, and the set is *settled*: every conflict under it is in the working set.

Three facts let a set be settled without bringing the table into Python.

1. Granules are fetched whole, and labelled by the engine, so their labels are those of the table.
2. More attributes only split classes. So a superset of a settled set is settled, and a superset's
   conflicts all lie in the set's classes with two labels: its *residue*.
3. Equal values have equal fingerprints. A collision merges classes: that can invent a conflict,
   but never hide one. So grouping by fingerprint gives *suspects* that include the whole residue.

Each method keeps this true, whatever the order of the calls. That order is up to `planner.py`.
"""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace

from sqlglot import exp

from roughsql.errors import EngineError
from roughsql.search.universe import Universe
from roughsql.search.working_set import WorkingSet
from roughsql.theory import conflicts, fingerprints, labels
from roughsql.theory.conflicts import GRANULE
from roughsql.theory.labels import NONE, Labelling
from roughsql.trees.build import select


@dataclass(frozen=True)
class Residue:
    """A relation that holds every conflict under `attributes`, and so under any superset."""

    attributes: frozenset[int]
    relation: str
    size: int
    labelled: bool = True  # it holds granules; otherwise it is the table's own rows


@dataclass(frozen=True)
class Suspects:
    """The stored fingerprints of the classes that may hold two labels."""

    attributes: frozenset[int]
    relation: str
    classes: int
    size: int


class Proof:
    def __init__(self, universe: Universe, labelling: Labelling) -> None:
        self.universe, self.engine, self.labelling = universe, universe.engine, labelling
        self.seen = WorkingSet(len(universe.everything))
        self.table = Residue(frozenset(), universe.source, universe.stored, labelled=False)
        # Rows outside the positive region. Their granules have two decisions, so they are among
        # the suspects of any set, and are counted whenever all of those come from the table.
        self.negative: int | None = None
        self._settled: list[frozenset[int]] = []

    def verdict(self, attributes: Collection[int]) -> bool | None:
        """Whether a set preserves; None if that is not known yet."""
        if self.seen.conflict(attributes):
            return False
        return self.is_settled(attributes) or None

    def is_settled(self, attributes: Collection[int]) -> bool:
        return any(settled.issubset(attributes) for settled in self._settled)

    def suspects(self, base: Residue, attributes: frozenset[int], *, near_key: bool) -> Suspects:
        """Group `base` by fingerprint. If no group has two labels, the set is settled."""
        assert base.attributes <= attributes
        if base.labelled:
            query = fingerprints.mixed(base.relation, self.universe.names(attributes), "label")
        else:  # a class with one decision has one label, so rows need no labels to be ruled out
            query = self.universe.mixed_query(attributes, near_key=near_key)
        relation = self.engine.materialise(query)
        [(classes, size)] = self.engine.rows(fingerprints.tally(relation))
        if not size:
            self._settled.append(attributes)
            self.negative = self.negative if base.labelled else 0
        return Suspects(attributes, relation, classes, size)

    def store(self, base: Residue, suspects: Suspects | None = None) -> Residue:
        """Keep the granules of `base`, or only the `suspects` among them, in the engine."""
        relation = self.engine.materialise(self.granules(base, self.members(base, suspects)))
        counts_negative = self._counts_negative(base)
        [(size, negative)] = self.engine.rows(conflicts.census(relation, negative=counts_negative))
        if counts_negative:
            self.negative = negative
        return Residue((suspects or base).attributes, relation, size)

    def take_all(self, base: Residue, suspects: Suspects | None = None) -> None:
        """Fetch the granules of `base`, or the `suspects` among them, which settles their set."""
        columns = self.engine.arrays(self.granules(base, self.members(base, suspects)))
        self.seen.add(columns)
        self._settled.append((suspects or base).attributes)
        if self._counts_negative(base):
            sizes, label = columns[-len(GRANULE) :][:2]
            self.negative = int(sizes[label == NONE].sum())

    def compare(self, residue: Residue, limit: int) -> None:
        """Have the engine compare by value: fetch true conflicts, or else settle the set."""
        names, everything = self.universe.names(residue.attributes), self.universe.rows.attributes
        mixed = conflicts.in_mixed_classes(residue.relation, self.columns(residue), names)
        columns = self.engine.arrays(conflicts.counterexamples(mixed, everything, names, limit))
        self.seen.add(columns)
        if not len(columns[0]):
            self._settled.append(residue.attributes)
        elif not self.seen.conflict(residue.attributes):
            raise EngineError(
                "The engine takes two values of a column to be equal that differ once fetched. "
                "Cast columns with a collation or an unusual type to plain text."
            )

    def members(
        self, base: Residue, suspects: Suspects | None, classes: int | None = None
    ) -> exp.Select | None:
        """The part of `base` in the suspect classes, or in so many of them. None is all of it."""
        if suspects is None:
            return None
        names, columns = self.universe.names(suspects.attributes), self.columns(base)
        return fingerprints.members(base.relation, columns, names, suspects.relation, classes)

    def granules(self, base: Residue, part: exp.Select | None = None) -> exp.Select:
        """`base`, or a `part` of it that splits no granule, as labelled granules."""
        if base.labelled:
            return part or select(*self.columns(base), source=base.relation)
        rows = replace(self.universe.rows, source=part or base.relation)
        return labels.granules(rows, self.labelling)

    def columns(self, base: Residue) -> list[str]:
        granule = [*self.universe.rows.attributes, *GRANULE]
        return granule if base.labelled else self.universe.columns

    def _counts_negative(self, base: Residue) -> bool:
        return not base.labelled and self.labelling.kind == "lower"
