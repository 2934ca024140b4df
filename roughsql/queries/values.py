"""Conditions on single values, and the decision as an integer code."""

import datetime as dt
import math
import re
from array import array
from collections.abc import Sequence
from decimal import Decimal

from sqlglot import exp

from roughsql.errors import OptionError
from roughsql.queries.build import (
    Node,
    bigint,
    case,
    cast,
    coalesce,
    column,
    count,
    fold,
    is_null,
    join,
    least,
    most,
    named,
    negated,
    node,
    op,
    over,
    select,
    text,
    total,
    total_if,
)
from roughsql.queries.chain import Rows

CODE = "code"


def literal(value: object) -> Node:
    """A Python value as SQL that gives exactly that value on every engine."""
    if isinstance(value, bool):
        return exp.Boolean(this=value)
    if isinstance(value, str):
        if "${" not in value:
            return text(value)
        # Spark would replace ${name} with a setting or an environment variable.
        pieces = re.split(r"(?<=\$)(?=\{)", value)
        return exp.Paren(this=fold(exp.DPipe, [text(piece) for piece in pieces]))
    if isinstance(value, int | Decimal):
        return exp.Literal.number(format(value, "f") if isinstance(value, Decimal) else value)
    if isinstance(value, float):
        # As text: an engine reads a bare 0.1 as a decimal, and may round it to another double.
        spelled = "NaN" if math.isnan(value) else repr(value).replace("inf", "Infinity")
        return cast(text(spelled), exp.DType.DOUBLE)
    if isinstance(value, dt.datetime):
        kind = exp.DType.TIMESTAMPTZ if value.tzinfo else exp.DType.TIMESTAMP
        return cast(text(value.isoformat(sep=" ")), kind)
    if isinstance(value, dt.date):
        return cast(text(value.isoformat()), exp.DType.DATE)
    if isinstance(value, dt.time):
        return cast(text(value.isoformat()), exp.DType.TIME)
    raise OptionError(f"A value of type {type(value).__name__} cannot be written in SQL.")


def as_single(number: float) -> float:
    """The nearest 32-bit float."""
    return array("f", [number])[0]


def compared(kind: type[exp.Binary], name: str, value: object) -> Node:
    """`name <kind> value`."""
    if isinstance(value, dt.datetime) and value.tzinfo:
        # Untyped, an instant takes the column's zone and unit. Polars compares only within one.
        return op(kind, name, text(value.isoformat(sep=" ")))
    return op(kind, name, literal(value))


def equals(name: str, value: object) -> Node:
    """`name = value`, where None matches NULL."""
    return is_null(name) if value is None else compared(exp.EQ, name, value)


def is_nan(name: str, *, raw: bool = False) -> Node:
    """That a float is NaN. `raw` is for DuckDB on a table that roughsql did not scan.

    DuckDB settles comparisons, and even ISNAN, by a Parquet file's minimum and maximum, which
    leave NaN out. It does not see into a list. So on a raw table, test this before any comparison.
    """
    if not raw:
        return equals(name, math.nan)
    return op(exp.EQ, *(exp.Array(expressions=[v]) for v in (column(name), literal(math.nan))))


def substituted(tree: Node, value: Node) -> Node:
    """An expression of one column, on `value` in place of it."""
    for found in list(tree.find_all(exp.Column)):
        found.replace(value.copy())
    return tree


def indicator(condition: Node) -> Node:
    """1 where the condition holds, 0 where it is false or NULL."""
    return bigint(case((condition, 1), otherwise=0))


def decides(rows: Rows, value: object) -> Node:
    """1 for a row with that decision, else 0."""
    if rows.raw and isinstance(value, float):
        nan = is_nan(rows.decision, raw=True)
        if value != value:
            return indicator(nan)
        return indicator(op(exp.And, negated(nan), equals(rows.decision, value)))
    return indicator(equals(rows.decision, value))


def complete(names: Sequence[str]) -> list[Node]:
    return [negated(is_null(name)) for name in names]


def decision_range(rows: Rows) -> exp.Select:
    """One row: all rows, those with a decision, and its least and greatest value."""
    d = rows.decision
    items = zip((count(), count(d), least(d), most(d)), ("n", "known", "low", "high"), strict=True)
    return select(*(named(*item) for item in items), source=rows.source)


def decision_dictionary(rows: Rows) -> exp.Select:
    """A row for each decision: its value, its `n` rows and its `code`, from 0 with NULL last."""
    d = rows.decision
    tallies = select(d, named(count(), "n"), source=rows.source, group=[d])
    code = cast(op(exp.Sub, over(exp.RowNumber(), order=[d]), 1), exp.DType.INT)
    return select(d, "n", named(code, CODE), source=tallies)


def coded_by_offset(rows: Rows, low: int, codes: int) -> exp.Select:
    """The attributes and the `code` of an integer decision, which needs no join."""
    offset = op(exp.Sub, bigint(rows.decision), low) if low else node(rows.decision)
    code = coalesce(cast(offset, exp.DType.SMALLINT), cast(codes - 1, exp.DType.SMALLINT))
    return select(*rows.attributes, named(code, CODE), source=rows.source)


def coded_by_dictionary(rows: Rows, dictionary: str, codes: int) -> exp.Select:
    """The attributes and the `code` of any decision. NULL joins nothing, and is the last code."""
    assert isinstance(rows.source, str)
    same = op(exp.EQ, column(rows.decision, rows.source), column(rows.decision, dictionary))
    return select(
        *rows.attributes,
        named(coalesce(CODE, codes - 1), CODE),
        source=rows.source,
        joins=[join(dictionary, same, "LEFT")],
    )


def coded_by_value(rows: Rows, value: object) -> exp.Select:
    """The attributes, and the `code` 1 or 0 for whether the decision is `value`."""
    return select(*rows.attributes, named(decides(rows, value), CODE), source=rows.source)


def dictionary_totals(dictionary: str, rows: Rows) -> exp.Select:
    """One row: the number of decisions, of rows, and of rows whose decision is NULL."""
    undecided = total_if(is_null(rows.decision), "n")
    items = named(count(), "codes"), named(total("n"), "size"), named(undecided, "undecided")
    return select(*items, source=dictionary)


def dictionary_page(dictionary: str, rows: Rows, first: int, length: int) -> exp.Select:
    """The decisions with codes from `first` on, in order."""
    where = op(exp.And, op(exp.GTE, CODE, first), op(exp.LT, CODE, first + length))
    return select(rows.decision, source=dictionary, where=where, order=[CODE])
