"""Rules as one CASE expression, and columns brought to the types that it expects."""

from collections.abc import Sequence
from decimal import Decimal, InvalidOperation

from sqlglot import exp

from roughsql.queries.build import Node, Term, case, cast, fold, node, op, text
from roughsql.queries.values import literal

_TYPES = {
    "integer": exp.DType.BIGINT,
    "float": exp.DType.DOUBLE,
    "single": exp.DType.FLOAT,
    "decimal": exp.DType.DOUBLE,
    "date": exp.DType.DATE,
    "timestamp": exp.DType.TIMESTAMP,
    "zoned": exp.DType.TIMESTAMPTZ,
}


def constant(value: object) -> Node:
    return exp.Null() if value is None else literal(value)


def first_match(rules: Sequence[tuple[Sequence[Node], object]], default: object) -> Node:
    """The decision of the first rule whose conditions all hold."""
    branches = [
        (fold(exp.And, conditions) if conditions else exp.true(), constant(decision))
        for conditions, decision in rules
    ]
    return case(*branches, otherwise=constant(default)) if branches else constant(default)


def as_text(term: Term) -> Node:
    return cast(term, exp.DType.TEXT)


def parsed(spelled: Node, kind: str) -> Node:
    """Text as a value of another kind."""
    if kind == "boolean":
        words = {"true": True, "1": True, "false": False, "0": False}
        return case(
            *(
                (op(exp.EQ, exp.Lower(this=spelled.copy()), text(word)), literal(value))
                for word, value in words.items()
            )
        )
    return cast(spelled, _TYPES[kind]) if kind in _TYPES else spelled


def without(term: Term, spellings: Sequence[object]) -> Node:
    """NULL in place of each of its other spellings."""
    tree = node(term)
    if len(spellings) == 1:
        return exp.Nullif(this=tree, expression=literal(spellings[0]))
    missing = exp.In(this=tree.copy(), expressions=[literal(value) for value in spellings])
    return case((missing, exp.Null()), otherwise=tree) if spellings else tree


def numbers_among(spellings: Sequence[str]) -> list[Decimal]:
    """Spellings of NULL such as -999, which a numeric column can hold."""
    numbers = []
    for spelling in spellings:
        try:
            number = Decimal(spelling)
        except InvalidOperation:
            continue
        if number.is_finite() and abs(number.adjusted()) < 38:
            numbers.append(number)
    return numbers


def reading(condition: Node, name: str, value: Node) -> Node:
    """The condition, on `value` in place of the column `name`."""
    if not (isinstance(value, exp.Column) and value.name == name):
        for found in list(condition.find_all(exp.Column)):
            found.replace(value.copy())
    return condition
