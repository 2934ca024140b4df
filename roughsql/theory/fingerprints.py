"""Classes by the fingerprint of their values, which is faster to group and join on.

Equal values have one fingerprint, so choosing some chooses whole classes. A collision merges
classes: that can invent a conflict, but never hide one.
"""

from collections.abc import Sequence

from sqlglot import exp

from roughsql.theory.chain import Chain, Rows
from roughsql.trees.build import (
    Node,
    Term,
    among,
    coalesce,
    count,
    fingerprint,
    is_null,
    join,
    named,
    op,
    select,
    total,
    union_all,
    varies,
)


def fingerprinted(source: str | Node, attributes: Sequence[str], *columns: str) -> exp.Select:
    return select(named(fingerprint(attributes), "fingerprint"), *columns, source=source)


def sample(
    source: str | Node, columns: Sequence[str], by: Sequence[str], stride: Term
) -> exp.Select:
    """About one class of U/`by` in `stride`, each whole, whatever the row order."""
    chosen = op(exp.EQ, op(exp.Mod, fingerprint(by), stride), 0)
    return select(*columns, source=source, where=chosen)


def among_first(source: str, attributes: Sequence[str], limit: int) -> exp.Select:
    """The fingerprints of the first rows that the engine comes to."""
    first = select(*attributes, source=source, limit=limit)
    return select("fingerprint", source=fingerprinted(first, attributes), group=["fingerprint"])


def shared(source: str | Node) -> exp.Select:
    """Each `fingerprint` that several rows of `source` have, and those `n` rows."""
    several = op(exp.GT, count(), 1)
    return select(
        "fingerprint", named(count(), "n"), source=source, group=["fingerprint"], having=several
    )


def mixed(source: str, attributes: Sequence[str], label: str) -> exp.Select:
    """Each `fingerprint` whose rows have two labels, and those `n` rows."""
    n = named(count(), "n")
    if not attributes:
        return select(
            named(0, "fingerprint"), "n", source=select(n, source=source, having=varies(label))
        )
    rows = fingerprinted(source, attributes, label)
    return select("fingerprint", n, source=rows, group=["fingerprint"], having=varies(label))


def mixed_by_joins(source: str, attributes: Sequence[str], code: str, codes: int) -> exp.Select:
    """The same as `mixed`, for a label in range(`codes`), with no group for every class.

    A class with two labels has one in each half of the range, or two in the same half.
    """
    chain = Chain(Rows(source, (), ()))
    rows = chain.step("labelled", fingerprinted(source, attributes, code))

    def within(labels: range) -> Node:
        return op(exp.And, op(exp.GTE, code, labels.start), op(exp.LT, code, labels.stop))

    def straddling(labels: range) -> list[exp.Query]:
        if len(labels) < 2:
            return []
        low, high = labels[: (len(labels) + 1) // 2], labels[(len(labels) + 1) // 2 :]
        also_high = among("fingerprint", select("fingerprint", source=rows, where=within(high)))
        both = select("fingerprint", source=rows, where=op(exp.And, within(low), also_high))
        return [both, *straddling(low), *straddling(high)]

    found = among("fingerprint", union_all(straddling(range(codes))))
    return chain.finish(
        select("fingerprint", named(count(), "n"), source=rows, where=found, group=["fingerprint"])
    )


def tally(stored: str) -> exp.Select:
    """How many classes or tallies there are, and their `n` rows in all."""
    return select(named(count(), "classes"), named(coalesce(total("n"), 0), "n"), source=stored)


def members(
    source: str | Node,
    columns: Sequence[str],
    attributes: Sequence[str],
    stored: str | Node,
    limit: int | None = None,
) -> exp.Select:
    """The rows of the classes in `stored`, or of `limit` of those classes."""
    chosen = select(
        "fingerprint", source=stored, order=["fingerprint"] if limit else (), limit=limit
    )
    where = among(fingerprint(attributes), chosen) if attributes else None
    return select(*columns, source=source, where=where)


def others(
    source: str | Node, columns: Sequence[Term], attributes: Sequence[str], stored: str
) -> exp.Select:
    """The rows of the classes that are not in `stored`.

    With NOT IN, PostgreSQL would read `stored` again for each row once they outgrew work_mem.
    """
    matches = join(stored, has_fingerprint(attributes), "LEFT")
    return select(*columns, source=source, joins=[matches], where=is_null("fingerprint"))


def has_fingerprint(attributes: Sequence[str]) -> Node:
    """The condition that joins a row to its `fingerprint`."""
    return op(exp.EQ, fingerprint(attributes), "fingerprint")
