"""The positive region, the ConSet and the approximations: as rows, and as counts."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

from sqlglot import exp

from roughsql.theory.chain import Chain, Rows
from roughsql.theory.classes import in_lower, in_upper, positive_classes
from roughsql.theory.decisions import decides
from roughsql.theory.fingerprints import has_fingerprint, members, others
from roughsql.theory.tallies import class_total, per_class, shares
from roughsql.trees.build import (
    Node,
    Term,
    bigint,
    case,
    coalesce,
    count,
    descending,
    fingerprint,
    join,
    most,
    named,
    negated,
    op,
    over,
    ratio,
    select,
    text,
    total,
    total_if,
    union_all,
)

REGIONS = ("lower", "upper", "boundary", "negative")


def summary(rows: Rows, attributes: Sequence[str], beta: Fraction) -> exp.Select:
    """One row: `rows`, `classes`, `positive`, `conflicting` and `gamma`."""
    chain = Chain(rows)
    size = chain.column("size")
    step, positive = positive_classes(chain, attributes, beta)
    return chain.finish(
        select(
            named(total(size), "rows"),
            named(count(), "classes"),
            named(total_if(positive, size), "positive"),
            named(total_if(negated(positive.copy()), size), "conflicting"),
            named(ratio(total_if(positive.copy(), size), total(size)), "gamma"),
            source=step,
        )
    )


def positive_region(
    rows: Rows,
    attributes: Sequence[str],
    beta: Fraction,
    region: str | None,
    index: str | None = None,
) -> exp.Select:
    """The rows that are `positive` or `conflicting` (at β = 1, the ConSet); or all, so marked.

    A row's class is looked up in a `class_index` of majorities or, with none, is a window: a join
    on NULL-safe equality is slow on PostgreSQL.
    """
    chain = Chain(rows)
    n, size, majority = map(chain.column, ("n", "class_size", "majority_size"))
    if index:
        sized = _looked_up(chain, attributes, index, majority, 1)
    else:
        counted = select(
            *rows.columns,
            *(name for name in (*attributes, *rows.weights) if name not in rows.columns),
            named(rows.size_over([*attributes, *rows.decisions]), n),
            source=chain.source,
        )
        sized = select(
            *rows.columns,
            named(rows.size_over(attributes), size),
            named(over(most(n), attributes), majority),
            source=chain.step("counts", counted),
        )
    positive = in_lower(majority, size, beta)
    regions = {"positive": positive, "conflicting": negated(positive.copy())}
    return _rows_in(chain, chain.step("sized", sized), regions, region)


def approximation(
    rows: Rows,
    attributes: Sequence[str],
    beta: Fraction,
    value: object,
    region: str | None,
    index: str | None = None,
) -> exp.Select:
    """The rows in one of the `REGIONS` of a decision value; or all, marked with the narrowest."""
    chain = Chain(rows)
    size, part = map(chain.column, ("class_size", "value_size"))
    if index:
        sized = _looked_up(chain, attributes, index, part, decides(rows, value))
    else:
        sized = select(
            *rows.columns,
            named(rows.size_over(attributes), size),
            named(class_total(rows.weighed(decides(rows, value)), attributes), part),
            source=chain.source,
        )
    regions = _approximations(part, size, beta)
    if region is None:
        del regions["upper"]
    return _rows_in(chain, chain.step("sized", sized), regions, region)


def class_index(rows: Rows, attributes: Sequence[str], part: Node) -> exp.Select:
    """For each class: its `fingerprint`, `size`, and `part`, an aggregate of its tallies."""
    chain = Chain(rows)
    sizes = named(total("n"), "size"), named(part, "part")
    step = chain.step("classes", per_class(chain, attributes, sizes, carried=attributes))
    return chain.finish(
        select(named(fingerprint(attributes), "fingerprint"), "size", "part", source=step)
    )


def _looked_up(
    chain: Chain, attributes: Sequence[str], index: str, part: str, own: Term
) -> exp.Select:
    """Each row, with the sizes of its class.

    A class that the `index` lacks has one decision, so its shares are those of the row's `own`.
    """
    return select(
        *chain.rows.columns,
        named(coalesce("size", 1), chain.column("class_size")),
        named(coalesce("part", own), part),
        source=chain.source,
        joins=[join(index, has_fingerprint(attributes), "LEFT")],
    )


def approximation_sizes(
    rows: Rows, attributes: Sequence[str], beta: Fraction, value: object
) -> exp.Select:
    """One row: the size of each of the `REGIONS` of a decision value, and its own rows."""
    chain = Chain(rows)
    size, part = map(chain.column, ("class_size", "value_size"))
    sizes = named(rows.size(), size), named(total(rows.weighed(decides(rows, value))), part)
    step = chain.step("classes", select(*sizes, source=chain.source, group=attributes))
    regions = _approximations(part, size, beta)
    totals = (named(total_if(inside, size), region) for region, inside in regions.items())
    return chain.finish(select(*totals, named(total(part), "n"), source=step))


def decision_regions(
    rows: Rows, attributes: Sequence[str], beta: Fraction, limit: int, mixed: str | None = None
) -> exp.Select:
    """For each of the commonest decisions: its value, rows, and lower and upper approximation.

    Given the `mixed` fingerprints, only their rows are grouped by the attributes. Any other row's
    class has one decision, so the row is in both approximations of that.
    """
    columns = [*attributes, *rows.decisions, *rows.weights]
    grouped = members(rows.source, columns, attributes, mixed) if mixed else rows.source
    chain = Chain(replace(rows, source=grouped))
    n, size, own = map(chain.column, ("n", "size", "row_count"))
    tallies = shares(chain, attributes)
    if mixed:
        counts = (named(bigint(name), name) for name in (n, size))
        contested = select(*rows.decisions, *counts, source=tallies)
        rest = others(rows.source, [*rows.decisions, *rows.weights], attributes, mixed)
        counts = (named(bigint(rows.size()), name) for name in (n, size))
        certain = select(*rows.decisions, *counts, source=rest, group=rows.decisions)
        tallies = chain.step("tallies", union_all([contested, certain]))
    regions = _approximations(n, size, beta)
    return chain.finish(
        select(
            *rows.decisions,
            named(total(n), own),
            *(named(total_if(regions[region], size), region) for region in ("lower", "upper")),
            source=tallies,
            group=rows.decisions,
            order=[descending(own), *rows.decisions],
            limit=limit,
        )
    )


def _approximations(part: str, whole: str, beta: Fraction) -> dict[str, Node]:
    """For each of `REGIONS`, when a class with `part` of its `whole` in a decision is in it."""
    lower, upper = in_lower(part, whole, beta), in_upper(part, whole, beta)
    boundary = op(exp.And, upper.copy(), negated(lower.copy()))
    return dict(zip(REGIONS, (lower, upper, boundary, negated(upper.copy())), strict=True))


def _rows_in(chain: Chain, step: str, regions: dict[str, Node], region: str | None) -> exp.Select:
    columns = chain.rows.columns
    if region:
        return chain.finish(select(*columns, source=step, where=regions[region]))
    marked = case(*((inside, text(name)) for name, inside in regions.items()))
    return chain.finish(select(*columns, named(marked, chain.column("region")), source=step))
