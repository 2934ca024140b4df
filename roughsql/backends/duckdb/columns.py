"""A DuckDB table or query as a source: its view, and the kinds of its columns."""

from collections.abc import Sequence

from duckdb.sqltypes import DuckDBPyType
from sqlglot import exp

from roughsql.backends.duckdb import sql, values
from roughsql.backends.duckdb.engine import DuckDB
from roughsql.columns.column import Column, Kind
from roughsql.engine.names import check_names, keys
from roughsql.engine.source import Source
from roughsql.trees import build
from roughsql.trees.build import Node

_TYPES: dict[Kind, str] = {
    "integer": "tinyint smallint integer bigint utinyint usmallint uinteger",
    "float": "float double",
    "decimal": "decimal ubigint hugeint uhugeint",
    "text": "varchar",
    "boolean": "boolean",
    "date": "date",
    "ungroupable": "variant geometry type",
}
_KINDS = {name: kind for kind, names in _TYPES.items() for name in names.split()}


def adopt(engine: DuckDB, rows: Node | str, names: Sequence[str], label: str) -> Source:
    """Give a table or query a view. `names` are the user's names for its columns.

    A `str` is a relation of ours with the columns c0, c1, …. If their types will do, it gets no
    view: each query would have to bind all of that view's columns.
    """
    check_names(names, engine, label)
    items, columns, table = [], [], build.table(rows) if isinstance(rows, str) else rows
    for key, name, (_, dtype) in zip(keys(len(names)), names, engine.describe(table), strict=True):
        as_text = dtype.id in ("enum", "null") or str(dtype) in ('"NULL"', "JSON")
        items.append(build.named(build.as_text(key) if as_text else key, key))
        kind: Kind = "text" if as_text else _kind(dtype)
        zoned = dtype.id in values.ZONED
        columns.append(Column(key, name, kind, _spelled(dtype), zoned=zoned))
    if not isinstance(rows, str) or any(isinstance(item, exp.Alias) for item in items):
        rows = engine.view(build.select(*items, source=sql.renamed(table, keys(len(names)))))
    return Source(engine, rows, tuple(columns), label, "source")


def portable(key: str, dtype: DuckDBPyType) -> Node:
    """A column as text, if other engines would not know its type in a Parquet file."""
    if _kind(dtype) == "ungroupable" or dtype.id in ("uuid", "time_ns"):
        return build.as_text(key)
    return build.column(key)


def _spelled(dtype: DuckDBPyType) -> str:
    return str(dtype) if dtype.id in values.NESTED else dtype.id.upper()


def _kind(dtype: DuckDBPyType) -> Kind:
    if dtype.id in values.NESTED:
        parts = (part for _, part in values.children(dtype))
        return "ungroupable" if "ungroupable" in map(_kind, parts) else "other"
    return "timestamp" if dtype.id.startswith("timestamp") else _KINDS.get(dtype.id, "other")
