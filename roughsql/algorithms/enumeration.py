"""Many reducts: all of them, or those that the greedy loop's ties lead to."""

from collections.abc import Iterator, Sequence
from itertools import islice

from roughsql.algorithms.budget import Budget
from roughsql.algorithms.greedy import branches
from roughsql.algorithms.heuristics import Heuristic, pairs
from roughsql.algorithms.hitting_sets import Hypergraph, mask
from roughsql.algorithms.judge import Judge
from roughsql.algorithms.reduct import complete, prune, reduct, start_for
from roughsql.algorithms.shortest import first_edges, refutation
from roughsql.algorithms.universe import progress

NARROW = 40  # attributes
PATIENCE = 4  # candidates refuted in a row, after which one is mended into a reduct


def all_reducts(judge: Judge, keep: Sequence[int], budget: Budget) -> Iterator[Sequence[int]]:
    """Each reduct that holds `keep`, once.

    A minimal hitting set of *some* difference sets that preserves is a reduct: each of its
    attributes has a witness. One that does not preserve yields more difference sets. When a whole
    round yields none, every reduct has been met.
    """
    first = reduct(judge, keep)
    yield first
    met = {frozenset(first)}
    # On a narrow table the minimal difference sets are few, and having them all saves rounds.
    plenty = (200_000, 10_000) if judge.seen.width <= NARROW else ()
    edges = first_edges(judge, keep, first, *plenty)
    failures = 0
    while True:
        learnt = Hypergraph(judge.seen.width)
        candidates = Hypergraph(judge.seen.width, edges).minimal(budget)
        batch_size = 16
        while len(learnt.edges) <= len(edges) and (found := list(islice(candidates, batch_size))):
            batch_size = min(2 * batch_size, 2048)
            batch = [s for chosen in found if frozenset(s := (*keep, *chosen)) not in met]
            doubts = judge.seen.may_conflict(batch).tolist() if batch else []
            for chosen, doubtful in zip(batch, doubts, strict=True):
                if doubtful or not judge.complete:
                    budget.spend()
                    if learnt.missed(chosen):
                        continue
                    if refuted := refutation(judge, chosen):
                        learnt.extend(refuted)
                        if (failures := failures + 1) < PATIENCE:
                            continue
                        # Rounds that only learn would use up the time with nothing to show.
                        chosen = tuple(prune(judge, complete(judge, list(chosen), pairs), keep))
                failures = 0
                if frozenset(chosen) in met:
                    continue
                met.add(frozenset(chosen))
                yield chosen
            progress.info("%s reducts so far", f"{len(met):,}")
        if not learnt.edges:
            return
        edges += learnt.edges


def tied_reducts(
    judge: Judge, keep: Sequence[int], heuristic: Heuristic, budget: Budget
) -> Iterator[Sequence[int]]:
    """The reducts that the greedy loop reaches by following each tie, and pruning."""
    start = start_for(judge, heuristic, keep)
    met: set[int] = set()
    for chosen in branches(judge.seen, heuristic, start):
        if met:
            budget.spend()
        if judge.seen.conflict(chosen):
            continue
        found = prune(judge, complete(judge, chosen, heuristic), keep)
        if mask(found) not in met:
            met.add(mask(found))
            yield found
