"""The core, one exact reduct, and all of them."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from roughsql.columns.column import Column
from roughsql.common.arguments import argument, call
from roughsql.common.garbage import collecting_seldom
from roughsql.common.options import Search
from roughsql.common.text import counted
from roughsql.reducts import subsets
from roughsql.reducts.analysis import Analysis
from roughsql.reducts.results import Core, Reduct, Reducts
from roughsql.reducts.steps import described
from roughsql.reducts.witnesses import witnesses
from roughsql.search import enumeration, precision
from roughsql.search import reduct as searches
from roughsql.search.budget import Budget, collected
from roughsql.search.heuristics import HEURISTICS


def core(analysis: Analysis) -> Core:
    found = searches.core(analysis.judge)
    return Core(
        analysis.names(found),
        witnesses(analysis, analysis.universe.everything, found),
        analysis.data.decision_name,
        analysis.goal.preserve,
        analysis.goal.beta,
        analysis.notes,
    )


def reduct(
    analysis: Analysis, search: Search, keep: Sequence[Column], measure_steps: bool | None
) -> Reduct:
    goal, kept = analysis.goal, analysis.positions(keep)
    chosen, bound = _one(analysis, search, kept)
    proven, judge = bound == len(chosen), analysis.judge
    same_region = analysis.labelling.kind == "lower"
    positive = judge.positive_rows() if same_region else analysis.positive_rows(chosen)
    # Once time has run out, no pass is spent on what the user did not ask for.
    result = described(analysis, chosen, positive, measure_steps if proven else bool(measure_steps))
    if goal.monotone:
        result = replace(
            result,
            witnesses=witnesses(analysis, chosen, [a for a in chosen if a not in kept]),
            notes=(*result.notes, *_why_of_little_use(analysis, chosen)),
        )
    if not proven:
        result = replace(result, proven=False, notes=(not_proven(search, bound), *result.notes))
    elif goal.beta < 1 and goal.preserve not in ("generalized", "distribution"):
        ends = precision.interval(analysis.universe, chosen, goal.preserve, goal.beta)
        result = replace(result, beta_interval=ends)
    return replace(result, lower_bound=bound if search.shortest else None)


@collecting_seldom()
def reducts(
    analysis: Analysis, search: Search, keep: Sequence[Column], limit: int, ties: bool
) -> Reducts:
    goal, kept, budget = analysis.goal, analysis.positions(keep), Budget(search.timeout)
    judge = analysis.judge
    candidates: Iterator[Collection[int]]
    if ties:
        heuristic = HEURISTICS[search.heuristic or "positive"]
        candidates = enumeration.tied_reducts(judge, kept, heuristic, budget)
    elif goal.monotone:
        candidates = enumeration.all_reducts(judge, kept, budget)
    else:
        candidates = subsets.SubsetSearch(analysis, budget).minimal(kept)

    found, stopped = collected(candidates, limit, search.timeout)
    ordered = sorted(sorted(map(sorted, found)), key=len)
    useless = _why_of_little_use(analysis, []) if ordered == [[]] and goal.monotone else []
    named, notes = tuple(map(analysis.names, ordered)), (*stopped, *useless, *analysis.notes)
    return Reducts(named, not stopped, goal.preserve, goal.beta, ties, notes)


def _one(analysis: Analysis, search: Search, keep: list[int]) -> tuple[list[int], int]:
    """A set that preserves, and a lower bound that equals its length once it is proven."""
    budget = Budget(search.timeout)
    if not analysis.goal.monotone:
        found, bound = subsets.one(analysis, keep, budget, shortest=search.shortest)
        return [*keep, *sorted(set(found).difference(keep))], bound
    if search.shortest:
        return searches.shortest(analysis.judge, keep, budget)
    heuristic = HEURISTICS[search.heuristic] if search.heuristic else None
    chosen = searches.reduct(analysis.judge, keep, heuristic)
    return chosen, len(chosen)


def not_proven(search: Search, bound: int) -> str:
    claim, known = "minimal", ""
    if search.shortest:
        claim, known = "the shortest", f", and none has fewer than {counted(bound, 'attribute')}"
    return (
        f"NOT PROVEN to be {claim}: time ran out after {search.timeout:g} s. "
        f"The set does preserve{known}. Raise {argument('timeout')} to go on."
    )


def _why_of_little_use(analysis: Analysis, chosen: Sequence[int]) -> list[str]:
    """A note on a reduct that is empty, or nearly a key."""
    if not analysis.data.decisions:
        return [] if chosen else ["No attribute is needed: all rows are the same."]
    if not chosen and analysis.labelling.kind == "lower" and not analysis.judge.positive_rows():
        return [
            "No attribute is needed, because none helps: even with all of them every class is in "
            f"conflict (γ = 0). Try {argument('beta', 0.8)}, or {call('explain')}."
        ]
    if not chosen:
        return ["No attribute is needed: the decision comes out the same in every class."]
    # One column that is a key has a note of its own.
    if len(chosen) > 1 and analysis.judge.is_near_key(chosen):
        return [
            "This reduct is nearly a key: it tells most rows apart. Where decisions are noisy, "
            f"{call('explain')} finds the columns that matter."
        ]
    return []
