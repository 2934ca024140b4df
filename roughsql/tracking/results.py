"""Results of a tracker."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction

from roughsql.common.options import Decision, strings
from roughsql.common.result import Result
from roughsql.common.text import at, columns, counted, decimal, fraction, listed, shown
from roughsql.regions.results import region_lines
from roughsql.regions.violations import Group, group_lines

EXAMPLE_ATTRIBUTES = 8  # that fit a line; the JSON has them all


@dataclass(frozen=True, repr=False)
class Status(Result):
    """Where a tracked table stands and, from a batch, what that changed.

    For a batch that has not `passed` the gate, the figures are those that it would have given.
    """

    decision: Decision
    attributes: tuple[str, ...]
    beta: Fraction
    rows: int
    positive: int
    conflicting: int
    gamma: float | None  # None for an empty table
    core: tuple[str, ...]
    witness_counts: Mapping[str, int]
    reduct: tuple[str, ...]
    batches: int  # applied since the start
    inserted: int = 0
    deleted: int = 0
    entered: tuple[str, ...] = ()  # the core
    left: tuple[str, ...] = ()
    reduct_broken: bool = False  # the old one stopped preserving
    reduct_added: tuple[str, ...] = ()
    reduct_dropped: tuple[str, ...] = ()  # as redundant
    skipped: bool = False  # the batch's id was known
    applied: bool | None = None  # whether this call changed the state; None without a batch
    passed: bool = True  # False if the batch would have left γ below `min_gamma`
    min_gamma: Fraction | None = None
    gamma_before: float | None = None
    new_conflicts: int = 0  # rows in conflict that were positive before, or were not there
    examples: tuple[Group, ...] = ()  # the granules with the most of them
    notes: tuple[str, ...] = ()

    def lines(self) -> Iterable[str]:
        yield from self._gate()
        if self.passed:
            if self.inserted or self.deleted:
                yield f"Inserted {counted(self.inserted, 'row')} and deleted {self.deleted:,}."
            yield from self._standing()
        if self.new_conflicts:
            yield from self._new_conflicts()

    def _gate(self) -> Iterable[str]:
        if self.min_gamma is None:
            return
        move = f"γ from {decimal(self.gamma_before)} to {decimal(self.gamma)}"
        if self.passed:
            least = fraction(self.min_gamma)
            yield f"Passed: the batch was applied. It took {move}, which is not below {least}."
        else:
            yield "Failed: the batch was NOT applied, and the state is unchanged."
            yield (
                f"  Inserting {counted(self.inserted, 'row')} and deleting {self.deleted:,} would "
                f"take {move}, which is below {fraction(self.min_gamma)}."
            )

    def _new_conflicts(self) -> Iterable[str]:
        n, width = EXAMPLE_ATTRIBUTES, len(self.attributes)
        verb = "" if self.passed else "that would be "
        cut = f", shown by {n} of the {width:,} attributes" * (width > n)
        yield f"Rows {verb}newly in conflict: {self.new_conflicts:,}. The largest groups{cut}:"
        groups = [replace(group, values=group.values[:n]) for group in self.examples]
        yield from group_lines(self.attributes[:n], strings(self.decision), groups, len(groups))

    def _standing(self) -> Iterable[str]:
        batches = counted(self.batches, "batch", "batches")
        yield f"{listed(strings(self.decision))}{at(self.beta)}, after {batches}"
        yield from region_lines(self.rows, self.positive, self.gamma)
        yield f"Core: {listed(self.core)}"
        yield from _moves({"entered": self.entered, "left": self.left})
        yield f"Reduct: {listed(self.reduct)}"
        yield from _moves(
            {
                "broken by this batch, and repaired with": self.reduct_added,
                "dropped as redundant": self.reduct_dropped,
            }
        )


@dataclass(frozen=True, repr=False)
class TrackedCore(Result):
    """The core. A witness pair is two granules that differ in one attribute, and in label."""

    attributes: tuple[str, ...] = field(metadata={"json": "core"})
    witness_counts: Mapping[str, int]
    beta: Fraction

    def lines(self) -> Iterable[str]:
        yield f"Core{at(self.beta)}: {listed(self.attributes)}"
        if self.attributes:
            rows = ((shown(name), f"{n:,}") for name, n in self.witness_counts.items())
            yield from columns(["attribute", "witness pairs"], rows, "<>")


@dataclass(frozen=True, repr=False)
class TrackedReduct(Result):
    attributes: tuple[str, ...] = field(metadata={"json": "reduct"})
    gamma: float | None
    beta: Fraction

    def lines(self) -> Iterable[str]:
        yield f"Reduct{at(self.beta)}: {listed(self.attributes)}"
        yield f"  γ = {decimal(self.gamma)}"


def _moves(moves: Mapping[str, tuple[str, ...]]) -> list[str]:
    return [f"  {what}: {listed(names)}" for what, names in moves.items() if names]
