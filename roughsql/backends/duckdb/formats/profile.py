"""What each column of text holds, judged from every one of its values."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Flag, auto

from sqlglot import exp

from roughsql.backends.duckdb import sql
from roughsql.backends.duckdb.engine import DuckDB
from roughsql.backends.duckdb.formats.cells import Cells
from roughsql.backends.duckdb.formats.text import BLANKS
from roughsql.columns.spellings import ISO_DATE, WHOLE
from roughsql.trees import build
from roughsql.trees.build import Node, Term

TALL = 300_000  # rows; from here, a query for each column beats one for all
_SAMPLE = 10_000  # rows that show whether a tall column's values repeat
_EXACT_DIGITS = 15  # two numbers of this many digits are never the same double
_MAX_DIGITS = 17  # all that a double needs


class Shape(Flag):
    INTEGER = auto()
    POINT = auto()  # 1.5
    COMMA = auto()  # 1,5
    POINT_OR_THOUSANDS = auto()  # 1.500
    COMMA_OR_THOUSANDS = auto()  # 1,500
    EXPONENT = auto()  # 1e5
    NON_FINITE = auto()  # NaN, inf
    LONG = auto()  # with another shape: it may be the same double as a different number
    ISO_DATE = auto()
    STRING = auto()  # of JSON
    BOOLEAN = auto()  # of JSON
    OTHER = auto()


_NO_SHAPE = Shape(0)
NOT_NUMBERS = Shape.ISO_DATE | Shape.STRING | Shape.BOOLEAN | Shape.OTHER

_POWER = r"[eE][-+]?\d{1,3}"


def _fraction(mark: str) -> str:
    return rf"{WHOLE}{mark}\d+|-?{mark}\d+|-?\d{mark}\d+{_POWER}"


@dataclass(frozen=True)
class Profile:
    shapes: Shape = _NO_SHAPE  # of the values that are not NULL
    padded: bool = False
    nulls: tuple[str, ...] = ()  # the spellings of NULL that occur
    has_blank: bool = False
    one_spelling: bool = False  # of its dates
    fits_doubles: bool = True  # as doubles, no two of its numbers would merge
    case_twins: tuple[str, str] | None = None
    lone_word: str | None = None  # its only value of the shape OTHER


def trimmed(term: Term) -> Node:
    """As TRIM of `BLANKS`, but legible in printed SQL."""
    blanks = "[" + BLANKS.encode("unicode_escape").decode() + "]+"
    return sql.apply("REGEXP_REPLACE", term, f"^{blanks}|{blanks}$", "", "g")


def as_double(term: Term, *, comma: bool) -> Node:
    return build.cast(sql.apply("REPLACE", term, ",", ".") if comma else term, exp.DType.DOUBLE)


def profiles(parser: DuckDB, cells: Cells, rows: int, nulls: Sequence[str]) -> list[Profile]:
    found: dict[int, Profile] = {}
    if cells.integers:
        counts = (build.count(f"c{position}") for position in cells.integers)
        [filled] = parser.rows(build.select(*counts, source=cells.relation))
        for position, count in zip(cells.integers, filled, strict=True):
            found[position] = Profile(Shape.INTEGER, has_blank=count < rows)
    texts = [n for n in range(len(cells.names)) if n not in cells.integers]
    for positions, values in _values(parser, cells.relation, texts, rows) if texts else ():
        raw = build.select("position", build.named("value", "raw"), source=values)
        value = build.named(sql.apply("TRIM", "raw", BLANKS), "value")
        view = parser.view(build.select(exp.Star(), value, source=raw))
        for n, profile in _profile(parser, view, nulls, cells.is_json).items():
            found[positions[n]] = profile
        parser.drop(view)
        parser.drop(values)
    return [found[position] for position in range(len(cells.names))]


def _values(
    parser: DuckDB, cells: str, positions: list[int], rows: int
) -> Iterator[tuple[list[int], str]]:
    """Batches of `positions`, each with a relation in the form of `Engine.distinct_values`."""
    columns = [f"c{position}" for position in positions]
    if rows < TALL:
        yield positions, parser.distinct_values(cells, build.nodes(columns))
        return
    counts = (sql.apply("APPROX_COUNT_DISTINCT", key) for key in columns)
    [distinct] = parser.rows(
        build.select(*counts, source=build.select(source=cells, limit=_SAMPLE))
    )
    for position, key, count in zip(positions, columns, distinct, strict=True):
        if count < _SAMPLE // 2:
            yield [position], parser.distinct_values(cells, [build.column(key)])
        else:  # so few repeat that looking for them costs more than it saves
            items = build.named(0, "position"), build.named(key, "value")
            yield [position], parser.view(build.select(*items, source=cells))


def _profile(
    parser: DuckDB, values: str, nulls: Sequence[str], is_json: bool
) -> dict[int, Profile]:
    is_null = sql.one_of("value", nulls)
    shaped = build.select(
        exp.Star(), build.named(_shape(is_null.copy(), is_json), "shape"), source=values
    )
    spelling = build.case(
        (_has("shape", Shape.ISO_DATE), sql.apply("REGEXP_REPLACE", "value", r"\d", "0", "g"))
    )
    spelled_null = exp.Distinct(expressions=[build.column("value")])
    has_capitals = build.op(
        exp.And, _has("shape", NOT_NUMBERS), build.op(exp.NEQ, _folded(), "value")
    )
    other = build.case((_has("shape", Shape.OTHER), "value"))
    query = build.select(
        "position",
        sql.apply("BIT_OR", "shape"),
        sql.apply("BOOL_OR", build.op(exp.NEQ, "raw", "value")),
        exp.Filter(this=sql.apply("LIST", spelled_null), expression=exp.Where(this=is_null)),
        sql.apply("BOOL_OR", build.is_null("raw")),
        _only(spelling),
        _only(other),
        sql.apply("BOOL_OR", has_capitals),
        source=shaped,
        group=["position"],
    )
    found, cased, long = {}, [], []
    for position, bits, padded, seen, empty, one_spelling, word, capitals in parser.rows(query):
        shapes, seen = Shape(bits), tuple(sorted(seen or ()))
        found[position] = Profile(
            shapes, bool(padded), seen, empty or "" in seen, bool(one_spelling), lone_word=word
        )
        if capitals:
            cased.append(position)
        if (
            Shape.LONG in shapes
            and not shapes & NOT_NUMBERS
            and shapes & ~Shape.LONG != Shape.INTEGER
        ):
            long.append(position)

    def of(positions: list[int]) -> exp.Select:
        chosen = exp.In(this=build.column("position"), expressions=build.nodes(positions))
        present = build.negated(sql.one_of("value", nulls))
        return build.select(source=values, where=build.op(exp.And, chosen, present))

    for position, twins in parser.rows(_case_twins(of(cased))) if cased else ():
        found[position] = replace(found[position], case_twins=tuple(twins))
    for (position,) in parser.rows(_lossy_as_doubles(of(long))) if long else ():
        found[position] = replace(found[position], fits_doubles=False)
    return found


def _folded() -> Node:
    return sql.apply("LOWER", sql.apply("NFC_NORMALIZE", "value"))


def _only(value: Node) -> Node:
    """A group's value, if it has exactly one."""
    alone = build.op(exp.EQ, build.least(value.copy()), build.most(value.copy()))
    return build.case((alone, build.least(value)))


