"""What each attribute is worth."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction

from roughsql.common.result import Result
from roughsql.common.text import at, columns, decimal, listed, shown

MANY_ALONE = 0.01  # with this share of single rows, an accuracy is too high to go unremarked


@dataclass(frozen=True)
class AttributeScore:
    attribute: str
    significance: float | None  # 1 − γ(C − a) / γ(C); None where γ(C) = 0
    core: bool
    gamma_alone: float
    accuracy_alone: float  # the share of rows with the commonest decision for their value
    values: int
    single_rows: int  # that share their value with no other row, and so always count as right


@dataclass(frozen=True, repr=False)
class Significance(Result):
    """What each attribute is worth. Index it by name, or iterate over its scores."""

    beta: Fraction
    gamma: float
    scores: tuple[AttributeScore, ...]
    together: float | None  # the significance of the scored attributes as one set
    notes: tuple[str, ...]
    rows: int
    baseline_accuracy: float  # of always guessing the commonest decision

    def __getitem__(self, attribute: str) -> AttributeScore:
        return {score.attribute: score for score in self.scores}[attribute]

    def __iter__(self) -> Iterator[AttributeScore]:
        return iter(self.scores)

    @property
    def inflated(self) -> tuple[str, ...]:
        """The attributes whose accuracy alone rests on many single rows."""
        return tuple(s.attribute for s in self if s.single_rows > MANY_ALONE * self.rows)

    def ranked(self) -> list[AttributeScore]:
        """By significance, and then by accuracy, where a single row is no better than a guess."""
        unearned = (1 - self.baseline_accuracy) / self.rows
        return sorted(
            self,
            key=lambda s: (-(s.significance or 0), s.single_rows * unearned - s.accuracy_alone),
        )

    def lines(self) -> Iterable[str]:
        yield f"Significance{at(self.beta)}, where all attributes give γ = {decimal(self.gamma)}"
        if inflated := self.inflated:
            which = listed(inflated) if len(inflated) <= 6 else f"{len(inflated):,} attributes"
            yield f"  Many rows have a value of their own in {which}: they cannot be guessed wrong."
        yield f"  With no attribute, accuracy is {decimal(self.baseline_accuracy)}."
        yield from columns(
            ["attribute", "significance", "core", "γ alone", "accuracy alone", "values"],
            (
                (
                    shown(s.attribute),
                    decimal(s.significance),
                    "yes" if s.core else "",
                    decimal(s.gamma_alone),
                    decimal(s.accuracy_alone),
                    f"{s.values:,}",
                )
                for s in self.ranked()
            ),
            "<><>>>",
        )
        names = [score.attribute for score in self]
        subject = listed(names) if len(names) <= 6 else f"these {len(names):,}"
        yield f"Significance of {subject} together: {decimal(self.together)}"
