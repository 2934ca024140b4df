"""A set of rules, in the order in which they are tried."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import partial
from itertools import count
from typing import TYPE_CHECKING, Any, Self, TypeVar, overload

import numpy as np
from numpy.typing import NDArray

from roughsql.columns.literals import literals
from roughsql.columns.opaque import Opaque
from roughsql.common.arguments import either
from roughsql.common.garbage import collecting_seldom
from roughsql.common.options import Decision, precision, strings
from roughsql.common.text import at, columns, counted, decimal, listed, shown
from roughsql.printed.render import Case, render_case
from roughsql.rules.condition import Condition
from roughsql.rules.file import Record, stored_value
from roughsql.rules.in_memory import evaluated, first_met, rows_meeting
from roughsql.rules.model import NO_RULE, Model, Operands
from roughsql.rules.rule import FIGURES, Rule
from roughsql.rules.training import Output, Training
from roughsql.trees.build import Node, case

if TYPE_CHECKING:
    import polars as pl

T = TypeVar("T")

PRINTED_RULES = 100
MANY_CONDITIONS = 1_000  # with fewer in all, one CASE is quicker than a column for each attribute
_TOTALS = ("min_support", "rows", "covered", "accuracy", "baseline_accuracy")


@dataclass(frozen=True, repr=False)
class Rules(Model):
    """A row gets the decision of the first rule that it meets, or else `default`."""

    kind = "rules"

    rules: tuple[Rule, ...]  # by confidence, then support
    default: Any
    attributes: tuple[str, ...]
    decision: Decision
    beta: Fraction | None  # None where every class was given its majority
    min_support: int
    rows: int
    covered: int  # rows that meet a rule
    accuracy: float  # the share of the table's own decisions that `predict` gives back
    baseline_accuracy: float  # of always guessing the commonest decision
    notes: tuple[str, ...]
    training: Training = field(metadata={"json": None}, compare=False)
    labels: Training = field(metadata={"json": None}, compare=False)

    def __len__(self) -> int:
        return len(self.rules)

    def __iter__(self) -> Iterator[Rule]:
        return iter(self.rules)

    @overload
    def __getitem__(self, place: int) -> Rule: ...
    @overload
    def __getitem__(self, place: slice) -> tuple[Rule, ...]: ...
    def __getitem__(self, place: int | slice) -> Rule | tuple[Rule, ...]:
        return self.rules[place]

    @property
    def on_single_rows(self) -> int:
        """How many rules have the support of only one row."""
        return sum(rule.support == 1 for rule in self)

    def lines(self, limit: int | None = PRINTED_RULES) -> Iterable[str]:
        defaults = [values[-1] for values in self._decisions("").values()]
        kind = " by majority" if self.beta is None else at(self.beta)
        yield (
            f"{counted(len(self), 'rule')} for {listed(strings(self.decision))}{kind}, "
            f"from {listed(self.attributes)}"
        )
        yield (
            f"  They cover {self.covered:,} of {counted(self.rows, 'row')}; any other gets "
            f"{', '.join(map(shown, defaults))}."
        )
        if single := self.on_single_rows:
            yield (
                f"  {counted(single, 'of them rests', 'of them rest')} on a single row, so expect "
                "less on new rows."
            )
        yield (
            f"  Accuracy on this table: {decimal(self.accuracy)} against "
            f"{decimal(self.baseline_accuracy)} by guessing"
        )
        if self.rules:
            yield ""
            header = ["support", "confidence", "coverage", "lift", "rule"]
            yield from columns(header, map(_printed, self.rules[:limit]), ">>>><")
        if limit is not None and len(self) > limit:
            how = either("to_text()", "--all")
            yield f"  … and {len(self) - limit:,} more: {how} lists every rule."

    def to_text(self) -> str:
        """Every rule, however many."""
        return "\n".join(self.lines(None))

    def to_polars(self) -> pl.DataFrame:
        """A row for each rule."""
        import polars as pl

        kinds = (name for name in ("bound", "possible") if any(getattr(r, name) for r in self))
        figures = (*kinds, *FIGURES)
        return pl.DataFrame(
            [
                pl.Series("conditions", [rule.premise for rule in self], pl.String),
                *(
                    pl.Series(name, _of_one_type(decisions[:-1]), strict=False)
                    for name, decisions in self._decisions("decision").items()
                ),
                *(pl.Series(name, [getattr(rule, name) for rule in self]) for name in figures),
            ]
        )

    @collecting_seldom()
    def to_sql(self, dialect: str | None = None) -> str:
        """One CASE expression that gives the prediction from the table's raw columns.

        With several decisions it is a select list, with a named expression for each.

        Args:
            dialect: Of the SQL, such as "postgres". Default: that of the training table's engine.
        """
        operands, dialect = self.training.printing(dialect)
        conditions, premises = _numbered(rule.conditions for rule in self)
        cases = []
        for name, decisions in self._decisions("prediction").items():
            values, [[*conclusions, default]] = _numbered([decisions])
            cases.append(
                Case(
                    tests=[self._meets([condition], operands) for condition in conditions],
                    results=literals(values),
                    branches=zip(premises, conclusions, strict=True),
                    otherwise=default,
                    name=None if isinstance(self.decision, str) else name,
                )
            )
        return ",\n".join(render_case(one, dialect) for one in cases)

    def first_matches(self, frame: pl.DataFrame, *, engine: str | None = None) -> NDArray[np.intp]:
        """For each row, in order, the place of the first rule that it meets, or else `len(rules)`.

        It agrees with `predict`. For rows that are in memory it is far quicker with many rules.

        Args:
            frame: A Polars frame with the columns that the rules test.
            engine: "duckdb" or "polars", which reads the values.

        >>> places = rules.first_matches(applicants)
        """
        conditions, premises = _numbered(rule.conditions for rule in self)
        if sum(map(len, premises)) < MANY_CONDITIONS:
            place = partial(self._first_match, range(len(self) + 1))
            return evaluated([place], self.training, frame, engine)[0]
        meeting = rows_meeting(conditions, self.training, frame, engine)
        return first_met([[meeting[n] for n in premise] for premise in premises], len(frame))

    def _decisions(self, prefix: str) -> dict[str, Sequence[Any]]:
        """A column's name for each decision, with its value in every rule and then by default."""
        values = [*(rule.decision for rule in self), self.default]
        if isinstance(self.decision, str):
            return {prefix: values}
        return {f"{prefix}_{d}": [v[n] for v in values] for n, d in enumerate(self.decision)}

    def _predictions(self) -> list[Output]:
        """Several decisions get a column each: `prediction_city`, `prediction_state`."""
        return [
            Output(name, partial(self._first_match, values), str in map(type, values))
            for name, values in self._decisions("prediction").items()
        ]

    def _chances(self) -> list[Output]:
        """The probability is the confidence of the rule that fired."""
        confidences = [*(rule.confidence for rule in self), None]
        return [Output("probability", partial(self._first_match, confidences))]

    def _fired(self, operands: Operands) -> Node:
        return self._first_match([*map(str, range(1, len(self) + 1)), NO_RULE], operands)

    def _values(self) -> dict[Any, int]:
        """Each decision that it can give, and its label."""
        distinct = dict.fromkeys([*(rule.decision for rule in self), self.default])
        return {value: label for label, value in enumerate(distinct)}

    def _answers(self) -> list[list[Condition]]:
        decisions = self.labels.columns.values()
        return [
            [
                Condition.equal_to(column.name, part, column.cuts)
                for column, part in zip(decisions, parts, strict=True)
            ]
            for parts in (v if len(decisions) > 1 else [v] for v in self._values())
        ]

    def _predicted_label(self, operands: Operands) -> Node:
        labels = self._values()
        values = [*(rule.decision for rule in self), self.default]
        return self._first_match([labels[value] for value in values], operands)

    def _first_match(self, values: Sequence[Any], operands: Operands) -> Node:
        """The value for the first rule that a row meets, or else the last of `values`."""
        *conclusions, default = literals(values)
        premises = (self._meets(rule.conditions, operands) for rule in self)
        branches = zip(premises, conclusions, strict=True)
        return case(*branches, otherwise=default) if self.rules else default

    def _stored(self) -> dict[str, Any]:
        return {
            "decision": list(strings(self.decision)),
            "attributes": list(self.attributes),
            "beta": self.beta and str(self.beta),
            **{name: getattr(self, name) for name in _TOTALS},
            "rules": [rule.to_stored(n) for n, rule in enumerate(self, 1)],
            "default": stored_value(self.default),
            "notes": list(self.notes),
        }

    @classmethod
    def restored(cls, found: Record, training: Training, labels: Training) -> Self:
        decision = found.decision()
        rules = tuple(Rule.restored(r, training.columns, decision) for r in found.records("rules"))
        return cls(
            rules=rules,
            default=found.value("default"),
            attributes=found.texts("attributes"),
            decision=decision,
            beta=None if found.fields["beta"] is None else precision(found.get("beta", str)),
            notes=found.texts("notes"),
            training=training,
            labels=labels,
            **found.numbers(_TOTALS),
        )


def _numbered(groups: Iterable[Iterable[T]]) -> tuple[list[T], list[list[int]]]:
    """The distinct items of some groups, and each group as places among them."""
    places: defaultdict[T, int] = defaultdict(count().__next__)
    numbered = [[places[item] for item in group] for group in groups]
    return list(places), numbered


def _of_one_type(values: Sequence[Any]) -> Sequence[Any]:
    """As text, if Python holds only some of them."""
    if not any(isinstance(value, Opaque) for value in values):
        return values
    return [None if value is None else str(value) for value in values]


def _printed(rule: Rule) -> list[str]:
    shares = decimal(rule.confidence), decimal(rule.coverage)
    return [f"{rule.support:,}", *shares, f"{rule.lift:.2f}", str(rule)]
