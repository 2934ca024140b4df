"""A set of attributes as a `Reduct`: where the table stands after each of its steps."""

from collections.abc import Sequence
from dataclasses import replace

from roughsql.reducts.analysis import Analysis
from roughsql.reducts.results import Reduct, Step
from roughsql.search import tuning
from roughsql.search.partition import Partition
from roughsql.theory import measures


def described(
    analysis: Analysis, chosen: Sequence[int], positive: int, measure_steps: bool | None
) -> Reduct:
    """`chosen` is in the order of its steps, and gives so many `positive` rows."""
    judge, goal, size = analysis.judge, analysis.goal, analysis.universe.size
    partitions = judge.partitions_along(chosen)
    if measure_steps is None:
        rows = analysis.universe.stored
        grouped = rows * len(chosen) ** 2 / 2
        measure_steps = rows <= tuning.MEASURED_ROWS and grouped <= tuning.MEASURED_VALUES
    gammas = _gammas(analysis, chosen, partitions, measure_steps)
    steps = []
    for n, a in enumerate(chosen, 1):
        gamma, gain = (gammas[n], gammas[n] - gammas[n - 1]) if gammas else (None, None)
        steps.append(Step(analysis.attributes[a].name, gamma, gain, partitions[n].remaining))
    return Reduct(
        attributes=analysis.names(chosen),
        gamma=positive / size,
        steps=tuple(steps),
        witnesses={},
        decision=analysis.data.decision_name,
        preserve=goal.preserve,
        beta=goal.beta,
        rows=size,
        conflicting=size - positive,
        candidates=len(analysis.attributes),
        searched=judge.rows_known(),
        notes=analysis.notes,
    )


def _gammas(
    analysis: Analysis, chosen: Sequence[int], partitions: Sequence[Partition], measure_steps: bool
) -> list[float]:
    """γ with no attribute, the first, the first two, …; none if that takes an unwanted query."""
    judge, size = analysis.judge, analysis.universe.size
    # The judge holds every conflict of the last steps, so only the first ones need the engine.
    losses = [judge.lost_rows(chosen[:n], mixed) for n, mixed in enumerate(partitions)]
    unknown = losses.count(None)
    if unknown and not measure_steps:
        return []
    measure = measures.positive_rows(analysis.goal.beta)
    early = by_prefix(analysis, chosen[: unknown - 1], measure) if unknown else []
    return early + [(judge.positive_rows() - lost) / size for lost in losses if lost is not None]


def with_measured_steps(analysis: Analysis, found: Reduct) -> Reduct:
    """An exact reduct with γ after each step, where its search left that out."""
    if all(step.gamma is not None for step in found.steps):
        return found
    chosen = analysis.positions(analysis.data.select([step.attribute for step in found.steps]))
    measured = described(analysis, chosen, found.rows - found.conflicting, measure_steps=True)
    return replace(found, steps=measured.steps)


def by_prefix(analysis: Analysis, chosen: Sequence[int], measure: measures.Measure) -> list[float]:
    """The measure, as a share of the rows, of no attribute, the first, the first two, …"""
    universe, prefixes = analysis.universe, [chosen[:n] for n in range(len(chosen) + 1)]
    return [n / universe.size for n in universe.collapsed(chosen).measure(prefixes, measure)]
