"""Every operation, shape, size, engine and interface, slowest first: for finding gaps.

The whole of it takes hours. Narrow it with --operation, --shape, --rows, --engine and --interface.
"""

from __future__ import annotations

import tempfile
from itertools import product
from pathlib import Path

import pyarrow.parquet as pq

from bench import checks, shapes
from bench.datasets import Dataset
from bench.measure import Measurement
from bench.report import Results
from bench.run import Options, Run

TITLE = "Every operation, against one DuckDB SELECT DISTINCT *"
COMMANDS = {
    "summary": ["summary"],
    "partition": ["partition", "--output"],
    "region-write": ["regions", "--region", "positive", "--output"],
    "core": ["core"],
    "reduct": ["reduct"],
    "significance": ["significance"],
    "beta": ["beta"],
    "epsilon": ["reduct", "--epsilon", "auto"],
    "rules": ["rules"],
}


def through_cli(run: Run, operation: str, table: Dataset, engine: str) -> Measurement:
    with tempfile.TemporaryDirectory(dir=run.data) as folder:
        written = Path(folder) / "output.parquet"
        writes = "--output" in COMMANDS[operation]

        def check(table: Dataset, answer: checks.Answer) -> None:
            answer = {"count": pq.read_metadata(written).num_rows} if writes else answer
            checks.BY_OPERATION[operation](table, answer)

        command = [*COMMANDS[operation], str(written) if writes else "--json"]
        options: Options = {"engine": engine, "command": command, "once": True, "cap": 60}
        return run.measure("commands:roughsql", table, check, **options)


def suite(run: Run) -> Results:
    for table in run.generated([*shapes.MAIN, *shapes.OTHER], 1000, 100_000):
        for operation, engine, interface in product(
            run.operations(COMMANDS), run.engines(), run.interface
        ):
            if interface == "cli":
                ours = through_cli(run, operation, table, engine)
            else:
                ours = run.ours(operation, table, engine, once=True, cap=60)
            scan = run.scan(table)
            row = {
                "table": str(table),
                "operation": operation,
                "engine": engine,
                "interface": interface,
                "time": ours,
                "one scan": scan,
                "scans": ours.seconds / scan.seconds,
                "GB": ours.gigabytes,
            }
            yield TITLE, row
