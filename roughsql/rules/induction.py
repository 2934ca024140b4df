"""From a table and some of its attributes to rules in the user's terms."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import cache
from itertools import chain
from math import nan

import numpy as np

from roughsql.columns.column import Column
from roughsql.common.arguments import argument, call
from roughsql.common.garbage import collecting_seldom
from roughsql.common.text import counted
from roughsql.dataset.dataset import Dataset
from roughsql.dataset.hints import about_columns, about_source
from roughsql.rules.bitsets import Test, members
from roughsql.rules.classes import fetch
from roughsql.rules.condition import Condition
from roughsql.rules.covering import NO_LABEL, Covering, Draft
from roughsql.rules.result import Rules
from roughsql.rules.rule import Rule
from roughsql.rules.training import Training

FEW_RULES = 20  # up to so many are quickly read, so narrow ones call for no advice


@collecting_seldom()
def induce(
    data: Dataset, attributes: Sequence[Column], beta: Fraction | None, min_support: int
) -> Rules:
    """With `beta` None, every class gets its majority decision."""
    classes = fetch(data, attributes).shuffled()
    covering = Covering(classes, beta, min_support)
    drafts = sorted(covering.rules(), key=_precedence)
    totals = classes.totals().tolist()
    size = sum(totals)

    predicted = np.full(len(classes), NO_LABEL)
    for draft in reversed(drafts):
        predicted[members(draft.classes)] = draft.decision
    unmatched = predicted == NO_LABEL
    default = int(classes.totals(unmatched if unmatched.any() else None).argmax())
    predicted[unmatched] = default
    right = int(classes.tally_size[predicted[classes.tally_class] == classes.tally_decision].sum())

    @cache
    def condition(test: Test) -> Condition:
        a, first, last = test
        column, values = attributes[a], classes.values[a]
        if column not in data.cuts:
            return Condition(column.name, values[first])
        if first >= classes.bins[a]:
            return Condition(column.name, None if values[first] is None else nan)
        return Condition.within(column.name, data.cuts[column], first, last)

    rules = tuple(
        Rule(
            conditions=tuple(map(condition, draft.tests)),
            decision=classes.decisions[draft.decision],
            support=draft.support,
            matched=draft.matched,
            confidence=draft.support / draft.matched,
            coverage=draft.support / totals[draft.decision],
            lift=draft.support * size / (draft.matched * totals[draft.decision]),
            target=data.decision_name,
        )
        for draft in drafts
    )
    tests = dict.fromkeys(chain.from_iterable(draft.tests for draft in drafts))
    used = {test.attribute for test in tests}
    complete = [] if data.required else [a for a in used if classes.values[a][-1] is not None]
    values = [(condition(test).value, attributes[test.attribute]) for test in tests]
    for code in sorted({default, *(draft.decision for draft in drafts)}):
        decision = classes.decisions[code]
        values += zip(decision if data.decisions[1:] else [decision], data.decisions, strict=True)
    training = Training.of(
        data,
        (attributes[a] for a in sorted(used)),
        values=values,
        complete={attributes[a] for a in complete},
    )
    undecided = int(covering.sizes[unmatched & (covering.labels == NO_LABEL)].sum())
    notes = [*_advice(rules, undecided), *about_source(data, attributes, size)]
    if _are_thin(rules):  # an identifier or a measurement is the usual cause
        notes += about_columns(data, attributes, classes.values, size, size)
    return Rules(
        rules=rules,
        default=classes.decisions[default],
        attributes=tuple(column.name for column in attributes),
        decision=data.decision_name,
        beta=beta,
        min_support=min_support,
        rows=size,
        covered=int(covering.sizes[~unmatched].sum()),
        accuracy=right / size,
        baseline_accuracy=max(totals) / size,
        notes=tuple(notes),
        training=training,
        labels=Training.of(data, data.decisions),
    )


def _precedence(draft: Draft) -> tuple[object, ...]:
    # Fractions are slow to compare, so the usual confidence of 1 is an integer.
    confidence = 1 if draft.support == draft.matched else Fraction(draft.support, draft.matched)
    return -confidence, -draft.support, len(draft.tests), draft.tests, draft.decision


def _are_thin(rules: Sequence[Rule]) -> bool:
    """Whether they are many, and most rest on one or two rows."""
    return len(rules) > FEW_RULES and 2 * sum(rule.support <= 2 for rule in rules) > len(rules)


def _advice(rules: Sequence[Rule], undecided: int) -> Iterator[str]:
    if undecided:
        yield (
            f"No rule covers {counted(undecided, 'row')} whose classes have no decision that "
            f"reaches β. Lower {argument('beta')}, or give each class its commonest decision with "
            f"{argument('majority', True)}."
        )
    if _are_thin(rules):
        yield (
            "Most rules rest on one or two rows, so they will say little about new ones. "
            f"{call('explain')} finds a few that hold on rows that were not fitted."
        )
