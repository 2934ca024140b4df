"""Several decisions are their tuple, and a weighted row is so many rows."""

import duckdb
import oracle
import polars as pl
import pytest
from conftest import after_each_query
from tables import D, for_tables, frame, tables

import roughsql
from roughsql import OptionError, SourceError
from roughsql.regions import row_sets


def ids(relation):
    return set(relation.to_polars()["id"])


def assert_counts(table, rows, beta):
    everything = oracle.everything(rows)
    found = table.summary(beta=beta)
    assert found.rows == len(rows)
    assert found.classes == len(oracle.partition(rows, everything))
    assert found.positive == len(oracle.positive(rows, everything, beta))


@pytest.fixture(params=["windows", "index"])
def either_way(request, engine, monkeypatch):
    if request.param == "index":
        monkeypatch.setattr(row_sets, "SHORTCUT_ROWS", 0)
    return engine


def test_several_decisions_are_their_tuple(either_way):
    @for_tables(either_way, 15, tables(attributes=4).filter(lambda rows: len(rows[0]) > 2))
    def check(rows, beta):
        # Spelled out, NaN is NaN and −0.0 is 0.0.
        paired = [(*r[:-2], str([v + 0 if type(v) is float else v for v in r[-2:]])) for r in rows]
        everything, source = oracle.everything(paired), frame(rows, numbered=True)
        decisions = source.columns[-3:-1]
        with either_way.table(source, decisions, exclude=["id"]) as table:
            assert_counts(table, paired, beta)
            positive = oracle.positive(paired, everything, beta)
            assert ids(table.positive_region(beta=beta)) == positive
            printed = table.positive_region(beta=beta).sql(either_way.dialect)
            assert {row[-1] for row in either_way.run(printed)} == positive
            upper = oracle.upper(paired, everything, paired[0][-1], beta)
            assert ids(table.approximate(rows[0][-2:], beta=beta).upper) == upper


def test_a_weighted_row_is_so_many_rows(either_way):
    @for_tables(either_way, 15)
    def check(rows, beta):
        weights = [(n * n + 1) % 5 for n in range(len(rows))]
        owners = [n for n, weight in enumerate(weights) for _ in range(weight)]
        expanded = [rows[n] for n in owners]
        everything = oracle.everything(rows)
        source = frame(rows, numbered=True).with_columns(w=pl.Series(weights, dtype=pl.Int8))
        with either_way.table(source, exclude=["id"], weight="w") as table:
            assert_counts(table, expanded, beta)
            positive = {owners[n] for n in oracle.positive(expanded, everything, beta)}
            conflicts = table.conflict_set(beta=beta)
            assert ids(conflicts) == set(owners) - positive
            assert conflicts.count() == len(set(owners) - positive)
            printed = either_way.run(conflicts.sql(either_way.dialect))
            assert {row[-2] for row in printed} == set(owners) - positive
            lower = oracle.lower(expanded, everything, rows[0][-1], beta)
            found = table.approximate(rows[0][-1], beta=beta)
            assert found.sizes["lower"] == len(lower)
            assert ids(found.lower) == {owners[n] for n in lower}


def test_an_aggregated_table_gives_the_answers_of_its_rows(embedded):
    rows = frame(D)
    counted = rows.group_by(rows.columns).len().cast({"len": pl.Float64})

    def answers(table):
        results = [
            table.analyze(beta=0.7),
            table.reducts(beta=0.7, preserve="quality"),
            table.reduct(epsilon=0.1),
            table.significance(beta=0.7),
            table.beta_profile(["a"]),
        ]
        relations = table.partition(["a"]), table.decision_regions(beta=0.7)
        return [r.to_dict() for r in results], [sorted(r.to_polars().rows()) for r in relations]

    with embedded.table(rows) as plain, embedded.table(counted, weight="len") as weighted:
        assert answers(weighted) == answers(plain)


def test_the_majority_of_several_decisions_has_a_column_for_each(engine):
    source = pl.DataFrame({"zip": [1, 1, 1], "city": ["a", "b", "b"], "state": ["x", None, None]})
    with engine.table(source, ["city", "state"]) as table:
        assert table.partition().to_polars().to_dicts() == [
            {"zip": 1, "size": 3, "majority_city": "b", "majority_state": None, "inclusion": 2 / 3}
        ]
        assert table.summary().null_decisions == 2
        with pytest.raises(OptionError, match="a value for each"):
            table.approximate("a")


def test_a_table_with_no_decision_has_classes_but_no_regions(engine):
    with engine.table(pl.DataFrame({"a": [1, 1, 2]}), None) as table:
        assert sorted(table.partition().to_polars().rows()) == [(1, 2), (2, 1)]
        assert table.partition().count() == 2
        for method in (table.summary, table.conflict_set, table.rules, table.analyze):
            with pytest.raises(OptionError, match="needs a decision"):
                method()


@pytest.mark.parametrize(
    ("weight", "message"),
    [
        (-1, "negative"),
        (None, "missing"),
        (float("nan"), "missing"),
        (0.5, "fraction"),
        (1e30, "limit"),
        ("many", "must hold numbers"),
    ],
)
def test_a_weight_that_is_no_number_of_rows_is_refused(embedded, weight, message):
    source = pl.DataFrame({"a": [1, 2], "d": [1, 2], "w": [weight, 1]}, strict=False)
    with pytest.raises(SourceError, match=message):
        embedded.table(source, weight="w").summary()


def test_each_call_counts_the_incomplete_rows_anew():
    connection = duckdb.connect()
    connection.execute("CREATE TABLE t AS FROM (VALUES (1, 1, 2), (NULL, 1, 3)) AS v(a, d, w)")
    with roughsql.table("t", "d", connection=connection, missing="drop", weight="w") as table:
        assert table.summary().notes[0].startswith("3 of 5 rows")
        connection.execute("INSERT INTO t VALUES (2, NULL, 10)")
        assert table.summary().notes[0].startswith("13 of 15 rows")


def test_weights_are_checked_once_in_each_call():
    connection, queries = duckdb.connect(), []
    connection.execute("CREATE TABLE t AS SELECT n % 3 a, n % 2 d, 1 w FROM range(60) r(n)")
    with roughsql.table("t", "d", weight="w", connection=connection) as table:
        with after_each_query(queries.append):
            table.analyze()
        assert sum("fractional" in query for query in queries) == 1
        connection.execute("UPDATE t SET w = -1 WHERE a = 0")
        with pytest.raises(SourceError, match="negative"):
            table.analyze()
