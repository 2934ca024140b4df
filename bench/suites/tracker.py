"""A batch of changes to a tracked table, against computing the core afresh."""

from __future__ import annotations

import os
import shutil
import tempfile
from dataclasses import replace
from itertools import product
from pathlib import Path

from bench import checks
from bench.datasets import Dataset
from bench.measure import Measurement
from bench.report import Results, Target
from bench.run import M, Options, Run

BATCHES = (1, 1000, 100_000)
JOBS = {"python": "tracker:apply", "cli": "tracker:command"}


def split(table: Dataset, rows: int) -> tuple[str, Dataset]:
    """A file of evenly spaced rows, and the table without them."""
    step = table.rows // rows
    picked = f"file_row_number % {step} = 0 AND file_row_number < {step * rows}"
    batch = replace(table, where=picked).export(f"-batch{rows}.parquet")
    return batch, replace(table, where=f"NOT ({picked})")


def recount(run: Run, table: Dataset, interface: str) -> Measurement:
    if interface == "python":
        return run.ours("core", table, "duckdb")
    command = ["core", "--json"]
    return run.measure("commands:roughsql", table, checks.core, engine="duckdb", command=command)


def suite(run: Run) -> Results:
    """Each batch is deleted from a copy of the new state, and then put back."""
    first: dict[tuple[object, ...], float] = {}

    def growth(seconds: float, *kind: object) -> float | None:
        """Against the smallest table of the same shape."""
        if kind in first:
            return seconds / first[kind]
        first[kind] = seconds
        return None

    for table in run.generated(["planted", "duplicated", "binary"], M, 10 * M):
        full = {interface: recount(run, table, interface) for interface in run.interface}
        with tempfile.TemporaryDirectory(dir=run.data) as folder:
            state = Path(folder) / "state"
            common: Options = {"state": str(state), "tiny": run.tiny, "once": True, "cap": 600}
            init = run.measure("tracker:init", table, checks.core, **common)
            row = {
                "table": str(table),
                "init": init,
                "full core": full[run.interface[0]],
                "GB": init.gigabytes,
                "state MB": None if init.problem else state.stat().st_size / 10**6,
                "Parquet MB": Path(table.path).stat().st_size / 10**6,
                "growth": growth(init.seconds, table.name),
            }
            yield "Starting to track", row
            if init.problem:
                continue
            for interface, rows in product(run.interface, (n for n in BATCHES if n < table.rows)):
                batch, rest = split(table, rows)
                copy = shutil.copy(state, Path(folder) / "copy")
                os.sync()  # or the batch's commit would wait for the copy to reach the disk
                for operation, after in ("delete", rest), ("insert", table):
                    options = {**common, "state": str(copy), "operation": operation, "batch": batch}
                    ours = run.measure(JOBS[interface], after, checks.core, **options)
                    speedup = full[interface].seconds / ours.seconds
                    targeted = rows == 1000 and table.rows >= 10 * M
                    row = {
                        "table": str(table),
                        "interface": interface,
                        "batch": f"{operation} {rows:,}",
                        "with open and close": ours,
                        "GB": ours.gigabytes,
                        "full core": full[interface],
                        "times faster": Target(speedup, "≥", 10) if targeted else speedup,
                        "growth": growth(ours.seconds, table.name, interface, operation, rows),
                    }
                    yield "The first batch after opening, against a full core", row
