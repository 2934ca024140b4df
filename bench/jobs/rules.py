"""Exact rules, and RuleClassifier beside Weka's JRip."""

from __future__ import annotations

import math
import re
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

import roughsql
from bench.jobs import Work
from bench.jobs.explain import weka, write_arff

# JRip is stopped once it has had this many times our fit, and a second: by then it has lost.
PATIENCE = 1.1
LONGEST = 60  # seconds, whatever our fit took


def exact(path: str, decision: str, tiny: str, engine: str) -> Work:
    """From the file to the rules, printed and as SQL."""

    def work(source: str = path, decision: str = decision) -> dict[str, Any]:
        start = time.perf_counter()
        with roughsql.table(source, decision, engine=engine) as table:
            rules = table.rules()
        finding = time.perf_counter() - start
        return {
            "finding": finding,
            "printed": str(rules),
            "branches": rules.to_sql("duckdb").count("WHEN "),
            "rules": len(rules),
            "covered": rules.covered,
        }

    work(tiny, "d")
    return work


def fit(path: str, decision: str, with_jrip: bool) -> Work:
    """Both are fitted on three quarters of the rows, from memory, and judged on the rest."""
    from roughsql.sklearn import RuleClassifier

    rows = pl.read_parquet(path)
    X, y = rows.drop(decision), rows[decision].rank("dense").to_numpy()
    fitted = np.random.RandomState(0).permutation(len(rows)) % 4 > 0
    RuleClassifier().fit(X[:50, :2], y[:50]).predict(X[:50, :2])

    def work() -> dict[str, Any]:
        ours, others = X.filter(fitted), X.filter(~fitted)
        start = time.perf_counter()
        model = RuleClassifier().fit(ours, y[fitted])
        fit_end = time.perf_counter()
        right = model.predict(others) == y[~fitted]
        found = {
            "fit": fit_end - start,
            "predict": time.perf_counter() - fit_end,
            "percent": 100 * right.mean(),
            "rules": len(model.rules_),
        }
        limit = min(1 + PATIENCE * found["fit"], LONGEST)
        return found | (jrip(X, y, fitted, limit) if with_jrip else {})

    return work


def jrip(X: pl.DataFrame, y: np.ndarray, fitted: np.ndarray, limit: float) -> dict[str, Any]:
    """The time that it reports for its fit, and its accuracy. If it is stopped, only the limit."""
    with tempfile.TemporaryDirectory() as folder:
        ours, others = write_arff(X, y, fitted, Path(folder))
        # Starting Java, and reading and scoring rows, take about as long for a trivial learner.
        start = time.perf_counter()
        weka("-t", ours, "-T", others, learner="ZeroR")
        try:
            printed = weka("-t", ours, "-T", others, timeout=limit + time.perf_counter() - start)
        except subprocess.TimeoutExpired:
            return {"jrip": limit, "stopped": True, "jrip percent": math.nan}
    [seconds] = re.findall(r"Time taken to build model: (\S+)", printed)
    _, percent = re.findall(r"Correctly Classified Instances +\d+ +(\S+)", printed)
    return {"jrip": float(seconds), "stopped": False, "jrip percent": float(percent)}
