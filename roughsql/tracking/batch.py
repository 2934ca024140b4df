"""Rows to insert or delete, as integer codes.

NULL is 0, a small whole number v is 2v + 1, and the dictionary gives other values even codes.
A *word* is a value as the dictionary spells it.
Several decisions are each coded so, and the dictionary then gives the list of their codes a code.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from sqlglot import exp

from roughsql.backends.duckdb.engine import DuckDB
from roughsql.binning.ordering import converted, read_like
from roughsql.columns.column import Column
from roughsql.columns.literals import complete
from roughsql.columns.lookup import find
from roughsql.dataset.weights import check_weights, counts
from roughsql.engine.source import Source
from roughsql.errors import OptionError
from roughsql.theory.decisions import CODE
from roughsql.tracking import statements
from roughsql.tracking.granules import Layout
from roughsql.tracking.model import Settings
from roughsql.tracking.reading import matched, refusal, settled
from roughsql.tracking.store import DICTIONARY
from roughsql.tracking.values import SMALL, Arrival
from roughsql.trees import build
from roughsql.trees.build import Node, call, column, named, op, select

# One join for all columns is quick to plan, and a join for each column is quick to run.
FEW_WORDS = 200_000  # up to so many values to look up, planning is what costs most
JOINS = 48  # with more columns, planning a join each costs most too: it grows by the cube

Lookup = tuple[str | Node, list[exp.Join], dict[int, Node]]  # rows, joins, and each field's code

_NOUNS = {"number": "numbers", "float32": "numbers", "boolean": "true or false", "time": "times"}


@dataclass(frozen=True)
class Batch:
    engine: DuckDB  # the state's, in which the source is open
    source: Source
    arrivals: Sequence[Arrival]
    width: int  # how many of them are attributes
    weight: Column | None
    worded: Sequence[int]  # the fields with a value that needs the dictionary
    drops: bool  # whether incomplete rows are left out
    stored: int  # rows of the source that are kept
    size: int  # the rows that they stand for
    dropped: int

    @classmethod
    def of(cls, engine: DuckDB, source: Source, settings: Settings) -> tuple["Batch", Settings]:
        """Check the rows, and enter their new values in the dictionary."""
        source = _in_notations(source, settings)
        columns, weight = matched(source, settings), _weight(source, settings)
        if weight:
            counted = select(source=source.relation, where=counts(weight.key))
            source = replace(source, relation=engine.view(counted))
        na = settings.na if settings.na_as_doubles else ()
        types = dict(engine.describe(select(source=source.relation)))
        arrivals = [
            Arrival(settled(field, source, found), found, types[found.key], na)
            for field, found in zip(settings.fields, columns, strict=True)
        ]
        drops = settings.missing == "drop"
        doubtful = [arrival for arrival in arrivals if arrival.may_misfit]
        is_kept = _complete(arrivals) if drops else exp.true()
        [(stored, size, rows, *found)] = engine.rows(
            select(
                build.count(build.case((is_kept.copy(), 1))),
                build.coalesce(build.total_if(is_kept, _copies(weight)), 0),
                build.coalesce(build.total(_copies(weight)), 0),
                *map(_has_words, arrivals),
                *(build.count(build.case((arrival.is_misfit(), 1))) for arrival in doubtful),
                source=source.relation,
            )
        )
        for arrival, misfits in zip(doubtful, found[len(arrivals) :], strict=True):
            if misfits:
                holds = _NOUNS.get(arrival.field.domain or "", "dates or timestamps")
                reason = f"column {arrival.field.name!r} must hold {holds}"
                raise refusal(
                    source, reason, select(source=source.relation, where=arrival.is_misfit())
                )
        worded = [a for a, has_words in enumerate(found[: len(arrivals)]) if has_words]
        batch = cls(
            engine,
            source,
            arrivals,
            settings.width,
            weight,
            worded,
            drops,
            stored,
            size,
            rows - size,
        )
        if worded:
            engine.execute(_entered(batch._words(batch._rows())))
        if settings.decisions > 1:
            entry = named(len(arrivals), "attribute"), named(batch._decisions(), "value")
            engine.execute(_entered(select(*entry, source=batch._each_coded())))
        return batch, replace(settings, fields=tuple(arrival.field for arrival in arrivals))

    def copies(self, sign: int) -> Node:
        """How many rows each one adds: negative, with a `sign` of -1, for rows that go."""
        return build.times(_copies(self.weight), sign)

    def coded(self, *more: Node) -> exp.Select:
        """The codes of each row's attributes and decision, and `more` of its own columns."""
        layout, rows = Layout(self.width), self._each_coded(*more)
        added = [item.alias for item in more]
        if len(self.arrivals) == self.width + 1:
            return select(*layout.attributes, named(f"c{self.width}", CODE), *added, source=rows)
        own = op(exp.EQ, "attribute", len(self.arrivals))
        tuples = build.relation(select("value", "code", source=DICTIONARY, where=own), "tuples")
        joins = [build.join(tuples, op(exp.EQ, self._decisions(), "value"))]
        return select(*layout.tally, *added, source=rows, joins=joins)

    def originals(self, tallies: exp.Query) -> exp.Select:
        """The source's own rows whose list of codes is among `tallies`."""
        keys = [found.key for found in self.source.columns]
        both = self.coded(*(named(key, f"own_{key}") for key in keys))
        wanted = build.among(statements.listed(Layout(self.width).tally), tallies)
        return select(*(named(f"own_{key}", key) for key in keys), source=both, where=wanted)

    def _decisions(self) -> Node:
        """The dictionary's word for a tuple of decisions: `[3, 0]`."""
        names = Layout(len(self.arrivals)).attributes[self.width :]
        return build.as_text(statements.listed(names))

    def _each_coded(self, *more: Node) -> exp.Select:
        """The code of each field, as c0, c1, …"""
        names = Layout(len(self.arrivals)).attributes
        few = self.stored * len(self.worded) <= FEW_WORDS
        at_once = self.worded and (few or len(self.worded) > JOINS)
        rows, joins, codes = self._one_join() if at_once else self._a_join_each()
        items = []
        for a, (arrival, name) in enumerate(zip(self.arrivals, names, strict=True)):
            choices: list[build.Term] = []
            if arrival.plain and a not in self.worded:
                choices.append(op(exp.Add, build.times(_integer(arrival), 2), 1))
            elif (small := arrival.small()) is not None:
                choices.append(op(exp.Add, build.times(small, 2), 1))
            if a in codes:
                choices.append(codes[a])
            items.append(named(call("COALESCE", *choices, 0), name))
        return select(*items, *more, source=rows, joins=joins)

    def _rows(self) -> str | Node:
        relation = self.source.relation
        return select(source=relation, where=_complete(self.arrivals)) if self.drops else relation

    def _words(self, rows: str | Node, *more: Node) -> exp.Select:
        return select(
            *more,
            named(statements.each(self.worded), "attribute"),
            named(statements.each(self.arrivals[a].word() for a in self.worded), "value"),
            source=rows,
        )

    def _a_join_each(self) -> Lookup:
        """A join with the dictionary for each column. It needs no copy of a tall table."""
        joins = []
        for a in self.worded:
            items = named("value", f"word_{a}"), named("code", f"code_{a}")
            words = select(*items, source=DICTIONARY, where=op(exp.EQ, "attribute", a))
            same = op(exp.EQ, self.arrivals[a].word(), f"word_{a}")
            joins.append(build.join(build.relation(words, f"words_{a}"), same, "LEFT"))
        return self._rows(), joins, {a: column(f"code_{a}") for a in self.worded}

    def _one_join(self) -> Lookup:
        """All columns' words go through one join, and are gathered again: far quicker to plan."""
        rows = self.engine.materialise(select(source=self._rows()))
        words = build.relation(self._words(rows, named("rowid", "place")), "new")
        in_order = build.ordering([column("attribute", "new")])
        in_order.set("this", column("code"))
        gathered = select(
            "place",
            named(call("LIST", in_order), "codes"),
            source=words,
            joins=[build.join(DICTIONARY, _same_word(), "LEFT")],
            group=["place"],
        )
        joins = [build.join(gathered, op(exp.EQ, column("rowid", rows), "place"))]
        places = enumerate(self.worded, 1)
        return rows, joins, {a: call("LIST_EXTRACT", "codes", n) for n, a in places}


