"""roughsql through Python."""

from __future__ import annotations

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

import roughsql
from bench.jobs import Work

Answer = dict[str, Any]


def written(rows: Any) -> Answer:
    with tempfile.TemporaryDirectory() as folder:
        rows.write(path := Path(folder) / "rows.parquet")
        return {"count": pq.read_metadata(path).num_rows}


OPERATIONS: dict[str, Callable[..., Answer]] = {
    "analyze": lambda t: t.analyze().to_dict(),
    "summary": lambda t: t.summary().to_dict(),
    "partition": lambda t: written(t.partition()),
    "region-count": lambda t: {"count": t.positive_region().count()},
    "conflicts": lambda t: written(t.conflict_set()),
    "core": lambda t: t.core().to_dict(),
    "reduct": lambda t: t.reduct().to_dict(),
    "shortest": lambda t, **budget: t.reduct(shortest=True, **budget).to_dict(),
    "reducts": lambda t, **budget: t.reducts(**budget).to_dict(),
    "significance": lambda t: t.significance().to_dict(),
    "beta": lambda t: t.beta_profile().to_dict(),
    "epsilon": lambda t: t.reduct(epsilon="auto").to_dict(),
    "rules": lambda t: {"sql": t.rules().to_sql("duckdb")},
    "cuts": lambda t: {"cuts": {name: cuts.points for name, cuts in t.cuts.items()}},
}


def answer(
    path: str,
    decision: str,
    operation: str,
    tiny: str,
    arguments: Answer | None = None,
    **options: Any,
) -> Work:
    """`arguments` go to the operation, `options` to `table`. `tiny` is the table to warm up on."""

    def work(source: str = path, decision: str = decision) -> Answer:
        with roughsql.table(source, decision, **options) as table:
            return OPERATIONS[operation](table, **arguments or {})

    work(tiny, "d")
    return work
