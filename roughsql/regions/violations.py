"""The groups that break a dependency, and the way to their rows on a large table."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from roughsql.columns.column import Column
from roughsql.common.result import Result
from roughsql.common.text import columns, counted, decimal, listed, shown
from roughsql.dataset import hints
from roughsql.dataset.dataset import Dataset
from roughsql.engine.interface import Engine
from roughsql.search.universe import Universe
from roughsql.theory import fingerprints, violations
from roughsql.theory.chain import Chain, Rows
from roughsql.theory.tallies import decision_counts

RIVALS = 4  # values listed for a group
VALUE_WIDTH = 32  # characters, so that a group's rivals fit a line


@dataclass(frozen=True)
class Rival:
    """One of the values that a group has on the right side: a tuple, for several columns."""

    value: Any
    rows: int


@dataclass(frozen=True)
class Group:
    """Rows that agree on the left side of a dependency, or on a key, and break it."""

    values: tuple[Any, ...]
    rows: int
    violating: int
    rivals: tuple[Rival, ...]  # the commonest first; none for a key
    other_rivals: int  # values beyond those


@dataclass(frozen=True, repr=False)
class Violations(Result):
    """How far `left` → `right` is from holding or, with no `right`, `left` from being a key."""

    left: tuple[str, ...]
    right: tuple[str, ...]
    rows: int
    violating: int  # rows without their group's commonest value; for a key, all but one a group
    error: float  # g₃: those, as a share of all rows
    conflicting: int  # all the rows of the broken groups
    broken: int  # groups
    groups: tuple[Group, ...]  # those with the most violating rows
    notes: tuple[str, ...] = ()

    def lines(self) -> Iterable[str]:
        if not self.violating:
            yield f"{claim(self.left, self.right)} holds in all {counted(self.rows, 'row')}."
            return
        yield (
            f"{claim(self.left, self.right)}: {self.violating:,} of {counted(self.rows, 'row')} "
            f"violate it (error {decimal(self.error)}), in {counted(self.broken, 'group')}"
        )
        yield from group_lines(self.left, self.right, self.groups, self.broken)


def claim(left: Sequence[str], right: Sequence[str]) -> str:
    """A dependency or, with no `right`, a key, in words."""
    if not right:
        return f"key ({listed(left)})"
    return f"{listed(left)} → {listed(right)}" if left else f"constant {listed(right)}"


def group_lines(
    left: Sequence[str], right: Sequence[str], groups: Sequence[Group], broken: int
) -> Iterable[str]:
    """A table of some of the `broken` groups: a line for each rival value."""

    def short(values: Iterable[Any]) -> list[str]:
        return [shown(value, VALUE_WIDTH) for value in values]

    entries = []
    for group in groups:
        own = [(r.value if right[1:] else (r.value,), r.rows) for r in group.rivals]
        if group.other_rivals:
            rest = group.rows - sum(rival.rows for rival in group.rivals)
            own.append(((f"… {group.other_rivals:,} more", *" " * len(right[1:])), rest))
        for n, (values, rows) in enumerate(own or [((), group.rows)]):
            first = [""] * len(left) if n else short(group.values)
            entries.append([*first, *short(values), f"{rows:,}"])
    if entries:
        header = [*short([*left, *right]), "rows"]
        yield from columns(header, entries, "<" * (len(header) - 1) + ">")
        if broken > len(groups):
            yield f"  … and {counted(broken - len(groups), 'more group')}"


def broken_groups(data: Dataset, chosen: Sequence[Column], limit: int) -> Violations:
    universe = data.universe(chosen)
    tallies = _contested(data.rows(chosen), universe)
    found = counted_on(data.engine, tallies, chosen, data.decisions, universe.size)
    groups = worst_groups(data.engine, tallies, limit if found.broken else 0)
    notes = [*hints.about_source(data, chosen, universe.size)]
    # With every column on the left, as when none is named, one identifier hides all violations.
    if not found.broken and {*chosen, *data.decisions} >= {*data.source.columns}:
        notes += hints.from_a_glance(data, chosen, universe)
    return replace(found, groups=groups, notes=tuple(notes))


def counted_on(
    engine: Engine, rows: Rows, left: Sequence[Column], right: Sequence[Column], size: int
) -> Violations:
    """The figures for a table of that `size`, from `rows` that hold all its broken classes."""
    [(violating, broken, conflicting)] = engine.rows(violations.totals(rows))
    return Violations(
        left=tuple(column.name for column in left),
        right=tuple(column.name for column in right),
        rows=size,
        violating=violating,
        error=violating / size,
        conflicting=conflicting,
        broken=broken,
        groups=(),
    )


def worst_groups(engine: Engine, rows: Rows, limit: int) -> tuple[Group, ...]:
    """So many broken groups: those with the most violating rows."""
    width, groups = len(rows.attributes), list[Group]()
    found = engine.values(violations.worst(rows, limit, RIVALS)) if limit else []
    for *values, n, size, violating, tallies, place in found:
        if place == 1:
            others = max(0, tallies - RIVALS)
            groups.append(Group(tuple(values[:width]), size, violating, (), others))
        if decision := tuple(values[width:]):
            rival = Rival(decision if decision[1:] else decision[0], n)
            groups[-1] = replace(groups[-1], rivals=(*groups[-1].rivals, rival))
    return tuple(groups[:limit])


def tally_index(rows: Rows, universe: Universe) -> str | None:
    """A stored `violations.tally_index` of the broken classes; None if fingerprints collide."""
    engine = universe.engine
    index = engine.materialise(violations.tally_index(_contested(rows, universe)))
    return None if engine.any(violations.collisions(index)) else index


def tallied(engine: Engine, rows: Rows) -> Rows:
    """The table, stored as one weighted row for each class and decision."""
    stored = engine.materialise(decision_counts(Chain(rows), rows.attributes))
    return Rows(stored, rows.attributes, rows.decisions, weight="n")


def contested(engine: Engine, tallies: Rows) -> Rows:
    """Of `tallied` rows, at least those in classes with two decisions, stored."""
    if not tallies.attributes:
        return tallies
    return replace(tallies, source=engine.materialise(violations.contested(tallies)))


def _contested(rows: Rows, universe: Universe) -> Rows:
    """The tallies of at least the broken classes, and of any class that has their fingerprint."""
    if mixed := universe.mixed_fingerprints():
        used = [*rows.attributes, *rows.decisions, *rows.weights]
        rows = replace(rows, source=fingerprints.members(rows.source, used, rows.attributes, mixed))
    return contested(universe.engine, tallied(universe.engine, rows))
