"""Classes with two labels, and the granules in them, compared by value."""

from collections.abc import Sequence

from sqlglot import exp

from roughsql.theory import fingerprints
from roughsql.theory.labels import NONE
from roughsql.trees.build import (
    Node,
    coalesce,
    count,
    fingerprint,
    least,
    most,
    named,
    node,
    op,
    over,
    select,
    total_if,
    varies,
)

GRANULE = ("size", "label", "low", "high")  # the columns that follow a granule's values


def mixed_classes(source: str | Node, attributes: Sequence[str], label: str) -> exp.Select:
    """The classes of U/R with two labels: their values, and the `n` rows of `source` in each."""
    return select(
        *attributes, named(count(), "n"), source=source, group=attributes, having=varies(label)
    )


def in_mixed_classes(
    granules: str, columns: Sequence[str], attributes: Sequence[str]
) -> exp.Select:
    """At least the granules of each class with two labels."""
    return fingerprints.members(
        granules, columns, attributes, fingerprints.mixed(granules, attributes, "label")
    )


def counterexamples(
    granules: exp.Select, everything: Sequence[str], attributes: Sequence[str], limit: int
) -> exp.Select:
    """Granules that agree on `attributes`, by value, with a granule of another label.

    Labels take turns within a class, so whatever the `limit` leaves holds a conflict.
    """
    columns = [*everything, *GRANULE]
    spread = [
        named(over(least("label"), attributes), "first_label"),
        named(over(most("label"), attributes), "last_label"),
    ]
    mixed = op(exp.NEQ, "first_label", "last_label")
    hashes = (
        named(_class_fingerprint(attributes), "fingerprint"),
        named(fingerprint(everything), "granule"),
    )
    turn = named(over(exp.RowNumber(), [*attributes, "label"], ["granule"]), "turn")
    ranked = select(
        *columns, "fingerprint", *spread, turn, source=select(*columns, *hashes, source=granules)
    )
    # No one class may fill the result: pairs from many classes teach the search more.
    where = op(exp.And, mixed, op(exp.LTE, "turn", max(1, limit // 32)))
    order = ["fingerprint", *attributes, "turn", "label"]
    return select(*columns, source=ranked, where=where, order=order, limit=limit)


def census(granules: str, *, negative: bool) -> exp.Select:
    """How many granules there are and, if asked, the rows of those whose label is NONE."""
    outside = total_if(op(exp.EQ, "label", NONE), "size") if negative else node(0)
    return select(named(count(), "n"), named(coalesce(outside, 0), "outside"), source=granules)


def _class_fingerprint(attributes: Sequence[str]) -> Node:
    return fingerprint(attributes) if attributes else node(0)
