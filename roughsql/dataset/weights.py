"""A weight column: a row with weight w counts as w rows."""

from sqlglot import exp

from roughsql.columns.column import NUMBERS, Column
from roughsql.columns.literals import literal
from roughsql.common.arguments import argument
from roughsql.engine.source import Source
from roughsql.errors import SourceError
from roughsql.trees import build
from roughsql.trees.build import Node, op

WHOLE_WEIGHT = "roughsql_weight"  # the weight as a BIGINT, in a dataset's view


def counts(weight: str) -> Node:
    """That a row is in the table at all: with weight 0, it stands for no row."""
    return op(exp.GT, weight, 0)


def check_weights(source: Source, weight: Column, *, whole: bool) -> None:
    """Refuse a weight that is no number of rows. It reads that one column, once in a call."""
    name = f"The weight {weight.name!r}"
    if weight.kind not in NUMBERS:
        raise SourceError(f"{name} must hold numbers, but it holds {weight.kind} values.")
    numbers = build.select(
        build.named(build.cast(weight.key, exp.DType.DOUBLE), "n"), source=source.relation
    )
    usable = op(exp.And, op(exp.GTE, "n", 0), op(exp.LT, "n", literal(float("inf"))))
    figures = {
        "unusable": op(exp.Sub, build.count(), build.count(build.case((usable, 1)))),
        "fractional": build.count(build.case((op(exp.NEQ, "n", _floor("n")), 1))),
        "total": exp.Sum(this=build.column("n")),
    }
    query = build.select(*map(build.named, figures.values(), figures), source=numbers)
    [(unusable, fractional, total)] = source.engine.rows_once(query)
    if unusable:
        raise SourceError(f"{name} is negative, infinite or missing in {unusable:,} of the rows.")
    if whole and fractional:
        # A weight that the file declares is one that the user never asked for.
        unweighted = f", or pass {argument('exclude', weight.name)}" * weight.is_weight
        raise SourceError(
            f"{name} is a fraction in {fractional:,} of the rows. Exact counts need whole "
            f"numbers: round it first{unweighted}."
        )
    if whole and (total or 0) > source.engine.max_rows:
        raise SourceError(f"{name} adds up to more than {source.engine.max_rows:,}, the limit.")


def _floor(name: str) -> Node:
    return exp.Floor(this=build.column(name))
