"""Numbers that judge attribute subsets, many subsets to a query."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import replace
from fractions import Fraction

from sqlglot import exp

from roughsql.theory.chain import Chain, Rows
from roughsql.theory.classes import classes, in_lower, positive_classes
from roughsql.trees.build import (
    Node,
    case,
    coalesce,
    count,
    named,
    nodes,
    op,
    select,
    total,
    total_if,
    union_all,
)

# From a chain and a subset, the step to read and the aggregate of it that is the measure.
Measure = Callable[[Chain, Sequence[str]], tuple[str, Node]]


def positive_rows(beta: Fraction) -> Measure:
    """|POS(R, β)|."""

    def measure(chain: Chain, attributes: Sequence[str]) -> tuple[str, Node]:
        step, positive = positive_classes(chain, attributes, beta)
        return step, total_if(positive, "size")

    return measure


def majority_rows(chain: Chain, attributes: Sequence[str]) -> tuple[str, Node]:
    """The rows whose decision is the commonest in their class. It never falls as R grows."""
    return classes(chain, attributes), total("majority_size")


def single_rows(chain: Chain, attributes: Sequence[str]) -> tuple[str, Node]:
    """The rows that are alone in their class, whose majority vote cannot be wrong."""
    return classes(chain, attributes), _alone()


def _alone() -> Node:
    return total_if(op(exp.EQ, "size", 1), 1)


def measured(rows: Rows, subsets: Sequence[Sequence[str]], measure: Measure) -> exp.Query:
    """A row for each subset: its position, and its measure."""
    if len(subsets) > 1 and not rows.weight:  # so that a wide source is planned and read once
        used = dict.fromkeys([*itertools.chain(*subsets), rows.decision])
        narrow = select(*used, source=rows.source)
        rows = replace(rows, source="source", steps=(("source", narrow),))
    chain = Chain(rows)
    parts = []
    for position, attributes in enumerate(subsets):
        step, value = measure(chain, attributes)
        items = named(position, "subset"), named(coalesce(value, 0), "n")
        parts.append(select(*items, source=step))
    return chain.finish(union_all(parts))


def single_attributes(rows: Rows, attributes: Sequence[str], beta: Fraction) -> exp.Select:
    """In one scan, for each attribute alone: its position, its classes, and its positive,
    majority and single rows.
    """
    if len(attributes) == 1:
        chain = Chain(rows)
        return chain.finish(
            select(named(0, "subset"), *_scores(beta), source=classes(chain, attributes))
        )
    which = case(
        *(
            (op(exp.EQ, exp.Grouping(expressions=nodes([name])), 0), position)
            for position, name in enumerate(attributes)
        )
    )
    tallies = select(
        named(which, "subset"), *attributes, rows.decision, named(rows.size(), "m"),
        source=rows.source,
    )  # fmt: skip
    sets = [exp.Tuple(expressions=nodes([name, rows.decision])) for name in attributes]
    tallies.set("group", exp.Group(expressions=[exp.GroupingSets(expressions=sets)]))
    chain = Chain(replace(rows, source=tallies, weight="m"))
    step = classes(chain, ["subset", *attributes], carried=["subset"])
    return chain.finish(select("subset", *_scores(beta), source=step, group=["subset"]))


def _scores(beta: Fraction) -> list[Node]:
    return [
        named(count(), "classes"),
        named(total_if(in_lower("majority_size", "size", beta), "size"), "positive"),
        named(total("majority_size"), "majority"),
        named(_alone(), "n"),
    ]
