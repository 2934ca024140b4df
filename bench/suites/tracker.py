"""A batch of changes to a tracked table, against computing the core afresh."""

from __future__ import annotations

import math
import tempfile
from dataclasses import replace
from pathlib import Path

from bench import checks
from bench.datasets import Dataset
from bench.report import Results, Target
from bench.run import M, Options, Run

BATCHES = (1, 1000, 100_000)


def split(table: Dataset, rows: int) -> tuple[str, Dataset]:
    """A file of evenly spaced rows, and the table without them."""
    step = table.rows // rows
    picked = f"file_row_number % {step} = 0 AND file_row_number < {step * rows}"
    batch = replace(table, where=picked).export(f"-batch{rows}.parquet")
    return batch, replace(table, where=f"NOT ({picked})")


def suite(run: Run) -> Results:
    """Each batch is deleted and then put back, so that all meet the same table."""
    first: dict[tuple[object, ...], float] = {}

    def growth(seconds: float, *kind: object) -> float | None:
        """Against the smallest table of the same shape."""
        if kind in first:
            return seconds / first[kind]
        first[kind] = seconds
        return None

    for table in run.generated(["planted", "duplicated", "binary"], M, 10 * M):
        full = run.ours("core", table, "duckdb")
        with tempfile.TemporaryDirectory(dir=run.data) as folder:
            state = Path(folder) / "state"
            common: Options = {"state": str(state), "tiny": run.tiny, "once": True, "cap": 600}
            init = run.measure("tracker:init", table, checks.core, **common)
            row = {
                "table": str(table),
                "init": init,
                "full core": full,
                "GB": init.gigabytes,
                "state MB": None if init.problem else state.stat().st_size / 10**6,
                "Parquet MB": Path(table.path).stat().st_size / 10**6,
                "growth": growth(init.seconds, table.name),
            }
            yield "Starting to track", row
            for rows in () if init.problem else (n for n in BATCHES if n < table.rows):
                batch, rest = split(table, rows)
                for operation, after in ("delete", rest), ("insert", table):
                    options = {**common, "operation": operation, "batch": batch}
                    ours = run.measure("tracker:apply", after, checks.core, **options)
                    seconds = math.nan if ours.problem else ours.answer["seconds"]
                    speedup = full.seconds / seconds
                    targeted = rows == 1000 and table.rows >= 10 * M
                    row = {
                        "table": str(table),
                        "batch": f"{operation} {rows:,}",
                        "ms, with the core": 1000 * seconds,
                        "with open and close": ours,
                        "full core": full,
                        "times faster": Target(speedup, "≥", 10) if targeted else speedup,
                        "growth": growth(seconds, table.name, operation, rows),
                    }
                    yield "A batch against a full core", row
