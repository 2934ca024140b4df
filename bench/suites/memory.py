"""Under a memory limit: 10M rows in 500MB, and 100M rows in 2GB against 10M."""

from __future__ import annotations

from itertools import product

from bench import shapes
from bench.report import Results, Target
from bench.run import M, Run


def suite(run: Run) -> Results:
    """With --rows N, the sizes are N and ten times N."""
    operations = run.operations(["reduct", "core", "conflicts"])
    for table in run.generated(shapes.MAIN, 10 * M):
        for operation, engine in product(operations, run.engines()):
            ours = run.ours(operation, table, engine, memory_limit="500MB", once=True)
            row = {
                "table": str(table),
                "operation": operation,
                "engine": engine,
                "time": ours,
                "GB": Target(ours.gigabytes, "<", 1),
            }
            yield "With a memory limit of 500MB", row

    # These take minutes, so by default only the hardest shape is run.
    for table in run.generated(["noisy"], 10 * M):
        for operation, engine in product(operations, run.engines()):
            large = run.generate(table.name, 10 * table.rows)
            tenth, ours = (
                run.ours(operation, size, engine, memory_limit="2GB", once=True, cap=600)
                for size in (table, large)
            )
            row = {
                "table": str(large),
                "operation": operation,
                "engine": engine,
                "time": ours,
                "a tenth of the rows": tenth,
                "growth": Target(ours.seconds / tenth.seconds, "≤", 15),
                "GB": Target(ours.gigabytes, "<", 3),
            }
            yield "With a memory limit of 2GB", row
