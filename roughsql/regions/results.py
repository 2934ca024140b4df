"""Results about partitions and regions."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from fractions import Fraction
from typing import TYPE_CHECKING, Any

from roughsql.common.options import Decision, Number, precision, strings
from roughsql.common.result import Result
from roughsql.common.text import at, columns, counted, decimal, fraction, shown

if TYPE_CHECKING:
    from roughsql.dataset.relation import Relation

PRINTED_STEPS = 40


@dataclass(frozen=True, repr=False)
class Summary(Result):
    """How well a set of attributes determines the decision."""

    decision: Decision
    attributes: tuple[str, ...]
    beta: Fraction
    rows: int
    classes: int
    positive: int
    conflicting: int
    gamma: float
    null_decisions: int
    notes: tuple[str, ...]

    def lines(self) -> Iterable[str]:
        yield self._heading()
        yield from region_lines(self.rows, self.positive, self.gamma, ("classes", self.classes))

    def _heading(self) -> str:
        attributes = counted(len(self.attributes), "attribute")
        return f"{', '.join(map(shown, strings(self.decision)))} by {attributes}{at(self.beta)}"


def region_lines(
    rows: int, positive: int, gamma: float | None, *more: tuple[str, int]
) -> list[str]:
    """The figures of a summary, as a table. `more` are other counts, each with its name."""
    regions = ("positive rows", positive), ("conflicting rows", rows - positive)
    counts = [(name, f"{n:,}") for name, n in (("rows", rows), *more, *regions)]
    return columns(None, [*counts, ("γ", decimal(gamma))], "<>")


@dataclass(frozen=True, repr=False)
class Check(Result):
    """Whether γ reaches a threshold. True or false as `passed` is."""

    passed: bool
    min_gamma: Fraction
    summary: Summary = field(metadata={"json": None})

    def __bool__(self) -> bool:
        return self.passed

    @property
    def notes(self) -> tuple[str, ...]:
        return self.summary.notes

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | self.summary.to_dict()

    def lines(self) -> Iterable[str]:
        found = self.summary
        yield (
            f"{'Passed' if self.passed else 'Failed'}: γ = {decimal(found.gamma)}{at(found.beta)} "
            f"is {'at least' if self.passed else 'below'} {fraction(self.min_gamma)}; "
            f"{found.conflicting:,} of {counted(found.rows, 'row')} conflict."
        )


@dataclass(frozen=True, repr=False)
class Approximation(Result):
    """The rows that surely, possibly and surely do not have one decision value."""

    value: object
    beta: Fraction
    sizes: dict[str, int] = field(metadata={"json": None})
    accuracy: float | None  # None where the upper approximation is empty
    lower: Relation = field(metadata={"json": None})
    upper: Relation = field(metadata={"json": None})
    boundary: Relation = field(metadata={"json": None})
    negative: Relation = field(metadata={"json": None})
    bound: str | None  # "at_least" or "at_most", where the decision is ordered
    labels: dict[str, tuple[object, ...]]  # of the rows in each small region, if they have any

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | self.sizes

    def lines(self) -> Iterable[str]:
        bound = self.bound.replace("_", " ") + " " if self.bound else ""
        yield f"Approximations of {bound}{shown(self.value)}{at(self.beta)}"
        sets = {r: "{" + ", ".join(map(shown, found)) + "}" for r, found in self.labels.items()}
        rows = [(region, f"{n:,}", sets.get(region, "")) for region, n in self.sizes.items()]
        table = [("region", "rows", "labels"), *rows, ("accuracy", decimal(self.accuracy), "")]
        header, *body = (row if sets else row[:2] for row in table)
        yield from columns(header, body, "<><"[: len(header)])


@dataclass(frozen=True)
class BetaStep:
    """γ for every β with low < β ≤ high."""

    low: Fraction
    high: Fraction
    gamma: float
    positive: int
    classes: int  # in the positive region

    def __str__(self) -> str:
        return f"({fraction(self.low)}, {fraction(self.high)}]"


@dataclass(frozen=True, repr=False)
class BetaProfile(Result):
    """γ as a step function of β."""

    attributes: tuple[str, ...]
    rows: int
    steps: tuple[BetaStep, ...]
    thresholds: tuple[Fraction, ...]  # the classes' largest inclusions, where above ½
    notes: tuple[str, ...]

    def gamma(self, beta: Number) -> float:
        return next(step.gamma for step in self.steps if precision(beta) <= step.high)

    def lines(self) -> Iterable[str]:
        stride = -(-len(self.steps) // PRINTED_STEPS)
        steps = self.steps[::-stride][::-1]
        rows = ((str(s), decimal(s.gamma), f"{s.positive:,}", f"{s.classes:,}") for s in steps)
        yield from columns(["β", "γ", "positive rows", "classes"], rows, "<>>>")
        if stride > 1:
            yield f"  These are {len(steps)} of {len(self.steps):,} steps; the JSON has them all."
