"""An explanation: rules are found on a sample, and then counted and fitted on the whole table."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np
from sqlglot import exp

from roughsql.columns.column import Column
from roughsql.common.progress import progress
from roughsql.dataset.dataset import Dataset
from roughsql.dataset.hints import about_source
from roughsql.dataset.weights import check_weights
from roughsql.explain.points import Patterns, fitted, unpacked
from roughsql.explain.question import COMMONEST, Question, ask, meets, text_of, unknown_rows
from roughsql.explain.result import Explanation, Outcome, ScoredRule
from roughsql.explain.sample import Labelled, steady
from roughsql.explain.study import LEAK, Findings, Study, alike
from roughsql.rules.condition import Condition
from roughsql.rules.training import Training
from roughsql.search.budget import Budget
from roughsql.trees import build

# For one outcome. The engine returns a row for each combination of them that occurs.
MOST_RULES = 20

Premise = tuple[Condition, ...]


def explain(
    data: Dataset,
    attributes: Sequence[Column],
    value: object,
    max_rules: int,
    keep: Collection[Column],
) -> Explanation:
    """Call it inside `Handle.call`."""
    if data.weight:
        check_weights(data.source, data.weight, whole=False)
    question = ask(data, value, min(COMMONEST, max_rules))
    unknown = unknown_rows(question)  # before columns are converted, which slows every query
    study = Study(question, attributes, keep)
    question, data = study.question, study.question.data
    findings = _without_leaks(study, _quotas(max_rules, len(question.targets)))
    learned = findings.learned
    premises = [[findings.conditions(draft) for draft in own] for own in learned.drafts]
    size = float(study.sizes.sum())

    progress.info("Counting the rules on the whole table")
    outcomes, rules = [], []
    for n, patterns in enumerate(_counted(study.labelled, premises)):
        # Points are pulled towards 0 by so much evidence, whatever the unit of the weights.
        scale = max(learned.cases, study.rows) / size
        points = fitted(Patterns(patterns.design, patterns.hits * scale, patterns.misses * scale))
        start, *each = (round(x, 2) + 0.0 for x in points.points.tolist())
        target, support = question.targets[n], float(study.sizes[n])
        outcome = Outcome(
            target.value, target.conditions, _count(support), support / size, learned.aucs[n], start
        )
        outcomes.append(outcome)
        own = _rules(data, outcome, premises[n], each, patterns)
        rules += sorted(own, key=lambda rule: (-rule.points, str(rule)))

    gains = findings.gains
    read = about_source(data, alike(data, attributes), round(size))
    notes = (*question.notes, *study.notes, *unknown, *read)
    return Explanation(
        decision=data.decision_name,
        rows=_count(size),
        weight=data.weight.name if data.weight else None,
        outcomes=tuple(outcomes),
        otherwise=_otherwise(question, len(study.sizes)),
        gains={column.name: gain for column, gain in gains.items()},
        rules=tuple(rules),
        accuracy=learned.accuracy,
        baseline_accuracy=learned.guessing,
        held_out=learned.held_out,
        set_aside={attributes[n].name: study.set_aside[n] for n in sorted(study.set_aside)},
        notes=notes,
        training=Training.of(data, alike(data, gains)),
        labels=Training.of(data, data.decisions),
        skips_unknown=question.skips_unknown,
    )


def _quotas(rules: int, outcomes: int) -> list[int]:
    return [max(1, min(MOST_RULES, (rules + n) // outcomes)) for n in reversed(range(outcomes))]


def _without_leaks(study: Study, quotas: Sequence[int]) -> Findings:
    leaks = study.leaks()
    study.set_aside.update(dict.fromkeys(leaks, LEAK))
    findings = study.learn(quotas, Budget())
    if leaks and len(study.question.others) > 1 and not findings.learned.gains:
        # It settles one value of several, and nothing else bears on that value: a plain rule.
        for n in leaks:
            del study.set_aside[n]
        return study.learn(quotas, Budget())
    return findings


def _counted(labelled: Labelled, premises: Sequence[Sequence[Premise]]) -> Iterator[Patterns]:
    """For each outcome, the table's rows by the rules that they meet. Few rules take one pass."""
    batches: list[list[int]] = [[]]
    for n, own in enumerate(premises):
        if sum(len(premises[m]) for m in batches[-1]) + len(own) > MOST_RULES:
            batches.append([])
        batches[-1].append(n)
    data = labelled.data
    for batch in batches:
        every = [premise for n in batch for premise in premises[n]]
        flags = [build.case((meets(data, p), 1 << n), otherwise=0) for n, p in enumerate(every)]
        rows = labelled.rows(build.named(build.fold(exp.Add, flags or [0]), "code"))
        keys = ["code", "label"]
        query = build.select(*keys, *labelled.totals(), source=rows, group=keys, order=keys)
        code, label, _, size = (np.asarray(array) for array in data.engine.arrays(query))
        size = steady(size)
        for n in batch:
            design = unpacked(code, len(premises[n]))
            yield Patterns(design, size * (label == n), size * (label != n))
            code = code >> len(premises[n])


def _rules(
    data: Dataset,
    outcome: Outcome,
    premises: Sequence[Premise],
    points: Sequence[float],
    patterns: Patterns,
) -> Iterator[ScoredRule]:
    design, hits, misses = patterns
    for n, premise in enumerate(premises):
        support, matched = float(hits @ design[:, n + 1]), float((hits + misses) @ design[:, n + 1])
        yield ScoredRule(
            conditions=premise,
            decision=outcome.value,
            support=_count(support),
            matched=_count(matched),
            confidence=support / matched,
            coverage=support / outcome.support,
            lift=support / matched / outcome.baseline,
            target=data.decision_name,
            outcome=outcome.conditions,
            points=points[n],
        )


def _otherwise(question: Question, labels: int) -> object:
    """The prediction for a row that is likelier to have none of the outcomes."""
    first = question.targets[0]
    if first.is_comparison:
        return False
    if len(question.others) == 1:
        return question.others[0].value
    if labels == len(question.targets) or not isinstance(first.value, str | tuple):
        return None
    return "other" if question.targets[1:] else f"not {text_of(first.value)}"


def _count(weight: float) -> Any:
    return int(weight) if weight.is_integer() else weight
