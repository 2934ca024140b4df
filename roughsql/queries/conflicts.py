"""The passes that find classes with two labels, and the granules in them."""

from collections.abc import Sequence

from sqlglot import exp

from roughsql.queries.build import (
    Node,
    among,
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
    total,
    total_if,
    varies,
)
from roughsql.queries.labels import NONE

GRANULE = ("size", "label", "low", "high")  # the columns that follow a granule's values


def sample(source: str, columns: Sequence[str], by: Sequence[str], stride: int) -> exp.Select:
    """About one class of U/`by` in `stride`, each whole, whatever the row order."""
    chosen = op(exp.EQ, op(exp.Mod, fingerprint(by), stride), 0)
    return select(*columns, source=source, where=chosen)


def distinct_among_first(source: str, attributes: Sequence[str], limit: int) -> exp.Select:
    """About how many classes there are in the first rows that the engine comes to."""
    first = select(*attributes, source=source, limit=limit)
    keys = select(named(fingerprint(attributes), "key"), source=first)
    return select(named(count(), "n"), source=select("key", source=keys, group=["key"]))


def mixed_classes(source: str | Node, attributes: Sequence[str], label: str) -> exp.Select:
    """The classes of U/R with two labels: their values, and the `n` rows of `source` in each."""
    return select(
        *attributes, named(count(), "n"), source=source, group=attributes, having=varies(label)
    )


def mixed_keys(source: str, attributes: Sequence[str], label: str) -> exp.Select:
    """`mixed_classes`, grouped by the fingerprint `key` of the values, which is faster.

    A collision merges classes, which can invent a conflict but never hide one.
    """
    if not attributes:
        return select(named(0, "key"), "n", source=mixed_classes(source, [], label))
    keyed = select(named(fingerprint(attributes), "key"), label, source=source)
    return mixed_classes(keyed, ["key"], label)


def shared_keys(source: str, attributes: Sequence[str]) -> exp.Select:
    """Each fingerprint `key` that several rows have, and those `n` rows."""
    keyed = select(named(fingerprint(attributes), "key"), source=source)
    several = op(exp.GT, count(), 1)
    return select("key", named(count(), "n"), source=keyed, group=["key"], having=several)


def in_mixed_classes(
    granules: str, columns: Sequence[str], attributes: Sequence[str]
) -> exp.Select:
    """At least the granules of each class with two labels."""
    return members(granules, columns, attributes, mixed_keys(granules, attributes, "label"), None)


def tally(keys: str) -> exp.Select:
    """How many classes `mixed_keys` found, and the rows in them."""
    return select(named(count(), "classes"), named(coalesce(total("n"), 0), "n"), source=keys)


def members(
    source: str,
    columns: Sequence[str],
    attributes: Sequence[str],
    keys: str | Node,
    limit: int | None,
) -> exp.Select:
    """The rows of the classes in `keys`, or of `limit` of those classes."""
    chosen = select("key", source=keys, order=["key"] if limit else (), limit=limit)
    where = among(_key(attributes), chosen) if attributes else None
    return select(*columns, source=source, where=where)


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
    keys = named(_key(attributes), "key"), named(fingerprint(everything), "granule")
    turn = named(over(exp.RowNumber(), [*attributes, "label"], ["granule"]), "turn")
    ranked = select(*columns, "key", *spread, turn, source=select(*columns, *keys, source=granules))
    # No one class may fill the result: pairs from many classes teach the search more.
    where = op(exp.And, mixed, op(exp.LTE, "turn", max(1, limit // 32)))
    order = ["key", *attributes, "turn", "label"]
    return select(*columns, source=ranked, where=where, order=order, limit=limit)


def census(granules: str, *, negative: bool) -> exp.Select:
    """How many granules there are and, if asked, the rows of those whose label is NONE."""
    outside = total_if(op(exp.EQ, "label", NONE), "size") if negative else node(0)
    return select(named(count(), "n"), named(coalesce(outside, 0), "outside"), source=granules)


def _key(attributes: Sequence[str]) -> Node:
    return fingerprint(attributes) if attributes else node(0)
