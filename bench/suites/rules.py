"""Exact rules against the reduct, and RuleClassifier.fit against Weka's JRip.

--operation picks among its parts: rules and fit.
"""

from __future__ import annotations

from pathlib import Path

from bench import checks
from bench.datasets import Dataset
from bench.jobs.explain import WEKA
from bench.report import Results, Target
from bench.run import M, Run, note

MANY_ROWS = 20_000  # the public tables from here on take thousands of exact rules
# Unless --shape names them, tables are fitted only if their values number between these. With
# fewer, our fit takes well under a second. With more, as in covertype, the two take minutes.
FEWEST_VALUES, MOST_VALUES = 50_000, 20_000_000


def check_rules(table: Dataset, answer: checks.Answer) -> None:
    """Running so many rules as SQL would take longer than the suite."""
    checks.same("the number of rows covered", answer["covered"], checks.positive_rows(table))
    checks.same("the number of branches", answer["branches"], answer["rules"])


def exact(run: Run) -> Results:
    public = (table for table in run.public() if table.rows >= MANY_ROWS)
    for table in *public, *run.generated(["heavy-skew"], M):
        for engine in run.engine or ["duckdb"]:
            options = {"engine": engine, "tiny": run.tiny}
            reduct = run.measure("api:answer", table, None, operation="reduct", **options)
            ours = run.measure("rules:exact", table, check_rules, once=True, **options)
            row = {
                "table": str(table),
                "engine": engine,
                "rules": ours.answer.get("rules"),
                "finding them, s": ours.answer.get("finding"),
                "with text and SQL": ours,
                "reduct": reduct,
                "ratio": Target(ours.seconds / reduct.seconds, "≤", 5),
            }
            if "cli" in run.interface:
                command = ["rules", "--sql", "duckdb"]
                row["command, with SQL"] = run.measure(
                    "commands:roughsql", table, None, once=True, engine=engine, command=command
                )
            yield "Exact rules", row


def fit(run: Run) -> Results:
    if not (with_jrip := Path(WEKA).exists()):
        note(f"Skipping JRip: {WEKA} is absent. Debian's package is called weka.")
    for table in run.public():
        if not (run.shape or FEWEST_VALUES <= table.rows * len(table.attributes) <= MOST_VALUES):
            continue
        ours = run.measure("rules:fit", table, None, once=True, cap=300, with_jrip=with_jrip)
        row = {"table": str(table)}
        if found := ours.answer:
            row |= {
                "rules": found["rules"],
                "right, %": found["percent"],
                "predict, s": found["predict"],
                "fit, s": found["fit"],
            }
        if "jrip" in found:
            ratio = found["fit"] / found["jrip"]
            row |= {
                "JRip's, s": f"{'> ' * found['stopped']}{found['jrip']:.2f}",
                "ratio": Target(ratio, "<", 1) if found["jrip"] > 1 else ratio,
                "JRip right, %": found["jrip percent"],
            }
        yield "RuleClassifier, fitted on three quarters of the rows", row


def suite(run: Run) -> Results:
    parts = {"rules": exact, "fit": fit}
    for name in run.operations(parts):
        yield from parts[name](run)
