"""The pieces of DuckDB's SQL that readers share."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias

from sqlglot import exp

from roughsql.queries import build
from roughsql.queries.build import Node, Term
from roughsql.sources.names import sql_names
from roughsql.sources.source import Source

Value: TypeAlias = bool | int | str | Sequence[str] | Mapping[str, str]


def literal(value: Value) -> Node:
    if isinstance(value, bool):
        return exp.Boolean(this=value)
    if isinstance(value, int):
        return build.node(value)
    if isinstance(value, str):
        return build.text(value)
    if isinstance(value, Mapping):
        fields = [exp.PropertyEQ(this=literal(k), expression=literal(v)) for k, v in value.items()]
        return exp.Struct(expressions=fields)
    return exp.Array(expressions=[literal(item) for item in value])


def call(function: str, subject: Term, *constants: Value) -> Node:
    """A function of a column or expression, and of constants."""
    return exp.Anonymous(this=function, expressions=[build.node(subject), *map(literal, constants)])


def scan(function: str, paths: Sequence[str], **options: Value) -> exp.Table:
    """A table function over files."""
    settings = [exp.EQ(this=exp.Var(this=k), expression=literal(v)) for k, v in options.items()]
    files = literal(paths[0] if len(paths) == 1 else paths)
    return exp.Table(this=exp.Anonymous(this=function, expressions=[files, *settings]))


def renamed(rows: Node, names: Sequence[str]) -> Node:
    """A copy of a table or query as a FROM item, with its columns renamed by position."""
    item = build.relation(rows.copy())
    columns = [build.identifier(name) for name in names]
    item.set("alias", exp.TableAlias(this=build.identifier("source"), columns=columns))
    return item


def one_of(term: Term, values: Sequence[str]) -> Node:
    return exp.In(this=build.node(term), expressions=[build.text(value) for value in values])


def null_if(term: Term, spellings: Sequence[str]) -> Node:
    tree = build.node(term)
    if len(spellings) > 2:  # engines expand each NULLIF into two copies of its argument
        return build.case((one_of(tree.copy(), spellings), exp.Null()), otherwise=tree)
    for spelling in spellings:
        tree = exp.Nullif(this=tree, expression=build.text(spelling))
    return tree


def with_origin(source: Source, rows: Node) -> Source:
    """Record the DuckDB table or query that gives the source's columns, in their order."""
    names = [column.name for column in source.columns]
    distinct = sql_names(names)
    if distinct == names:
        return replace(source, origins={"duckdb": rows})
    columns = tuple(
        replace(column, sql_name=None if name == column.name else name)
        for column, name in zip(source.columns, distinct, strict=True)
    )
    origin = build.select(source=renamed(rows, distinct))
    return replace(source, columns=columns, origins={"duckdb": origin})
