"""A file's cells as untouched text, parsed once and kept in DuckDB."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from sqlglot import exp

from roughsql.backends.duckdb import sql
from roughsql.backends.duckdb.engine import DuckDB
from roughsql.engine.names import keys
from roughsql.files.paths import is_gzip
from roughsql.trees import build
from roughsql.trees.build import Node, op

NO_NAME = "has no name"  # such a column is left out altogether if it is empty too
SMALL_FILE = 4_000_000  # bytes; up to here the cells stay in memory
_COLUMNS_OF_A_SMALL_FILE = 1_000  # a wider one may be larger: Parquet is slow for short columns
_SAMPLE = 20_000  # rows that show which columns to store as integers
_WIDE = 300  # columns; beyond, planning a check for each costs more than it saves
_ROW_GROUP = 122_880  # DuckDB's own
_BYTES_A_CELL = 400  # while a row group is written, with room for several threads


@dataclass(frozen=True)
class Cells:
    relations: tuple[str, ...]  # where they are stored, then any views, each of the one before
    names: Sequence[str]
    file: Path | None  # where they are stored, unless in memory
    origin: Node | None  # the same cells from the user's file, under `sql_names(names)`
    integers: frozenset[int] = frozenset()  # columns stored as the integers that they spell
    notes: tuple[str, ...] = ()
    delimiter: str = ","
    asides: Mapping[int, str] = field(default_factory=dict)  # each column's `Column.aside`
    weight: int | None = None  # the column of the rows' weights
    is_json: bool = False  # each cell is a JSON value, with its quotes

    @property
    def relation(self) -> str:
        """The cells, in the columns c0, c1, …."""
        return self.relations[-1]


def parse(
    parser: DuckDB,
    rows: Node,
    names: Sequence[str],
    paths: Sequence[Path],
    may_be_integers: Sequence[int] = (),
) -> Cells:
    """Run the table or query that reads `paths`, and keep its cells."""
    columns = keys(len(names))
    source = sql.renamed(rows, columns)
    size = sum(path.stat().st_size * (10 if is_gzip(path) else 1) for path in paths)
    small = SMALL_FILE * max(1, len(names) / _COLUMNS_OF_A_SMALL_FILE)
    if size <= small and not parser.resources.memory_bytes:
        return Cells((parser.materialise(build.select(source=source)),), names, None, rows)

    # Typing integers on the way saves a second copy. The first rows guide; every row is checked,
    # and one that does not fit keeps its text in a last column, `misfit`.
    integers = _integers_at_first(parser, source.copy(), [columns[n] for n in may_be_integers])
    items = [build.named(f"{key}_0" if key in integers else key, key) for key in columns]
    if integers:
        casts = (build.named(_integer(key), f"{key}_0") for key in integers)
        source = build.select(exp.Star(), *casts, source=source)
        items.append(build.named(_misfit(integers), "misfit"))
    file = write_parquet(parser, build.select(*items, source=source), len(names))
    stored = parser.view(build.select(*columns, source=sql.scan_staged(file)))
    parser.owned_files[stored] = file
    misfits = build.select(build.count("misfit"), source=sql.scan_staged(file))
    if not integers or parser.rows(misfits) == [(0,)]:
        return Cells((stored,), names, file, rows, frozenset(map(columns.index, integers)))
    for n, key in enumerate(integers):
        kept = sql.apply("JSON_EXTRACT_STRING", "misfit", n)
        spelled = build.case((build.is_null("misfit"), build.as_text(key)), otherwise=kept)
        items[columns.index(key)] = build.named(spelled, key)
    as_text = parser.view(build.select(*items[:-1], source=sql.scan_staged(file)))
    return Cells((stored, as_text), names, file, rows)


def _integer(key: str) -> Node:
    return build.try_cast(key, exp.DType.BIGINT)


def _spells(key: str, integer: build.Term) -> Node:
    return op(exp.NullSafeEQ, build.as_text(integer), key)


def _misfit(integers: Sequence[str]) -> Node:
    """The cells as a JSON array, unless each is exactly the spelling of its integer, `<key>_0`."""

    def is_short(key: str) -> Node:
        """One digit or two, as most codes have, need not be spelled again to be sure."""
        digits = op(exp.Add, build.cast(op(exp.GT, f"{key}_0", 9), exp.DType.BIGINT), 1)
        return op(exp.NullSafeEQ, sql.apply("STRLEN", key), digits)

    short = build.fold(exp.And, list(map(is_short, integers)))
    exact = build.fold(exp.And, [_spells(key, f"{key}_0") for key in integers])
    cells = build.as_text(build.call("JSON_ARRAY", *integers))
    return build.case((short, exp.Null()), (exact, exp.Null()), otherwise=cells)


def _integers_at_first(parser: DuckDB, rows: Node, columns: Sequence[str]) -> list[str]:
    """The columns whose first rows are integers."""
    if not 0 < len(columns) <= _WIDE:
        return []
    tests = (
        build.op(
            exp.And,
            sql.apply("BOOL_AND", _spells(key, _integer(key))),
            op(exp.GT, build.count(key), 0),
        )
        for key in columns
    )
    [found] = parser.rows(build.select(*tests, source=build.select(source=rows, limit=_SAMPLE)))
    return list(itertools.compress(columns, found))


def write_parquet(parser: DuckDB, query: exp.Query, width: int) -> Path:
    """Write a result to the scratch folder, in row groups that fit the memory limit."""
    budget = min(parser.resources.memory_bytes or 2**31, 2**31)
    rows = min(max(budget // (width * _BYTES_A_CELL), 2048), _ROW_GROUP)
    path = parser.new_file()
    parser.run(query, lambda r: r.write_parquet(str(path), row_group_size=rows, use_tmp_file=False))
    return path
