"""What is true of a table, by hand-written SQL that shares nothing with the product.

Each fact is worked out once for each file, and kept in the data folder.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Concatenate, ParamSpec, TypeVar

from duckdb import DuckDBPyConnection
from joblib import Memory

from bench.datasets import Dataset, grouping, quoted

P = ParamSpec("P")
T = TypeVar("T")
Values = dict[str, Any]  # a row, by column


def remembered(fact: Callable[Concatenate[Dataset, P], T]) -> Callable[Concatenate[Dataset, P], T]:
    @functools.wraps(fact)
    def recall(table: Dataset, /, *args: P.args, **kwargs: P.kwargs) -> T:
        found: T = Memory(table.data / "facts", verbose=0).cache(fact)(table, *args, **kwargs)
        return found

    return recall


def scalar(db: DuckDBPyConnection, sql: str) -> Any:
    return db.execute(sql).fetchall()[0][0]


def mixed(table: Dataset) -> str:
    """The condition that a group holds two decisions, NULL being one."""
    d = quoted(table.decision)
    return f"(min({d}) IS DISTINCT FROM max({d}) OR count({d}) NOT IN (0, count(*)))"


def suspects(table: Dataset, relation: str, attributes: Sequence[str]) -> str:
    """Whole classes, all that conflict among them: a hash collision can only add more."""
    key = f"hash({grouping(attributes)})"
    return f"""
        SELECT * FROM {relation}
        WHERE {key} IN (SELECT {key} FROM {relation} GROUP BY 1 HAVING {mixed(table)})"""


def count_conflicts(table: Dataset, rows: str, attributes: Sequence[str]) -> str:
    return f"""
        SELECT coalesce(sum(n), 0) FROM (
            SELECT count(*) AS n FROM {rows}
            GROUP BY {grouping(attributes)} HAVING {mixed(table)})"""


@remembered
def conflicting(table: Dataset, attributes: Sequence[str]) -> int:
    """|ConSet(attributes)|."""
    with table.connect() as db:
        rows = f"({suspects(table, 't', attributes)})"
        return int(scalar(db, count_conflicts(table, rows, attributes)))


def consistent(table: Dataset) -> bool:
    return conflicting(table, table.without()) == 0


def preserves(table: Dataset, attributes: Sequence[str]) -> bool:
    conflicts = conflicting(table, sorted(attributes))
    return conflicts == 0 or conflicts == conflicting(table, table.without())


@remembered
def classes(table: Dataset) -> int:
    with table.connect() as db:
        columns = quoted(*table.attributes)
        return int(scalar(db, f"SELECT count(*) FROM (SELECT DISTINCT {columns} FROM t)"))


@remembered
def core(table: Dataset) -> set[str]:
    """The attributes without which ConSet grows.

    If it does not grow without a whole group, none of the group is in the core. If it does, the
    halves of the group are tried, on the conflicting rows alone.
    """

    def search(relation: str, group: Sequence[str], parts: int) -> Iterator[str]:
        for part in filter(None, (group[n::parts] for n in range(parts))):
            others, rest = table.without(*part), f"{relation}_rest"
            rows = suspects(table, relation, others)
            db.execute(f"CREATE OR REPLACE TEMP TABLE {rest} AS SELECT DISTINCT * FROM ({rows})")
            before = scalar(db, count_conflicts(table, rest, table.attributes))
            if scalar(db, count_conflicts(table, rest, others)) > before:
                yield from part if len(part) == 1 else search(rest, part, 2)

    with table.connect() as db:
        return set(search("t", table.attributes, 3))


@remembered
def decisions(table: Dataset, rows: list[Values]) -> list[set[Any]]:
    """For each row, the decisions that the file holds for its granule. One scan serves all."""
    columns = quoted(*table.attributes)
    granules = [tuple(row[name] for name in table.attributes) for row in rows]
    with table.connect() as db:
        db.execute(f"CREATE TEMP TABLE wanted AS SELECT {columns} FROM t LIMIT 0")
        marks = ", ".join("?" * len(table.attributes))
        db.executemany(f"INSERT INTO wanted VALUES ({marks})", granules)
        found = db.execute(f"""
            SELECT DISTINCT {columns}, {quoted(table.decision)} FROM t
            WHERE hash({columns}) IN (SELECT hash({columns}) FROM wanted)""").fetchall()
    return [{row[-1] for row in found if row[:-1] == granule} for granule in granules]


@remembered
def inclusions(table: Dataset) -> list[tuple[int, int, int]]:
    """For each kind of granule: its majority's rows, its rows, and the rows of all like it."""
    columns = quoted(*table.attributes)
    with table.connect() as db:
        return db.execute(f"""
            WITH cells AS (
                SELECT {columns}, count(*) AS n FROM t
                GROUP BY {columns}, {quoted(table.decision)}),
            granules AS (SELECT max(n) AS majority, sum(n) AS size FROM cells GROUP BY {columns})
            SELECT majority, size, sum(size) FROM granules GROUP BY ALL""").fetchall()


@remembered
def misclassified(table: Dataset, prediction: str) -> int:
    """The rows of the positive region on which an SQL expression misses the decision."""
    with table.connect() as db:
        sql = f"""
            SELECT coalesce(sum(wrong), 0) FROM (
                SELECT count_if(({prediction}) IS DISTINCT FROM {quoted(table.decision)}) AS wrong
                FROM t GROUP BY {quoted(*table.attributes)} HAVING NOT {mixed(table)})"""
        return int(scalar(db, sql))


@remembered
def shares_below(table: Dataset, cuts: list[tuple[str, float]]) -> tuple[float, ...]:
    """For each column and value, the share of the rows at or below it."""
    shares = ", ".join(f"avg(({quoted(name)} <= ?)::INTEGER)" for name, _ in cuts)
    with table.connect() as db:
        return db.execute(f"SELECT {shares} FROM t", [cut for _, cut in cuts]).fetchall()[0]
