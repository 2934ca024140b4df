"""How well a set of attributes determines the decision: at one β, and at every β."""

from collections.abc import Sequence
from fractions import Fraction

from roughsql.columns.column import Column
from roughsql.dataset import hints
from roughsql.dataset.dataset import Dataset
from roughsql.regions.results import BetaProfile, BetaStep, Summary
from roughsql.search.precision import profile
from roughsql.search.universe import Universe


def summary(data: Dataset, chosen: Sequence[Column], beta: Fraction) -> Summary:
    universe = data.universe(chosen)
    notes = *hints.about_table(data, chosen, universe), *hints.from_a_glance(data, chosen, universe)
    counts = universe.summary(universe.everything, beta)
    return summary_of(data, chosen, universe, beta, counts, notes)


def summary_of(
    data: Dataset,
    chosen: Sequence[Column],
    universe: Universe,
    beta: Fraction,
    counts: tuple[int, int],
    notes: tuple[str, ...],
) -> Summary:
    """From the `counts` of classes and of positive rows, however they were found."""
    n_classes, positive = counts
    return Summary(
        decision=data.decision_name,
        attributes=tuple(column.name for column in chosen),
        beta=beta,
        rows=universe.size,
        classes=n_classes,
        positive=positive,
        conflicting=universe.size - positive,
        gamma=positive / universe.size,
        null_decisions=universe.undecided,
        notes=notes,
    )


def beta_profile(data: Dataset, chosen: Sequence[Column]) -> BetaProfile:
    universe = data.universe(chosen)
    levels = profile(universe, universe.everything)
    return BetaProfile(
        tuple(column.name for column in chosen),
        universe.size,
        tuple(
            BetaStep(s.low, s.high, s.positive / universe.size, s.positive, s.classes)
            for s in levels
        ),
        tuple(level.high for level in levels if level.positive),
        tuple(hints.about_table(data, chosen, universe)),
    )
