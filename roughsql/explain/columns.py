"""Where explanations meet reducts: one that allows for noise."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from roughsql.columns.column import Column
from roughsql.common.arguments import argument
from roughsql.common.text import listed
from roughsql.dataset.hints import about_source
from roughsql.explain.question import MOST_OUTCOMES, ask, unknown_rows
from roughsql.explain.study import Study, alike
from roughsql.reducts.analysis import Analysis
from roughsql.reducts.results import Reduct
from roughsql.reducts.steps import described
from roughsql.search.budget import Budget, Exhausted

RULES_AN_OUTCOME = 12


def noisy_reduct(
    analysis: Analysis, keep: Sequence[Column], timeout: float, measure_steps: bool | None
) -> Reduct:
    """The columns that matter to any value of the decision, up to the 64 commonest.

    Those in `keep` come first whatever they add. A column that gives the answer away matters like
    any other.
    """
    data, budget = analysis.data, Budget(timeout)
    analysis.positions(keep)  # refuses one that is not among the attributes
    question = ask(data, None, MOST_OUTCOMES, classes=MOST_OUTCOMES)
    study = Study(question, analysis.attributes, keep)
    findings = study.learn([RULES_AN_OUTCOME] * len(question.targets), budget, forced=True)
    learned, finished = findings.learned, _has_time(budget)
    chosen = analysis.positions(list(findings.gains))
    result = described(analysis, chosen, analysis.positive_rows(chosen), measure_steps)
    steps = zip(result.steps, findings.gains.values(), strict=True)

    notes = []
    if not finished:
        notes.append(
            f"NOT FINISHED: time ran out after {timeout:g} s, and further attributes "
            f"may help. Raise {argument('timeout')} to go on."
        )
    elif not chosen:
        notes.append("No attribute does better than chance on rows that were not fitted.")
    for reason in dict.fromkeys(study.set_aside.values()):
        names = (analysis.attributes[n].name for n, own in study.set_aside.items() if own == reason)
        notes.append(f"Not tried: {listed(names)} ({reason}).")
    if question.others or question.targets[0].is_comparison:  # it says which values were tried
        notes += question.notes
    notes += unknown_rows(question)
    read = study.question.data
    notes += about_source(read, alike(read, analysis.attributes), result.rows)
    return replace(
        result,
        steps=tuple(replace(step, auc_gain=gain) for step, gain in steps),
        epsilon="auto",
        accuracy=learned.accuracy,
        baseline_accuracy=learned.guessing,
        auc=sum(learned.aucs) / len(learned.aucs),
        proven=finished,
        notes=tuple(notes),
    )


def _has_time(budget: Budget) -> bool:
    try:
        budget.spend(0)
    except Exhausted:
        return False
    return True
