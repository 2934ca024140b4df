"""Partitions, and the two inclusion tests that every region is defined by."""

from collections.abc import Sequence
from fractions import Fraction

from sqlglot import exp

from roughsql.queries.build import (
    Node,
    Term,
    descending,
    least,
    most,
    named,
    negated,
    nodes,
    op,
    ordering,
    over,
    ratio,
    select,
    times,
    total,
    total_if,
)
from roughsql.queries.chain import Chain, Rows

# Up to here, a counter for each decision in one GROUP BY beats a second GROUP BY.
FEW_DECISIONS = 6


def in_lower(part: Term, whole: Term, beta: Fraction) -> Node:
    """part / whole ≥ β, in integers: floats get 1 − 0.9 wrong."""
    return op(exp.GTE, times(part, beta.denominator), times(whole, beta.numerator))


def in_upper(part: Term, whole: Term, beta: Fraction) -> Node:
    """part / whole > 1 − β, in integers."""
    if beta == 1:
        return op(exp.GT, part, 0)
    return op(exp.GT, times(part, beta.denominator), times(whole, (1 - beta).numerator))


def decision_counts(chain: Chain, attributes: Sequence[str]) -> exp.Select:
    """A row for each class and decision in it: the values, the decision, and `n`."""
    keys = [*attributes, chain.rows.decision]
    n = named(chain.rows.size(), chain.column("n"))
    return select(*keys, n, source=chain.source, group=keys)


def counts(chain: Chain, attributes: Sequence[str]) -> str:
    return chain.step("counts", decision_counts(chain, attributes))


def shares(chain: Chain, attributes: Sequence[str], *more: Term) -> str:
    """`counts`, with the `size` of the class beside each."""
    n = chain.column("n")
    size = named(class_total(n, attributes), chain.column("size"))
    items = (*attributes, chain.rows.decision, n, size, *more)
    return chain.step("shares", select(*items, source=counts(chain, attributes)))


def class_total(term: Term, attributes: Sequence[str]) -> Node:
    """The sum over a row's class, as a window."""
    summed = total(term)
    summed.set("this", over(summed.this, attributes))
    return summed


def classes(chain: Chain, attributes: Sequence[str], carried: Sequence[str] = ()) -> str:
    """A row for each class: the `carried` attributes, `size` and `majority_size`."""
    rows, n = chain.rows, chain.column("n")
    source: str | Node
    if rows.codes and 1 < rows.codes <= FEW_DECISIONS:
        weight = rows.weight or 1
        first, *rest = nodes(
            total_if(op(exp.EQ, rows.decision, code), weight) for code in range(rows.codes)
        )
        majority: Node = exp.Greatest(this=first, expressions=rest, ignore_nulls=True)
        size, source = rows.size(), chain.source
    else:
        size, majority, source = total(n), most(n), counts(chain, attributes)
    sizes = named(size, chain.column("size")), named(majority, chain.column("majority_size"))
    return chain.step("classes", select(*carried, *sizes, source=source, group=attributes))


def positive_classes(chain: Chain, attributes: Sequence[str], beta: Fraction) -> tuple[str, Node]:
    """A step with the `size` of each class, and the condition that it is in POS(R, β)."""
    rows, size = chain.rows, chain.column("size")
    if beta < 1 or not rows.codes:
        return classes(chain, attributes), in_lower(chain.column("majority_size"), size, beta)
    # At β = 1 only purity matters, and that takes no counters.
    pure = named(op(exp.EQ, least(rows.decision), most(rows.decision)), "pure")
    step = select(named(rows.size(), size), pure, source=chain.source, group=attributes)
    return chain.step("classes", step), nodes(["pure"])[0]


def partition(rows: Rows, attributes: Sequence[str]) -> exp.Select:
    """U/R: each class's values, `size`, `majority` decision and its `inclusion`.

    Of tied decisions, the majority is the smallest.
    """
    chain = Chain(rows)
    n, size, place = map(chain.column, ("n", "size", "place"))
    rank = over(exp.RowNumber(), attributes, [descending(n), rows.decision])
    return chain.finish(
        select(
            *attributes,
            size,
            named(rows.decision, chain.column("majority")),
            named(ratio(n, size), chain.column("inclusion")),
            source=shares(chain, attributes, named(rank, place)),
            where=op(exp.EQ, place, 1),
        )
    )


def largest(
    rows: Rows, attributes: Sequence[str], limit: int, below: Fraction | None
) -> exp.Select:
    """The largest classes of `partition`; with `below`, of those outside POS(R, β) at that β."""
    query, name = partition(rows, attributes), Chain(rows).column
    if below:
        query.where(negated(in_lower(name("n"), name("size"), below)), copy=False)
    query.set("order", ordering([descending(name("size")), *attributes]))
    return query.limit(limit, copy=False)
