"""The questions behind the report of a table with no decision."""

from dataclasses import replace
from functools import partial

from roughsql.api.dependencies import DependencyMethods
from roughsql.checks.model import Assertion
from roughsql.checks.scans import measured
from roughsql.dataset.dataset import Dataset
from roughsql.printed.rows import printed
from roughsql.regions.violations import Violations
from roughsql.report.profile import Profile
from roughsql.theory import violations

# Dirty data breaks a real dependency in more rows than `dependencies` allows by default. Up to
# this error, those with one column on the left are added, if chance is far from explaining them.
LOOSE_ERROR, LOOSE_STRENGTH, MOST_LOOSE = "0.1", 0.8, 5
BROKEN_DEPENDENCIES, BROKEN_KEYS, GROUPS = 4, 1, 5  # shown under the worst violations


def profile(table: DependencyMethods, data: Dataset) -> Profile:
    keys, found = table.keys(), table.dependencies()
    loose = tuple(
        dependency
        for dependency in table.dependencies(error=LOOSE_ERROR, max_size=1)
        if dependency.strength >= LOOSE_STRENGTH and dependency.error > found.error
    )[:MOST_LOOSE]
    # Those with one column on the left come first, the most violated leading: they are the
    # likeliest to be meant. The others keep their order.
    broken = sorted(
        (dependency for dependency in (*found, *loose) if dependency.violating),
        key=lambda dependency: (0, -dependency.violating) if not dependency.left[1:] else (1, 0),
    )
    claims = [Assertion(d.left, (d.right,)) for d in broken[:BROKEN_DEPENDENCIES]]
    claims += [Assertion(key.attributes) for key in keys.near_keys[:BROKEN_KEYS]]
    if keys.duplicates and keys.keys[0].attributes:
        claims.append(Assertion(keys.keys[0].attributes))
    worst = measured(data, claims, lambda *_: GROUPS) if claims else []
    return Profile(keys, found, loose, tuple(worst), keys.notes)


def query_for(found: Violations, data: Dataset, dialect: str) -> str:
    """The violating rows or, for a key, the groups. It reads a table by name, not by its path."""
    left, right = Assertion(found.left, found.right).sides(data)
    define = violations.violations if right else partial(violations.failures, allowed=0)
    own, name = replace(data, decisions=right), data.source.table_name
    return printed(define, own, left, dialect, name, whole_rows=bool(right))
