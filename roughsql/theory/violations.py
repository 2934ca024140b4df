"""The rows that break a dependency or a key.

A row *violates* attributes → decision if its decision is not the commonest in its class. With no
decision the attributes are meant for a key, and all rows of a class but one violate it.
"""

from collections.abc import Sequence
from fractions import Fraction

from sqlglot import exp

from roughsql.theory import fingerprints
from roughsql.theory.chain import Chain, Rows
from roughsql.theory.classes import classes, commonest_first, majority_names
from roughsql.theory.tallies import class_total, decision_counts, shares
from roughsql.trees.build import (
    Node,
    Term,
    case,
    coalesce,
    count,
    descending,
    fingerprint,
    join,
    most,
    named,
    node,
    op,
    over,
    select,
    times,
    total,
    total_if,
)


def violating(size: str = "size", majority: str = "majority_size") -> Node:
    """How many rows of a class violate. Their sum, over all rows, is the error g₃."""
    return op(exp.Sub, size, majority)


def violations(rows: Rows, index: str | None = None) -> exp.Select:
    """The violating rows, each with the commonest decision of its class.

    They are looked up in a `tally_index` or, with none, ranked by windows over the whole table.
    """
    chain = Chain(rows)
    n, place = map(chain.column, ("n", "place"))
    majorities = [chain.column(name) for name in majority_names(rows.decisions)]
    outvoted = op(exp.GT, place, 1)
    if index:
        own = op(exp.EQ, fingerprint(rows.decisions), "decision_fingerprint")
        found = join(index, op(exp.And, fingerprints.has_fingerprint(rows.attributes), own))
        items = (*rows.columns, *majorities)
        return select(*items, source=chain.source, joins=[found], where=outvoted)
    counted = select(
        *dict.fromkeys([*rows.columns, *rows.attributes, *rows.decisions]),
        named(rows.size_over([*rows.attributes, *rows.decisions]), n),
        source=chain.source,
    )
    ranked = select(*rows.columns, *_votes(chain), source=chain.step("counts", counted))
    return chain.finish(
        select(*rows.columns, *majorities, source=chain.step("ranked", ranked), where=outvoted)
    )


def tally_index(rows: Rows) -> exp.Select:
    """For each tally: two fingerprints, its `place` in its class, and the commonest decision."""
    chain = Chain(rows)
    tallies = chain.step("counts", decision_counts(chain, rows.attributes))
    prints = (
        named(fingerprint(rows.attributes), "fingerprint"),
        named(fingerprint(rows.decisions), "decision_fingerprint"),
    )
    return chain.finish(select(*prints, *_votes(chain), source=tallies))


def collisions(index: str) -> exp.Select:
    """The fingerprints that two tallies of a `tally_index` share, which make it useless."""
    prints = ["fingerprint", "decision_fingerprint"]
    return select(*prints, source=index, group=prints, having=op(exp.GT, count(), 1))


def _votes(chain: Chain) -> list[Node]:
    """Windows over rows that have their tally's `n`: its place, and the commonest decision."""
    rows = chain.rows

    def in_class(function: Node) -> Node:
        return over(function, rows.attributes, commonest_first(chain))

    names = map(chain.column, majority_names(rows.decisions))
    firsts = (in_class(exp.FirstValue(this=node(d))) for d in rows.decisions)
    return [named(in_class(exp.DenseRank()), chain.column("place")), *map(named, firsts, names)]


def contested(tallies: Rows) -> exp.Select:
    """Of stored `tallies`, at least those that share their class with another."""
    several = fingerprints.shared(fingerprints.fingerprinted(tallies.source, tallies.attributes))
    columns = [*tallies.attributes, *tallies.decisions, *tallies.weights]
    return fingerprints.members(tallies.source, columns, tallies.attributes, several)


def totals(rows: Rows) -> exp.Select:
    """One row: the `violating` rows, the `broken` classes, and all their rows, `conflicting`."""
    chain = Chain(rows)
    step, wrong = _sized(chain), _violating(chain)
    broken = op(exp.GT, wrong.copy(), 0)
    sums = {
        "violating": total(wrong),
        "broken": total_if(broken.copy(), 1),
        "conflicting": total_if(broken, chain.column("size")),
    }
    return chain.finish(select(*(named(coalesce(v, 0), k) for k, v in sums.items()), source=step))


def worst(rows: Rows, groups: int, rivals: int) -> exp.Select:
    """The tallies of the broken classes: the most violating rows first, and then the commonest.

    A row has the attributes, the decisions, `n`, the class's `size`, its `violating` rows and
    its number of `tallies`, and the `place`. There are enough for so many `groups`, each with its
    first `rivals`.
    """
    chain, attributes = Chain(rows), rows.attributes
    n, size, majority, place = map(chain.column, ("n", "size", "majority_size", "place"))
    tallies, wrong = map(chain.column, ("tallies", "violating"))
    step = shares(
        chain,
        attributes,
        named(over(most(n), attributes), majority),
        named(over(count(), attributes), tallies),
        named(over(exp.RowNumber(), attributes, commonest_first(chain)), place),
    )
    figures: list[Term] = [n, size, named(_violating(chain), wrong), tallies, place]
    wanted = op(exp.And, op(exp.GT, wrong, 0), op(exp.LTE, place, rivals))
    return chain.finish(
        select(
            source=chain.step(
                "ranked", select(*attributes, *rows.decisions, *figures, source=step)
            ),
            where=wanted,
            order=[descending(wrong), *attributes, place],
            limit=groups * rivals,
        )
    )


def failures(rows: Rows, allowed: Fraction | int, *, whole_classes: bool = False) -> exp.Select:
    """The broken classes if too many rows violate; otherwise no rows, as a data test has it.

    `allowed` is a number of rows or, as a Fraction, a share of them. With `whole_classes`, all the
    rows of a broken class count, as they do for γ.
    """
    chain, attributes = Chain(rows), rows.attributes
    size, wrong = map(chain.column, ("size", "violating"))
    step = _sized(chain, attributes)
    items: list[Term] = [*attributes, size, named(_violating(chain), wrong)]
    broken = op(exp.GT, _violating(chain), 0)
    if not allowed:
        return chain.finish(select(*items, source=step, where=broken))
    charged = case((broken, size), otherwise=0) if whole_classes else _violating(chain)
    bad, everything = map(chain.column, ("failing_rows", "all_rows"))
    sums = named(class_total(charged, []), bad), named(class_total(size, []), everything)
    if isinstance(allowed, Fraction):
        limit = times(everything, allowed.numerator)
        too_many = op(exp.GT, times(bad, allowed.denominator), limit)
    else:
        too_many = op(exp.GT, bad, allowed)
    return chain.finish(
        select(
            *attributes,
            size,
            wrong,
            source=chain.step("totals", select(*items, *sums, source=step)),
            where=op(exp.And, op(exp.GT, wrong, 0), too_many),
        )
    )


def _sized(chain: Chain, carried: Sequence[str] = ()) -> str:
    """A step with the `size` of each class and, if there is a decision, its `majority_size`."""
    rows = chain.rows
    if rows.decisions:
        return classes(chain, rows.attributes, carried)
    size = named(rows.size(), chain.column("size"))
    return chain.step("classes", select(*carried, size, source=chain.source, group=rows.attributes))


def _violating(chain: Chain) -> Node:
    size = chain.column("size")
    if not chain.rows.decisions:
        return op(exp.Sub, size, 1)
    return violating(size, chain.column("majority_size"))
