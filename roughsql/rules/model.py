"""What rules and explanations share: they score rows, print as SQL, and can be kept in a file."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self, Unpack

import numpy as np
from sqlglot import exp

from roughsql.columns.lookup import find
from roughsql.columns.operand import Operand
from roughsql.common.result import Result
from roughsql.common.source_options import SourceOptions, takes
from roughsql.common.text import columns, counted, percent
from roughsql.dataset.relation import Relation
from roughsql.engine.source import Source
from roughsql.errors import OptionError
from roughsql.rules import file
from roughsql.rules.condition import Condition
from roughsql.rules.training import Output, Training
from roughsql.trees import build
from roughsql.trees.build import Node

Operands = Mapping[str, Operand]

NO_RULE = "none"


class Model(Result):
    """Rules or an explanation.

    To compare predictions with decisions, both become labels: the place of an answer among
    `_answers`, or one after the last for any other value.
    """

    kind: ClassVar[str]  # as its file calls it
    gives_reasons: ClassVar[bool] = False  # unless `predict` is told otherwise
    training: Training  # of the columns that the rules test
    labels: Training  # of the decisions

    @takes(SourceOptions)
    def predict(
        self, source: Any, *, reasons: bool | None = None, **options: Unpack[SourceOptions]
    ) -> Predictions:
        """The rows of `source`, each with its `prediction`, in the engine that they live in.

            scored = model.predict("applicants.csv")
            scored.write("scored.parquet")
            print(scored.score())

        Args:
            source: Anything that `roughsql.table` opens. It needs only the columns that the rules
                test. Unless `na` is given, the training table's holds.
            reasons: Put two columns before it: `rules`, the numbers of those that fired, counted
                from 1, or else "none"; and `probability`. It is the default for an explanation,
                but not for exact rules, which can be thousands.
            {options}
        """
        outputs = self._predictions()
        if self.gives_reasons if reasons is None else reasons:
            outputs = [Output("rules", self._fired, is_text=True), *self._chances(), *outputs]
        return Predictions(self.training.predict(source, outputs, options), self)

    def save(
        self,
        path: str | os.PathLike[str],
        *,
        overwrite: bool = False,
        storage_options: Mapping[str, Any] | None = None,
    ) -> None:
        """Write the model as JSON, which `roughsql.load` reads. It holds no row of the table.

        Args:
            path: A file or URL. One that exists is replaced, unless it is the training table.
            overwrite: Replace it even though that table, such as a view, reads files that
                roughsql cannot name.
            storage_options: For a URL. By default, those that the table was opened with.

        >>> found.save("model.json")
        """
        inputs = self.training.trained_on.with_storage(storage_options)
        inputs.protect(path, overwrite=overwrite)
        tables = {"training": self.training.to_dict(), "labels": self.labels.to_dict()}
        file.write(path, self.kind, self._stored() | tables, inputs.storage)

    # What each kind of model says for itself.

    def _stored(self) -> dict[str, Any]:
        raise NotImplementedError

    @classmethod
    def restored(cls, found: file.Record, training: Training, labels: Training) -> Self:
        """The model whose `_stored` gave `found`."""
        raise NotImplementedError

    def _predictions(self) -> list[Output]:
        raise NotImplementedError

    def _chances(self) -> list[Output]:
        raise NotImplementedError

    def _fired(self, operands: Operands) -> Node:
        raise NotImplementedError

    def _answers(self) -> Sequence[Sequence[Condition]]:
        """For each answer that it can give, what the decisions of a row with that answer meet."""
        raise NotImplementedError

    def _predicted_label(self, operands: Operands) -> Node:
        raise NotImplementedError

    def _other_label(self, operands: Operands) -> Node | None:
        """The test that a row has a decision, if none of the answers. None if every row has."""
        known = [operands[name].between(None, None) for name in self.labels.columns]
        return build.fold(exp.And, known)

    # Shared

    def _meets(self, conditions: Iterable[Condition], operands: Operands) -> Node:
        tests = []
        for condition in conditions:
            name = condition.attribute
            column = self.training.columns.get(name) or self.labels.columns[name]
            tests.append(condition.test(operands[name], single=column.single))
        return build.fold(exp.And, tests or [exp.true()])

    def _true_label(self, operands: Operands) -> Node:
        """-1 for a row with no decision."""
        answers, known = self._answers(), self._other_label(operands)
        branches = [(self._meets(answer, operands), n) for n, answer in enumerate(answers)]
        return build.case(*branches, (known or exp.true(), len(answers)), otherwise=-1)

    def _score(self, source: Source) -> Score:
        def has(name: str) -> bool:
            try:
                return bool(find(source.columns, [name]))
            except OptionError:
                return False

        def unmatched(operands: Operands) -> Node:
            none = build.op(exp.EQ, self._fired(operands), build.text(NO_RULE))
            return build.case((none, 1), otherwise=0)

        training, formulas = self.training, [unmatched]
        if labelled := all(map(has, self.labels.columns)):
            training = replace(training, columns={**training.columns, **self.labels.columns})
            formulas += [self._predicted_label, self._true_label]
        rows = training.scored([Output("label", formula) for formula in formulas], source).query()
        keys = rows.named_selects[-len(formulas) :]
        tallies = build.select(build.named(build.count(), "n"), *keys, source=rows, group=keys)
        n, none, *labels = (np.asarray(a, np.int64) for a in source.engine.arrays(tallies))
        size, covered = int(n.sum()), int(n[none == 0].sum())
        if not labelled or not (known := int(n[labels[1] >= 0].sum())):
            return Score(size, covered, 0, None, None)
        predicted, actual = labels
        sizes = np.bincount(actual + 1, n)[1 : self._last_label + 2]
        right, commonest = int(n[predicted == actual].sum()), float(sizes.max(initial=0))
        return Score(size, covered, known, right / known, commonest / known)

    @property
    def _last_label(self) -> int:
        """The highest label that it can predict. The baseline may guess no higher one."""
        return len(self._answers()) - 1


@dataclass(frozen=True, repr=False)
class Score(Result):
    """How a model did on some rows. Each row counts once."""

    rows: int
    covered: int  # rows on which a rule fired
    labelled: int  # rows that have a decision
    accuracy: float | None  # on those; None if there are none
    baseline_accuracy: float | None  # of always guessing their commonest answer

    def lines(self) -> Iterable[str]:
        yield f"Scored {counted(self.rows, 'row')}; no rule fired on {self.rows - self.covered:,}."
        if self.accuracy is not None and self.baseline_accuracy is not None:
            yield f"On the {counted(self.labelled, 'row')} with a decision"
            guess = "by always guessing the commonest answer"
            row = ["accuracy", percent(self.accuracy), "against", percent(self.baseline_accuracy)]
            yield from columns(None, [[*row, guess]], "<><><")


class Predictions(Relation):
    """Rows with a model's predictions."""

    def __init__(self, rows: Relation, model: Model) -> None:
        vars(self).update(vars(rows))
        self._model = model

    def score(self) -> Score:
        """How many rows no rule fired on and, where rows have the decision, the accuracy."""
        with self._handle.call():
            return self._model._score(self._handle.source)
