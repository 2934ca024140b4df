"""Rules against their definitions, row by row, and their SQL against the engines."""

import datetime as dt
import itertools
import json
import pickle
import random
import subprocess
import sys
from collections import Counter
from decimal import Decimal
from fractions import Fraction
from unittest import mock

import duckdb
import numpy as np
import oracle
import polars as pl
import pytest
from conftest import THOROUGH
from tables import AWKWARD, NAMES, NAN, D, for_tables, frame

import roughsql
from roughsql.rules import classes, covering, growing, result
from roughsql.trees.dialects import DIALECTS


def same(x, y):
    return x == y or (x != x and y != y)


def meets(row, conditions):
    def holds(condition):
        value = row[NAMES.index(condition.attribute)]
        if not condition.bins:
            return same(value, condition.value)
        if value is None or value != value:
            return False
        above = condition.above is None or value > condition.above
        return above and (condition.at_most is None or value <= condition.at_most)

    return all(map(holds, conditions))


def matching(rows, conditions):
    return {n for n, row in enumerate(rows) if meets(row, conditions)}


def right(rows, numbers, decision):
    return sum(same(rows[n][-1], decision) for n in numbers)


def first_match(rules, row):
    return next((rule.decision for rule in rules if meets(row, rule.conditions)), rules.default)


def stored(engine, rows, path):
    """What `predict` takes for a frame's rows, and what the engine's own SQL calls them."""
    if engine.name == "postgres":
        name = engine.load(rows)
        return {"source": name, "connection": engine.connection}, name
    rows.write_parquet(path)
    if engine.name == "spark":
        return {"source": path, "connection": engine.connection}, f"parquet.`{path}`"
    return {"source": path, "engine": engine.name}, f"'{path}'"


def predictions(engine, rules, rows, folder):
    """From `predict`, once its own SQL and the CASE expression are seen to agree."""
    where, name = stored(
        engine, rows.with_columns(id=pl.int_range(len(rows))), folder / "new.parquet"
    )
    scored = rules.predict(**where)
    found = scored.to_polars().sort("id")["prediction"].to_list()
    case = engine.run(f"SELECT {rules.to_sql(engine.dialect)} FROM {name} ORDER BY id")
    whole = engine.run(f"SELECT prediction FROM ({scored.sql(engine.dialect)}) t ORDER BY id")
    for other in case, whole:
        assert all(same(x, y) for x, (y,) in zip(found, other, strict=True))
    assert scored.count() == len(rows)
    if "connection" not in where:
        given = [*(rule.decision for rule in rules), rules.default]
        for many in 0, result.MANY_CONDITIONS:
            with mock.patch.object(result, "MANY_CONDITIONS", many):
                places = rules.first_matches(rows, engine=engine.name)
            assert all(same(x, given[n]) for x, n in zip(found, places, strict=True))
    return found


def check_figures(rules, rows):
    for rule in rules:
        matched = matching(rows, rule.conditions)
        support = right(rows, matched, rule.decision)
        total = right(rows, range(len(rows)), rule.decision)
        assert (rule.support, rule.matched) == (support, len(matched))
        assert (rule.confidence, rule.coverage) == (support / len(matched), support / total)
        assert rule.lift == pytest.approx(rule.confidence * len(rows) / total)
    ranks = [(rule.confidence, rule.support) for rule in rules]
    assert ranks == sorted(ranks, reverse=True)
    assert rules.covered == len(set().union(*(matching(rows, r.conditions) for r in rules)))
    assert rules.accuracy == sum(same(first_match(rules, r), r[-1]) for r in rows) / len(rows)


def test_rules_are_exact_short_and_all_needed(embedded):
    @for_tables(embedded, 40)
    def check(rows, beta):
        with embedded.table(frame(rows)) as table:
            rules = table.rules(beta=beta)
        check_figures(rules, rows)
        used = [NAMES.index(name) for name in rules.attributes]
        positive = oracle.positive(rows, used, beta)
        assert positive == oracle.positive(rows, oracle.everything(rows), beta)
        for n in positive:
            assert n in oracle.lower(rows, used, first_match(rules, rows[n]), beta)
        for rule in rules:
            lower = oracle.lower(rows, used, rule.decision, beta)
            matched = matching(rows, rule.conditions)
            assert Fraction(rule.support, rule.matched) >= beta
            others = (matching(rows, r.conditions) for r in rules if r is not rule)
            assert (matched & lower).difference(*others)
            for condition in rule.conditions:
                wider = matching(rows, [c for c in rule.conditions if c is not condition])
                too_weak = right(rows, wider, rule.decision) < beta * len(wider)
                assert too_weak or wider & (positive - lower)


