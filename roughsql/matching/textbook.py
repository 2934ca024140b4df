"""The textbook's views of a small table: the discernibility matrix, and each row's own reducts."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from roughsql.columns.column import Column
from roughsql.common.arguments import argument
from roughsql.common.result import Result
from roughsql.common.text import columns, counted, listed, printable, shown
from roughsql.errors import OptionError, RoughSQLError
from roughsql.matching import pairs
from roughsql.matching.compared import LABEL, Compared
from roughsql.matching.pairs import Pairs
from roughsql.matching.scheme import Scheme
from roughsql.regions.labels import in_reading_order, reading_order
from roughsql.search.budget import Budget, Exhausted
from roughsql.search.encoding import to_values
from roughsql.search.hitting_sets import Hypergraph, members
from roughsql.trees.build import select

MAX_ROWS = 1_000  # every pair of them enters Python
MAX_SETS = 100_000  # reducts of all rows together
MAX_CLAUSES = 20_000  # each is tried on every entry
PRINTED_MATRIX = 12  # rows; a larger matrix is printed as a list
PRINTED_LINES = 50
PRINTED_REDUCTS, LINE_WIDTH = 20, 200  # of one row, and the characters that they may take

Names = tuple[str, ...]


@dataclass(frozen=True)
class Granule:
    """Rows that are equal in every attribute. It is named by their labels, or else g1, g2, …."""

    name: str
    values: dict[str, Any]
    decisions: tuple[Any, ...]


@dataclass(frozen=True)
class Entry:
    granules: tuple[str, str]  # under order, the one with the lower decision is first
    attributes: Names  # those that tell the two apart


@dataclass(frozen=True, repr=False)
class Discernibility(Result):
    """What tells apart each pair that must be. The reducts are the least sets that hit all."""

    granules: tuple[Granule, ...]
    entries: tuple[Entry, ...]
    clauses: tuple[Names, ...]  # the entries that hold no other

    def lines(self) -> Iterable[str]:
        yield f"Discernibility matrix: {counted(len(self.entries), 'entry', 'entries')}"
        yield from self._matrix() if len(self.granules) <= PRINTED_MATRIX else self._list()
        yield ""
        yield counted(len(self.clauses), "minimal clause")
        spelled = [" ∨ ".join(map(printable, clause)) for clause in self.clauses[:PRINTED_LINES]]
        if spelled:
            yield "  " + " ∧ ".join(f"({c})" if " ∨ " in c else c for c in spelled)
        yield from _more(len(self.clauses))
        yield from _legend(self.granules)

    def _matrix(self) -> list[str]:
        names, entries = [granule.name for granule in self.granules], defaultdict(list)
        for entry in self.entries:
            entries[frozenset(entry.granules)].append(listed(entry.attributes))
        rows = (
            [
                shown(name),
                *(" / ".join(entries[frozenset([name, other])]) or "–" for other in names[:n]),
                *[""] * (len(names) - 1 - n),
            ]
            for n, name in enumerate(names)
            if n
        )
        return columns(["row", *map(shown, names[:-1])], rows, "<" * len(names))

    def _list(self) -> list[str]:
        rows = (
            [*map(shown, e.granules), listed(e.attributes)] for e in self.entries[:PRINTED_LINES]
        )
        return [*columns(["row", "row", "told apart by"], rows, "<<<"), *_more(len(self.entries))]


@dataclass(frozen=True)
class RowReduct(Granule):
    reducts: tuple[Names, ...]  # shortest first; none for rows in conflict


@dataclass(frozen=True, repr=False)
class RowReducts(Result):
    """For each row, the least sets of attributes under which it stays positive."""

    rows: tuple[RowReduct, ...]

    def __iter__(self) -> Iterator[RowReduct]:
        return iter(self.rows)

    def __getitem__(self, name: str) -> tuple[Names, ...]:
        return {row.name: row.reducts for row in self.rows}[name]

    def lines(self) -> Iterable[str]:
        def spelled(row: RowReduct, reduct: Names) -> str:
            return "{" + ", ".join(f"{shown(a)} = {shown(row.values[a])}" for a in reduct) + "}"

        yield "Each row's own reducts"
        rows = (
            [
                shown(row.name),
                " or ".join(map(shown, row.decisions)),
                shown(
                    "  ".join(spelled(row, r) for r in row.reducts[:PRINTED_REDUCTS])
                    or "in conflict",
                    LINE_WIDTH,
                ),
            ]
            for row in self.rows[:PRINTED_LINES]
        )
        yield from columns(["row", "decision", "reducts"], rows, "<<<")
        yield from _more(len(self.rows))
        yield from _legend(self.rows)


class Textbook:
    """It lasts for one call."""

    def __init__(self, scheme: Scheme, chosen: Sequence[Column]) -> None:
        if not chosen:
            raise OptionError("Name at least one attribute.")
        self._chosen = chosen
        table = Compared.of(scheme, chosen)
        if table.stored > MAX_ROWS:
            raise RoughSQLError(
                f"This view lists pairs of rows, so it takes at most {MAX_ROWS:,} rows, not "
                f"{table.stored:,}. `core`, `reducts` and `rules` need no such list."
            )
        everything = table.everything
        marked = table.with_positive_rows(table.conflicts(everything))
        self._pairs = Pairs.of(marked, marked.granules(everything, marked.grouped(everything)))
        self._values = [row[: len(chosen)] for row in self._pairs.rows]
        self._granules = self._named(table, scheme.data.decisions)

    def discernibility(self) -> Discernibility:
        found, place = self._pairs, {values: n for n, values in enumerate(self._granules)}
        places = [place[values] for values in self._values]
        triples = zip(found.y.tolist(), found.x.tolist(), pairs.masks(found.words), strict=True)
        # Rows in conflict give a pair for each of their decisions, and it may be either way round.
        distinct = {
            (*sorted([places[y], places[x]]), mask): (places[y], places[x])
            for y, x, mask in triples
        }
        granules = tuple(self._granules.values())
        names = {mask: self._names(members(mask)) for mask in {key[2] for key in distinct}}
        entries = (
            Entry((granules[y].name, granules[x].name), names[key[2]])
            for key, (y, x) in sorted(distinct.items())
        )
        clauses = pairs.minimal(found.words, MAX_CLAUSES + 1)
        if len(clauses) > MAX_CLAUSES:
            raise RoughSQLError(
                f"The matrix has over {MAX_CLAUSES:,} minimal clauses, the limit. "
                f"Choose fewer {argument('attributes')}."
            )
        return Discernibility(granules, tuple(entries), self._shortest_first(map(members, clauses)))

    def row_reducts(self, timeout: float) -> RowReducts:
        found, budget, room = self._pairs, Budget(timeout), MAX_SETS
        reducts = {}
        for n in found.positive.nonzero()[0]:
            own = pairs.minimal(found.words[:, (found.y == n) | (found.x == n)])
            sets = hitting_sets(len(self._chosen), own, budget, room, "reducts of rows")
            reducts[self._values[n]], room = self._shortest_first(sets), room - len(sets)
        return RowReducts(
            tuple(
                RowReduct(granule.name, granule.values, granule.decisions, reducts.get(values, ()))
                for values, granule in self._granules.items()
            )
        )

    def _named(
        self, table: Compared, decisions: Sequence[Column]
    ) -> dict[tuple[Any, ...], Granule]:
        width = len(self._chosen)
        decided: dict[tuple[Any, ...], list[Any]] = defaultdict(list)
        for row in self._pairs.rows:
            parts = tuple(map(Column.value, decisions, row[width:]))
            decided[row[:width]].append(parts if parts[1:] else parts[0])
        # Not 1, 2, …, which a reader would take for row numbers: a table's rows have no order.
        names = {values: f"g{n}" for n, values in enumerate(decided, 1)}
        if table.labelled:
            labels = defaultdict(list)
            arrays = table.engine.arrays(select(LABEL, *table.values, source=table.relation))
            for label, *values in zip(*map(to_values, arrays), strict=True):
                labels[tuple(values)].append(label)
            names = {v: ", ".join(map(str, in_reading_order(labels[v]))) for v in decided}
            if len(set(names.values())) < len(names):
                raise OptionError(f"This view needs a {argument('label')} that no two rows share.")
        return {
            values: Granule(
                names[values],
                {c.name: c.value(value) for c, value in zip(self._chosen, values, strict=True)},
                tuple(decided[values]),
            )
            for values in sorted(names, key=lambda values: reading_order(names[values]))
        }

    def _names(self, attributes: Iterable[int]) -> Names:
        return tuple(self._chosen[a].name for a in attributes)

    def _shortest_first(self, sets: Iterable[Iterable[int]]) -> tuple[Names, ...]:
        return tuple(map(self._names, sorted(map(sorted, sets), key=lambda s: (len(s), s))))


def hitting_sets(
    width: int, edges: Iterable[int], budget: Budget, room: int, what: str
) -> list[tuple[int, ...]]:
    """All the minimal ones. There is `room` for so many more of `MAX_SETS`."""
    try:
        found = list(islice(Hypergraph(width, edges).minimal(budget), room + 1))
    except Exhausted:
        problem = f"Time ran out before all {what} were found"
    else:
        if len(found) <= room:
            return found
        problem = f"There are over {MAX_SETS:,} {what}, the limit"
    raise RoughSQLError(f"{problem}. Choose fewer {argument('attributes')}, such as a reduct.")


def _legend(granules: Sequence[Granule]) -> list[str]:
    """What each name stands for."""
    rows = (
        [shown(g.name), *map(shown, g.values.values()), " or ".join(map(shown, g.decisions))]
        for g in granules[:PRINTED_LINES]
    )
    header = ["row", *map(shown, granules[0].values), "decision"]
    return ["", "Rows", *columns(header, rows, "<" * len(header)), *_more(len(granules))]


def _more(lines: int) -> list[str]:
    left = lines - PRINTED_LINES
    return [f"  … and {left:,} more; the JSON has them all."] if left > 0 else []
