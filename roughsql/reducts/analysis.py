"""What the questions about reducts share: one table, one goal, and one judge."""

from collections.abc import Collection, Sequence
from functools import cached_property

from roughsql.columns.column import Column
from roughsql.common.options import Goal
from roughsql.dataset import hints
from roughsql.dataset.dataset import Dataset
from roughsql.errors import OptionError
from roughsql.regions.counts import summary_of
from roughsql.regions.results import Summary
from roughsql.search.label_judge import LabelJudge
from roughsql.search.universe import Universe
from roughsql.theory.labels import Labelling


class Analysis:
    """It lasts for one call. Searches know attributes by position, and users by name."""

    def __init__(
        self, data: Dataset, attributes: Sequence[Column], goal: Goal, *, approximate: bool = False
    ) -> None:
        if not attributes:
            raise OptionError("Name at least one attribute to choose from.")
        if approximate or goal.beta < 1:
            data.require_decision()
        self.data = data
        self.attributes = attributes
        self.goal = goal
        if data.decisions:
            self.universe = data.universe(attributes)
        else:  # every granule must be told from every other, so a reduct is a key
            self.universe = Universe.of_granules(data.engine, data.rows(attributes))
        self.labelling = Labelling("majority") if approximate else Labelling(goal.label, goal.beta)

    @cached_property
    def judge(self) -> LabelJudge:
        return LabelJudge(self.universe, self.labelling, self.text)

    @cached_property
    def text(self) -> list[int]:
        return [a for a, column in enumerate(self.attributes) if column.kind == "text"]

    def summary(self, rest: Universe | None = None) -> Summary:
        """`rest` is the table, less any rows that are known to be a granule of their own."""
        universe, beta, granules = self.universe, self.goal.beta, self.judge.granules
        if granules is not None and self.labelling.kind == "lower":
            counts = granules, self.judge.positive_rows()  # the judge has labelled them all
        else:
            counts = universe.summary(universe.everything, beta, rest)
        return summary_of(self.data, self.attributes, universe, beta, counts, self.notes)

    def positive_rows(self, attributes: Collection[int]) -> int:
        return self.universe.summary(attributes, self.goal.beta)[1]

    def names(self, attributes: Collection[int]) -> tuple[str, ...]:
        return tuple(self.attributes[a].name for a in sorted(attributes))

    def positions(self, columns: Sequence[Column]) -> list[int]:
        positions = {column: a for a, column in enumerate(self.attributes)}
        for column in columns:
            if column not in positions:
                raise OptionError(f"{column.name!r} is not among the attributes to choose from.")
        return [positions[column] for column in columns]

    @cached_property
    def notes(self) -> tuple[str, ...]:
        """What a user should know about the table, whatever the question."""
        about_table = tuple(hints.about_table(self.data, self.attributes, self.universe))
        if not self.data.decisions:  # an identifier is then no nuisance, but the answer
            return about_table
        values, rows = self.judge.sampled_values()
        size = self.universe.size
        return (*about_table, *hints.about_columns(self.data, self.attributes, values, rows, size))
