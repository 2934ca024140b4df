"""The core, one reduct, and the shortest."""

from collections.abc import Collection, Sequence

from roughsql.common.progress import progress
from roughsql.search import tuning
from roughsql.search.budget import UNLIMITED, Budget
from roughsql.search.greedy import complete, greedy, in_steps
from roughsql.search.guesses import best_guess
from roughsql.search.heuristics import Heuristic
from roughsql.search.judge import Judge
from roughsql.search.shortest import ShortestSearch

# Asking about one attribute takes time for each of the others, so beyond so many the core is
# sought only within a set that preserves. That costs a search.
MANY_ATTRIBUTES = 900


def core(judge: Judge) -> list[int]:
    """The attributes that C cannot do without: each has a witness that differs in it alone."""
    everything = range(judge.width)
    possible = best_guess(judge, ()) if judge.width > MANY_ATTRIBUTES else everything
    return sorted(
        a for n, a in enumerate(possible) if judge.needs(everything, a, possible[n + 1 :])
    )


def reduct(judge: Judge, keep: Sequence[int] = (), heuristic: Heuristic | None = None) -> list[int]:
    """A reduct that holds `keep`, in the order of its steps."""
    if heuristic is None:
        return prune(judge, best_guess(judge, keep), keep)
    chosen = greedy(judge, heuristic, start_for(judge, heuristic, keep))
    return prune(judge, complete(judge, chosen, heuristic), keep)


def start_for(judge: Judge, heuristic: Heuristic, keep: Sequence[int]) -> list[int]:
    forced = core(judge) if heuristic.starts_from_core else []
    return [*keep, *(a for a in forced if a not in keep)]


def prune(
    judge: Judge, chosen: Sequence[int], keep: Collection[int], budget: Budget = UNLIMITED
) -> list[int]:
    """Drop what the whole table does not need, from last to first."""
    progress.info("Pruning %d attributes", len(chosen))
    kept = list(chosen)
    spare = [a for a in chosen if a not in keep]
    while spare:
        budget.check()
        a = spare.pop()
        if not judge.needs(kept, a, spare[::-1]):
            kept.remove(a)
    return kept


def shortest(judge: Judge, keep: Sequence[int], budget: Budget) -> tuple[list[int], int]:
    """The shortest reduct found within the budget, and a length that none is below."""
    first = reduct(judge, keep)
    search = ShortestSearch(judge, first, keep)
    descent = budget.share(tuning.DESCENT_SHARE)
    search.descend(descent, lambda found: prune(judge, found, keep, budget))
    search.ascend(budget)
    if len(search.best) == len(first):
        return first, search.bound
    return in_steps(judge, search.best, keep), search.bound
