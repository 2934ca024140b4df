"""Large tables, in units of one DISTINCT scan, and counts against hand-written SQL."""

from __future__ import annotations

from collections.abc import Iterator

from bench import checks, facts, shapes
from bench.datasets import Dataset, quoted
from bench.measure import Measurement
from bench.report import Results, Target
from bench.run import M, Run

SCANS = {"reduct": 1.2, "core": 1.2, "shortest": 10}


def by_hand(table: Dataset, operation: str) -> Iterator[str]:
    """Exact queries whose last value is the size of the positive region. The quickest counts."""
    source, columns = "read_parquet($path)", quoted(*table.attributes)
    yield f"""
        SELECT sum(n), count(*), coalesce(sum(n) FILTER (NOT mixed), 0) FROM (
            SELECT count(*) AS n, {facts.mixed(table)} AS mixed FROM {source} GROUP BY {columns})"""
    if operation == "region-count":  # group only the rows that a hash cannot clear
        rows = f"({facts.suspects(table, source, table.attributes)})"
        conflicts = facts.count_conflicts(table, rows, table.attributes)
        yield f"SELECT (SELECT count(*) FROM {source}) - ({conflicts})"


def best_by_hand(run: Run, table: Dataset, operation: str) -> Measurement:
    def check(table: Dataset, answer: checks.Answer) -> None:
        checks.positive_region(table, {"count": answer["values"][-1]})

    tried = [run.measure("baselines:query", table, check, sql=q) for q in by_hand(table, operation)]
    return min(tried, key=lambda result: (bool(result.problem), result.elapsed))


def suite(run: Run) -> Results:
    for table in run.generated([*shapes.MAIN, "zipf-24"], 10 * M):
        for operation in run.operations(SCANS):
            if operation == "shortest" and table.name != "planted":
                continue
            for engine in run.engines():
                scan, ours = run.scan(table), run.ours(operation, table, engine)
                row = {
                    "table": str(table),
                    "operation": operation,
                    "engine": engine,
                    "time": ours,
                    "one scan": scan,
                    "scans": Target(ours.seconds / scan.seconds, "≤", SCANS[operation]),
                    "GB": Target(ours.gigabytes, "<", 2),
                    "attributes": ours.size,
                }
                yield "Reduct and core against one DuckDB SELECT DISTINCT *", row
        for operation in run.operations(["summary", "region-count"]):
            hand = best_by_hand(run, table, operation)
            for engine in run.engines():
                ours = run.ours(operation, table, engine)
                row = {
                    "table": str(table),
                    "operation": operation,
                    "engine": engine,
                    "time": ours,
                    "by hand": hand,
                    "ratio": Target(ours.seconds / hand.seconds, "≤", 1.3),
                    "GB": ours.gigabytes,
                }
                yield "Counts against hand-written DuckDB SQL", row
