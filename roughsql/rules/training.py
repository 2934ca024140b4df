"""What a model keeps of its training table, and how it scores other rows: in an engine, or as SQL.

A model, whether rules or an explanation, is a formula: an expression made of tests on columns.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from sqlglot import exp

from roughsql.backends import opener
from roughsql.binning.ordering import read_like
from roughsql.columns.column import Column
from roughsql.columns.literals import is_portable, require_literal
from roughsql.columns.lookup import find
from roughsql.columns.operand import Operand
from roughsql.columns.trained import TrainedColumn
from roughsql.common.arguments import argument
from roughsql.common.source_options import ResourceOptions, SourceOptions, picked
from roughsql.common.text import unused
from roughsql.dataset.dataset import Dataset
from roughsql.dataset.handle import Handle
from roughsql.dataset.relation import Relation, RowSet
from roughsql.engine.resources import Resources
from roughsql.engine.source import Source
from roughsql.errors import OptionError, SourceError
from roughsql.files.options import ReadOptions
from roughsql.files.outputs import Inputs
from roughsql.printed.render import render
from roughsql.printed.rows import cleaned
from roughsql.trees import build
from roughsql.trees.build import Node, Term
from roughsql.trees.dialects import dialect_for, table_reference

Formula = Callable[[Mapping[str, Operand]], Node]  # of the trained columns, by name


@dataclass(frozen=True)
class Output:
    """A column that `predict` adds."""

    name: str
    formula: Formula
    is_text: bool = False


@dataclass(frozen=True)
class Training:
    """It outlives the table, which may be closed by the time that rows are scored."""

    columns: Mapping[str, TrainedColumn]
    na: tuple[str, ...]
    dialect: str  # of its SQL, unless the user names another
    trained_on: Inputs = field(default_factory=Inputs)  # which no output may replace
    unportable: tuple[tuple[Any, Column], ...] = ()  # its values that not every dialect can spell

    @classmethod
    def of(
        cls,
        data: Dataset,
        columns: Iterable[Column],
        *,
        values: Iterable[tuple[Any, Column]] = (),
        complete: Collection[Column] = (),
    ) -> Training:
        """`values` are those that the model tests or predicts, each with its column.

        The columns in `complete` are known to hold no NULL, which makes their SQL shorter.
        """
        source = data.source
        trained = {
            column.name: TrainedColumn.of(
                column,
                source.na,
                data.cuts.get(column),
                from_text_file=source.na_applied and column not in complete,
            )
            for column in columns
        }
        unportable = tuple(pair for pair in values if not is_portable(pair[0]))
        return cls(
            trained,
            source.na,
            data.engine.printed_dialect,
            replace(source.inputs, hidden=False),
            unportable,
        )

    def to_dict(self) -> dict[str, Any]:
        """In JSON's types, and with no path of the machine that it was trained on."""
        self._require_literals(None)
        columns = [column.to_dict() for column in self.columns.values()]
        return {"columns": columns, "na": list(self.na), "dialect": self.dialect}

    @classmethod
    def from_dict(cls, found: Mapping[str, Any]) -> Training:
        columns = map(TrainedColumn.from_dict, found["columns"])
        return cls({c.name: c for c in columns}, tuple(found["na"]), dialect_for(found["dialect"]))

    def sql(self, formula: Formula, dialect: str | None) -> str:
        """One expression, on the raw columns of the user's own table."""
        operands, dialect = self.printing(dialect)
        return render(formula(operands), dialect)

    def printing(self, dialect: str | None) -> tuple[dict[str, Operand], str]:
        """The raw columns of the user's own table, and a dialect that can spell every value."""
        dialect = dialect_for(dialect or self.dialect)
        self._require_literals(dialect)
        return {name: column.unseen() for name, column in self.columns.items()}, dialect

    def _require_literals(self, dialect: str | None) -> None:
        for value, column in self.unportable:
            require_literal(value, column, dialect)

    def predict(self, source: Any, outputs: Sequence[Output], options: SourceOptions) -> Relation:
        """Every row of `source`, with `outputs` after its own columns."""
        reading = ReadOptions.of(
            options if options.get("na") is not None else {**options, "na": self.na},
            expected=tuple(self.columns),
            text=[name for name, c in self.columns.items() if c.kind == "text" or c.notation],
            keep_empty_rows=True,
        )
        engine, connection = options.get("engine"), options.get("connection")
        resources = Resources(**picked(options, ResourceOptions))
        handle = Handle(
            opener(source, engine, connection, resources, reading),
            partial(self.scored, outputs),
        )
        return Relation(handle, lambda rows: rows, self.trained_on)

    def scored(self, outputs: Sequence[Output], opened: Source) -> RowSet:
        """What `predict` gives, for a source that is open already."""
        self._require_literals(opened.engine.own_dialect)
        found = {name: _counterpart(opened, name) for name in self.columns}
        notations = {}
        for name, column in found.items():
            trained = self.columns[name]
            if notation := trained.notation and read_like(opened, column, trained.notation):
                notations[name] = notation
            else:
                _require_readable(opened, column, trained)
        taken = {column.name.casefold() for column in opened.columns}
        added = []
        for output in outputs:
            added.append(unused(output.name, taken))
            taken.add(added[-1].casefold())

        def scored(
            rows: str | Node,
            own: Iterable[Term],
            operands: Mapping[str, Operand],
            names: Sequence[str],
        ) -> exp.Query:
            values = (output.formula(operands) for output in outputs)
            return build.select(*own, *map(build.named, values, names), source=rows)

        def from_open(
            rows: str | Node, own: Mapping[Column, str], names: Sequence[str]
        ) -> exp.Query:
            """A notation is applied in a step of its own, or it would be once for every test."""
            operands, values, used = {}, [], {*taken, *map(str.casefold, own.values())}
            for name, column in found.items():
                if name in notations:
                    alias = unused(f"{own[column]}_value", used)
                    used.add(alias.casefold())
                    values.append(build.named(notations[name].read(column, own[column]), alias))
                    operands[name] = Operand(build.column(alias))
                else:
                    operands[name] = self.columns[name].read(column, own[column], opened.na)
            read = build.select(*own.values(), *values, source=rows) if values else rows
            return scored(read, own.values(), operands, names)

        def query() -> exp.Query:
            keys = {column: column.key for column in opened.columns}
            names = [f"output_{n}" for n in range(len(outputs))]
            return from_open(opened.relation, keys, names)

        def printed(dialect: str, table: str | None) -> str:
            self._require_literals(dialect)
            if not table and (origin := opened.origins.get(dialect)):
                names = {column: column.sql_name or column.name for column in opened.columns}
                return render(from_open(origin.copy(), names, added), dialect)
            rows = table_reference(table, dialect) if table else build.table(opened.table_name)
            operands = {
                name: replace(
                    self.columns[name], name=column.name, na=opened.na, notation=notations.get(name)
                ).unseen()
                for name, column in found.items()
            }
            return render(scored(rows, cleaned(opened, opened.columns), operands, added), dialect)

        columns = [(column.name, column.kind == "text") for column in opened.columns]
        columns += zip(added, (output.is_text for output in outputs), strict=True)
        nested = [column.name for column in opened.columns if column.kind == "other"]
        size = partial(opened.engine.count, opened.relation)
        return RowSet(columns, query, printed, size, unsortable=nested)


def _counterpart(source: Source, name: str) -> Column:
    try:
        [column] = find(source.columns, [name])
    except OptionError as error:
        raise SourceError(f"The rules need the column {name!r}. {error}") from None
    return column


def _require_readable(source: Source, column: Column, trained: TrainedColumn) -> None:
    if (misfit := trained.misfit(column)) is None:
        return
    example = build.least(build.as_text(column.key))
    [(value,)] = source.engine.rows(build.select(example, source=source.relation, where=misfit))
    if value is not None:
        raise SourceError(
            f"Column {column.name!r} holds {value[:40]!r}, where the rules expect "
            f"{'true or false' if trained.kind == 'boolean' else 'numbers'}. "
            f"If that marks a missing value, pass {argument('na', value[:40])}."
        )