def test_predictions_are_the_first_match(engine, tmp_path):
    @for_tables(engine, 15)
    def check(rows, beta):
        with engine.table(frame(rows)) as table:
            rules = table.rules(table.attributes, beta=beta)
        shuffled = [
            random.Random(a).sample(c, len(c)) for a, c in enumerate(zip(*rows, strict=True))
        ]
        new = [*rows, *zip(*shuffled, strict=True)]
        found = predictions(engine, rules, frame(new), tmp_path)
        assert all(same(first_match(rules, row), p) for row, p in zip(new, found, strict=True))


def test_majority_rules_are_as_right_as_the_classes_allow(embedded):
    @for_tables(embedded, 15)
    def check(rows, beta):
        with embedded.table(frame(rows)) as table:
            rules = table.rules(majority=True)
        check_figures(rules, rows)
        assert rules.accuracy == oracle.majority(rows, oracle.everything(rows)) / len(rows)


def test_min_support_leaves_only_rules_that_reach_it(embedded):
    @for_tables(embedded, 15)
    def check(rows, beta):
        with embedded.table(frame(rows)) as table:
            rules = table.rules(beta=beta, min_support=3)
        check_figures(rules, rows)
        assert all(r.support >= 3 and Fraction(r.support, r.matched) >= beta for r in rules)


def test_every_engine_and_row_order_gives_the_same_rules(engine):
    with roughsql.table(frame(AWKWARD[::-1]), "d", engine="duckdb") as table:
        expected = table.rules(table.attributes, beta=0.6).to_dict()
    with engine.table(frame(AWKWARD)) as table:
        assert table.rules(table.attributes, beta=0.6).to_dict() == expected
    assert len(expected["rules"]) > 5


def monks():
    rows = itertools.product(*(range(1, n + 1) for n in (3, 3, 2, 3, 4, 2)))
    return frame([(*row, int(row[0] == row[1] or row[4] == 1)) for row in rows])


def test_monks_1(embedded):
    with embedded.table(monks()) as table:
        rules = table.rules()
        assert table.rules(table.reduct()) == rules
    assert [str(rule) for rule in rules if rule.decision == 1] == [
        "IF f = 1 THEN d = 1",
        "IF a = 1 AND b = 1 THEN d = 1",
        "IF a = 2 AND b = 2 THEN d = 1",
        "IF a = 3 AND b = 3 THEN d = 1",
    ]
    assert rules.accuracy == 1
    assert rules.to_polars().row(0) == ("f = 1", 1, 108, 108, 1.0, 0.5, 2.0)
    assert pickle.loads(pickle.dumps(rules)).to_sql() == rules.to_sql()


def test_adjacent_bins_join_and_nan_and_null_stay_apart(engine, tmp_path):
    def rows(values):
        return [(v, "null" if v is None else "nan" if v != v else str(2 < v <= 6)) for v in values]

    with engine.table(frame(rows([*map(float, range(10)), NAN, None])), bins=[2, 4, 6]) as table:
        rules = table.rules()
    assert {str(rule) for rule in rules} == {
        "IF a in (2, 6] THEN d = True",
        "IF a in (-inf, 2] THEN d = False",
        "IF a in (6, inf) THEN d = False",
        "IF a = nan THEN d = nan",
        "IF a IS NULL THEN d = null",
    }
    new = rows([-1e300, 2.0, 2.0000001, 6.0, 6.5, float("inf"), NAN, None])
    assert predictions(engine, rules, frame(new), tmp_path) == [d for _, d in new]


@pytest.mark.parametrize(("beta", "bins"), [(1, 6), (0.75, 6), (1, 40)])
def test_figures_hold_on_intervals(embedded, tmp_path, beta, bins):
    draw = random.Random(0)
    rows = [(draw.random(), draw.randrange(50), draw.choice("xy")) for _ in range(400)]
    rows = [(a, b, c, a + b / 50 + draw.random() / 4 > 1) for a, b, c in rows]
    with embedded.table(frame(rows), bins=bins) as table:
        rules = table.rules(beta=beta)
    check_figures(rules, rows)
    assert min(rule.confidence for rule in rules) >= beta
    found = predictions(embedded, rules, frame(rows), tmp_path)
    assert found == [first_match(rules, row) for row in rows]


def test_a_bound_reaches_any_cut_of_many():
    rows = [(n, 37 < n <= 61) for n in range(100)]
    with roughsql.table(frame(rows), "d", bins={"a": list(range(99))}) as table:
        rules = table.rules()
    assert {rule.premise for rule in rules} == {
        "a in (-inf, 37]",
        "a in (37, 61]",
        "a in (61, inf)",
    }


