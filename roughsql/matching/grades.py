"""Ordered columns as one integer, so that one subtraction rules out most pairs of rows.

Each value gets a *grade* of a few bits, which never falls as the value gets better. The grades of
a row lie side by side in a word, with a guard bit above each. Subtracting one word from another
clears the guard of just those fields in which it has the higher grade.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from sqlglot import exp

from roughsql.columns.literals import literal
from roughsql.matching import tuning
from roughsql.matching.ways import Ordered, Way
from roughsql.trees.build import Node, bigint, coalesce, column, fold, named, op

WORD, STRENGTH = "word", "strength"
WORD_BITS, FIELD_BITS = 62, 16
NARROWEST_SPAN = 1e-300  # of values: scaling a narrower one to grades would overflow a float


@dataclass(frozen=True)
class Grades:
    ways: Mapping[str, Ordered]  # by operand

    @classmethod
    def of(cls, ways: Mapping[str, Way]) -> "Grades":
        usable = [
            (name, way)
            for name, way in ways.items()
            if isinstance(way, Ordered)
            and way.span
            and NARROWEST_SPAN < way.span[1] - way.span[0] < math.inf
        ]
        return cls(dict(usable[: tuning.GRADED_COLUMNS]))

    def columns(self, *, matching: bool) -> list[Node]:
        """A row's word, and its `strength`: the sum of its grades.

        A wildcard is the best value of a row that is `matching`, and the worst of one that is not.
        """
        grades = [self._grade(name, way, matching) for name, way in self.ways.items()]
        fields = [op(exp.Mul, g.copy(), bigint(1 << n * self._bits)) for n, g in enumerate(grades)]
        sums = (fold(exp.Add, terms or [bigint(0)]) for terms in (fields, grades))
        return list(map(named, sums, (WORD, STRENGTH)))

    def guarded(self, word: str) -> Node:
        """The word of the row that is to match, as `allow` takes it."""
        return op(exp.Add, word, bigint(self._guards))

    def allow(self, guarded: str, word: str) -> Node:
        """That no grade of the first row is below the second's."""
        kept = op(exp.BitwiseAnd, op(exp.Sub, guarded, word), bigint(self._guards))
        return op(exp.EQ, exp.Paren(this=kept), bigint(self._guards))

    @property
    def _bits(self) -> int:
        return min(FIELD_BITS, WORD_BITS // max(1, len(self.ways)))

    @property
    def _guards(self) -> int:
        return sum(1 << (n + 1) * self._bits - 1 for n in range(len(self.ways)))

    def _grade(self, name: str, way: Ordered, matching: bool) -> Node:
        number, top = way.number(column(name)), (1 << self._bits - 1) - 1
        assert number and way.span
        low, high = way.span
        scaled = op(exp.Mul, op(exp.Sub, number, literal(low)), literal(top / (high - low)))
        grade = bigint(exp.Floor(this=scaled))
        if not way.increasing:
            grade = op(exp.Sub, top, grade)
        return grade if way.complete else coalesce(grade, top * (way.wildcard and matching))