def _in_notations(source: Source, settings: Settings) -> Source:
    """With numbers and dates in place of the text that spells them, in the columns that are cut."""
    notations = {
        column: read_like(source, column, field.notation)
        for field, column in zip(settings.fields, matched(source, settings), strict=True)
        if field.notation
    }
    return converted(source, {column: found for column, found in notations.items() if found})


def _weight(source: Source, settings: Settings) -> Column | None:
    if settings.weight is None:
        return None
    try:
        [weight] = find(source.columns, [settings.weight])
    except OptionError:
        raise refusal(source, f"it has no column {settings.weight!r}, the weight") from None
    check_weights(source, weight, whole=True)
    return weight


def _copies(weight: Column | None) -> Node:
    return build.bigint(weight.key if weight else 1)


def _entered(found: exp.Select) -> Node:
    """Give a code to each new (attribute, value). They follow the values' order, not the rows'."""
    known = ("attribute", "value")
    distinct = select(*known, source=found, where=complete(["value"])[0], group=known)
    new = build.relation(select(source=distinct), "new")
    unknown = exp.Join(this=build.table(DICTIONARY), on=_same_word(), kind="ANTI")
    last = select(
        named("attribute", "owner"),
        named(build.most("code"), "last"),
        source=DICTIONARY,
        group=["attribute"],
    )
    place = build.over(exp.RowNumber(), ["attribute"], ["value"])
    rows = select(
        *known,
        op(exp.Add, build.coalesce("last", 0), build.times(place, 2)),
        source=new,
        joins=[unknown, build.join(last, op(exp.EQ, "attribute", "owner"), "LEFT")],
    )
    return statements.insert(DICTIONARY, rows)


def _same_word() -> Node:
    same = (op(exp.EQ, column(k, "new"), column(k, DICTIONARY)) for k in ("attribute", "value"))
    return op(exp.And, *same)


def _has_words(arrival: Arrival) -> Node:
    if arrival.field.cuts:
        return exp.false()
    if arrival.plain:
        low, high = build.least(arrival.value()), build.most(arrival.value())
        return op(exp.Or, op(exp.LT, low, 0), op(exp.GTE, high, SMALL))
    small, known = arrival.small(), arrival.is_known()
    wordy = known if small is None else op(exp.And, known, build.is_null(small))
    return call("BOOL_OR", wordy)


def _integer(arrival: Arrival) -> Node:
    return build.cast(arrival.value(), exp.DType.INT)


def _complete(arrivals: Sequence[Arrival]) -> Node:
    return build.fold(exp.And, [arrival.is_known() for arrival in arrivals])
