"""How the rows that may match are brought together, and what that will cost.

Rows that match agree on every column that partitions, so a hash join on those loses no pair. Other
columns can *split* the join too: each row is copied, and two rows that match have a copy each
with the same fingerprint. That only narrows the search: every pair that it gives is then tested.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from sqlglot import exp

from roughsql.columns.literals import literal
from roughsql.engine.interface import Engine
from roughsql.matching import tuning
from roughsql.matching.ways import Near, Ordered, Way
from roughsql.trees import build
from roughsql.trees.build import Node, Term, case, column, is_null, named, op, select

PLACE = "place"  # a row's place in a fixed shuffle, by which samples are drawn

# A copy is joined on a tag and a value. With the tag NULL, the row has no such copy.
Copy = tuple[Term, Node]
_BY_VALUE, _TARGET_UNKNOWN, _PROBE_UNKNOWN = range(3)


@dataclass(frozen=True)
class Side:
    """Stored rows. *Targets* are those that may match, and *probes* those that may be matched."""

    relation: str
    rows: int
    weakest: int  # the least and the greatest strength: see `Grades`
    strongest: int


@dataclass(frozen=True)
class Split:
    targets: Sequence[Copy]
    probes: Sequence[Copy]


def splits(ways: Mapping[str, Way]) -> Iterator[Split]:
    for name, way in ways.items():
        if way.partitions or isinstance(way, Ordered):
            continue
        if isinstance(way, Near):
            # With buckets twice as wide as the reach, the values near any one lie in two buckets.
            buckets = op(exp.Div, way.number(column(name)), literal(2 * way.reach))
            ends = (op(exp.Add, buckets.copy(), literal(half)) for half in (-0.5, 0.5))
            found = Split(
                [(_BY_VALUE, exp.Floor(this=end)) for end in ends],
                [(_BY_VALUE, exp.Floor(this=buckets))],
            )
        else:
            found = Split([(_BY_VALUE, column(name))], [(_BY_VALUE, column(name))])
        yield _with_wildcards(name, found) if way.has_wildcards else found


def _with_wildcards(name: str, known: Split) -> Split:
    def tag(if_unknown: Term, otherwise: Term) -> Node:
        return case((is_null(name), if_unknown), otherwise=otherwise)

    [(_, first), *others], [(_, own)] = known.targets, known.probes
    return Split(
        [
            (tag(_TARGET_UNKNOWN, _BY_VALUE), first),
            *((tag(exp.Null(), _BY_VALUE), value) for _, value in others),
            (_PROBE_UNKNOWN, first),
        ],
        [(tag(_PROBE_UNKNOWN, _BY_VALUE), own), (tag(exp.Null(), _TARGET_UNKNOWN), own)],
    )


def by_decision(code: str, codes: int) -> Split:
    """A target then meets only the probes with a higher decision.

    In the highest bit where two codes differ, the lower has 0. So a target has a copy for each of
    its 0 bits and a probe for each of its 1 bits, and they are joined on the bits above.
    """

    def copies(bit: int) -> Iterator[Copy]:
        for n in range((codes - 1).bit_length()):
            has = op(exp.EQ, exp.Paren(this=op(exp.BitwiseAnd, code, 1 << n)), bit << n)
            above = op(exp.Sub, code, op(exp.Mod, code, 2 << n))
            yield case((has, _BY_VALUE)), op(exp.Add, above, (1 << n) - 1)

    return Split(list(copies(0)), list(copies(1)))


@dataclass(frozen=True)
class Plan:
    """A hash join on the `equal` columns and the `splits` or, with neither, a cross join."""

    pair_cost: float  # for each pair of a target and a probe, whether or not they meet
    equal: Sequence[str] = ()
    splits: Sequence[Split] = ()

    @property
    def hashed(self) -> bool:
        return bool(self.equal or self.splits)

    def copies(self) -> tuple[int, int]:
        """The most that a target has, and a probe."""
        return (
            math.prod(len(split.targets) for split in self.splits),
            math.prod(len(split.probes) for split in self.splits),
        )

    def cost(self, targets: int, probes: int) -> float:
        of_target, of_probe = self.copies()
        rows = (targets * of_target + probes * of_probe) * self.hashed
        return rows * tuning.HASHED_ROW + targets * probes * self.pair_cost

    def joined(self, targets: exp.Select, probes: exp.Select) -> tuple[Node, exp.Join]:
        """A FROM item and a join, in which columns start with `y_` for targets, and else `x_`."""
        y, x = map(prefixed, "yx", self._fingerprinted(targets, probes))
        if self.hashed:
            return x, build.join(y, op(exp.EQ, "x_fingerprint", "y_fingerprint"))
        return x, exp.Join(this=y, kind="CROSS")

    def measured(self, engine: Engine, targets: Side, probes: Side) -> Plan:
        """With the `pair_cost` that samples of the two sides show."""
        strides = [max(1, side.rows // tuning.PLANNING_ROWS) for side in (targets, probes)]
        # The two samples take different rows, or a row that is on both sides would meet itself.
        samples = [
            select(source=side.relation, where=op(exp.EQ, op(exp.Mod, PLACE, stride), n % stride))
            for n, (side, stride) in enumerate(zip((targets, probes), strides, strict=True))
        ]
        hashed, n_rows = self._fingerprinted(samples[0], samples[1], []), named(build.count(), "n")
        y, x = map(
            prefixed,
            "yx",
            (select("fingerprint", n_rows.copy(), source=k, group=["fingerprint"]) for k in hashed),
        )
        pairs = build.total(op(exp.Mul, build.bigint("x_n"), build.bigint("y_n")))
        on = op(exp.EQ, "x_fingerprint", "y_fingerprint")
        [(met,)] = engine.rows(select(pairs, source=x, joins=[build.join(y, on)]))
        share = (met or 0) * math.prod(strides) / (targets.rows * probes.rows)
        return replace(self, pair_cost=share * tuning.HASHED_PAIR)

    def _fingerprinted(
        self, targets: exp.Select, probes: exp.Select, carried: Sequence[str] | None = None
    ) -> list[exp.Select]:
        if not self.hashed:
            return [targets, probes]
        return [
            _copied(rows, rows.named_selects if carried is None else carried, self.equal, copies)
            for rows, copies in (
                (targets, [split.targets for split in self.splits]),
                (probes, [split.probes for split in self.splits]),
            )
        ]


def planned(
    engine: Engine, cross: Plan, equal: Sequence[str], options: Sequence[Split], y: Side, x: Side
) -> Plan:
    """Add one split after another, the most selective first, and keep the cheapest plan."""

    def cost(plan: Plan) -> float:
        return plan.cost(y.rows, x.rows)

    if cost(cross) <= tuning.FIRST_ROUND:
        return cross
    plan = Plan(0, equal).measured(engine, y, x) if equal else cross
    best = min(cross, plan, key=cost)
    without_pairs = cost(Plan(0, ["any"]))  # a hash join that only takes the rows in
    if cost(best) <= max(tuning.FIRST_ROUND, tuning.SPLIT_FROM * without_pairs):
        return best  # a split would cost more in copies than it could save
    alone = [Plan(0, equal, [split]).measured(engine, y, x) for split in options]
    for n, single in enumerate(sorted(alone, key=lambda found: found.pair_cost)):
        plan = Plan(0, equal, [*plan.splits, *single.splits])
        if max(plan.copies()) > tuning.MAX_COPIES or cost(plan) >= cost(best):
            break
        best = min(best, plan.measured(engine, y, x) if n else single, key=cost)
    return best


def prefixed(prefix: str, rows: exp.Select) -> Node:
    """A FROM item whose columns start with the prefix."""
    names = [f"{prefix}_{name}" for name in rows.named_selects]
    return build.relation(build.renamed(rows, names), prefix)


def _copied(
    rows: exp.Select, carried: Sequence[str], equal: Sequence[str], splits: Sequence[Sequence[Copy]]
) -> exp.Select:
    """Each copy of each row, with the `fingerprint` that it is joined on."""
    joins, parts, present = [], [], []
    for n, copies in enumerate(splits):
        number = f"copy_{n}"
        numbers = [exp.Select(expressions=[named(k, number)]) for k in range(len(copies))]
        joins.append(exp.Join(this=build.relation(build.union_all(numbers), number), kind="CROSS"))
        tag, value = (
            case(*((op(exp.EQ, number, k), build.node(part).copy()) for k, part in enumerate(of)))
            for of in zip(*copies, strict=True)
        )
        by_value = case((op(exp.EQ, tag.copy(), _BY_VALUE), value))
        parts += [named(build.bigint(tag), f"tag_{n}"), named(by_value, f"value_{n}")]
        present.append(build.negated(is_null(f"tag_{n}")))
    copied = select(*dict.fromkeys([*carried, *equal]), *parts, source=rows, joins=joins)
    hashed = build.fingerprint([*equal, *(part.alias for part in parts)])
    where = build.fold(exp.And, present) if present else None
    return select(*carried, named(hashed, "fingerprint"), source=copied, where=where)
