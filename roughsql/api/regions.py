"""A Table's methods for partitions, regions and approximations."""

from collections.abc import Callable

from roughsql.api.base import OpenTable
from roughsql.common.comparison import refuse_bounds
from roughsql.common.options import Names, Number, precision, share, strings, whole_number
from roughsql.dataset.relation import Relation, RowSet
from roughsql.errors import OptionError
from roughsql.regions.counts import beta_profile, summary
from roughsql.regions.labels import approximation
from roughsql.regions.results import Approximation, BetaProfile, Check, Summary
from roughsql.regions.row_sets import RowSets
from roughsql.regions.violations import Violations, broken_groups


class RegionMethods(OpenTable):
    def summary(self, attributes: Names | None = None, *, beta: Number = 1) -> Summary:
        """The number of rows, classes, positive and conflicting rows, and the quality γ.

        Args:
            attributes: The columns to group rows by. Default: all attributes.
            beta: The share of a class that must have one decision for it to be positive.

        >>> loans.summary(["income", "history"], beta=0.8).gamma
        """
        level = precision(beta)
        with self._handle.call() as data:
            data.require_decision()
            chosen = data.select(attributes)
            return summary(data, chosen, level)

    def check(
        self, attributes: Names | None = None, *, min_gamma: Number = 1, beta: Number = 1
    ) -> Check:
        """Whether the attributes determine the decision. The result is true or false.

        Args:
            attributes: The columns to group rows by. Default: all attributes.
            min_gamma: The least share of rows in positive classes that passes. Default: all.
            beta: The share of a class that must have one decision for it to be positive.

        >>> assert loans.check(min_gamma=0.95)
        """
        least = share(min_gamma, "min_gamma")
        found = self.summary(attributes, beta=beta)
        return Check(found.positive >= least * found.rows, least, found)

    def partition(self, attributes: Names | None = None) -> Relation:
        """A row for each class: its values, `size`, `majority` decision and its `inclusion`.

        Args:
            attributes: The columns to group rows by. Default: all attributes.

        >>> loans.partition(["income", "history"]).to_polars()
        """
        return self._relation(attributes, RowSets.partition)

    def largest_classes(
        self, attributes: Names | None = None, *, limit: int = 20, below: Number | None = None
    ) -> Relation:
        """The top of `partition` by size.

        Args:
            attributes: The columns to group rows by. Default: all attributes.
            limit: How many classes to give.
            below: A β. Only classes that are not positive at that β are given.

        >>> loans.largest_classes(limit=5, below=1).to_polars()
        """
        most, beta = whole_number(limit, "limit"), None if below is None else precision(below)
        return self._relation(attributes, lambda sets: sets.largest(most, beta))

    def positive_region(self, attributes: Names | None = None, *, beta: Number = 1) -> Relation:
        """The rows whose class is settled on one decision, with all of the source's columns.

        Args:
            attributes: The columns to group rows by. Default: all attributes.
            beta: The share of a class that must have one decision for it to be positive.

        >>> loans.positive_region(beta=0.9).count()
        """
        return self._relation(attributes, lambda sets: sets.region(precision(beta), "positive"))

    def conflict_set(self, attributes: Names | None = None, *, beta: Number = 1) -> Relation:
        """The rows outside the positive region: at β = 1, those that contradict another.

        Where rows match by more than equality, columns named `other_…` show such another row.

        Args:
            attributes: The columns to group rows by. Default: all attributes.
            beta: The share of a class that must have one decision for it to be positive.

        >>> loans.conflict_set().write("conflicts.csv")
        """
        return self._relation(attributes, lambda sets: sets.region(precision(beta), "conflicting"))

    def violations(self, attributes: Names | None = None) -> Relation:
        """The rows whose decision is not the commonest in their class, which is their `majority`.

        They are the fewest rows to correct for the attributes to determine the decision. Of tied
        values, the smallest is the commonest. Several decisions give a `majority_<name>` each.

        Args:
            attributes: The columns to group rows by. Default: all attributes.

        >>> roughsql.table("planes.csv", "manufacturer").violations(["model"]).count()
        262
        """
        return self._relation(attributes, RowSets.violations)

    def broken_groups(self, attributes: Names | None = None, *, limit: int = 10) -> Violations:
        """How many rows `violations` has, and the worst classes with their rival decisions.

        Args:
            attributes: The columns to group rows by. Default: all attributes.
            limit: How many classes to give.

        >>> roughsql.table("planes.csv", "manufacturer").broken_groups(["model"]).groups[0].rivals
        """
        most = whole_number(limit, "limit", 0)
        with self._handle.call() as data:
            data.require_decision()
            return broken_groups(data, data.select(attributes), most)

    def regions(
        self,
        attributes: Names | None = None,
        *,
        beta: Number = 1,
        value: object = ...,
        at_least: object = None,
        at_most: object = None,
    ) -> Relation:
        """Every row, with its `region`: `positive` or `conflicting`.

        Args:
            attributes: The columns to group rows by. Default: all attributes.
            beta: The share of a class that must have one decision for it to be positive.
            value: A decision value. The regions are then its `lower`, `boundary` and `negative`.
            at_least: Where attributes are ordered, in place of `value`: this decision or higher.
            at_most: The same, for this decision or lower.

        >>> loans.regions(value="yes").write("regions.parquet")
        """
        refuse_bounds(at_least, at_most)
        level = precision(beta)
        if value is ...:
            return self._relation(attributes, lambda sets: sets.region(level, None))
        names = frozen(attributes)
        with self._handle.call() as data:
            RowSets(data, data.select(names)).approximation_sizes(level, value)  # it must occur
            return self._relation(names, lambda sets: sets.approximation(level, value, None))

    def approximate(
        self,
        value: object = ...,
        attributes: Names | None = None,
        *,
        beta: Number = 1,
        at_least: object = None,
        at_most: object = None,
    ) -> Approximation:
        """The rows that surely, possibly and surely do not have one decision value.

        Args:
            value: The decision value. None is NULL; several decisions take a tuple.
            attributes: The columns to group rows by. Default: all attributes.
            beta: The share of a class that must have the value for it to be in `lower`.
            at_least: Where attributes are ordered, in place of `value`: this decision or higher.
            at_most: The same, for this decision or lower.

        >>> loans.approximate("yes", beta=0.8).lower.count()
        """
        refuse_bounds(at_least, at_most)
        if value is ...:
            raise OptionError("Give a decision value.")
        level, names = precision(beta), frozen(attributes)

        def part(region: str) -> Relation:
            return self._relation(names, lambda sets: sets.approximation(level, value, region))

        with self._handle.call() as data:
            sizes = RowSets(data, data.select(names)).approximation_sizes(level, value)
            return approximation(data, value, level, sizes, list(map(part, sizes)))

    def decision_regions(
        self, attributes: Names | None = None, *, beta: Number = 1, limit: int = 20
    ) -> Relation:
        """For each of the commonest decision values: `row_count`, `lower` and `upper` sizes.

        Args:
            attributes: The columns to group rows by. Default: all attributes.
            beta: The share of a class that must have a value for it to be in `lower`.
            limit: How many values to give.

        >>> loans.decision_regions().to_polars()
        """
        level, most = precision(beta), whole_number(limit, "limit")
        return self._relation(attributes, lambda sets: sets.decision_regions(level, most))

    def beta_profile(self, attributes: Names | None = None) -> BetaProfile:
        """γ at every β, from one grouping.

        Args:
            attributes: The columns to group rows by. Default: all attributes.

        >>> loans.beta_profile(["income", "history"]).gamma(0.8)
        """
        with self._handle.call() as data:
            data.require_decision()
            return beta_profile(data, data.select(attributes))

    def _relation(self, attributes: Names | None, define: Callable[[RowSets], RowSet]) -> Relation:
        names = frozen(attributes)
        return Relation(self._handle, lambda data: define(RowSets(data, data.select(names))))


def frozen(attributes: Names | None) -> tuple[str, ...] | None:
    """As a tuple: a relation looks its columns up at each call, and an iterator works once."""
    return None if attributes is None else strings(attributes)
