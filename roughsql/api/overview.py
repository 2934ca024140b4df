"""Which answer `analyze` and `report` lead with: the exact one, or an explanation."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from roughsql.common.options import Search
from roughsql.errors import OptionError
from roughsql.reducts import exact
from roughsql.reducts.analysis import Analysis
from roughsql.report.overview import Overview

# An exact result says little if it settles a smaller share of the rows that chance would not.
WEAK_GAMMA = 0.5
EXPLAINING_RULES = 10  # as `explain` gives by default
FEWEST_ROWS = 50  # a smaller table can spare no rows to judge an explanation by


class Lead(NamedTuple):
    overview: Overview
    analysis: Analysis  # of the exact result that is shown, with what its searches have learned


def lead(analysis: Analysis, value: object = None) -> Lead:
    """With a `value`, its explanation leads whatever the exact result is."""
    from roughsql.binning.ordering import is_ordered
    from roughsql.explain import explain
    from roughsql.explain.study import IDENTIFIER, LEAK

    found, is_real = _exact(analysis)
    chosen = analysis.data.select(found.reduct.attributes)
    # `late` may be a mere cut of `arr_delay`. Then the other columns hold the answer.
    may_be_cut = len(chosen) == 1 and is_ordered(chosen[0])
    if value is None and ((is_real and not may_be_cut) or found.summary.rows < FEWEST_ROWS):
        return Lead(found, analysis)
    try:
        explanation = explain(analysis.data, analysis.attributes, value, EXPLAINING_RULES, ())
    except OptionError:  # no rule can spell the decision's values
        if value is not None:
            raise
        return Lead(found, analysis)
    if value is None and is_real:
        is_cut = explanation.set_aside.get(chosen[0].name) == LEAK and not explanation.outcomes[1:]
        if not (is_cut and explanation.rules):
            return Lead(found, analysis)
    rest = [c for c in analysis.attributes if explanation.set_aside.get(c.name) != IDENTIFIER]
    if value is None and not is_real and 0 < len(rest) < len(analysis.attributes):
        narrower = Analysis(analysis.data, rest, analysis.goal)
        hidden, is_real = _exact(narrower)
        if is_real:
            return Lead(replace(found, without_identifiers=hidden), narrower)
    return Lead(replace(found, explanation=explanation), analysis)


def _exact(analysis: Analysis) -> tuple[Overview, bool]:
    """The exact result, and whether it is a real dependency."""
    from roughsql.explain import by_chance

    data, universe = analysis.data, analysis.universe
    reduct = exact.reduct(analysis, Search(analysis.goal), (), None)
    chosen = analysis.positions(data.select(reduct.attributes))
    # A row with no classmate under the reduct has none under all attributes, so one pass serves.
    rest = universe.without_singletons(chosen)
    chance = by_chance(data, universe, rest, chosen, conflicts=bool(reduct.conflicting))
    found = Overview(analysis.summary(rest), exact.core(analysis), reduct, chance.only_a_key)
    # Below β = 1, a rare value gives an empty reduct, though its risk may differ between classes.
    needs_columns = bool(chosen) or found.summary.beta == 1
    is_strong = reduct.gamma - chance.gamma >= WEAK_GAMMA * (1 - chance.gamma)
    return found, needs_columns and is_strong and not chance.only_a_key
