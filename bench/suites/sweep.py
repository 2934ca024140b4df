"""Every operation, by size and by shape, and the worst gaps among them.

Without --shape, planted runs at every size through both interfaces, and the others at 1M in Python.
"""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from heapq import nlargest
from itertools import product
from pathlib import Path

import pyarrow.parquet as pq

from bench import checks, shapes
from bench.datasets import Dataset
from bench.measure import Measurement
from bench.report import Results, Row
from bench.run import M, Options, Run

WORST = 10
COMMANDS = {
    "summary": ["summary"],
    "partition": ["partition", "--output"],
    "conflicts": ["regions", "--region", "conflicting", "--output"],
    "core": ["core"],
    "reduct": ["reduct"],
    "significance": ["significance"],
    "beta": ["beta"],
    "epsilon": ["reduct", "--epsilon", "auto"],
    "rules": ["rules", "--sql", "duckdb"],
}


def through_cli(run: Run, operation: str, table: Dataset, engine: str) -> Measurement:
    with tempfile.TemporaryDirectory(dir=run.data) as folder:
        written = Path(folder) / "output.parquet"
        writes = "--output" in COMMANDS[operation]

        def check(table: Dataset, answer: checks.Answer) -> None:
            answer = {"count": pq.read_metadata(written).num_rows} if writes else answer
            checks.BY_OPERATION[operation](table, answer)

        command = [*COMMANDS[operation], str(written) if writes else "--json"]
        options: Options = {"engine": engine, "command": command, "once": True}
        return run.measure("commands:roughsql", table, check, **options)


def cases(run: Run) -> Iterator[tuple[Dataset, list[str]]]:
    """Each table, with its interfaces."""
    for table in run.generated(["planted"], 1000, 100_000, M, 10 * M):
        yield table, run.interface
    if not run.shape:
        others = [name for name in (*shapes.MAIN, *shapes.OTHER) if name != "planted"]
        for table in run.generated(others, M):
            yield table, run.interface[:1]


def suite(run: Run) -> Results:
    gaps: list[Row] = []
    for table, interfaces in cases(run):
        scan = run.scan(table)
        for engine, interface in product(run.engines(), interfaces):
            case: Row = {"table": str(table), "engine": engine, "interface": interface}
            times = {}
            for operation in run.operations(COMMANDS):
                if interface == "cli":
                    ours = through_cli(run, operation, table, engine)
                else:
                    ours = run.ours(operation, table, engine, once=True)
                times[operation] = ours
                if (
                    table.rows >= 100_000
                    and interface == "python"
                    and (ours.capped or not ours.problem)
                ):
                    scans = ours.elapsed / scan.seconds
                    gaps.append({**case, "operation": operation, "time": ours, "scans": scans})
            yield "Every operation", {**case, "one scan": scan, **times}
    for row in nlargest(WORST, gaps, key=lambda row: row["scans"]):
        yield "The worst gaps, against one DuckDB SELECT DISTINCT *", row
