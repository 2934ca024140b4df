"""Measures many checks in few passes over the table.

One pass groups the table by all the columns of several checks, and stores the counts. Each of
those checks is then exact on what is stored. A sample chooses which checks share a pass, so it
can change the time, but never an answer.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from roughsql.checks.model import Assertion
from roughsql.common.progress import progress
from roughsql.dataset.dataset import Dataset
from roughsql.engine.interface import Engine
from roughsql.errors import SourceError
from roughsql.regions.violations import Violations, contested, counted_on, tallied, worst_groups
from roughsql.search import tuning
from roughsql.theory import fingerprints
from roughsql.theory.chain import Rows
from roughsql.trees.build import count, fingerprint, named, select

SAMPLE_ROWS = 30_000  # with more, larger groupings can be judged, but the fetch takes longer
# Checks share a pass if their columns have few combinations. More sharing saves scans, but each
# check then reads more stored rows. They are few at so many combinations for each sampled row …
FEW_COMBINATIONS = 0.05
# … or if the sample's second half adds at most this share to those of its first half.
NEW_COMBINATIONS = 0.6


@dataclass
class _Pass:
    checks: list[int]
    columns: set[str]


def measured(
    data: Dataset, checks: Sequence[Assertion], examples: Callable[[Assertion, Violations], int]
) -> list[Violations]:
    """Each check's figures, with as many broken groups as `examples` asks for."""
    engine, table = data.engine, data.rows(())
    [(size, stored)] = engine.rows(
        select(named(table.size(), "size"), named(count(), "stored"), source=table.source)
    )
    if not size:
        raise SourceError("The table has no rows.")
    sides = [check.sides(data) for check in checks]
    asked = [
        replace(table, attributes=tuple(map(data.key, left)), decisions=tuple(map(data.key, right)))
        for left, right in sides
    ]
    sample = _Sample(engine, table, sorted({name for rows in asked for name in _columns(rows)}))
    passes, found = _planned(asked, sample), {}
    for number, shared in enumerate(passes, 1):
        progress.info("Checking, pass %d of %d", number, len(passes))
        with engine.analysis():
            tallies = _scan(engine, [asked[n] for n in shared.checks], sample, stored)
            for n in shared.checks:
                own = replace(asked[n], source=tallies.source, weight=tallies.weight)
                figures = counted_on(engine, own, *sides[n], size)
                limit = examples(checks[n], figures) if figures.broken else 0
                found[n] = replace(figures, groups=worst_groups(engine, own, limit))
    return [found[n] for n in range(len(checks))]


def _planned(asked: Sequence[Rows], sample: "_Sample") -> list[_Pass]:
    """Dependencies with one left side always share: if they hold, right sides add no groups."""
    by_left: dict[tuple[frozenset[str], bool], _Pass] = defaultdict(lambda: _Pass([], set()))
    for n, rows in enumerate(asked):
        alike = by_left[frozenset(rows.attributes), bool(rows.decisions)]
        alike.checks.append(n)
        alike.columns.update(_columns(rows))
    sharing, alone = list[_Pass](), list[_Pass]()
    for own in sorted(by_left.values(), key=lambda own: -sample.variety(own.columns)):
        if not sample.has_few(own.columns):
            alone.append(own)
        elif host := next((p for p in sharing if sample.has_few(p.columns | own.columns)), None):
            host.checks += own.checks
            host.columns |= own.columns
        else:
            sharing.append(own)
    return sharing + alone


def _scan(engine: Engine, asked: Sequence[Rows], sample: "_Sample", stored: int) -> Rows:
    """Stored counts by all the columns that are `asked` about, less some that violate nothing."""
    columns = sorted({name for rows in asked for name in _columns(rows)})
    common = [name for name in columns if all(name in rows.attributes for rows in asked)]
    others = [name for name in columns if name not in common]
    rows = replace(asked[0], attributes=tuple(common), decisions=tuple(others))
    if common and not rows.weight and sample.variety(common) >= tuning.NEAR_KEY_VARIETY:
        # A row that is alone in its class violates nothing, and fingerprints are quick to group.
        shared = engine.materialise(
            fingerprints.shared(fingerprints.fingerprinted(rows.source, common))
        )
        [(_, crowded)] = engine.rows(fingerprints.tally(shared))
        if crowded <= tuning.PICKED_SHARE * stored:
            rows = replace(rows, source=fingerprints.members(rows.source, columns, common, shared))
    tallies = tallied(engine, rows)
    # A single tally violates no dependency either, but it can violate a key.
    return contested(engine, tallies) if all(rows.decisions for rows in asked) else tallies


def _columns(rows: Rows) -> tuple[str, ...]:
    return (*rows.attributes, *rows.decisions)


class _Sample:
    """The fingerprints of each column, in the first rows that the engine comes to."""

    def __init__(self, engine: Engine, table: Rows, columns: Sequence[str]) -> None:
        first = select(*columns, source=table.source, limit=SAMPLE_ROWS)
        hashes = engine.arrays(select(*(named(fingerprint([c]), c) for c in columns), source=first))
        # An odd factor for each, so that a sum tells (1, 2) from (2, 1).
        self._hashes = {
            name: np.asarray(array).astype(np.uint64) * np.uint64(2 * n + 1)
            for n, (name, array) in enumerate(zip(columns, hashes, strict=True))
        }

    def variety(self, columns: Collection[str]) -> float:
        """Combinations for each row."""
        combined = self._combined(columns)
        return _distinct(combined) / len(combined)

    def has_few(self, columns: Collection[str]) -> bool:
        combined = self._combined(columns)
        if len(combined) < SAMPLE_ROWS:  # the whole table, on which any grouping is quick
            return True
        everything, early = _distinct(combined), _distinct(combined[: SAMPLE_ROWS // 2])
        few = everything <= FEW_COMBINATIONS * SAMPLE_ROWS
        return few or everything - early <= NEW_COMBINATIONS * early

    def _combined(self, columns: Collection[str]) -> NDArray[np.uint64]:
        return reduce(np.add, (self._hashes[name] for name in columns))


def _distinct(values: NDArray[np.uint64]) -> int:
    return 1 + int(np.count_nonzero(np.diff(np.sort(values))))