def _has(term: Term, shapes: Shape) -> Node:
    return build.op(exp.NEQ, exp.Paren(this=build.op(exp.BitwiseAnd, term, shapes.value)), 0)


def _shape(is_null: Node, is_json: bool) -> Node:
    def like(pattern: str) -> Node:
        return sql.apply("REGEXP_FULL_MATCH", "value", pattern)

    def castable(term: Term, to: exp.DType) -> Node:
        return build.negated(build.is_null(build.try_cast(term, to)))

    def iso_date(quote: str) -> Node:
        valid = castable(sql.apply("TRIM", "value", '"'), exp.DType.TIMESTAMP)
        return build.op(exp.And, like(quote + ISO_DATE + quote), valid)

    def number(shape: Shape) -> Node:
        # A double's shortest spelling is no other double's, however long it is.
        shortest = build.cast(as_double("value", comma=True), exp.DType.TEXT)
        short = build.op(exp.LTE, sql.apply("STRLEN", "value"), _EXACT_DIGITS)
        safe = build.op(exp.EQ, shortest, sql.apply("REPLACE", "value", ",", "."))
        has_power = sql.apply("REGEXP_MATCHES", "value", r"[eE][-+]?\d\d\d")
        return build.case(
            (has_power, (shape | Shape.LONG).value),  # it may be out of range
            (short, shape.value),
            (safe, shape.value),
            otherwise=(shape | Shape.LONG).value,
        )

    integer = build.case(
        (build.op(exp.LTE, sql.apply("STRLEN", "value"), _EXACT_DIGITS), Shape.INTEGER.value),
        (castable("value", exp.DType.BIGINT), (Shape.INTEGER | Shape.LONG).value),
        otherwise=Shape.OTHER.value,
    )
    json_shapes = [
        (iso_date('"'), (Shape.STRING | Shape.ISO_DATE).value),
        (sql.apply("STARTS_WITH", "value", '"'), Shape.STRING.value),
        (sql.one_of("value", ["true", "false"]), Shape.BOOLEAN.value),
    ]
    return build.case(
        (build.op(exp.Or, build.is_null("value"), is_null), 0),
        *(json_shapes if is_json else ()),
        (like(WHOLE), integer),
        (like(r"-?[1-9]\d{0,2}\.\d{3}"), Shape.POINT_OR_THOUSANDS.value),
        (like(_fraction(r"\.")), number(Shape.POINT)),
        (like(r"-?[1-9]\d{0,2},\d{3}"), Shape.COMMA_OR_THOUSANDS.value),
        (like(_fraction(",")), number(Shape.COMMA)),
        (like(rf"-?[1-9]{_POWER}"), number(Shape.EXPONENT)),
        (like("nan|NaN|-?(inf|Inf|Infinity)"), (Shape.NON_FINITE | Shape.LONG).value),
        (iso_date(""), Shape.ISO_DATE.value),
        otherwise=Shape.OTHER.value,
    )


