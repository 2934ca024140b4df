"""The tables that are measured, and how the bench's own SQL reads them."""

from __future__ import annotations

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import duckdb
import pyarrow.parquet as pq

from bench.shapes import abbreviate, creating


@dataclass(frozen=True)
class Dataset:
    name: str
    path: str
    decision: str
    attributes: tuple[str, ...]
    rows: int
    modified: int  # with the path, identifies the file to the cache of facts
    data: Path  # the folder for what is derived from it
    where: str = "true"  # the rows that count

    @classmethod
    def read(cls, name: str, path: Path, decision: str, data: Path) -> Dataset:
        attributes = tuple(column for column in pq.read_schema(path).names if column != decision)
        rows = pq.read_metadata(path).num_rows
        return cls(name, str(path), decision, attributes, rows, path.stat().st_mtime_ns, data)

    def __str__(self) -> str:
        rows = abbreviate(self.rows) if self.rows % 1000 == 0 else f"{self.rows:,}"
        return f"{self.name}, {rows} × {len(self.attributes):,}"

    @property
    def source(self) -> dict[str, str]:
        """What a job needs to open it."""
        return {"path": self.path, "decision": self.decision}

    def without(self, *attributes: str) -> list[str]:
        return [name for name in self.attributes if name not in attributes]

    @contextmanager
    def connect(self) -> Iterator[duckdb.DuckDBPyConnection]:
        """A DuckDB in which the table is called t."""
        with (
            tempfile.TemporaryDirectory(dir=self.data) as spill,
            duckdb.connect(config={"temp_directory": spill, "memory_limit": "8GB"}) as db,
        ):
            db.execute("SET enable_progress_bar = false")
            path = self.path.replace("'", "''")
            db.execute(f"CREATE VIEW t AS SELECT * FROM read_parquet('{path}') WHERE {self.where}")
            yield db

    def export(self, suffix: str) -> str:
        """The path of a copy of the rows, whose name ends in `suffix`: .csv or .parquet."""
        path = self.data / (Path(self.path).stem + suffix)
        if not path.exists():
            with creating(path) as draft, self.connect() as db:
                db.execute("COPY t TO ?", [str(draft)])
        return str(path)


def quoted(*names: str) -> str:
    return ", ".join('"' + name.replace('"', '""') + '"' for name in names)


def grouping(names: Iterable[str]) -> str:
    """A GROUP BY list. No attributes give one class."""
    return quoted(*names) or "NULL::INTEGER"
