"""A file's cells as untouched text, parsed once and kept in DuckDB."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sqlglot import exp

from roughsql.engines.base import Engine
from roughsql.engines.duckdb import DuckDB
from roughsql.queries import build
from roughsql.queries.build import Node
from roughsql.sources import sql
from roughsql.sources.names import keys
from roughsql.sources.paths import is_gzip
from roughsql.sources.staging import new_file, scan_staged

SMALL_FILE = 4_000_000  # bytes; up to here the cells stay in memory
_ROW_GROUP = 122_880  # DuckDB's own
_BYTES_A_CELL = 400  # while a row group is written, with room for several threads


@dataclass(frozen=True)
class Cells:
    relation: str  # with the text columns c0, c1, …
    names: Sequence[str]
    file: Path | None  # where `relation` is kept, unless in memory
    origin: Node | None  # the same cells from the user's file, under `sql_names(names)`
    notes: tuple[str, ...] = ()
    delimiter: str = ","
    optional: frozenset[int] = frozenset()  # unnamed columns, left out if they are empty
    nominal: frozenset[int] = frozenset()  # columns that the file declares not to be numbers
    is_json: bool = False  # each cell is a JSON value, with its quotes

    def release(self, parser: DuckDB) -> None:
        parser.drop(self.relation)
        if self.file:
            self.file.unlink()


def parse(parser: DuckDB, rows: Node, names: Sequence[str], paths: Sequence[Path]) -> Cells:
    """Run the table or query that reads `paths`, and keep its cells."""
    query = build.select(source=sql.renamed(rows, keys(len(names))))
    size = sum(path.stat().st_size * (10 if is_gzip(path) else 1) for path in paths)
    if size <= SMALL_FILE and not parser.resources.memory_bytes:
        return Cells(parser.materialise(query), names, None, rows)
    file = write_parquet(parser, query, len(names), parser)
    return Cells(parser.view(build.select(source=scan_staged(file))), names, file, rows)


def write_parquet(parser: DuckDB, query: exp.Query, width: int, owner: Engine) -> Path:
    """Write a result to `owner`'s scratch folder, in row groups that fit the memory limit."""
    budget = min(parser.resources.memory_bytes or 2**31, 2**31)
    rows = min(max(budget // (width * _BYTES_A_CELL), 2048), _ROW_GROUP)
    path, text = new_file(owner), parser.sql(query)
    with parser.running(text):
        parser.lazy(text).write_parquet(str(path), row_group_size=rows, use_tmp_file=False)
    return path
