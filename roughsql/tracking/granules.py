"""Queries on the stored granules.

A tally is the `n` rows of a granule that have one decision. Two granules that differ in one
attribute agree on the `even` or on the `odd` attributes, and each half has a fingerprint: the sum
of its codes, each times a fixed multiplier. Fingerprints only narrow a search; the codes decide.
"""

from collections.abc import Iterable, Sequence
from fractions import Fraction

from sqlglot import exp

from roughsql.theory import conflicts, labels
from roughsql.theory.decisions import CODE
from roughsql.theory.tallies import class_total
from roughsql.tracking.statements import each, listed, without
from roughsql.trees import build
from roughsql.trees.build import (
    Node,
    Term,
    among,
    call,
    named,
    negated,
    op,
    select,
    total,
    union_all,
)

COUNTS, PROOFS = "counts", "proofs"
HALVES = ("even", "odd")


def multiplier(a: int) -> int:
    """Part of the file format. At least 2³¹, so that DuckDB multiplies by it in 64 bits.

    The rest is step a + 1 of a Lehmer generator, so that the multipliers look unrelated.
    """
    return 2**31 + pow(950_706_376, a + 1, 2**31 - 1)


class Layout:
    """The columns of `counts`, and the queries that depend on their number."""

    def __init__(self, width: int) -> None:
        self.everything = range(width)
        self.attributes = tuple(f"c{a}" for a in self.everything)
        self.tally = (*self.attributes, CODE)
        self.types = {
            **dict.fromkeys((*self.tally, "label"), "INTEGER"),
            **dict.fromkeys(("n", *HALVES, "reduct_key"), "BIGINT"),
        }

    def fingerprint(self, attributes: Iterable[int]) -> Node:
        terms = [build.times(self.attributes[a], multiplier(a)) for a in attributes]
        return build.fold(exp.Add, terms) if terms else build.bigint(0)

    def with_halves(self, rows: exp.Query) -> exp.Select:
        halves = (
            named(self.fingerprint(self.everything[n::2]), half) for n, half in enumerate(HALVES)
        )
        return select(exp.Star(), *halves, source=rows)

    def merged(self, stored: str | Node, changes: str) -> exp.Select:
        """The tallies after `changes`.

        `kept` counts the deletions alone: it is negative where more rows go than there were.
        """
        names = (*self.tally, *HALVES)
        before = select(*names, "n", named("n", "kept"), source=stored)
        both = union_all([before, select(*names, "n", "kept", source=changes)])
        sums = named(total("n"), "n"), named(total("kept"), "kept")
        return select(*names, *sums, source=both, group=names)

    def overdrawn(self, merged: str) -> exp.Select:
        return select(listed(self.tally), source=merged, where=op(exp.LT, "kept", 0))

    def labelled(self, merged: str, beta: Fraction, reduct: Iterable[int]) -> exp.Select:
        """Rows for `counts`. Only granules that may hold two decisions need a window."""

        def tallies(*items: Term, mixed: bool) -> exp.Select:
            hashed = select(named(_whole(), "fingerprint"), CODE, source=merged)
            several = select(
                "fingerprint", source=conflicts.mixed_classes(hashed, ["fingerprint"], CODE)
            )
            test = among(_whole(), several)
            where = op(exp.And, op(exp.GT, "n", 0), test if mixed else negated(test))
            return select(exp.Star(), *items, source=merged, where=where)

        sized = tallies(named(class_total("n", self.attributes), "size"), mixed=True)
        label = build.over(labels.lower(labels.Share(CODE, "n", "size"), beta), self.attributes)
        both = union_all(
            [
                tallies(named(CODE, "label"), mixed=False),
                select(exp.Star(except_=build.nodes(["size"])), label, source=sized),
            ]
        )
        of_reduct = named(self.fingerprint(reduct), "reduct_key")
        return select(*self.tally, "label", "n", *HALVES, of_reduct, source=both)

    def witnesses(self, tallies: str, suspects: str) -> exp.Select:
        """By attribute, how many more witness pairs `tallies` hold `after` a batch than `before`.

        A class of C − {a} with m granules, m₁, m₂, … of each label, has (m² − Σ mᵢ²) / 2 pairs.
        So no pair is ever listed, and one whose two granules both change is counted once.
        """
        own = build.join(suspects, op(exp.EQ, build.column("rowid", tallies), "place"))
        eras = ("before", "after")
        codes = named(listed(self.attributes), "codes")
        granules = select("attribute", codes, "label", *eras, source=tallies, joins=[own])
        rest = call(
            "LIST_CONCAT",
            call("LIST_SLICE", "codes", 1, "attribute"),
            call("LIST_SLICE", "codes", op(exp.Add, "attribute", 2), len(self.attributes)),
        )
        by_label = select(
            "attribute",
            named(rest, "rest"),
            *(named(build.total_if(build.node(era), 1), era) for era in eras),
            source=granules.distinct(copy=False),
            group=["attribute", "rest", "label"],
        )

        def doubled(era: str) -> Node:
            return op(exp.Sub, op(exp.Mul, total(era), total(era)), total(op(exp.Mul, era, era)))

        gain = named(op(exp.Sub, doubled("after"), doubled("before")), "n")
        by_class = select("attribute", gain, source=by_label, group=["attribute", "rest"])
        pairs = op(exp.IntDiv, total("n"), 2)
        return select("attribute", pairs, source=by_class, group=["attribute"])

    def difference(self, tallies: str | Node, others: str | Node) -> exp.Query:
        """The granules, each a list of its codes and label, that `others` lack."""
        first, second = (
            select(named(listed([*self.attributes, "label"]), "granule"), source=source)
            for source in (tallies, others)
        )
        return without(first, second)

    def conflict(self, classes: str, reduct: Iterable[int]) -> exp.Select:
        """A class of the reduct with two labels, if one has its fingerprint in `classes`."""
        names = [self.attributes[a] for a in reduct]
        within = among("reduct_key", select("fingerprint", source=classes))
        mixed = conflicts.mixed_classes(select(source=COUNTS, where=within), names, "label")
        return select("n", source=mixed, limit=1)


