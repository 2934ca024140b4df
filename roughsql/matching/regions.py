"""The summary, the check, regions and approximations."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from sqlglot import exp

from roughsql.columns.column import Column
from roughsql.common.text import unused
from roughsql.dataset import hints
from roughsql.dataset.relation import RowSet
from roughsql.matching import concepts
from roughsql.matching.clashes import ID, OTHER, listed_in
from roughsql.matching.compared import LABEL, SIDE, Compared, Conflicts
from roughsql.matching.concepts import Concept
from roughsql.matching.definitions import Definitions, other_names, region_of
from roughsql.matching.joins import prefixed
from roughsql.matching.results import MatchedCheck, MatchedSummary
from roughsql.matching.scheme import Scheme
from roughsql.matching.ways import every, identical
from roughsql.printed.rows import printed
from roughsql.regions.row_sets import RowSets
from roughsql.theory.chain import Rows
from roughsql.trees import build
from roughsql.trees.build import Node, named, op, select

CLASHES_SHOWN = 5


@dataclass(frozen=True)
class Regions:
    """Of a table under the `chosen` attributes: for its decision, or for one `concept`."""

    scheme: Scheme
    chosen: Sequence[Column]
    concept: Concept | None = None

    def summary(self, conflicting: int | None = None) -> MatchedSummary:
        data = self.scheme.data
        if conflicting is None:
            conflicting = self._found()[1].rows
        universe = data.universe(self.chosen)
        return MatchedSummary(
            decision=data.decision_name,
            attributes=tuple(column.name for column in self.chosen),
            beta=Fraction(1),
            rows=universe.size,
            classes=universe.summary(universe.everything, Fraction(1))[0],
            positive=universe.size - conflicting,
            conflicting=conflicting,
            gamma=(universe.size - conflicting) / universe.size,
            null_decisions=universe.undecided,
            notes=(
                *hints.about_table(data, self.chosen, universe),
                *hints.from_a_glance(data, self.scheme.by_equality(self.chosen), universe),
            ),
            comparison=self.scheme.describe(self.chosen),
        )

    def check(self, least: Fraction) -> MatchedCheck:
        table, conflicts = self._found()
        found = self.summary(conflicts.rows)
        clashes = self._examples(table, conflicts) if conflicts.rows else []
        passed = found.positive >= least * found.rows
        return MatchedCheck(passed, least, found, tuple(clashes), self.scheme.ordered)

    def sizes(self) -> dict[str, int]:
        """The rows in each region."""
        table, conflicts = self._found()
        if self.concept is None:
            return {"positive": table.size() - conflicts.rows, "conflicting": conflicts.rows}
        own = build.total_if(op(exp.EQ, SIDE, self.concept.own_side), "n")
        figures = named(own, "own"), named(build.total("n"), "size")
        [(inside, size)] = table.engine.rows(select(*figures, source=table.relation))
        if not inside and not self.concept.bound:
            # This raises the usual error for a value that does not occur.
            RowSets(self.scheme.data, []).approximation_sizes(Fraction(1), self.concept.value)
        doubted = select(own.copy(), source=conflicts.granules, where=listed_in(conflicts.clashes))
        lower = inside - (table.engine.rows(doubted)[0][0] or 0)
        upper = lower + conflicts.rows
        return {"lower": lower, "upper": upper, "boundary": upper - lower, "negative": size - upper}

    def rows(self, region: str | None) -> RowSet:
        """The rows of a region or, for None, each row with its own.

        A `conflicting` row comes with one that it clashes with.
        """
        data = self.scheme.data
        columns = [(column.name, column.kind == "text") for column in data.source.columns]
        own = [name for name, _ in columns]
        others = other_names(own, [column.name for column in self._shown])
        if region == "conflicting":
            columns += zip(others, map(data.is_text, self._shown), strict=True)
        elif region is None:
            columns.append((unused("region", {name.casefold() for name in own}), False))

        def define(found: Definitions) -> exp.Query:
            return found.conflicts(others) if region == "conflicting" else found.region(region)

        def size() -> int:
            return self.sizes()[region] if region else data.engine.count(data.relation)

        return RowSet(
            columns,
            lambda: self._query(region),
            lambda dialect, table: self.printed(define, dialect, table, whole_rows=True),
            None if data.weight else size,
            unsortable=[column.name for column in data.source.columns if column.kind == "other"],
        )

    def printed(
        self,
        define: Callable[[Definitions], exp.Query],
        dialect: str,
        table: str | None,
        *,
        whole_rows: bool,
    ) -> str:
        def query(rows: Rows) -> exp.Query:
            return define(Definitions(self.scheme, self.chosen, rows, self.concept))

        return printed(query, self.scheme.data, self.chosen, dialect, table, whole_rows=whole_rows)

    @property
    def _shown(self) -> list[Column]:
        data = self.scheme.data
        return [*filter(None, [data.label]), *self.chosen, *data.decisions]

    def _found(self) -> tuple[Compared, Conflicts]:
        side = self.concept.side(self.scheme.data.rows(self.chosen)) if self.concept else None
        table = Compared.of(self.scheme, self.chosen, side)
        return table, table.conflicts(table.everything)

    def _query(self, region: str | None) -> exp.Query:
        """It reads stored relations. A row finds its granule by fingerprint, and then by value."""
        table, conflicts = self._found()
        identity = table.identity(table.everything)
        found = select(
            named(build.fingerprint(identity), "g_fingerprint"),
            *(named(name, f"g_{name}") for name in (ID, *identity)),
            source=conflicts.granules,
            where=listed_in(conflicts.clashes),
        )
        names = dict.fromkeys([*table.carried, *identity])
        rows = select(
            named(build.fingerprint(identity), "fingerprint"), *names, source=table.relation
        )
        same = every([identical(build.column(n), build.column(f"g_{n}")) for n in identity])
        on = op(exp.And, op(exp.EQ, "fingerprint", "g_fingerprint"), build.holds(same))
        granules = table.engine.materialise(found)
        if region == "conflicting":
            others = _shown_as("o", table, conflicts)
            joins = [
                build.join(granules, on),
                build.join(conflicts.clashes, op(exp.EQ, "g_id", ID)),
                build.join(others, op(exp.EQ, OTHER, "o_id")),
            ]
            shown = [f"o_{name}" for name in _shown_columns(table)]
            return select(*table.carried, *shown, source=rows, joins=joins)
        tests = concepts.regions(build.negated(build.is_null("g_id")), SIDE, self.concept)
        added = [] if region else [named(region_of(tests), "region")]
        joins = [build.join(granules, on, "LEFT")]
        where = tests[region] if region else None
        return select(*table.carried, *added, source=rows, joins=joins, where=where)

    def _examples(
        self, table: Compared, conflicts: Conflicts
    ) -> list[tuple[dict[str, Any], dict[str, Any]]]:
        """The granules with the highest decisions, each with a lower one that it clashes with."""
        some = select(
            source=conflicts.clashes,
            where=op(exp.LT, OTHER, ID),
            order=[build.descending(ID)],
            limit=CLASHES_SHOWN,
        )
        names = _shown_columns(table)
        query = select(
            *(f"{side}_{name}" for side in "yx" for name in names),
            source=some,
            joins=[
                build.join(_shown_as(side, table, conflicts), op(exp.EQ, own, f"{side}_id"))
                for side, own in (("y", OTHER), ("x", ID))
            ],
            order=[build.descending(ID)],
        )
        shown = [column.name for column in self._shown]
        return [
            (dict(zip(shown, row, strict=False)), dict(zip(shown, row[len(shown) :], strict=True)))
            for row in table.engine.values(query)
        ]


def _shown_columns(table: Compared) -> list[str]:
    return [*[LABEL] * table.labelled, *table.values, *table.decisions]


def _shown_as(prefix: str, table: Compared, conflicts: Conflicts) -> Node:
    return prefixed(prefix, select(ID, *_shown_columns(table), source=conflicts.granules))
