"""Files, frames and database tables, opened as a relation with positional column names."""

from __future__ import annotations

import os
import sys
from contextlib import ExitStack
from typing import Any

from roughsql.engines.base import Engine, Resources
from roughsql.errors import unknown
from roughsql.sources.options import ReadOptions
from roughsql.sources.source import Source

ENGINES = ("duckdb", "polars", "spark", "postgres")


def open_source(
    source: Any, engine: str | None, connection: Any, resources: Resources, options: ReadOptions
) -> Source:
    """Open `source` in a new engine, which the caller must close."""
    if engine is not None and engine not in ENGINES:
        raise unknown("engine", engine, ENGINES)
    with ExitStack() as on_failure:
        embedded = _embedded(engine or "duckdb", resources)
        on_failure.callback(embedded.close)
        opened = _first_cut(source, embedded)
        on_failure.pop_all()
    return opened


def _embedded(name: str, resources: Resources) -> Engine:
    if name == "duckdb":
        from roughsql.engines.duckdb import DuckDB

        return DuckDB(resources)
    if resources.threads and "polars" not in sys.modules:
        os.environ["POLARS_MAX_THREADS"] = str(resources.threads)  # read once, on import
    from roughsql.engines.polars import Polars

    return Polars(resources)


def _first_cut(source: Any, engine: Any) -> Source:
    """One Parquet file or one Polars frame."""
    import polars as pl
    from sqlglot import exp

    from roughsql.queries import build
    from roughsql.sources.source import Column

    is_frame = isinstance(source, pl.DataFrame)
    frame = source.lazy() if is_frame else pl.scan_parquet(source)
    schema = frame.collect_schema()
    kinds: Any = {pl.String: "text", pl.Boolean: "boolean", pl.Float64: "float", pl.Date: "date"}
    columns = tuple(
        Column(f"c{n}", name, "integer" if t.is_integer() else kinds.get(t, "other"), str(t))
        for n, (name, t) in enumerate(schema.items())
    )
    frame = frame.rename({c.name: c.key for c in columns})
    origins = {}
    if not is_frame:
        scan = exp.Anonymous(this="read_parquet", expressions=[build.text(str(source))])
        origins["duckdb"] = exp.Table(this=scan)
    if engine.name == "Polars":
        relation = engine.register(frame)
    elif is_frame:
        relation = engine.new_relation()
        engine.connection.register(relation, frame.collect().to_arrow())
    else:
        items = (build.named(c.name, c.key) for c in columns)
        relation = engine.view(build.select(*items, source=origins["duckdb"].copy()))
    return Source(engine, relation, columns, "the table", "source", origins)