def neighbours(changes: str, attributes: Sequence[int]) -> exp.Select:
    """The places of the tallies that may be at most one attribute away from a change."""
    sharing = [
        select(_place(), *HALVES, source=COUNTS, where=among(half, select(half, source=changes)))
        for half in HALVES
    ]
    near = among("fingerprint", select("fingerprint", source=_slots(changes, attributes)))
    slots = _slots(union_all(sharing), attributes, "place")
    return select("place", source=slots, where=near, group=["place"])


def suspects(tallies: str, attributes: Sequence[int]) -> exp.Select:
    """The `place` of each tally that may be in a witness pair, and for which `attribute`."""
    mixed = conflicts.mixed_classes(_slots(tallies, attributes, "label"), ["fingerprint"], "label")
    where = among("fingerprint", select("fingerprint", source=mixed))
    return select("place", "attribute", source=_slots(tallies, attributes, _place()), where=where)


def at(places: str, *more: Term) -> exp.Select:
    """The tallies at `places`, without `reduct_key`: it is large, and not needed to recount."""
    where = among("rowid", select("place", source=places))
    return select(exp.Star(except_=build.nodes(["reduct_key"])), *more, source=COUNTS, where=where)


def is_changed(changes: str) -> Node:
    """True of every tally of a changed granule. A collision only rewrites a tally as it was."""
    return among(_whole(), select(_whole(), source=changes))


def mixed_half(half: str) -> exp.Select:
    """The tallies that may have a witness which agrees with them on this half."""
    mixed = select(half, source=conflicts.mixed_classes(COUNTS, [half], "label"))
    return select(source=COUNTS, where=among(half, mixed))


def mixed_reduct_classes(fresh: str) -> exp.Select:
    """The `fingerprint` of each class of the reduct that `fresh` may have given two labels."""
    spread = select(
        named("reduct_key", "fingerprint"),
        named(build.least("label"), "low"),
        named(build.most("label"), "high"),
        source=fresh,
        group=["reduct_key"],
    )
    return select(
        "fingerprint",
        source=COUNTS,
        joins=[build.join(spread, op(exp.EQ, "reduct_key", "fingerprint"))],
        where=op(exp.Or, op(exp.NEQ, "label", "low"), op(exp.NEQ, "label", "high")),
        group=["fingerprint"],
    )


def census(tallies: str | Node) -> exp.Select:
    """One row: the number of tallies, of rows, and of rows in the positive region."""
    positive = build.total_if(op(exp.NEQ, "label", labels.NONE), "n")
    sums = (build.coalesce(found, 0) for found in (total("n"), positive))
    return select(build.count(), *sums, source=tallies)


def _slots(tallies: str | Node, attributes: Sequence[int], *more: Term) -> exp.Select:
    """For each tally and attribute a, a `fingerprint` of its class in C − {a}.

    A change in a alone moves the sum of the halves by a multiple of a's multiplier, so the
    remainder does not depend on a, and no code has to be read.
    """
    spread = select(
        *more,
        named(_whole(), "whole"),
        named(each(attributes), "attribute"),
        named(each(map(multiplier, attributes)), "multiplier"),
        source=tallies,
    )
    rest = build.times(op(exp.Mod, "whole", "multiplier"), attributes[-1] + 1)
    return select(exp.Star(), named(op(exp.Add, rest, "attribute"), "fingerprint"), source=spread)


def _place() -> Node:
    return named("rowid", "place")


def _whole() -> Node:
    return op(exp.Add, *HALVES)
