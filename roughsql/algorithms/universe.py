"""U: the table that one analysis runs on, with its decision as a small integer."""

from __future__ import annotations

import logging
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cache

from sqlglot import exp

from roughsql.algorithms.encoding import to_values
from roughsql.engines.base import Engine
from roughsql.errors import SourceError
from roughsql.queries import conflicts, measures, regions, values
from roughsql.queries.chain import Chain, Rows
from roughsql.queries.classes import decision_counts
from roughsql.queries.values import CODE

progress = logging.getLogger("roughsql.progress")

# A query for many subsets holds all their groups at once, and takes time to plan.
ROWS_A_QUERY = 2_000_000
SUBSETS_A_QUERY = 48
LARGE = 500_000
EARLY_ROWS = 10_000
PAGE = 256  # decisions fetched at once: a continuous one has as many as the table has rows


@dataclass(frozen=True)
class Universe:
    engine: Engine
    rows: Rows
    size: int
    undecided: int  # rows whose decision is NULL
    decode: Callable[[int], object]  # a code's decision
    stored: int  # rows of `rows.source`: fewer than `size` once collapsed

    @classmethod
    def of(cls, engine: Engine, rows: Rows, *, integer: bool) -> Universe:
        """Code the decision, so that no later query has to mind NULL, NaN or its type."""
        if integer:
            [(size, known, low, high)] = engine.rows(values.decision_range(rows))
            _require_countable(engine, size)
            if known and high - low < 2**15 - 2:
                codes = high - low + 1 + (known < size)
                view = engine.view(values.coded_by_offset(rows, low, codes))

                def by_offset(code: int) -> object:
                    return low + code if low + code <= high else None

                coded = Rows(view, rows.attributes, CODE, codes=codes)
                return cls(engine, coded, size, size - known, by_offset, size)

        dictionary = engine.materialise(values.decision_dictionary(rows))
        [(codes, size, undecided)] = engine.rows(values.dictionary_totals(dictionary, rows))
        if not codes:
            raise SourceError("The table has no rows.")
        _require_countable(engine, size)

        @cache
        def page(number: int) -> list[object]:
            [found] = engine.arrays(values.dictionary_page(dictionary, rows, number * PAGE, PAGE))
            return to_values(found)

        def by_dictionary(code: int) -> object:
            return page(code // PAGE)[code % PAGE]

        view = engine.view(values.coded_by_dictionary(rows, dictionary, codes))
        coded = Rows(view, rows.attributes, CODE, codes=codes)
        return cls(engine, coded, size, undecided, by_dictionary, size)

    @property
    def source(self) -> str:
        assert isinstance(self.rows.source, str)
        return self.rows.source

    @property
    def columns(self) -> list[str]:
        return [*self.rows.attributes, CODE, *filter(None, [self.rows.weight])]

    @property
    def subsets_a_query(self) -> int:
        return max(1, min(SUBSETS_A_QUERY, ROWS_A_QUERY // max(1, self.stored)))

    def keys(self, attributes: Iterable[int]) -> list[str]:
        return [self.rows.attributes[a] for a in sorted(attributes)]

    def measure(self, subsets: Sequence[Iterable[int]], measure: measures.Measure) -> list[int]:
        """The measure of each subset, exactly."""
        batch = self.subsets_a_query
        found: list[int] = []
        for start in range(0, len(subsets), batch):
            keys = [self.keys(subset) for subset in subsets[start : start + batch]]
            found += (
                n for _, n in sorted(self.engine.rows(measures.measured(self.rows, keys, measure)))
            )
        return found

    def early_variety(self, attributes: Iterable[int]) -> float | None:
        """Classes a row, among the first rows; None if the table is too small to be worth asking.

        It depends on the row order, so it may only choose between ways to the same answer.
        """
        if self.stored < LARGE or not (keys := self.keys(attributes)):
            return None
        query = conflicts.distinct_among_first(self.source, keys, EARLY_ROWS)
        return float(self.engine.rows(query)[0][0] / EARLY_ROWS)

    def summary(self, attributes: Collection[int], beta: Fraction) -> tuple[int, int]:
        """|U/R| and |POS(R, β)|."""
        keys, rows, alone = self.keys(attributes), self.rows, 0
        if not rows.weight and (self.early_variety(attributes) or 0) > 0.999:
            # Under a near-key most rows have a hash of their own, and so a class of their own.
            shared = self.engine.materialise(conflicts.shared_keys(self.source, keys))
            alone = self.size - self.engine.rows(conflicts.tally(shared))[0][1]
            if alone == self.size:
                return alone, alone
            part = conflicts.members(self.source, [*keys, CODE], keys, shared, None)
            rows = replace(rows, source=part)
        [(_, classes, positive, *_)] = self.engine.rows(regions.summary(rows, keys, beta))
        return alone + classes, alone + positive

    def collapsed(self, attributes: Iterable[int], part: exp.Query | None = None) -> Universe:
        """The table, or a `part` of it, stored as one weighted row for each class and decision.

        Only subsets of `attributes` may be asked about afterwards.
        """
        rows = self.rows if part is None else replace(self.rows, source=part)
        counts = self.engine.materialise(decision_counts(Chain(rows), self.keys(attributes)))
        [(stored, size)] = self.engine.rows(conflicts.tally(counts))
        weighted = replace(self.rows, source=counts, weight="n")
        return replace(self, rows=weighted, size=size, stored=stored)

    def mixed(self, attributes: Iterable[int]) -> exp.Query:
        """At least the rows of every class of U/R with two decisions. All others are positive."""
        keys = self.keys(attributes)
        found = self.engine.materialise(conflicts.mixed_keys(self.source, keys, CODE))
        return conflicts.members(self.source, self.columns, keys, found, None)


def _require_countable(engine: Engine, size: int) -> None:
    if size > engine.max_rows:
        raise SourceError(
            f"The table has {size:,} rows; on {engine.name} the limit is {engine.max_rows:,}."
        )
