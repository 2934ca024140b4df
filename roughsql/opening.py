"""`roughsql.table`: from whatever a user has to a decision table."""

from __future__ import annotations

import fnmatch
import os
from collections.abc import Iterable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from roughsql.dataset import Dataset, Names
from roughsql.engines.base import Resources
from roughsql.errors import OptionError, unknown
from roughsql.sources import open_source
from roughsql.sources.options import ReadOptions
from roughsql.tables import Table

MISSING = ("value", "drop")


def table(
    source: Any,
    decision: str,
    *,
    attributes: Names | None = None,
    exclude: Names = (),
    engine: str | None = None,
    connection: Any = None,
    bins: Any = None,
    missing: str = "value",
    na: str | Iterable[str] = (),
    header: bool | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    skip: int | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    memory_limit: str | int | None = None,
    threads: int | None = None,
    temp_directory: str | os.PathLike[str] | None = None,
) -> Table:
    """Open a decision table. Its rows stay in the engine.

    `source` is a path, glob or folder; a Polars, pandas, Arrow or Spark frame; a DuckDB relation;
    or, with `connection`, a table's name or a SELECT. Every column but `decision` and those in
    `exclude` is an attribute, unless `attributes` names them. docs/reference.md has the rest.
    """
    if missing not in MISSING:
        raise unknown("way to treat missing values", missing, MISSING)
    decision, exclude = str(decision), _strings(exclude)
    attributes = None if attributes is None else _strings(attributes)
    reading = ReadOptions(
        header=header,
        delimiter=delimiter,
        decimal=decimal,
        skip=skip,
        encoding=encoding,
        sheet=sheet,
        na=_strings(na),
        expected=(decision, *(attributes or ()), *exclude),
    )
    resources = Resources(memory_limit, threads, temp_directory)
    opened = open_source(source, engine, connection, resources, reading)
    with ExitStack() as on_failure:
        on_failure.callback(opened.engine.close)
        data = Dataset.of(opened, decision, attributes, exclude)
        if missing == "drop":
            data = data.without_incomplete_rows()
        if bins is not None:
            from roughsql.binning import discretise

            data = data.binned(discretise(data, bins))
        on_failure.pop_all()
    read = source if connection is None else connection
    path = Path(read).expanduser().absolute() if isinstance(read, str | os.PathLike) else None
    return Table(data, partial(_protect, path))


def _strings(given: Names | None) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(map(str, () if given is None else given))


def _protect(source: Path | None, output: Path) -> None:
    """Refuse an output that would replace the source, or become a part of it."""
    if source is None:
        return
    source, output = Path(os.path.realpath(source)), Path(os.path.realpath(output.expanduser()))
    in_glob = len(output.parts) == len(source.parts) or "**" in source.parts
    if output.is_relative_to(source) or (in_glob and fnmatch.fnmatch(str(output), str(source))):
        raise OptionError(f"Writing {str(output)!r} would change the source. Choose another path.")