def test_values_that_growing_takes_for_one_are_told_apart():
    rows = [(n, n % 2, n // 256) for n in range(512)]
    with roughsql.table(frame(rows), "d") as table:
        rules = table.rules(table.attributes)
    assert (len(rules), rules.accuracy) == (512, 1)


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.filterwarnings("ignore:SQL for .* is untested")
def test_sql_written_test_by_test_is_that_of_the_whole_tree(dialect):
    values = [0.5, 1.5, 2.5, NAN, None]
    rows = [
        (a, b, c, n % 3 == 0)
        for n, (a, b, c) in enumerate(
            itertools.product(values, values[:3], ["it's", "x\ny", "{{ z }}"])
        )
    ]
    with roughsql.table(frame(rows), "d", bins={"a": [1, 2]}) as table:
        rules = table.rules(table.attributes)
    [prediction] = rules._predictions()
    whole = rules.training.sql(prediction.formula, dialect)
    assert rules.to_sql(dialect).split() == whole.split()


def test_a_broad_rule_does_not_absorb_rows_of_another_decision():
    rows = [(n % 10, n, n % 10 == 9) for n in range(1000)]
    with roughsql.table(frame(rows), "d", bins={"a": [8]}) as table:
        rules = table.rules(table.attributes, beta=0.8, min_support=50)
    assert [rule.premise for rule in rules] == ["a in (-inf, 8]", "a in (8, inf)"]


VALUES = {
    "text": pl.Series(["it's", 'a\\b"', "x\ny", "", "${a}"]),
    "single": pl.Series([0.1, 0.2, 1e-7], dtype=pl.Float32),
    "big": pl.Series([2**62, 2**62 + 1, -5]),
    "decimal": pl.Series([Decimal("1.10"), Decimal("1.11")]),
    "date": pl.Series([dt.date(2024, 1, 1), dt.date(2024, 1, 2)]),
    "timestamp": pl.Series([dt.datetime(2024, 1, 1), dt.datetime(2024, 1, 1, 0, 0, 0, 1)]),
    "zoned": pl.Series([dt.datetime(2024, 1, 1, n) for n in (1, 2)]).dt.replace_time_zone("Japan"),
}


@pytest.mark.parametrize("kind", VALUES)
def test_values_and_names_survive_sql(engine, tmp_path, kind):
    rows = pl.DataFrame({'a "b"; --': VALUES[kind], "d": range(len(VALUES[kind]))})
    with engine.table(rows) as table:
        rules = table.rules()
    assert predictions(engine, rules, rows, tmp_path) == rows["d"].to_list()


def test_thousands_of_rules_run(engine, tmp_path):
    size = 2_000 if THOROUGH and engine.name != "spark" else 500  # Spark plans 2,000 for a minute
    draw = random.Random(0)
    rows = frame([(n % 50, f"v{n // 50}", draw.choice([1, 2, None])) for n in range(size)])
    with engine.table(rows) as table:
        rules = table.rules()
    assert len(rules) == size
    assert predictions(engine, rules, rows, tmp_path) == rows["d"].to_list()


@pytest.mark.parametrize(
    "values",
    [
        ["007", "7", "x"],
        ["1", "2", "3+"],
        [True, False],
        [1, 2, 3],
        [1.0, 2.0, 2.5],
        *(VALUES[kind] for kind in ("single", "decimal", "date", "timestamp", "zoned")),
    ],
)
@pytest.mark.parametrize(("trained", "scored"), [("csv", "parquet"), ("parquet", "csv")])
def test_values_match_across_formats(embedded, tmp_path, values, trained, scored):
    rows = pl.DataFrame({"a": values, "d": range(len(values))})
    getattr(rows, f"write_{trained}")(tmp_path / f"old.{trained}")
    getattr(rows[:2], f"write_{scored}")(tmp_path / f"new.{scored}")
    with roughsql.table(tmp_path / f"old.{trained}", "d", engine=embedded.name) as table:
        rules = table.rules()
    found = rules.predict(tmp_path / f"new.{scored}", engine=embedded.name).to_polars()
    assert sorted(found.select("d", "prediction").rows()) == [(0, 0), (1, 1)]


def test_other_spellings_of_null_reach_the_sql(embedded, tmp_path):
    path = tmp_path / "na.csv"
    path.write_text("a,b,d\n?,1,p\nx,1,q\nx,?,r\nx,-999,r\nx,9,s\n-999,1,p\n")
    options = {"na": ["?", "-999"], "bins": {"b": [5]}, "engine": embedded.name}
    with roughsql.table(path, "d", **options) as table:
        rules = table.rules()
    scored = rules.predict(path, engine=embedded.name).to_polars()
    assert scored["prediction"].to_list() == scored["d"].to_list()
    wrong = duckdb.sql(f"SELECT count(*) FROM '{path}' WHERE d <> {rules.to_sql()}")
    assert wrong.fetchall() == [(0,)]


def test_an_unmatched_row_gets_the_commonest_decision_that_no_rule_covers():
    rows = [(0, "x")] * 9 + [(1, "y"), (1, "z"), (1, "z")]
    with roughsql.table(frame(rows), "d") as table:
        rules = table.rules()
    assert (len(rules), rules.default) == (1, "z")
    assert "No rule covers 3 rows" in str(rules)
    assert rules.predict(pl.DataFrame({"A": [5]})).to_polars().rows() == [(5, "z")]


@pytest.mark.parametrize(("decisions", "count"), [("xx", 1), ("xy", 0)])
def test_an_empty_reduct(embedded, tmp_path, decisions, count):
    rows = frame([(0, d) for d in decisions])
    with embedded.table(rows) as table:
        rules = table.rules()
    assert [str(rule) for rule in rules] == ["IF TRUE THEN d = x"] * count
    assert len(rules.to_polars()) == count
    assert predictions(embedded, rules, rows, tmp_path) == ["x", "x"]


@pytest.mark.parametrize("sample", [1, 3, 40])
def test_large_tables_take_the_quick_way_to_the_same_guarantees(monkeypatch, sample):
    monkeypatch.setattr(covering, "MANY_CLASSES", 1)
    monkeypatch.setattr(covering, "FIRST_TRIALS", 0)
    monkeypatch.setattr(covering, "BATCH_SHARE", 1)
    monkeypatch.setattr(covering, "SAMPLE", sample)
    draw = random.Random(0)
    rows = [tuple(draw.randrange(4) for _ in range(5)) for _ in range(500)]
    rows = [(*row, sum(row[:3]) % 3) for row in rows]
    with roughsql.table(frame(rows), "d") as table:
        rules = table.rules(table.attributes)
    check_figures(rules, rows)
    assert rules.accuracy == 1


@pytest.mark.parametrize("lengths", [[1, 255, 7], [255, 256, 1, 1000]])
def test_counts_in_bytes_do_not_overflow(lengths):
    flags = np.ones((sum(lengths), 8), bool)
    flags[:, 1] = False
    expected = [[n, 0, *[n] * 6] for n in lengths]
    assert growing._column_sums(flags, np.array(lengths)).tolist() == expected


def test_classes_that_differ_in_one_of_many_columns_stay_apart():
    rows = pl.DataFrame({f"a{a}": [int(n == a) for n in range(130)] for a in range(130)})
    with roughsql.table(rows.with_columns(d=pl.int_range(130) % 2), "d") as table:
        assert table.rules(table.attributes).accuracy == 1


def test_a_near_key_is_refused_with_advice(embedded):
    key = pl.int_range(classes.MAX_KEY_CLASSES + 1)
    with (
        embedded.table(pl.select(a=key, d=key % 2)) as table,
        pytest.raises(roughsql.RoughSQLError, match=r"nearly a key.*explain"),
    ):
        table.rules()


def test_too_many_rules_are_foreseen():
    key = pl.int_range(4 * (covering.MAX_RULES + 1000)) // 2
    with (
        roughsql.table(pl.select(a=key, d=key % 2), "d") as table,
        pytest.raises(roughsql.RoughSQLError, match="more than 100,000 rules"),
    ):
        table.rules(["a"])


def test_bad_requests(tmp_path):
    old, new = tmp_path / "old.csv", tmp_path / "new.csv"
    for path in old, new:
        frame(D).write_csv(path)
    with roughsql.table(old, "d") as table:
        for options in {"min_support": 0}, {"beta": 0.5}, {"beta": 0.8, "majority": True}:
            with pytest.raises(roughsql.OptionError):
                table.rules(**options)
        rules = table.rules()
    with pytest.raises(roughsql.SourceError, match="The rules need the column"):
        rules.predict(pl.DataFrame({"z": [1]}))
    for path in old, new:
        with pytest.raises(roughsql.OptionError, match="would change the source"):
            rules.predict(new).write(path)
    assert rules.predict(frame(D).with_columns(prediction=1)).columns[-1] == "prediction_2"


def test_the_command(tmp_path):
    source, output = tmp_path / "monks.csv", tmp_path / "scored.parquet"
    monks().write_csv(source)

    def run(*flags):
        command = [sys.executable, "-m", "roughsql", "rules", source, "-d", "d", *flags]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    found = json.loads(run("--json", "--min-support", "40", "--epsilon", "auto").stdout)
    assert Counter(rule["support"] for rule in found["rules"]) == {108: 1, 48: 3}
    case = run("--sql", "duckdb", "--predict", source, "--output", output).stdout
    agreeing = duckdb.sql(f"SELECT count(*) FROM '{output}' WHERE d = prediction AND d = {case}")
    assert agreeing.fetchall() == [(432,)]
    assert "IF f = 1 THEN d = 1" in run("--all").stdout
    refused = run("--predict", source)
    assert (refused.returncode, refused.stderr.count("\n")) == (2, 1)
