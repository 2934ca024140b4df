"""Asks a table everything that its report shows."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, NamedTuple

from roughsql.errors import EngineError, RoughSQLError
from roughsql.options import Number, tolerance
from roughsql.results.reducts import Overview, Reduct
from roughsql.results.regions import BetaProfile, Significance, Summary

if TYPE_CHECKING:
    from roughsql.queries.bins import Cuts
    from roughsql.results.rules import Rules
    from roughsql.tables import Table

DECISIONS = 10
CONFLICTS = 8
NOISY_BETA = Fraction(4, 5)  # few rules on an approximate reduct hold without exception


class Region(NamedTuple):
    value: object
    rows: int
    lower: int
    upper: int


class Conflict(NamedTuple):
    values: tuple[object, ...]
    size: int
    majority: object
    inclusion: float


@dataclass(frozen=True)
class Ruling:
    """The rules on some attributes, or the `advice` of a search that refused."""

    attributes: tuple[str, ...]
    beta: Fraction
    rules: Rules | None = None
    advice: str | None = None


@dataclass(frozen=True)
class Findings:
    name: str
    dialect: str
    overview: Overview
    focus: Summary  # of the reduct or, where that is empty, of all attributes
    approximate: Reduct | None  # a second opinion, where the exact reduct says little
    significance: Significance
    profiles: tuple[BetaProfile, ...]  # of all attributes, then of the reduct if that differs
    regions: tuple[Region, ...]
    conflicts: tuple[Conflict, ...]
    rulings: tuple[Ruling, ...]  # of the reduct, then of `approximate`
    cuts: dict[str, Cuts]
    queries: dict[str, str]  # by operation


def gather(
    table: Table, name: str, dialect: str, beta: Fraction, epsilon: Number | None
) -> Findings:
    exact = tolerance(epsilon) is None
    reduct = table.reduct(beta=beta if exact else 1, epsilon=epsilon, measure_steps=True)
    overview = Overview(table.summary(beta=beta), table.core(beta=beta), reduct)
    chosen = reduct.attributes or table.attributes
    fewer = chosen != table.attributes
    focus = table.summary(chosen, beta=beta) if fewer else overview.summary

    rulings = [_ruling(table, reduct.attributes, beta)] if reduct.attributes else []
    approximate = None
    if exact and (_says_little(reduct, focus) or any(ruling.advice for ruling in rulings)):
        approximate = table.reduct(epsilon="auto")
        other = approximate.attributes, min(beta, NOISY_BETA)
        if approximate.attributes and other != (reduct.attributes, beta):
            rulings.append(_ruling(table, *other))

    regions = table.decision_regions(chosen, beta=beta, limit=DECISIONS).to_polars().rows()
    conflicts = []
    if focus.conflicting:
        conflicts = table.largest_classes(chosen, limit=CONFLICTS, below=beta).to_polars().rows()
    return Findings(
        name=name,
        dialect=dialect,
        overview=overview,
        focus=focus,
        approximate=approximate,
        significance=table.significance(beta=beta),
        profiles=(table.beta_profile(), *([table.beta_profile(chosen)] if fewer else [])),
        regions=tuple(map(Region._make, regions)),
        conflicts=tuple(Conflict(row[:-3], *row[-3:]) for row in conflicts),
        rulings=tuple(rulings),
        cuts=table.cuts,
        # On a table by name: the source's own path or query may hold what is not for passing on.
        queries={
            operation: table.sql(operation, chosen, dialect=dialect, table=name, beta=beta)
            for operation in ("summary", "partition", "conflicts")
        },
    )


def _says_little(reduct: Reduct, focus: Summary) -> bool:
    """Whether it leaves most rows in conflict, or has fewer than two rows to a class."""
    return reduct.gamma < 0.5 or (bool(reduct.attributes) and 2 * focus.classes > focus.rows)


def _ruling(table: Table, attributes: tuple[str, ...], beta: Fraction) -> Ruling:
    try:
        return Ruling(attributes, beta, table.rules(attributes, beta=beta))
    except EngineError:
        raise
    except RoughSQLError as refusal:
        return Ruling(attributes, beta, advice=str(refusal))
