"""Many rules on rows that are in memory. An engine would try each rule on each row in turn.

Here the engine only says which value or bin each row has, and bitmaps of rows do the rest.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from pyroaring import BitMap

from roughsql.columns.operand import Operand
from roughsql.common.text import unused
from roughsql.rules.bitsets import bitmap, members
from roughsql.rules.condition import Condition
from roughsql.rules.training import Formula, Output, Training
from roughsql.trees import build
from roughsql.trees.build import Node

if TYPE_CHECKING:
    import polars as pl


def evaluated(
    formulas: Sequence[Formula], training: Training, frame: pl.DataFrame, engine: str | None
) -> list[NDArray[np.intp]]:
    """The value of each formula, a whole number, on the rows in their order."""
    tested = set(map(str.casefold, training.columns))
    place = unused("place", set(map(str.casefold, frame.columns)))  # engines keep no row order
    rows = frame.with_row_index(place)[
        [place, *(n for n in frame.columns if n.casefold() in tested)]
    ]
    outputs = [Output("value", formula) for formula in formulas]
    found = training.predict(rows, outputs, {"engine": engine}).to_polars().sort(place)
    return [found[name].to_numpy().astype(np.intp) for name in found.columns[rows.width :]]


def first_met(premises: Iterable[Sequence[BitMap]], size: int) -> NDArray[np.intp]:
    """For each row, the first premise whose sets all hold it, or else one past the last."""
    places = np.zeros(size, np.intp)
    left, after = BitMap(range(size), optimize=False), 0
    for after, sets in enumerate(premises, 1):
        met = BitMap.intersection(*sorted([left, *sets], key=len))
        places[members(met)] = after - 1
        left -= met
    places[members(left)] = after
    return places


def rows_meeting(
    conditions: Sequence[Condition], training: Training, frame: pl.DataFrame, engine: str | None
) -> list[BitMap]:
    """For each condition, the places of the rows that meet it."""
    parts = [_parts(condition, training) for condition in conditions]
    # A row meets at most one part of a group, so one column can say which.
    groups: defaultdict[Hashable, list[Condition]] = defaultdict(list)
    for part in dict.fromkeys(part for several in parts for part in several):
        is_exclusive = part.bins or not (part.ends or part.values or part.negated)
        groups[part.attribute if is_exclusive else part].append(part)

    def which(group: list[Condition], operands: Mapping[str, Operand]) -> Node:
        name = group[0].attribute
        tests = (part.test(operands[name], single=training.columns[name].single) for part in group)
        return build.case(*((test, n) for n, test in enumerate(tests)), otherwise=len(group))

    formulas = [partial(which, group) for group in groups.values()]
    meeting: dict[Condition, BitMap] = {}
    for group, codes in zip(
        groups.values(), evaluated(formulas, training, frame, engine), strict=True
    ):
        ends = np.bincount(codes, minlength=len(group)).cumsum()
        runs = np.split(np.argsort(codes, kind="stable"), ends)
        meeting |= dict(zip(group, map(bitmap, runs), strict=False))
    return [BitMap.union(*(meeting[part] for part in several)) for several in parts]


def _parts(condition: Condition, training: Training) -> list[Condition]:
    """A condition for each bin of an interval. Any other condition is its own one part."""
    name, cuts = condition.attribute, training.columns[condition.attribute].cuts
    if not (cuts and condition.bins):
        return [condition]
    first, last = condition.bins
    return [Condition.within(name, cuts, n, n) for n in range(first, last + 1)]
