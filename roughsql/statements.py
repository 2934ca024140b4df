"""SQL that an analyst can take away: each operation as one query on their own table."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from sqlglot import exp
from sqlglot.dialects import DIALECT_MODULE_NAMES
from sqlglot.errors import SqlglotError

from roughsql.errors import OptionError, unknown
from roughsql.options import OPERATIONS, Goal, Number, strings
from roughsql.queries import build, classes, reducts, regions
from roughsql.queries.chain import Rows
from roughsql.queries.labels import Labelling

if TYPE_CHECKING:
    from roughsql.engines.base import Engine

# Other names that the operations go by: those of the methods, above all.
_ALIASES = {
    "positive_region": "positive",
    "conflict_set": "conflicts",
    "conset": "conflicts",
    "approximate": "approximation",
    "approximations": "approximation",
    "is_reduct": "check",
    "reduct_check": "check",
}
_OF_A_VALUE = ("approximation", *regions.REGIONS)


@dataclass(frozen=True)
class Statement:
    operation: str
    goal: Goal
    value: Sequence[object]  # the decision value, if one was given: None is a value too
    names: Sequence[str]  # of the attributes
    reduct: Sequence[str]

    @classmethod
    def of(
        cls,
        operation: str,
        goal: Goal,
        value: Sequence[object],
        names: Sequence[str],
        reduct: Sequence[str] | None,
    ) -> Statement:
        operation = operation.lower().replace("-", "_")
        if (operation := _ALIASES.get(operation, operation)) not in OPERATIONS:
            raise unknown("operation", operation, OPERATIONS)
        if bool(value) != (operation in _OF_A_VALUE):
            needs = "takes no" if value else "needs a"
            raise OptionError(f"The operation {operation!r} {needs} decision value (--value).")
        if reduct is not None and operation != "check":
            raise OptionError("Only the operation 'check' takes a reduct.")
        for name in reduct or ():
            if name not in names:
                raise unknown("attribute", name, names)
        if operation in ("core", "check"):
            goal.require_monotone("no single query can test it")
            if not names:
                raise OptionError("Name at least one attribute.")
        elif goal.preserve != "lower":
            raise OptionError("Only the operations 'core' and 'check' take preserve.")
        return cls(operation, goal, value, names, names if reduct is None else reduct)

    @property
    def whole_rows(self) -> bool:
        return self.operation in ("positive", "conflicts", "regions", *_OF_A_VALUE)

    def query(self, rows: Rows) -> exp.Query:
        attributes, beta = rows.attributes, self.goal.beta
        labelling = Labelling(self.goal.label, beta)
        names = dict(zip(attributes, self.names, strict=True))
        if self.operation == "summary":
            return regions.summary(rows, attributes, beta)
        if self.operation == "partition":
            return classes.partition(rows, attributes)
        if self.operation == "core":
            return reducts.core(rows, labelling, names)
        if self.operation == "check":
            chosen = {key: name for key, name in names.items() if name in self.reduct}
            return reducts.check(rows, labelling, chosen)
        if self.value:
            region = None if self.operation == "approximation" else self.operation
            return regions.approximation(rows, attributes, beta, self.value[0], region)
        region = {"positive": "positive", "conflicts": "conflicting"}.get(self.operation)
        return regions.positive_region(rows, attributes, beta, region)


def sql(
    operation: str,
    table: str,
    decision: str,
    attributes: Iterable[str],
    *,
    dialect: str = "duckdb",
    beta: Number = 1,
    preserve: str = "lower",
    value: object = ...,
    reduct: Iterable[str] | None = None,
    columns: Iterable[str] = (),
) -> str:
    """`Table.sql` with no data. Row sets return `columns`, the attributes and the decision."""

    def distinct(names: Iterable[str]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(strings(names)))

    names, dialect = distinct(attributes), dialect_for(None, dialect)
    if decision in names:
        raise OptionError(f"The decision {decision!r} cannot also be an attribute.")
    request = Statement.of(
        operation,
        Goal.of(preserve, beta),
        [] if value is ... else [value],
        names,
        None if reduct is None else distinct(reduct),
    )
    returned = distinct([*distinct(columns), *names, decision]) if request.whole_rows else ()
    rows = Rows(table_reference(table, dialect), names, decision, returned)
    return request.query(rows).sql(dialect, pretty=True)


def dialect_for(engine: Engine | None, dialect: str | None) -> str:
    """The dialect asked for, or by default the one that runs where the table is."""
    if dialect is None:
        return "duckdb" if engine is None or engine.name == "Polars" else engine.dialect
    dialect = {"postgresql": "postgres"}.get(dialect.lower(), dialect.lower())
    if dialect not in DIALECT_MODULE_NAMES:
        raise unknown("dialect", dialect, sorted(DIALECT_MODULE_NAMES))
    return dialect


def table_reference(name: str, dialect: str) -> exp.Table:
    """A table's name as SQL spells it (`sales.loans`, `"My table"`), or else as plain text."""
    try:
        parsed = exp.maybe_parse(name, into=exp.Table, dialect=dialect)
    except SqlglotError:
        return build.table(name)
    plain = isinstance(parsed, exp.Table) and all(
        isinstance(found, exp.Table | exp.Identifier) and not found.comments
        for found in parsed.walk()
    )
    return parsed if plain and ";" not in name else build.table(name)
