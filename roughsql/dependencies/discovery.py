"""Minimal dependencies: all of them, or the few that tell most."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from fractions import Fraction

from roughsql.columns.column import Column
from roughsql.common.arguments import argument
from roughsql.common.progress import progress
from roughsql.dataset.dataset import MOST_COPIES, Dataset
from roughsql.dependencies import trees, tuning
from roughsql.dependencies.errors import Errors, Found, TolerantJudge
from roughsql.dependencies.evidence import Evidence, ExactJudge
from roughsql.dependencies.levels import Levels
from roughsql.dependencies.results import Dependencies, Dependency
from roughsql.dependencies.sample import Sampled
from roughsql.search.budget import Budget, Exhausted, collected, out_of_time
from roughsql.search.enumeration import all_reducts
from roughsql.search.hitting_sets import Price
from roughsql.search.pairs import PairJudge


def all_dependencies(
    data: Dataset,
    attributes: Sequence[Column],
    error: Fraction,
    max_size: int | None,
    limit: int,
    timeout: float,
) -> Dependencies:
    budget = Budget(timeout)
    table = Sampled(data, [*attributes, *data.decisions], trees.signed if error else trees.salted)
    table.budget = budget
    lefts, rights = _sides(data, attributes)
    if not error:
        search = _exact(table, lefts, rights, max_size)
    elif max_size is None:
        search = _tolerant(Errors(table, error), lefts, rights)
    else:
        levels = Levels(Errors(table, error), lefts, rights, skip_near_keys=False)
        search = (each for size in range(min(max_size, len(lefts)) + 1) for each in levels.of(size))
    found, stopped = collected(search, limit, timeout)
    listed, notes = _described(table, found), (*stopped, *table.notes)
    return Dependencies(
        listed, (), (), table.size, error, max_size, True, False, not stopped, notes
    )


def telling_dependencies(
    data: Dataset,
    attributes: Sequence[Column],
    error: Fraction,
    max_size: int | None,
    limit: int,
    timeout: float,
) -> Dependencies:
    """The best of those that owe nothing to a near-key, a nearly constant column or copies."""
    budget, max_size = Budget(timeout), max_size or tuning.LEFT_SIZE
    table = Sampled(data, [*attributes, *data.decisions], trees.signed)
    table.budget = budget
    errors, longest = Errors(table, error, _copies(data, table)), min(max_size, len(attributes))
    lefts, rights = _sides(data, attributes)
    levels = Levels(errors, lefts, rights, skip_near_keys=True)
    constant, best, stand_ins, finished = list[int](), list[Found](), dict[int, int](), False
    with suppress(Exhausted):
        constant.extend(each.right for each in levels.of(0))
        for size in range(1, longest + 1):
            for each in filter(errors.is_telling, levels.of(size)):
                best.append(each)
                # Shorter left sides must all be known, to tell which longer ones are minimal.
                if size == longest > 1 and len(best) > limit:
                    best = sorted(best, key=Found.rank)[: limit + 1]
                    errors.require(best[-1].strength, rights)
            if size == 1:
                stand_ins = _interchangeable(best)
                levels.leave_out(stand_ins)
                best = [e for e in best if stand_ins.keys().isdisjoint([*e.left, e.right])]
        finished = True

    notes = [] if finished else [out_of_time(timeout)]
    if more := len(best) > limit:
        notes.append(f"There are more, but weaker. Raise {argument('limit')} to see them.")
    groups = (
        table.named([first, *(a for a in stand_ins if stand_ins[a] == first)])
        for first in sorted(set(stand_ins.values()))
    )
    return Dependencies(
        dependencies=_described(table, best)[:limit],
        groups=tuple(groups),
        constant=table.named(constant),
        rows=table.size,
        error=error,
        max_size=max_size,
        all=False,
        more=more,
        complete=finished,
        notes=(*notes, *table.notes),
    )


def _granules(table: Sampled) -> int:
    """A table that the working set does not hold whole was stored as granules."""
    return len(table.seen) if table.whole else table.stored


def _copies(data: Dataset, table: Sampled) -> int:
    """How many rows look loaded more than once: they repeat another in all the source's columns."""
    distinct = _granules(table)
    if not distinct < table.size <= MOST_COPIES * distinct:
        return 0
    if set(data.whole_row) != set(map(data.key, table.columns)):
        distinct = data.distinct_rows()
    return table.size - distinct


def _sides(data: Dataset, attributes: Sequence[Column]) -> tuple[set[int], range]:
    """Left sides come from the attributes. Right sides are the decisions or, with none, any."""
    n = len(attributes)
    return set(range(n)), range(n if data.decisions else 0, n + len(data.decisions))


def _exact(table: Sampled, lefts: set[int], rights: range, max_size: int | None) -> Iterator[Found]:
    evidence = Evidence(table, for_supersets=True)
    keys = ExactJudge(evidence, range(table.width), None)
    judges = []
    for right in rights:  # all of them first, so that the first passes can serve them all
        table.budget.check()
        judges.append(ExactJudge(evidence, lefts - {right}, right))
    no_duplicates = table.size == _granules(table)
    for right, judge in zip(rights, judges, strict=True):
        for left in _reducts(table, judge, lefts, right, max_size):
            # μ⁺ of an exact dependency is 1, unless the right is constant or the left a key.
            trivial = not left or (no_duplicates and keys.preserves(left))
            # Counting n − k on the table would take a pass for each, only to order them.
            yield Found(left, right, 0, float(not trivial), table.repeats(left))


def _tolerant(errors: Errors, lefts: set[int], rights: range) -> Iterator[Found]:
    for right in rights:
        judge = TolerantJudge(errors, lefts - {right}, right)
        for left in _reducts(errors.table, judge, lefts, right, None):
            yield errors.measured(left, right)


def _reducts(
    table: Sampled, judge: PairJudge, lefts: set[int], right: int, max_size: int | None
) -> Iterator[Collection[int]]:
    """The minimal left sides of a column are the reducts with that column as the decision."""
    progress.info("Looking for what determines %s", table.columns[right].name)
    table.budget.check()
    if judge.preserves(lefts - {right}):
        price = None if max_size is None else Price([1] * judge.width, max_size)
        yield from all_reducts(judge, (), table.budget, price)


def _interchangeable(found: Sequence[Found]) -> dict[int, int]:
    """For each column that has the same classes as an earlier one, the first such."""
    arrows = {(a, each.right) for each in found if not each.violating for a in each.left}
    return {b: a for a, b in sorted(arrows, reverse=True) if a < b and (b, a) in arrows}


def _described(table: Sampled, found: Sequence[Found]) -> tuple[Dependency, ...]:
    return tuple(
        Dependency(
            table.named(each.left),
            table.columns[each.right].name,
            each.violating / table.size,
            each.strength,
            each.violating,
        )
        for each in sorted(found, key=Found.rank)
    )
