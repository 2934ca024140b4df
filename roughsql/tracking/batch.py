"""Rows to insert or delete, as integer codes.

NULL is 0, a small whole number v is 2v + 1, and the dictionary gives other values even codes.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from sqlglot import exp

from roughsql.engines.duckdb import DuckDB
from roughsql.queries import build
from roughsql.queries.build import Node, column, named, op, select
from roughsql.queries.values import complete
from roughsql.sources.source import Source
from roughsql.tracking import statements
from roughsql.tracking.granules import Layout
from roughsql.tracking.model import Settings
from roughsql.tracking.reading import matched, refusal, settled
from roughsql.tracking.store import DICTIONARY
from roughsql.tracking.values import SMALL, Arrival

_NOUNS = {"number": "numbers", "float32": "numbers", "boolean": "true or false", "time": "times"}


@dataclass(frozen=True)
class Batch:
    source: Source
    arrivals: Sequence[Arrival]
    worded: Sequence[int]  # the fields with a value that needs the dictionary
    drops: bool  # whether incomplete rows are left out
    size: int
    dropped: int

    @classmethod
    def of(cls, source: Source, settings: Settings) -> tuple["Batch", Settings]:
        """Check the rows, and enter their new values in the dictionary."""
        assert isinstance(source.engine, DuckDB)
        arrivals = [
            Arrival(settled(field, source, found), found, settings.na)
            for field, found in zip(settings.fields, matched(source, settings), strict=True)
        ]
        drops = settings.missing == "drop"
        foreign = [arrival for arrival in arrivals if arrival.foreign]
        size = build.count(build.case((_complete(arrivals), 1)) if drops else None)
        [(rows, kept, *found)] = source.engine.rows(
            select(
                build.count(),
                size,
                *map(_has_words, arrivals),
                *(build.count(build.case((arrival.is_strange(), 1))) for arrival in foreign),
                source=source.relation,
            )
        )
        for arrival, strange in zip(foreign, found[len(arrivals) :], strict=True):
            if strange:
                holds = _NOUNS.get(arrival.field.domain or "", "dates or timestamps")
                reason = f"column {arrival.field.name!r} must hold {holds}"
                raise refusal(
                    source, reason, select(source=source.relation, where=arrival.is_strange())
                )
        worded = [a for a, has_words in enumerate(found[: len(arrivals)]) if has_words]
        batch = cls(source, arrivals, worded, drops, kept, rows - kept)
        if worded:
            source.engine.execute(statements.insert(DICTIONARY, batch._new_words()))
        return batch, replace(settings, fields=tuple(arrival.field for arrival in arrivals))

    def coded(self, *more: Node) -> exp.Select:
        """The codes of each row's attributes and decision."""
        names = Layout(len(self.arrivals) - 1).cell
        items, joins = [], []
        for a, (arrival, name) in enumerate(zip(self.arrivals, names, strict=True)):
            choices: list[build.Term] = []
            if arrival.plain and a not in self.worded:
                choices.append(op(exp.Add, build.times(_integer(arrival), 2), 1))
            elif (small := arrival.small()) is not None:
                choices.append(op(exp.Add, build.times(small, 2), 1))
            if a in self.worded:
                word, code = f"word_{a}", f"code_{a}"
                own = op(exp.EQ, "attribute", a)
                words = select(
                    named("value", word), named("code", code), source=DICTIONARY, where=own
                )
                same = op(exp.EQ, arrival.word(), word)
                joins.append(build.join(build.relation(words, f"words_{a}"), same, "LEFT"))
                choices.append(code)
            items.append(named(statements.call("COALESCE", *choices, 0), name))
        return select(*items, *more, source=self._rows(), joins=joins)

    def originals(self, cells: exp.Query) -> exp.Select:
        """The source's own rows whose list of codes is among `cells`."""
        keys = [found.key for found in self.source.columns]
        both = self.coded(*(named(key, f"own_{key}") for key in keys))
        wanted = build.among(statements.listed(Layout(len(self.arrivals) - 1).cell), cells)
        return select(*(named(f"own_{key}", key) for key in keys), source=both, where=wanted)

    def _rows(self) -> str | Node:
        relation = self.source.relation
        return select(source=relation, where=_complete(self.arrivals)) if self.drops else relation

    def _new_words(self) -> exp.Select:
        """Codes follow the values' order, so they do not depend on the rows'."""
        found = select(
            named(statements.each(self.worded), "attribute"),
            named(statements.each(self.arrivals[a].word() for a in self.worded), "value"),
            source=self._rows(),
        )
        known = ("attribute", "value")
        distinct = select(*known, source=found, where=complete(["value"])[0], group=known)
        new = build.relation(select(source=distinct), "new")
        same = [op(exp.EQ, column(key, "new"), column(key, DICTIONARY)) for key in known]
        unknown = exp.Join(this=build.table(DICTIONARY), on=build.fold(exp.And, same), kind="ANTI")
        last = select(
            named("attribute", "owner"),
            named(build.most("code"), "last"),
            source=DICTIONARY,
            group=["attribute"],
        )
        place = build.over(exp.RowNumber(), ["attribute"], ["value"])
        return select(
            *known,
            op(exp.Add, build.coalesce("last", 0), build.times(place, 2)),
            source=new,
            joins=[unknown, build.join(last, op(exp.EQ, "attribute", "owner"), "LEFT")],
        )


def _has_words(arrival: Arrival) -> Node:
    if arrival.field.cuts:
        return exp.false()
    if arrival.plain:
        low, high = build.least(arrival.value()), build.most(arrival.value())
        return op(exp.Or, op(exp.LT, low, 0), op(exp.GTE, high, SMALL))
    small, known = arrival.small(), arrival.is_known()
    wordy = known if small is None else op(exp.And, known, build.is_null(small))
    return statements.call("BOOL_OR", wordy)


def _integer(arrival: Arrival) -> Node:
    return build.cast(arrival.value(), exp.DType.INT)


def _complete(arrivals: Sequence[Arrival]) -> Node:
    return build.fold(exp.And, [arrival.is_known() for arrival in arrivals])