def _case_twins(values: exp.Select) -> exp.Select:
    """Each column's first two values, if any, that differ only by case or Unicode form."""
    pair = exp.Array(expressions=[build.least("value"), build.most("value")])
    twins = build.select(
        "position",
        build.named(pair, "twins"),
        source=values,
        group=["position", _folded()],
        having=build.varies("value"),
    )
    return build.select("position", build.least("twins"), source=twins, group=["position"])


def _lossy_as_doubles(values: exp.Select) -> exp.Select:
    """The columns with two numbers that are one double, or a number that no double holds."""
    mantissa = sql.apply("REGEXP_REPLACE", "value", rf"[-.,]|{_POWER}", "", "g")
    numbers = build.select(
        "position",
        build.named(as_double("value", comma=True), "number"),
        build.named(sql.apply("TRIM", mantissa, "0"), "digits"),
        source=values,
    )
    out_of_range = build.op(
        exp.And,
        build.op(exp.Or, build.op(exp.EQ, "number", 0), sql.apply("ISINF", "number")),
        sql.apply("REGEXP_MATCHES", build.most("digits"), r"\d"),
    )
    too_long = build.op(exp.GT, build.most(sql.apply("STRLEN", "digits")), _MAX_DIGITS)
    lossy = build.fold(exp.Or, [build.varies("digits"), too_long, out_of_range])
    query = build.select("position", source=numbers, group=["position", "number"], having=lossy)
    return query.distinct(copy=False)
