"""Explanations of a noisy decision: a few rules whose points add up, judged on held-out rows."""

from roughsql.explain.chance import by_chance
from roughsql.explain.columns import noisy_reduct
from roughsql.explain.explaining import explain
from roughsql.explain.result import Explanation, Outcome, ScoredRule

__all__ = [
    "Explanation",
    "Outcome",
    "ScoredRule",
    "by_chance",
    "explain",
    "noisy_reduct",
]
