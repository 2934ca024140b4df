"""What an exact reduct owes to its small classes, in which any decision would look determined."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sqlglot import exp

from roughsql.dataset.dataset import MOST_COPIES, Dataset
from roughsql.search.universe import Universe
from roughsql.theory.decisions import CODE
from roughsql.trees.build import case, cast, count, named, op, select, total

# The share of rows that are alone in their class estimates how many new rows would match no class.
MOSTLY_ALONE = 0.25
# Weights can give each class a size of its own. So sizes within about 1/64 of each other share a
# bucket: a larger number is more exact, and brings more buckets into Python.
FINENESS = 64


class Chance(NamedTuple):
    only_a_key: bool  # the reduct determines the decision only because it tells most rows apart
    gamma: float = 0.0  # what it would reach on unrelated decisions, where that was worked out


class Bucket(NamedTuple):
    """The classes of about one size."""

    stored: int  # rows of each; beyond MOST_COPIES, only that there are more
    size: float  # their mean weight
    classes: int


def by_chance(
    data: Dataset, universe: Universe, rest: Universe, reduct: Sequence[int], *, conflicts: bool
) -> Chance:
    """Judge a reduct by the sizes of its classes.

    A dependency is real if most rows have a classmate, which could have disagreed and does not.
    A table that lists each combination of values once, such as a rate card, has no classmates,
    but leaves no new row unforeseen either: that is real too.
    `rest` is the table, less some or all of the rows that have no classmate.
    """
    if not reduct:
        return Chance(False)
    keys = universe.names(reduct)
    buckets = _histogram(rest, keys)
    if left_out := universe.stored - rest.stored:
        buckets.append(Bucket(1, 1, left_out))
    copies = _copies(data, universe, min(bucket.stored for bucket in buckets))
    alone = sum(bucket.classes * copies for bucket in buckets if bucket.stored == copies)
    if alone > MOSTLY_ALONE * universe.stored:
        return Chance(not _is_grid(universe, keys, sum(bucket.classes for bucket in buckets)))
    return Chance(False, _unrelated_gamma(universe, buckets, copies) if conflicts else 0.0)


def _histogram(table: Universe, keys: Sequence[str]) -> list[Bucket]:
    sizes = named(count(), "n"), named(table.rows.size(), "size")
    classes = select(*keys, *sizes, source=table.source, group=keys)
    stored = case((op(exp.LTE, "n", MOST_COPIES), "n"), otherwise=MOST_COPIES + 1)
    bucket = exp.Floor(this=op(exp.Mul, exp.Ln(this=cast("size", exp.DType.DOUBLE)), FINENESS))
    placed = select(named(stored, "few"), named(bucket, "bucket"), "size", source=classes)
    figures = named(total("size"), "size"), named(count(), "classes")
    found = table.engine.rows(select("few", *figures, source=placed, group=["few", "bucket"]))
    return sorted(Bucket(few, size / n, n) for few, size, n in found)


def _copies(data: Dataset, universe: Universe, smallest_class: int) -> int:
    """How many times the table seems to have been loaded: a row's copy is no classmate."""
    if not 1 < smallest_class <= MOST_COPIES:
        return 1
    return smallest_class if data.distinct_rows() * smallest_class <= universe.stored else 1


def _is_grid(universe: Universe, keys: Sequence[str], classes: int) -> bool:
    """Whether several columns have every combination of their values."""
    combinations = 1
    for key in keys:
        combinations *= universe.engine.count(select(key, source=universe.source, group=[key]))
        if combinations > classes:
            return False
    return len(keys) > 1


def _unrelated_gamma(universe: Universe, buckets: Sequence[Bucket], copies: int) -> float:
    """The expected γ at β = 1, if each row drew its decision from those of the whole table.

    All n rows of a class then draw a decision with the share p with a probability of pⁿ.
    """
    _, sizes, classes = np.array(buckets, float).T
    pure = np.zeros(len(buckets))
    for decisions in _histogram(universe, [CODE]):
        pure += decisions.classes * (decisions.size / universe.size) ** (sizes / copies)
    return float((pure * sizes * classes).sum() / universe.size)
