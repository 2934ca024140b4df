"""U: the table that one analysis runs on, with its decision as a small integer."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cache

from sqlglot import exp

from roughsql.engine.interface import Engine
from roughsql.errors import SourceError
from roughsql.search import tuning
from roughsql.search.encoding import to_values
from roughsql.theory import decisions, fingerprints, measures, regions
from roughsql.theory.chain import Chain, Rows
from roughsql.theory.decisions import CODE
from roughsql.theory.tallies import decision_counts
from roughsql.trees.build import Node, most, op, total_if

OFFSET_RANGE = 2**15 - 2  # integer decisions so close together fit a SMALLINT, with NULL


@dataclass(frozen=True)
class Universe:
    engine: Engine
    rows: Rows
    size: int
    undecided: int  # rows whose decision is NULL
    decode: Callable[[int], object]  # a code's decision: a tuple for several
    stored: int  # rows of `rows.source`: fewer than `size` where they have weights

    @classmethod
    def of(cls, engine: Engine, rows: Rows, *, integer: bool) -> Universe:
        """Code the decision, so that no later query has to mind NULL, NaN or its type."""

        def coded(view: exp.Select, codes: int) -> Rows:
            return Rows(engine.view(view), rows.attributes, (CODE,), (), rows.weight, codes)

        if integer:
            [(size, stored, undecided, low, high)] = engine.rows(decisions.decision_range(rows))
            _require_countable(engine, size)
            if low is not None and high - low < OFFSET_RANGE:
                codes = high - low + 1 + bool(undecided)

                def by_offset(code: int) -> object:
                    return low + code if low + code <= high else None

                table = coded(decisions.coded_by_offset(rows, low, codes), codes)
                return cls(engine, table, size, undecided, by_offset, stored)

        dictionary = engine.materialise(decisions.decision_dictionary(rows))
        totals = decisions.dictionary_totals(dictionary, rows)
        [(codes, size, stored, undecided)] = engine.rows(totals)
        _require_countable(engine, size)

        length = tuning.DECISIONS_A_FETCH

        @cache
        def page(number: int) -> list[list[object]]:
            query = decisions.dictionary_page(dictionary, rows, number * length, length)
            return [to_values(column) for column in engine.arrays(query)]

        def by_dictionary(code: int) -> object:
            columns = page(code // length) if rows.decisions else []
            values = tuple(column[code % length] for column in columns)
            return values[0] if len(values) == 1 else values

        table = coded(decisions.coded_by_dictionary(rows, dictionary, codes), codes)
        return cls(engine, table, size, undecided, by_dictionary, stored)

    @classmethod
    def of_granules(cls, engine: Engine, rows: Rows) -> Universe:
        """A table with no decision, stored as if each granule were a decision of its own."""
        stored = engine.materialise(decisions.coded_by_granule(rows))
        [(granules, size)] = engine.rows(fingerprints.tally(stored))
        _require_countable(engine, size)
        coded = Rows(stored, rows.attributes, (CODE,), (), "n", granules)
        return cls(engine, coded, size, 0, lambda code: (), granules)

    @property
    def source(self) -> str:
        assert isinstance(self.rows.source, str)
        return self.rows.source

    @property
    def everything(self) -> range:
        """C: attributes are known by their positions."""
        return range(len(self.rows.attributes))

    @property
    def columns(self) -> list[str]:
        return [*self.rows.attributes, CODE, *self.rows.weights]

    @property
    def subsets_a_query(self) -> int:
        return max(1, min(tuning.SUBSETS_A_QUERY, tuning.ROWS_A_QUERY // max(1, self.stored)))

    def names(self, attributes: Iterable[int]) -> list[str]:
        return [self.rows.attributes[a] for a in sorted(attributes)]

    def measure(self, subsets: Sequence[Iterable[int]], measure: measures.Measure) -> list[int]:
        """The measure of each subset, exactly."""
        batch = self.subsets_a_query
        found: list[int] = []
        for start in range(0, len(subsets), batch):
            names = [self.names(subset) for subset in subsets[start : start + batch]]
            found += (
                n for _, n in sorted(self.engine.rows(measures.measured(self.rows, names, measure)))
            )
        return found

    def is_repetitive(self, attributes: Iterable[int]) -> bool:
        return is_repetitive(self.engine, self.source, self.names(attributes), self.stored)

    def shared_fingerprints(self, attributes: Collection[int]) -> str | None:
        """Under a near-key, the fingerprints that several rows have, stored.

        Any other row is a class of its own.
        """
        if self.rows.weight or (self._early_variety(attributes) or 0) < tuning.NEAR_KEY_VARIETY:
            return None
        return self._if_few(
            fingerprints.shared(fingerprints.fingerprinted(self.source, self.names(attributes)))
        )

    def mixed_query(self, attributes: Iterable[int], *, near_key: bool) -> exp.Select:
        """The fingerprints that have rows of two decisions, by the query that should be quicker."""
        names, codes = self.names(attributes), self.rows.codes or 0
        many_groups = near_key and names and self.stored >= tuning.JOINED_ROWS
        if many_groups and self.engine.prefers_joins and 1 < codes <= tuning.JOINED_CODES:
            return fingerprints.mixed_by_joins(self.source, names, CODE, codes)
        return fingerprints.mixed(self.source, names, CODE)

    def mixed_fingerprints(self) -> str | None:
        """The fingerprints that have rows of two decisions, stored, where those rows are few."""
        variety = self._early_variety(self.everything)
        if (variety or 1) < tuning.REPETITIVE_VARIETY:
            return None
        near_key = (variety or 0) >= tuning.NEAR_KEY_VARIETY
        return self._if_few(self.mixed_query(self.everything, near_key=near_key))

    def _if_few(self, chosen: exp.Select) -> str | None:
        """Fingerprints, stored; None if they have too many rows for picking those out to pay."""
        stored = self.engine.materialise(chosen)
        if self.engine.rows(fingerprints.tally(stored))[0][1] <= tuning.PICKED_SHARE * self.stored:
            return stored
        self.engine.drop(stored)
        return None

    def _early_variety(self, attributes: Iterable[int]) -> float | None:
        return _early_variety(self.engine, self.source, self.names(attributes), self.stored)

    def without_singletons(self, attributes: Collection[int]) -> Universe:
        """The table, less some or all of the rows that are a class of their own."""
        if (shared := self.shared_fingerprints(attributes)) is None:
            return self
        [(_, size)] = self.engine.rows(fingerprints.tally(shared))
        part = fingerprints.members(self.source, self.columns, self.names(attributes), shared)
        rows = replace(self.rows, source=self.engine.view(part))
        return replace(self, rows=rows, size=size, stored=size)

    def summary(
        self, attributes: Collection[int], beta: Fraction, rest: Universe | None = None
    ) -> tuple[int, int]:
        """|U/R| and |POS(R, β)|. `rest` is the table, less rows known to have no classmate."""
        rest = (rest or self).without_singletons(attributes)
        alone = self.size - rest.size
        if not rest.size:
            return alone, alone
        query = regions.summary(rest.rows, self.names(attributes), beta)
        [(_, classes, positive, *_)] = self.engine.rows(query)
        return alone + classes, alone + positive

    def majority_index(self) -> str | None:
        """A `regions.class_index`, in which a class's part is its majority."""
        return self._index(most("n"))

    def value_index(self, uncoded: Rows, value: object) -> str | None:
        """A `regions.class_index`, in which a class's part is its rows with a decision `value`."""
        view = self.engine.view(decisions.coded_by_value(uncoded, value))
        concept = replace(self, rows=replace(self.rows, source=view, codes=2))
        return concept._index(total_if(op(exp.EQ, CODE, 1), "n"))

    def _index(self, part: Node) -> str | None:
        """At least each class with two decisions, stored; None if one shares its fingerprint."""
        rows, names = self.rows, self.rows.attributes
        if mixed := self.mixed_fingerprints():
            rows = replace(
                rows, source=fingerprints.members(self.source, self.columns, names, mixed)
            )
        index = self.engine.materialise(regions.class_index(rows, names, part))
        return None if self.engine.count(fingerprints.shared(index)) else index

    def collapsed(self, attributes: Iterable[int], part: exp.Query | None = None) -> Universe:
        """The table, or a `part` of it, stored as one weighted row for each class and decision.

        Only subsets of `attributes` may be asked about afterwards.
        """
        rows = self.rows if part is None else replace(self.rows, source=part)
        counts = self.engine.materialise(decision_counts(Chain(rows), self.names(attributes)))
        [(stored, size)] = self.engine.rows(fingerprints.tally(counts))
        weighted = replace(self.rows, source=counts, weight="n")
        return replace(self, rows=weighted, size=size, stored=stored)

    def mixed(self, attributes: Iterable[int]) -> exp.Query:
        """At least the rows of every class of U/R with two decisions. All others are positive."""
        names = self.names(attributes)
        found = self.engine.materialise(fingerprints.mixed(self.source, names, CODE))
        return fingerprints.members(self.source, self.columns, names, found)


def is_repetitive(engine: Engine, source: str, names: Sequence[str], rows: int) -> bool:
    """Whether classes seem so few that grouping by value costs little more than a scan."""
    return (_early_variety(engine, source, names, rows) or 1) < tuning.REPETITIVE_VARIETY


def _early_variety(engine: Engine, source: str, names: Sequence[str], rows: int) -> float | None:
    """Classes a row, among the first rows; None if the table is too small to be worth asking.

    It depends on the row order, so it may only choose between ways to the same answer.
    """
    if rows < tuning.LARGE_TABLE or not names:
        return None
    first = fingerprints.among_first(source, names, tuning.EARLY_ROWS)
    return engine.count(first) / tuning.EARLY_ROWS


def _require_countable(engine: Engine, size: int) -> None:
    if not size:
        raise SourceError("The table has no rows.")
    if size > engine.max_rows:
        raise SourceError(
            f"The table has {size:,} rows; on {engine.name} the limit is {engine.max_rows:,}."
        )
