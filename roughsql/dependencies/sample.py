"""The table that keys and dependencies are sought in, and the sample that guides the search."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from sqlglot import exp

from roughsql.columns.column import Column
from roughsql.dataset.dataset import Dataset
from roughsql.dependencies import trees, tuning
from roughsql.errors import OptionError
from roughsql.search import sampling
from roughsql.search.budget import UNLIMITED, Budget
from roughsql.search.forecast import equal_pairs
from roughsql.search.proof import Proof
from roughsql.search.universe import Universe
from roughsql.theory import fingerprints
from roughsql.theory.chain import Rows
from roughsql.theory.decisions import CODE
from roughsql.theory.labels import Labelling
from roughsql.trees.build import named, select

Form = Callable[[exp.Select, Sequence[str], str], exp.Select]


@dataclass(frozen=True)
class Shared:
    """The stored fingerprints of a set that several stored rows have."""

    attributes: frozenset[int]
    relation: str
    classes: int
    rows: int
    pairs: float


class Sampled:
    """A table, and a working set that holds all of it or a sample. It lasts for one call.

    For a search that takes many passes, a large table is first stored as granules, which are
    quicker to read. `stored_as` is then `trees.salted` or `trees.signed`.
    """

    def __init__(
        self, data: Dataset, columns: Sequence[Column], stored_as: Form | None = None
    ) -> None:
        if not columns:
            raise OptionError("Name at least one attribute to choose from.")
        self.columns, self.engine, self.width = columns, data.engine, len(columns)
        self.budget: Budget = UNLIMITED  # checked before each pass
        self.passes = 0
        universe = Universe.of(
            data.engine, replace(data.rows(columns), decisions=()), integer=False
        )
        self.size, self.names = universe.size, universe.names
        self.notes = data.notes(self.size)
        text = [a for a, column in enumerate(columns) if column.kind == "text"]
        proof, self._salted = Proof(universe, Labelling()), False
        if stored_as and universe.stored > sampling.capacity(proof, text):
            universe, self._salted = _as_granules(universe, stored_as), True
            proof = Proof(universe, Labelling())

        table, self.stride, self.capacity = sampling.fill(proof, text)
        table = proof.table if self._salted else table
        weight = "size" if table.labelled else universe.rows.weight
        self.rows = Rows(table.relation, universe.rows.attributes, (), weight=weight)
        self.source, self.stored = table.relation, table.size
        self.distinct = self._salted or table.labelled  # no two stored rows are equal
        self.seen, self.sampled, self.whole = proof.seen, len(proof.seen), self.stride == 1
        self._shared: dict[frozenset[int], Shared] = {}
        self._pairs: dict[frozenset[int], int] = {}
        self.probed_rows = self.sampled  # for each probed column, about so many are in `seen`
        if not self.whole:
            self._add_classmates()

    def pairs(self, attributes: Collection[int]) -> float:
        """About how many pairs of granules in the table agree on `attributes`."""
        if (chosen := frozenset(attributes)) not in self._pairs:
            self._pairs[chosen] = equal_pairs(self.seen.fingerprints(chosen)[: self.sampled])
        return self._pairs[chosen] * self.stride**2

    def repeats(self, attributes: Collection[int]) -> int:
        """The granules of the working set, less its classes. It only guides."""
        return int(np.count_nonzero(np.diff(np.sort(self.seen.fingerprints(attributes))) == 0))

    @cached_property
    def by_variety(self) -> list[int]:
        """The attributes, starting with those that have the smallest classes."""
        return sorted(range(self.width), key=lambda a: self.pairs([a]))

    @cached_property
    def salted(self) -> str:
        """The stored rows, with their salt."""
        if self._salted:
            return self.source
        return self.engine.view(trees.salted(self.source, self.rows.attributes, *self.rows.weights))

    @cached_property
    def unique_salt(self) -> bool:
        """Whether no two stored rows have one salt. It is checked only where that is cheap."""
        salts = select(named(trees.SALT, "fingerprint"), source=self.source)
        return self._salted and not self.engine.any(fingerprints.shared(salts))

    def start_pass(self) -> None:
        self.budget.check()
        self.passes += 1

    def shared(self, attributes: Collection[int]) -> Shared:
        """Group by fingerprint. Any row that is left out is a class of its own."""
        if (chosen := frozenset(attributes)) not in self._shared:
            self.start_pass()
            prints = fingerprints.fingerprinted(self.source, self.names(chosen))
            relation = self.engine.materialise(fingerprints.shared(prints))
            [(classes, rows, pairs)] = self.engine.rows(trees.crowding(relation))
            self._shared[chosen] = Shared(chosen, relation, classes, rows, float(pairs))
        return self._shared[chosen]

    def forget(self, shared: Shared) -> None:
        self.engine.drop(self._shared.pop(shared.attributes).relation)

    def members(self, shared: Shared, columns: Sequence[str]) -> exp.Select:
        names = self.names(shared.attributes)
        return fingerprints.members(self.source, columns, names, shared.relation)

    def classes(self, attributes: Collection[int], near_key: Collection[int]) -> int:
        """|U/R| exactly, by grouping only the rows that share a `near_key` within R."""
        if self.whole:
            return int(self.seen.classes(attributes).max()) + 1
        names = self.names(attributes)
        if not near_key:
            return self.engine.count(select(*names, source=self.source, group=names))
        if not (shared := self.shared(near_key)).rows:
            return self.stored
        among = select(*names, source=self.members(shared, names), group=names)
        return self.stored - shared.rows + self.engine.count(among)

    def named(self, attributes: Collection[int]) -> tuple[str, ...]:
        """As the user knows them."""
        return tuple(self.columns[a].name for a in sorted(attributes))

    def _add_classmates(self) -> None:
        """Add whole classes of the columns with many values, in which false keys show at once."""
        room = self.capacity - self.capacity // 2
        self.probed_rows = max(1, room // min(self.width, tuning.PROBED_COLUMNS))
        # A class of s rows has about s/2 pairs for each of them.
        most_pairs = self.stored * self.probed_rows / tuning.PROBED_CLASSES / 2
        varied = self.by_variety[: tuning.PROBED_COLUMNS]
        if probed := [a for a in varied if self.pairs([a]) <= most_pairs]:
            columns = [*self.rows.attributes, *self.rows.weights]
            stride = -(-self.stored // self.probed_rows)
            part = trees.classmates(self.source, columns, self.names(probed), stride)
            query = trees.for_working_set(replace(self.rows, source=part), self.capacity)
            self.seen.add(self.engine.arrays(query))


def _as_granules(universe: Universe, form: Form) -> Universe:
    rows, engine = universe.rows, universe.engine
    query = form(trees.granules(rows), rows.attributes, "n")
    stored = engine.materialise(query.select(named(0, CODE), copy=False))
    weighted = replace(rows, source=stored, weight="n")
    return replace(universe, rows=weighted, stored=engine.count(stored))
