"""From a question to rules on a sample: what both an explanation and a list of columns need."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

from threadpoolctl import threadpool_limits

from roughsql.columns.column import Column
from roughsql.common.progress import progress
from roughsql.common.text import shown
from roughsql.dataset.dataset import Dataset
from roughsql.errors import OptionError
from roughsql.explain import screening
from roughsql.explain.evidence import Evidence
from roughsql.explain.features import Draft, Feature
from roughsql.explain.learning import Learned, learn
from roughsql.explain.question import Question, in_order
from roughsql.explain.sample import Sample, draw
from roughsql.explain.values import Values
from roughsql.rules.condition import Condition
from roughsql.search.budget import Budget

IDENTIFIER = "an identifier: its values name rows, and measure nothing"
LEAK = "gives the answer away: it alone tells the outcome of all rows, or nearly all"
UNWRITABLE = "holds values that a rule cannot spell: cast it to text"
COPIES = (
    "Most rows equal another in every column tried, and were taken for copies of one case. "
    "So the estimates are for rows unlike any of these."
)


class Study:
    """A sample of the rows in question. It needs the engine only while it is made."""

    def __init__(
        self, question: Question, attributes: Sequence[Column], keep: Collection[Column]
    ) -> None:
        self.question, self.attributes, self.keep = question, attributes, keep
        progress.info("Drawing a sample")
        rows, self.sizes = question.labelled().sizes()
        for n, target in enumerate(question.targets):
            if n >= len(rows) or not rows[n]:
                common = ", ".join(shown(other.value) for other in question.others[:8])
                hint = f" The commonest values are {common}." if common else ""
                raise OptionError(f"No row has {target}.{hint}")
        self.rows = int(rows.sum())

        def drawn(question: Question) -> Sample:
            columns = alike(question.data, attributes)
            self.labelled = question.labelled().collapsed([c.key for c in columns], self.rows)
            return draw(self.labelled, columns, rows, self.sizes)

        sample = drawn(question)
        # Only the sample's likely columns are surveyed, as each costs a pass over the table.
        cuts = question.data.cuts
        likely = [v.column for v in sample.columns if v.has_digits or v.column in cuts]
        data, self.notes = in_order(question.data, likely)
        if data is not question.data:
            self.question = replace(question, data=data)
            del sample  # before the second one is drawn, which on a wide table is the peak
            sample = drawn(self.question)
        self.columns: list[Values] = sample.columns
        self.set_aside: dict[int, str] = {}
        for n, values in enumerate(self.columns):
            if not values.is_writable:
                self.set_aside[n] = UNWRITABLE
            elif self._may_go(n) and screening.is_identifier(values, sample):
                self.set_aside[n] = IDENTIFIER
        usable = [values for n, values in enumerate(self.columns) if n not in self.set_aside]
        self.evidence = Evidence.of(sample, usable, named=IDENTIFIER in self.set_aside.values())
        self.notes += [COPIES] * self.evidence.mostly_copies

    def leaks(self) -> list[int]:
        """A table's only column is the answer to the question, and no leak."""
        usable = [n for n in range(len(self.columns)) if n not in self.set_aside]
        suspects = [n for n in usable if self._may_go(n) and len(usable) > 1]
        return [n for n in suspects if screening.gives_away(self.columns[n], self.evidence)]

    def learn(self, quotas: Sequence[int], budget: Budget, *, forced: bool = False) -> Findings:
        """With `forced`, the columns to keep lead the list, whatever they add."""
        cuts = self.question.data.cuts
        features = [
            feature
            for n, values in enumerate(self.columns)
            if n not in self.set_aside
            for feature in values.features(n, cuts.get(values.column))
            if feature.size > 1
        ]
        kept = [self.attributes.index(column) for column in self.keep] if forced else []
        # The search multiplies many small matrices, for which threads only wait on each other.
        with threadpool_limits(1, "blas"):
            return Findings(self, features, learn(features, self.evidence, quotas, kept, budget))

    def _may_go(self, n: int) -> bool:
        is_cut = self.columns[n].column in self.question.data.cuts
        return self.attributes[n] not in self.keep and not is_cut


def alike(data: Dataset, columns: Iterable[Column]) -> list[Column]:
    """The same columns, in a dataset where some may have been converted."""
    by_key = {column.key: column for column in data.source.columns}
    return [by_key[column.key] for column in columns]


@dataclass(frozen=True)
class Findings:
    study: Study
    features: list[Feature]
    learned: Learned

    @property
    def gains(self) -> dict[Column, float]:
        return {self.study.attributes[n]: gain for n, gain in self.learned.gains.items()}

    def conditions(self, draft: Draft) -> tuple[Condition, ...]:
        """A rule in the user's terms, with its most useful column first."""
        order, found = list(self.learned.gains), []
        tested = {test.feature for test in draft}
        for f in sorted(tested, key=lambda f: order.index(self.features[f].column)):
            values = self.study.columns[self.features[f].column]
            tests = [test for test in draft if test.feature == f]
            cuts = self.study.question.data.cuts.get(values.column)
            found.append(values.condition(self.features[f], tests, cuts))
        return tuple(found)
