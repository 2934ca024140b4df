"""RuleClassifier against scikit-learn's decision tree, both with their defaults."""

from __future__ import annotations

import math
from statistics import fmean

from bench.report import Results, Target
from bench.run import Run

MOST_ROWS = 70_000


def suite(run: Run) -> Results:
    gaps = []
    for table in run.public():
        if table.rows > MOST_ROWS:
            continue
        ours = run.measure("accuracy:rules", table, None, once=True, cap=300)
        tree = run.measure("accuracy:tree", table, None, once=True, cap=300)
        our_score, tree_score = (m.answer.get("percent", math.nan) for m in (ours, tree))
        gaps.append(tree_score - our_score)
        row = {
            "table": str(table),
            "rules %": our_score,
            "tree %": tree_score,
            "points behind": gaps[-1],
            "rules' time": ours,
            "tree's time": tree,
        }
        yield "Ten-fold accuracy", row
    if scored := [gap for gap in gaps if not math.isnan(gap)]:
        row = {
            "tables": len(scored),
            "unfinished": Target(len(gaps) - len(scored), "≤", 0),
            "points behind the tree": Target(fmean(scored), "≤", 2),
        }
        yield "Ten-fold accuracy, on average", row
