"""What is approximated: the rows with one decision value, or with at least or at most that.

Let the only decision be whether a row is among them. The rows that are then in conflict are the
boundary, so the search for clashes gives every approximation too.
"""

from __future__ import annotations

from dataclasses import dataclass

from sqlglot import exp

from roughsql.columns.literals import compared, indicator, substituted
from roughsql.common.arguments import argument, either
from roughsql.common.comparison import refuse_bounds
from roughsql.errors import OptionError
from roughsql.matching.scheme import Scheme
from roughsql.matching.ways import Ordered, Way
from roughsql.theory.chain import Rows
from roughsql.theory.decisions import decides
from roughsql.trees.build import Node, column, negated, op

LEVELS_NAMED = 20  # in a message


@dataclass(frozen=True)
class Concept:
    value: object
    bound: str | None  # "at_least" or "at_most"
    way: Way  # of the decision

    @classmethod
    def of(cls, scheme: Scheme, value: object, at_least: object, at_most: object) -> Concept | None:
        """None if none of the three is given."""
        bounds = {"at_least": at_least, "at_most": at_most}
        given: dict[str | None, object] = {k: v for k, v in bounds.items() if v is not None}
        if value is not ...:
            given[None] = value
        if not given:
            return None
        choice = f"{argument('at_least')} or {argument('at_most')}"
        if len(given) > 1:
            raise OptionError(f"Give only one of {argument('value')}, {choice}.")
        [(bound, value)] = given.items()
        if scheme.ordered and not bound:
            raise OptionError(
                "With ordered attributes, what is approximated is a decision that is at least or "
                f"at most some value. Give {choice}{either('', ' in place of --value')}."
            )
        if not scheme.ordered:
            refuse_bounds(at_least, at_most)
        data = scheme.data
        way, wanted = scheme.ways[data.decisions[0]], data.decision_value(value)
        if isinstance(way, Ordered) and way.levels and wanted not in way.levels:
            levels = ", ".join(map(repr, way.levels[:LEVELS_NAMED]))
            raise OptionError(f"{value!r} is no level of {data.decision_name!r}. Try {levels}.")
        if bound and wanted != wanted:
            raise OptionError("NaN is neither more nor less than a number.")
        return cls(wanted, bound, way)

    @property
    def own_side(self) -> int:
        return int(self.bound != "at_most")

    def side(self, rows: Rows) -> Node:
        """1 for the rows on the higher side of the bound, or with the value; else 0."""
        if not self.bound:
            return decides(rows, self.value)
        assert isinstance(self.way, Ordered)
        value = self.way.levels.index(self.value) if self.way.levels else self.value
        test = compared(exp.GTE if self.own_side else exp.GT, "value", value)
        return indicator(
            substituted(test, self.way.operand(rows.decision) or column(rows.decision))
        )


def regions(conflicting: Node, side: str | None, concept: Concept | None) -> dict[str, Node]:
    """For each region, the test that a row is in it. `upper`, which holds two others, is last."""
    certain = negated(conflicting.copy())
    if concept is None or side is None:
        return {"positive": certain, "conflicting": conflicting}
    own = op(exp.EQ, side, concept.own_side)
    return {
        "lower": op(exp.And, own, certain),
        "boundary": conflicting,
        "negative": op(exp.And, op(exp.NEQ, side, concept.own_side), certain.copy()),
        "upper": op(exp.Or, own.copy(), conflicting.copy()),
    }
