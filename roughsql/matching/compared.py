"""A table whose rows are compared by their ways: its granules, and those that are in conflict.

Here a *granule* is the rows that are equal in some attributes and in the decision too.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from sqlglot import exp

from roughsql.columns.column import Column
from roughsql.engine.interface import Engine
from roughsql.matching import tuning
from roughsql.matching.clashes import CODE, ID, OTHER, ClashSearch, listed_in
from roughsql.matching.joins import PLACE
from roughsql.matching.scheme import Scheme
from roughsql.matching.ways import Way
from roughsql.theory import fingerprints
from roughsql.trees import build
from roughsql.trees.build import Node, bigint, named, op, select

LABEL, SIDE = "label", "side"
PLACES = 1_000_000_007  # a prime, so that the remainders by any stride are equally likely


@dataclass(frozen=True)
class Compared:
    """Attributes are known by their positions. Column `n` has the rows that each stands for."""

    engine: Engine
    relation: str
    stored: int  # rows of the relation
    values: Sequence[str]  # each attribute's column
    operands: Sequence[str]  # and what is compared for it, which is often the same column
    ways: Sequence[Way]
    decisions: Sequence[str]
    ranked_by: Sequence[str]  # the columns that put the decisions in order
    carried: Sequence[str] = ()  # the source's other columns, for row sets
    labelled: bool = False

    @classmethod
    def of(cls, scheme: Scheme, attributes: Sequence[Column], side: Node | None = None) -> Compared:
        """With `side`, that is the decision: 1 for the rows to approximate, and 0 for others."""
        scheme, stored = scheme.surveyed(attributes)
        data, rows = scheme.data, scheme.data.rows(attributes)
        derived = {"n": bigint(rows.weight or 1)}
        if data.label:
            derived[LABEL] = build.column(data.label.key)

        def operand(column: Column) -> str:
            key = data.key(column)
            if tree := scheme.ways[column].operand(key):
                key = f"{key}_1"
                derived[key] = tree
            return key

        operands, decisions = list(map(operand, attributes)), list(rows.decisions)
        if side is None:
            ranked_by = list(map(operand, data.decisions))
        else:
            derived[SIDE] = side
            decisions = ranked_by = [SIDE]
        own = dict.fromkeys([*rows.columns, *rows.attributes, *rows.decisions])
        view = select(*own, *map(named, derived.values(), derived), source=data.relation)
        return cls(
            data.engine,
            data.engine.view(view),
            stored,
            rows.attributes,
            operands,
            [scheme.ways[column] for column in attributes],
            decisions,
            ranked_by,
            rows.columns,
            data.label is not None,
        )

    @property
    def everything(self) -> range:
        return range(len(self.ways))

    def size(self) -> int:
        return int(self.engine.rows(select(build.total("n"), source=self.relation))[0][0] or 0)

    def identity(self, attributes: Collection[int]) -> list[str]:
        """The columns that tell granules apart, in the order in which they are numbered."""
        return [*self.ranked_by, *(self.values[a] for a in sorted(attributes))]

    def columns(self, attributes: Collection[int]) -> list[str]:
        """The columns that a granule has one value of."""
        operands = (self.operands[a] for a in sorted(attributes))
        return list(dict.fromkeys([*self.identity(attributes), *operands, *self.decisions]))

    def grouped(self, attributes: Collection[int], source: str | Node | None = None) -> exp.Select:
        """A row for each granule, of the table or of a part of it."""
        names = self.columns(attributes)
        label = [named(build.least(LABEL), LABEL)] * self.labelled
        size = named(build.total("n"), "n")
        return select(*names, size, *label, source=source or self.relation, group=names)

    def granules(self, attributes: Collection[int], grouped: exp.Select | None = None) -> Granules:
        """Store and number the `grouped` rows or, by default, all granules that may clash."""
        grouped = grouped or self.grouped(attributes, self._not_alone(attributes))
        identity = self.identity(attributes)
        rows = select(*grouped.named_selects, named(place(identity), PLACE), source=grouped)
        numbers = {
            ID: build.over(exp.RowNumber(), order=identity),
            CODE: build.over(exp.DenseRank(), order=self.ranked_by),
        }
        from_zero = (named(op(exp.Sub, bigint(tree), 1), name) for name, tree in numbers.items())
        relation = self.engine.materialise(select(*rows.named_selects, *from_zero, source=rows))
        figures = named(build.count(), "n"), named(build.most(CODE), CODE)
        [(count, last)] = self.engine.rows(select(*figures, source=relation))
        ways = {self.operands[a]: self.ways[a] for a in sorted(attributes)}
        return Granules(
            relation, count, ClashSearch(self.engine, relation, count, (last or 0) + 1, ways)
        )

    def conflicts(self, attributes: Collection[int]) -> Conflicts:
        """Every granule that is in a clash."""
        granules, engine = self.granules(attributes), self.engine
        above = self._together(list(granules.search.rounds()))
        if above is None or not engine.any(above):
            return Conflicts(granules.relation, self._nobody(granules), 0)
        # Whatever a row clashes with is in conflict too, so the other side has fewer targets.
        others = granules.search.mirrored().rounds(
            build.negated(listed_in(above)), listed_in(above)
        )
        clashes = self._together([above, *others])
        assert clashes
        query = select(build.total("n"), source=granules.relation, where=listed_in(clashes))
        return Conflicts(granules.relation, clashes, int(engine.rows(query)[0][0]))

    def with_positive_rows(self, conflicts: Conflicts) -> Compared:
        """The same granules, in which `n` adds up to the rows that are not among `conflicts`."""
        table = replace(self, labelled=False)
        if not conflicts.rows:
            return table
        names = self.columns(self.everything)
        taken = select(
            *names,
            named(op(exp.Sub, 0, "n"), "n"),
            source=conflicts.granules,
            where=listed_in(conflicts.clashes),
        )
        both = build.union_all([select(*names, "n", source=self.relation), taken])
        return replace(table, relation=self.engine.view(both))

    def _not_alone(self, attributes: Collection[int]) -> exp.Select | None:
        """The rows that equal another in the columns compared by equality; no other can clash.

        None if they are over half of the table, when picking them out does not pay.
        """
        equal = [self.operands[a] for a in sorted(attributes) if self.ways[a].partitions]
        if not equal or self.stored < tuning.LARGE_TABLE:
            return None
        shared = self.engine.materialise(
            fingerprints.shared(fingerprints.fingerprinted(self.relation, equal))
        )
        if 2 * (self.engine.rows(fingerprints.tally(shared))[0][1] or 0) > self.stored:
            return None
        columns = [*self.columns(attributes), "n", *[LABEL] * self.labelled]
        return fingerprints.members(self.relation, columns, equal, shared)

    def _together(self, relations: Sequence[str]) -> str | None:
        if len(relations) < 2:
            return relations[0] if relations else None
        parts = [select(ID, OTHER, source=relation) for relation in relations]
        return self.engine.materialise(build.union_all(parts))

    def _nobody(self, granules: Granules) -> str:
        none = select(ID, named(ID, OTHER), source=granules.relation, where=op(exp.LT, ID, 0))
        return self.engine.view(none)


@dataclass(frozen=True)
class Granules:
    relation: str  # with the table's columns, `n`, `id`, `place` and `code`
    count: int
    search: ClashSearch


@dataclass(frozen=True)
class Conflicts:
    granules: str
    clashes: str  # the `id` of each granule in conflict, and an `other` that it clashes with
    rows: int


def place(names: Sequence[str]) -> Node:
    """A number from 0 that depends only on a row's values, and looks random."""
    return exp.Abs(this=bigint(op(exp.Mod, build.fingerprint(names), PLACES)))
