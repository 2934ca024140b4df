"""The user's own table, as the first steps of a printed query."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from sqlglot import exp

from roughsql.columns.column import Column
from roughsql.columns.literals import complete
from roughsql.columns.missing import as_read
from roughsql.common.text import unused
from roughsql.dataset.dataset import Dataset
from roughsql.dataset.weights import check_weights, counts
from roughsql.engine.source import Source
from roughsql.printed.render import render
from roughsql.theory.chain import Rows, tables_in
from roughsql.trees import build
from roughsql.trees.build import Node, Term
from roughsql.trees.dialects import table_reference


class Preparation:
    """Named steps from the user's table to the rows that are analysed."""

    def __init__(self, source: Node, columns: Iterable[str]) -> None:
        names = {name.casefold() for name in columns}
        self._taken = names | tables_in(source)
        self._steps: list[tuple[str, exp.Query]] = []
        self._source = source.copy()
        if isinstance(source, exp.Select):
            self._add("source", source.copy())
        elif not source.alias and source.name.casefold().split(".")[-1].strip("`") in names:
            # BigQuery would take a column that is named like its table for the whole row.
            alias = build.identifier(unused("source", self._taken))
            self._source.set("alias", exp.TableAlias(this=alias))

    def select(self, name: str, items: Sequence[Term]) -> None:
        self._add(name, build.select(*items, source=self._source))

    def keep(self, required: Sequence[str], weight: str | None) -> None:
        """Leave out rows that lack a `required` value, or that weigh nothing."""
        if tests := [*complete(required), *([counts(weight)] if weight else [])]:
            where = build.fold(exp.And, tests)
            name = "complete" if required else "counted"
            self._add(name, build.select(source=self._source, where=where))

    def rows(
        self,
        attributes: Iterable[str],
        decisions: Iterable[str],
        returned: Iterable[str],
        weight: str | None,
    ) -> Rows:
        roles = tuple(attributes), tuple(decisions), tuple(returned), weight
        return Rows(self._source, *roles, steps=tuple(self._steps))

    def _add(self, wish: str, query: exp.Query) -> None:
        name = unused(wish, self._taken)
        self._steps.append((name, query))
        self._source = build.table(name)


def cleaned(source: Source, columns: Iterable[Column]) -> list[Term]:
    """Selects `columns` from a table of the source's raw values, with `na` as NULL."""
    values = {
        c.name: as_read(c.name, c, source.na, from_text_file=source.na_applied) for c in columns
    }
    return [n if isinstance(v, exp.Column) else build.named(v, n) for n, v in values.items()]


def printed(
    define: Callable[[Rows], exp.Query],
    data: Dataset,
    attributes: Sequence[Column],
    dialect: str,
    table: str | None,
    *,
    whole_rows: bool,
) -> str:
    """A definition as SQL on the source, or on a `table` that holds the source's raw values.

    A bin takes its column's name, unless `whole_rows` need the column too.
    """
    source = data.source
    if data.weight:
        check_weights(source, data.weight, whole=True)
    origin = None if table else source.origins.get(dialect)
    spelled = {c: (origin and c.sql_name) or c.name for c in source.columns}
    columns = tuple(spelled.values())
    named = table_reference(table, dialect) if table else build.table(source.table_name)
    steps = Preparation(origin or named, columns)
    used = [*attributes, *data.decisions, *filter(None, [data.weight])]

    needed = source.columns if whole_rows else dict.fromkeys([*used, *data.required])
    if not origin:  # the source's own query applies `na` already
        items = cleaned(source, needed)
        if not all(isinstance(item, str) for item in items):
            steps.select("cleaned", items)

    values, read = dict(spelled), []  # text that is cut has its number or date beside it
    for column in needed:
        if column in data.cuts and (notation := data.cuts[column].notation):
            name = spelled[column]
            taken = {name.casefold() for name in (*columns, *values.values())}
            values[column] = unused(f"{name}_value", taken)
            value = notation.read(column, name) if origin else notation.unseen(build.column(name))
            read.append(build.named(value, values[column]))
    if read:
        steps.select("parsed", [*(spelled[column] for column in needed), *read])

    weight = spelled[data.weight] if data.weight else None
    steps.keep([values[column] for column in data.required], weight)

    if any(column in data.cuts for column in used):
        items = list(columns) if whole_rows else []
        for column in used:
            if column in data.cuts:
                binned = data.cuts[column].bin(values[column])
                if whole_rows:
                    taken = {name.casefold() for name in (*columns, *spelled.values())}
                    spelled[column] = unused(f"{spelled[column]}_bin", taken)
                items.append(build.named(binned, spelled[column]))
            elif not whole_rows:
                items.append(spelled[column])
        steps.select("binned", items)

    rows = steps.rows(
        map(spelled.__getitem__, attributes),
        map(spelled.__getitem__, data.decisions),
        columns if whole_rows else (),
        weight,
    )
    # Text gets an exact form, in case a collation takes two values for one. The labels of bins
    # always differ, so they need it only in a decision, which is also sorted.
    kinds = {spelled[c]: c.kind for c in attributes if c not in data.cuts}
    kinds |= {spelled[c]: "text" if data.is_text(c) else c.kind for c in data.decisions}
    return render(define(rows), dialect, kinds)
