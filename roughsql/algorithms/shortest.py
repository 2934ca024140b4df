"""The shortest reduct: a smallest hitting set of the difference sets, collected lazily."""

from collections.abc import Collection, Iterator, Sequence

from roughsql.algorithms.budget import Budget, Exhausted
from roughsql.algorithms.hitting_sets import Hypergraph
from roughsql.algorithms.judge import Judge
from roughsql.algorithms.universe import progress


def first_edges(judge: Judge, keep: Sequence[int], reduct: Sequence[int], pairs: int) -> list[int]:
    """Difference sets to start from: some at random, and those that a known reduct barely hits."""
    seen = judge.seen
    edges = set(seen.difference_sets(keep, pairs, limit=pairs // 100))
    for a in set(reduct).difference(keep):
        edges.update(seen.difference_sets(set(reduct) - {a}, pairs=2_000, limit=8))
    return list(edges)


def refutation(judge: Judge, attributes: Collection[int]) -> list[int]:
    """Difference sets that `attributes` misses; none if it preserves on the whole table."""
    if judge.preserves(attributes, evidence=min(2_000, judge.capacity)):
        return []
    return judge.seen.difference_sets(attributes, pairs=2_000, limit=8)


def shorter(
    judge: Judge, reduct: Sequence[int], keep: Sequence[int], budget: Budget
) -> Iterator[list[int]]:
    """Ever shorter sets that preserve. If it ends, the last one is the shortest."""
    graph = Hypergraph(judge.seen.width, first_edges(judge, keep, reduct, pairs=20_000))

    def refute(chosen: list[int]) -> list[int]:
        budget.spend(20 + len(judge.seen) // 100)  # about its cost, in steps of the search
        return refutation(judge, {*keep, *chosen})

    size = len(reduct) - len(keep)
    while (found := graph.within(size - 1, refute, budget)) is not None:
        size = len(found)
        yield [*keep, *found]


def shortest(
    judge: Judge, reduct: list[int], keep: Sequence[int], budget: Budget
) -> tuple[list[int], int]:
    """The shortest set found that preserves, and a length that no reduct is below."""
    best = reduct
    try:
        for best in shorter(judge, reduct, keep, budget):
            progress.info("Looking for fewer than %d attributes", len(best))
    except Exhausted:
        graph = Hypergraph(judge.seen.width, first_edges(judge, keep, best, pairs=20_000))
        return best, len(keep) + graph.disjoint(graph.missed([]))
    return best, len(best)
