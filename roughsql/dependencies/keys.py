"""Keys: all of them, or the few that a person would choose, and those that nearly hold."""

import heapq
import math
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import islice

from roughsql.columns.column import Column
from roughsql.dataset.dataset import Dataset
from roughsql.dependencies import trees, tuning
from roughsql.dependencies.costs import Costs
from roughsql.dependencies.evidence import Evidence, ExactJudge
from roughsql.dependencies.results import Key, Keys, NearKey
from roughsql.dependencies.sample import Sampled
from roughsql.search.budget import Budget, Exhausted, collected, out_of_time
from roughsql.search.enumeration import all_reducts
from roughsql.search.greedy import complete
from roughsql.search.heuristics import pairs
from roughsql.search.hitting_sets import Hypergraph, Price
from roughsql.search.reduct import prune
from roughsql.search.tuning import NARROW_EFFORT

GREEDY = "The search for the best key was cut short. This one is minimal, but may not be the best."


def all_keys(data: Dataset, columns: Sequence[Column], limit: int, timeout: float) -> Keys:
    budget = Budget(timeout)
    table = Sampled(data, columns, trees.salted)
    costs = Costs(table)
    judge = ExactJudge(Evidence(table, for_supersets=True), range(table.width), None)
    found, stopped = collected(all_reducts(judge, (), budget), limit, timeout)
    keys = sorted(found, key=costs.rank)
    duplicates = _duplicates(table, keys[0])
    listed = _described(table, costs, keys)
    return Keys(listed, (), duplicates, table.size, True, not stopped, (*stopped, *table.notes))


def best_keys(data: Dataset, columns: Sequence[Column], limit: int, timeout: float) -> Keys:
    budget = Budget(timeout)
    table = Sampled(data, columns)
    costs, notes = Costs(table), list[str]()
    judge = ExactJudge(Evidence(table, for_supersets=False), range(table.width), None)
    keys: list[Collection[int]] = []
    with suppress(Exhausted):
        keys.extend(islice(_cheapest(judge, costs, budget), limit))
    if not keys:
        keys, notes = [_greedy(judge, costs)], [GREEDY]
    duplicates = _duplicates(table, keys[0])

    near: list[NearKey] = []
    try:
        near.extend(_near_keys(table, costs, keys, duplicates, budget))
    except Exhausted:
        notes.insert(0, out_of_time(timeout))
    finished = out_of_time(timeout) not in notes
    listed = _described(table, costs, keys)
    return Keys(
        listed, tuple(near), duplicates, table.size, False, finished, (*notes, *table.notes)
    )


def _cheapest(judge: ExactJudge, costs: Costs, budget: Budget) -> Iterator[Collection[int]]:
    """Keys by rising cost, for as long as they are about as good as the first.

    Every key is a hitting set of the known difference sets. So the cheapest hitting set is the
    cheapest key if it holds, and otherwise it adds to the difference sets.
    """
    table, steps = judge.table, Budget(steps=tuning.KEY_STEPS)
    found: list[frozenset[int]] = []
    most, last_pass = 0, tuning.FIRST_KEY_PASSES
    while True:
        graph = Hypergraph(table.width, judge.difference_sets((), NARROW_EFFORT))
        refuted = math.inf  # the cost of the cheapest set that failed in this round
        for chosen in sorted(graph.minimal(steps, Price(costs.by_column, most)), key=costs.rank):
            budget.check()
            # The supersets of a failed set come only in the next round, and may cost less.
            if costs.of(chosen) >= refuted + min(costs.by_column) or costs.of(chosen) > most:
                break
            if table.passes >= last_pass:
                return
            if not judge.preserves(chosen):
                refuted = min(refuted, costs.of(chosen))
            elif frozenset(chosen) not in found:
                found.append(frozenset(chosen))
                yield chosen
                if len(found) == 1:
                    most = _good_enough(costs, chosen)
                    last_pass = table.passes + tuning.OTHER_KEY_PASSES
                    refuted = min(refuted, costs.of(chosen))  # another round, with that bound
        if refuted == math.inf:
            if found:
                return
            most += min(costs.by_column)


def _good_enough(costs: Costs, best: Collection[int]) -> int:
    """The most that a key or a near-key may cost, to be shown beside the best key."""
    return max(costs.of(best) + tuning.KEY_SLACK, tuning.NATURAL_KEY if len(best) == 1 else 0)


def _greedy(judge: ExactJudge, costs: Costs) -> Collection[int]:
    """Some key, whatever the time. The costliest columns are the first to be pruned."""
    judge.prices = costs.by_column
    return prune(judge, sorted(complete(judge, [], pairs), key=costs.by_column.__getitem__), ())


def _near_keys(
    table: Sampled,
    costs: Costs,
    keys: Sequence[Collection[int]],
    duplicates: int,
    budget: Budget,
) -> Iterator[NearKey]:
    """The cheapest sets that few rows spoil. The sample suggests them, and the table counts."""
    granules, known = table.size - duplicates, [set(key) for key in keys]
    shown, passes = 0, 0
    budget.check()
    for chosen in islice(_by_cost(costs, _good_enough(costs, keys[0])), tuning.NEAR_KEY_TRIALS):
        allowed = _most_spoiling(len(chosen), granules)
        if any(smaller.issubset(chosen) for smaller in known):
            continue
        if table.repeats(chosen) > allowed / table.stride + (not table.whole):
            continue
        budget.check()
        spoiling = granules - table.classes(chosen, chosen)
        if spoiling <= allowed:
            known.append(set(chosen))
        if 0 < spoiling <= allowed:
            shown += 1
            yield NearKey(table.named(chosen), spoiling)
        passes += not table.whole
        if shown == tuning.SHOWN_NEAR_KEYS or passes == tuning.NEAR_KEY_PASSES:
            return


def _by_cost(costs: Costs, most: int) -> Iterator[tuple[int, ...]]:
    """Each set of columns that costs at most so much, the cheapest first."""
    order = sorted(range(len(costs.by_column)), key=costs.by_column.__getitem__)
    waiting: list[tuple[int, tuple[int, ...]]] = [(costs.by_column[order[0]], (0,))]
    while waiting:
        cost, places = heapq.heappop(waiting)
        if cost > most:
            return
        yield tuple(order[place] for place in places)
        # Each set comes from one cheaper set: the next column joins it, or replaces its last.
        if (following := places[-1] + 1) < len(order):
            for grown in ((*places, following), (*places[:-1], following)):
                heapq.heappush(waiting, (costs.of([order[place] for place in grown]), grown))


def _most_spoiling(columns: int, rows: int) -> int:
    share = tuning.SPOILED_COLUMN if columns == 1 else tuning.SPOILED_SET
    few, small_share = tuning.SPOILED_SMALL
    return max(math.floor(share * rows), min(few, math.floor(small_share * rows)))


def _duplicates(table: Sampled, key: Collection[int]) -> int:
    if table.distinct:
        return table.size - table.stored
    return table.size - table.classes(range(table.width), key)


def _described(table: Sampled, costs: Costs, keys: Sequence[Collection[int]]) -> tuple[Key, ...]:
    return tuple(
        Key(table.named(key), table.named(costs.nullable.intersection(key))) for key in keys
    )
