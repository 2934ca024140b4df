"""Which of some granules are in a clash, found without comparing every pair.

It goes in rounds. A batch of the strongest targets is joined to the probes. A probe that one of
them clashes with is settled, and a target that one of them covers can add nothing. So under order,
little more than the maximal rows is ever compared with the rest.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from sqlglot import exp

from roughsql.common.arguments import argument
from roughsql.common.progress import progress
from roughsql.engine.interface import Engine
from roughsql.errors import RoughSQLError
from roughsql.matching import joins, tuning
from roughsql.matching.grades import STRENGTH, WORD, Grades
from roughsql.matching.joins import PLACE, Plan, Side
from roughsql.matching.ways import Ordered, Way, every
from roughsql.trees import build
from roughsql.trees.build import Node, column, named, op, select

ID, CODE, OTHER = "id", "code", "other"

Test = Callable[[Way, Node, Node], Node]


@dataclass(frozen=True)
class ClashSearch:
    """Finds the *probes* that some *target* matches and has a lower decision than.

    `granules` has an `id`, a `place`, the operands, and the decision's `code` in range(codes).
    """

    engine: Engine
    granules: str
    count: int
    codes: int
    ways: Mapping[str, Way]  # by operand
    flipped: bool = False

    def mirrored(self) -> ClashSearch:
        """The other way round: the probe matches the target, whose decision is the higher."""
        ways = {name: way.mirrored() for name, way in self.ways.items()}
        return replace(self, ways=ways, flipped=not self.flipped)

    def rounds(self, probes: Node | None = None, targets: Node | None = None) -> Iterator[str]:
        """Stored relations, of the `id` of each probe in a clash and of one `other` in it.

        The conditions choose among the granules. Within a round, the other has the least id.
        """
        if self.codes < 2:
            return
        if self.count**2 * tuning.PLAIN_PAIR <= tuning.FIRST_ROUND // tuning.AT_ONCE_PART:
            yield self._at_once(probes, targets)
            return
        y, x = self._side(targets, matching=True), self._side(probes, matching=False)
        plan = self._plan(y, x) if y.rows and x.rows else self._cross
        budget, spent, covering = float(tuning.FIRST_ROUND), 0.0, True
        while y.rows and x.rows:
            whole = min(p.cost(y.rows, x.rows) for p in (plan, self._cross))
            if spent >= tuning.TRIAL and whole > tuning.MAX_COMPARISONS:
                raise _too_much(whole)
            budget = max(budget, plan.cost(0, x.rows))
            size = y.rows if whole <= 2 * budget else max(1, int(y.rows * budget / whole))
            batch = y if size == y.rows else self._strongest(y, size)
            yield (found := self._met(batch, x, plan, Way.matches))
            if batch is y:
                break
            progress.info("Comparing %s rows with %s", f"{x.rows:,}", f"{y.rows:,}")
            # The batch is done with. So are the targets that it covers, but finding those takes a
            # join, which is given up once it costs much more than it saves.
            affordable = tuning.COVERING_COST * budget
            covering = covering and self._covering(plan).cost(size, y.rows) <= affordable
            done = batch.relation
            if covering:
                done = self._met(batch, y, self._covering(plan), Way.covers)
            before, y = y.rows, self._without(y, done, op(exp.GTE, STRENGTH, x.weakest))
            x = self._without(x, found, op(exp.LTE, STRENGTH, y.strongest))
            pairs_saved, pairs_spent = (before - size - y.rows) * x.rows, size * before
            covering = covering and tuning.COVERING_COST * pairs_saved >= pairs_spent
            for relation in {done, batch.relation}:
                self.engine.drop(relation)
            spent, budget = spent + budget, min(2 * budget, tuning.LARGEST_ROUND)
        for side in (y, x):
            self.engine.drop(side.relation)

    def _at_once(self, probes: Node | None, targets: Node | None) -> str:
        """So few granules that planning would take longer than comparing them all."""
        sides = (
            select(ID, CODE, *self.ways, source=self.granules, where=w) for w in (targets, probes)
        )
        source, join = self._cross.joined(*sides)
        lower = op(exp.GT if self.flipped else exp.LT, "y_code", "x_code")
        return self._passing(source, [join], [lower, *_tests(Way.matches, self.ways)])

    @cached_property
    def _criteria(self) -> dict[str, Way]:
        """The ways, and the decision as one more ordered column.

        "Lower" is "at most" once the target's code is raised by one, which `_side` does.
        """
        decision = Ordered(increasing=False, complete=True, span=(1, self.codes - 1))
        return {CODE: decision, **self.ways}

    @cached_property
    def _grades(self) -> Grades:
        return Grades.of(self._criteria)

    @property
    def _graded(self) -> bool:
        """Whether an attribute has a grade. The decision's alone rules out too few pairs."""
        return bool(self._grades.ways.keys() - {CODE})

    @property
    def _cross(self) -> Plan:
        return Plan(tuning.GRADED_PAIR if self._graded else tuning.PLAIN_PAIR)

    def _plan(self, y: Side, x: Side) -> Plan:
        equal = [name for name, way in self.ways.items() if way.partitions]
        splits = list(joins.splits(self.ways))
        if self.codes > 2:
            splits.append(joins.by_decision("rank", self.codes))
        return joins.planned(self.engine, self._cross, equal, splits, y, x)

    def _side(self, where: Node | None, *, matching: bool) -> Side:
        rank = op(exp.Sub, self.codes - 1, CODE) if self.flipped else column(CODE)
        code = op(exp.Add, rank.copy(), int(matching))
        carried = [ID, PLACE, *self.ways]
        coded = select(
            *carried, named(rank, "rank"), named(code, CODE), source=self.granules, where=where
        )
        # No decision is below the lowest, or above the highest.
        useful = op(exp.NEQ, "rank", self.codes - 1 if matching else 0)
        grades = self._grades.columns(matching=matching)
        return self._stored(select(*carried, "rank", CODE, *grades, source=coded, where=useful))

    def _covering(self, plan: Plan) -> Plan:
        """Splits bring together the rows that match, and would miss some that a row covers."""
        return plan if not plan.splits else self._cross

    def _strongest(self, side: Side, size: int) -> Side:
        order: list[build.Term] = [build.descending(STRENGTH), PLACE, ID]
        return self._stored(select(source=side.relation, order=order, limit=size))

    def _met(self, y: Side, x: Side, plan: Plan, test: Test) -> str:
        """The rows of x that a row of y passes the `test` with, stored."""
        plan = min(plan, self._cross, key=lambda found: found.cost(y.rows, x.rows))

        def sides(*names: str) -> tuple[exp.Select, exp.Select]:
            """No target can match a probe that is stronger."""
            guarded = named(self._grades.guarded(WORD), WORD)
            return (
                select(*names, guarded, source=y.relation, where=op(exp.GTE, STRENGTH, x.weakest)),
                select(*names, WORD, source=x.relation, where=op(exp.LTE, STRENGTH, y.strongest)),
            )

        whole = sides(ID, "rank", *self._criteria)
        if plan.hashed or not self._graded:
            source, join = plan.joined(*whole)
            joined = [join]
        else:  # only the words go through the cross join, as an engine may copy every column
            source, join = plan.joined(*sides(ID))
            ids = named("y_id", "target"), named("x_id", "probe")
            allowed = self._grades.allow(f"y_{WORD}", f"x_{WORD}")
            source = select(*ids, source=source, joins=[join], where=allowed)
            joined = [
                build.join(joins.prefixed(side, rows), op(exp.EQ, own, f"{side}_id"))
                for side, own, rows in zip("yx", ("target", "probe"), whole, strict=True)
            ]
        return self._passing(source, joined, _tests(test, self._criteria))

    def _passing(self, source: Node, joined: list[exp.Join], tests: list[Node]) -> str:
        where = build.holds(every(tests))  # a join by two of the inequalities is far slower
        items = named("x_id", ID), named(build.least("y_id"), OTHER)
        query = select(*items, source=source, joins=joined, where=where, group=["x_id"])
        return self.engine.materialise(query)

    def _without(self, side: Side, done: str, useful: Node) -> Side:
        where = op(exp.And, build.negated(listed_in(done)), useful)
        rest = self._stored(select(source=side.relation, where=where))
        self.engine.drop(side.relation)
        return rest

    def _stored(self, query: exp.Select) -> Side:
        relation = self.engine.materialise(query)
        figures = {"n": build.count(), "low": build.least(STRENGTH), "high": build.most(STRENGTH)}
        query = select(*map(named, figures.values(), figures), source=relation)
        [(rows, weakest, strongest)] = self.engine.rows(query)
        return Side(relation, rows, weakest or 0, strongest or 0)


def listed_in(relation: str, name: str = ID) -> Node:
    """That a granule's id is in a column of a relation."""
    return build.among(ID, select(name, source=relation))


def _tests(test: Test, ways: Mapping[str, Way]) -> list[Node]:
    return [test(way, column(f"y_{name}"), column(f"x_{name}")) for name, way in ways.items()]


def _too_much(comparisons: float) -> RoughSQLError:
    return RoughSQLError(
        f"These rows have too little structure to spare comparing them in pairs: that may take "
        f"{comparisons:.1e} comparisons, and the limit is {tuning.MAX_COMPARISONS:.0e}. Use fewer "
        f"rows or attributes, or cut numbers into fewer values with {argument('bins')}."
    )
