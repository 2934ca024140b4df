"""All reducts of public tables, and how often the default reduct is a shortest one."""

from __future__ import annotations

import random
from functools import partial

from bench import checks
from bench.datasets import Dataset
from bench.report import Results, Target
from bench.run import Run

# Seconds. The first two are half of what Rseslib took on a two-core machine.
TARGETS = {"mushroom": 1.85, "kr-vs-kp": 4.8, "dermatology": 20, "letter": 20, "student-mat": None}
BUDGET = {"timeout": 110, "limit": None}


def check_all(known: checks.Answer, table: Dataset, answer: checks.Answer) -> None:
    """The list has the known counts and core, and a sample of it are reducts."""
    checks.require(answer["complete"], "the list is incomplete")
    found = [frozenset(reduct) for reduct in answer["reducts"]]
    checks.same("the number of reducts", len(found), known["reducts"])
    checks.same("the number of distinct reducts", len(set(found)), known["reducts"])
    lengths = [len(reduct) for reduct in found]
    checks.same("the least length", min(lengths), known["shortest"])
    checks.same("the number of shortest", lengths.count(min(lengths)), known["shortest_count"])
    checks.same("what they share", set(frozenset.intersection(*found)), set(known["core"]))
    for reduct in random.Random(0).sample(found, min(4, len(found))):
        checks.reduct(table, {"reduct": sorted(reduct)})


def suite(run: Run) -> Results:
    listed = [table for table in run.public() if "shortest" in run.expected[table.name]]
    for table in listed if run.operations(["reducts"]) else ():
        if table.name not in TARGETS:
            continue
        known, target = run.expected[table.name], TARGETS[table.name]
        for engine in run.engines():
            check = partial(check_all, known)
            ours = run.ours("reducts", table, engine, check, arguments=BUDGET)
            row = {
                "table": str(table),
                "engine": engine,
                "reducts": known["reducts"],
                "seconds": Target(ours.seconds, "<", target) if target else ours.seconds,
                "GB": ours.gigabytes,
            }
            yield "All reducts", {**row, "problem": ours.problem} if ours.problem else row

    # The answer does not depend on the engine, so one is enough.
    for engine in run.engines()[:1] if listed and run.operations(["reduct"]) else ():
        longer = []
        for table in listed:
            ours = run.ours("reduct", table, engine, once=True)
            if ours.size != (least := run.expected[table.name]["shortest"]):
                longer.append(f"{table.name} ({ours.problem or ours.size} for {least})")
        row = {
            "engine": engine,
            "tables": len(listed),
            "% as short as the shortest": Target(100 * (1 - len(longer) / len(listed)), "≥", 95),
            "longer on": ", ".join(longer) or None,
        }
        yield "The length of the default reduct", row
