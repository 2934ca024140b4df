"""One run of the bench: what the options select, and the measurements that suites share."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import duckdb

from bench import checks, shapes
from bench.datasets import Dataset
from bench.measure import CAPS, GB, REFUSED, Measurement, measure

EMBEDDED = ("duckdb", "polars")
M = 10**6

Options = dict[str, Any]


def note(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


@dataclass
class Run:
    """The fields are the command line's options. A choice of None leaves each suite's own."""

    data: Path
    tables: Path
    shape: list[str] | None
    rows: list[int] | None
    engine: list[str] | None
    operation: list[str] | None
    interface: list[str]
    other_rows: int
    peer_python: str | None
    repeat: int
    time_cap: float | None
    memory_cap: float
    faults: list[str] = field(default_factory=list)
    _scans: dict[Dataset, Measurement] = field(default_factory=dict)

    def sizes(self, *default: int) -> list[int]:
        return sorted(self.rows or default)

    def engines(self, possible: Iterable[str] = EMBEDDED) -> list[str]:
        return [name for name in possible if name in (self.engine or [name])]

    def operations(self, possible: Iterable[str]) -> list[str]:
        return [name for name in possible if name in (self.operation or [name])]

    def selects(self, name: str) -> bool:
        return name in (self.shape or [name])

    def shapes(self, default: Iterable[str]) -> list[str]:
        return [name for name in self.shape or default if name in shapes.SHAPES]

    def generate(self, shape: str, rows: int) -> Dataset:
        if shape == "wide":  # 67 times the columns
            rows = max(rows // 10, min(rows, 1000))
        return Dataset.read(shape, shapes.generate(shape, rows, self.data), "d", self.data)

    def generated(self, names: Iterable[str], *sizes: int) -> Iterator[Dataset]:
        for shape in self.shapes(names):
            for rows in self.sizes(*sizes):
                yield self.generate(shape, rows)

    @cached_property
    def tiny(self) -> str:
        """The file to warm up on: numbers, text and NULLs, with few enough reducts to list."""
        path = self.data / "tiny.parquet"
        with shapes.creating(path) as draft, self.generate("noisy", 200).connect() as db:
            db.sql("SELECT a1, a2, a5, a7, a10, a18, d FROM t").write_parquet(str(draft))
        return str(path)

    @cached_property
    def expected(self) -> dict[str, Any]:
        """The known answers for the public tables."""
        path = self.tables / "expected.json"
        if not path.exists():
            note(f"Skipping the public tables: {path} is absent. Name their folder with --tables.")
            return {}
        return dict(json.loads(path.read_text()))

    def public(self) -> Iterator[Dataset]:
        for name in filter(self.selects, self.expected):
            path = self.tables / "tables" / f"{name}.parquet"
            if path.exists():
                yield Dataset.read(name, path, self.expected[name]["decision"], self.data)
            else:
                note(f"Skipping {name}: {path} is absent.")

    def measure(
        self,
        job: str,
        table: Dataset,
        check: checks.Check | None,
        *,
        cap: float = 120,
        once: bool = False,
        python: str = sys.executable,
        **arguments: Any,
    ) -> Measurement:
        """Time a function of `bench.jobs` on a table, and check its answer."""
        spec = {
            "name": job,
            "arguments": {**table.source, **arguments},
            "repeat": 1 if once else self.repeat,
        }
        result = measure(spec, python, self.data, self.time_cap or cap, self.memory_cap * GB)
        if check and not result.problem:
            try:
                check(table, result.answer)
            except checks.WrongAnswer as error:
                result = replace(result, problem=f"wrong: {error}")
            except (KeyError, duckdb.Error) as error:  # one such answer must not end a long run
                result = replace(result, problem=f"failed: cannot be checked, {error!r:.200}")
        what = [
            job,
            *arguments.get("command", ())[:1],
            *map(arguments.get, ("operation", "engine")),
        ]
        line = f"{table}: {' '.join(filter(None, what))}: {result}"
        note(line)
        if result.problem not in ("", REFUSED, *CAPS) and python == sys.executable:
            self.faults.append(line)
        return result

    def ours(
        self,
        operation: str,
        table: Dataset,
        engine: str,
        check: checks.Check | None = None,
        **options: Any,
    ) -> Measurement:
        """Time an operation through Python, from the file to its checked answer."""
        options |= {"operation": operation, "engine": engine, "tiny": self.tiny}
        return self.measure("api:answer", table, check or checks.BY_OPERATION[operation], **options)

    def scan(self, table: Dataset) -> Measurement:
        """The unit of time: one DuckDB SELECT DISTINCT * of the file."""
        if table not in self._scans:
            sql = "SELECT count(*) FROM (SELECT DISTINCT * FROM read_parquet($path))"
            self._scans[table] = self.measure("baselines:query", table, None, sql=sql)
        return self._scans[table]
