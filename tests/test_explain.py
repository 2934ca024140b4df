"""Explanations: their figures are checked by counting rows in plain Python."""

import datetime as dt
import math
import operator
from decimal import Decimal

import duckdb
import numpy as np
import polars as pl
import pytest
from conftest import DATA, after_each_query, needs_data

import roughsql
from roughsql.explain import sample
from roughsql.search import tuning

ENDS = {"above": operator.gt, "at_least": operator.ge, "at_most": operator.le, "below": operator.lt}


def holds(condition, row):
    value = row[condition.attribute]
    if condition.ends:
        known = value is not None and value == value
        return known and all(ENDS[side](value, end) for side, end in condition.ends.items())
    listed = condition.values or [condition.value]
    return any(value == v or (value != value and v != v) for v in listed) != condition.negated


def meets(conditions, row):
    return all(holds(condition, row) for condition in conditions)


def chance(found, outcome, row):
    fired = [r.points for r in found.rules_for(outcome).values() if meets(r.conditions, row)]
    return 1 / (1 + math.exp(-outcome.start - sum(fired)))


def assert_exact(found, frame, weight=None):
    rows = [(row, row[weight] if weight else 1) for row in frame.iter_rows(named=True)]
    assert found.rules and found.rows == pytest.approx(sum(w for _, w in rows))
    for outcome in found.outcomes:
        hits = [(row, w) for row, w in rows if meets(outcome.conditions, row)]
        assert outcome.baseline == pytest.approx(sum(w for _, w in hits) / found.rows)
        for rule in found.rules_for(outcome).values():
            matched, support = (
                sum(w for row, w in own if meets(rule.conditions, row)) for own in (rows, hits)
            )
            assert (rule.matched, rule.support) == pytest.approx((matched, support))
            assert rule.lift == pytest.approx(support / matched / outcome.baseline)
        # Points that are fitted on all rows predict as many of the outcome as there are.
        expected = sum(w * chance(found, outcome, row) for row, w in rows)
        assert expected == pytest.approx(outcome.support, rel=0.02)


def explained(frame, *, value=None, keep=(), **options):
    with roughsql.table(frame, options.pop("decision", "d"), **options) as table:
        return table.explain(value=value, keep=keep)


def coin(random, chances):
    return random.random(len(chances)) < chances


def visits(rows=3_000, seed=0):
    """Each of five columns, of five types, has one plain effect."""
    random = np.random.default_rng(seed)
    amount, day = random.uniform(0, 1000, rows).round(1), random.integers(0, 365, rows)
    amount[random.random(rows) < 0.1] = math.nan
    ward, region = random.integers(1, 13, rows), random.choice([*"abcde", None], rows)
    effects = (
        amount > 700,
        day >= 182,
        np.isin(ward, [2, 7, 11]),
        np.isin(region, ["b", None]),
        np.isnan(amount),
    )
    return pl.DataFrame(
        {
            "id": np.arange(rows),
            "amount": amount,
            "day": np.datetime64("2024-01-01") + day,
            "ward": ward,
            "region": region.tolist(),
            "noise": random.integers(50, size=rows),
            "d": np.where(coin(random, 1 / (1 + np.exp(5.5 - 3 * sum(effects)))), "yes", "no"),
        }
    )


PLANTED = {
    "amount > 700",
    "amount = nan",
    "day >= 2024-07-01",
    "ward IN (2, 7, 11)",
    "region IN (b, NULL)",
}


def test_rules_are_found_counted_and_scored_on_every_engine(engine, monkeypatch):
    monkeypatch.setattr(sample, "MOST_ROWS", 2_000)
    monkeypatch.setattr("roughsql.explain.learning.MANY_CASES", 1_000)
    frame = visits()
    with engine.table(frame) as table:
        found = table.explain()
    assert (found.value, list(found.set_aside)) == ("yes", ["id"])
    assert set(found.attributes) == {"amount", "day", "ward", "region"}
    assert 0.85 < found.auc < 0.97 and found.accuracy > found.baseline_accuracy
    assert sum(found.gains.values()) == pytest.approx(found.auc - 0.5)
    assert_exact(found, frame)


def test_rules_read_as_they_were_planted():
    found = explained(visits(6_000))
    assert {rule.premise for rule in found.rules} == PLANTED
    assert [rule.points for rule in found.rules] == pytest.approx([3] * 5, abs=0.4)


def test_row_order_and_threads_change_nothing(monkeypatch):
    monkeypatch.setattr(sample, "MOST_ROWS", 2_000)
    frame = visits().with_columns(w=pl.col("noise") / 7 + 0.1)
    one = explained(frame, weight="w", threads=1, engine="duckdb")
    other = explained(frame.sample(fraction=1, shuffle=True, seed=1), weight="w", engine="duckdb")
    assert one.to_dict() == other.to_dict()
    assert_exact(one, frame, "w")


def noise(seed, rows=300):
    random = np.random.default_rng(seed)
    columns = {f"x{n}": random.integers(2 + n * n, size=rows) for n in range(8)}
    return pl.DataFrame(columns | {"d": random.integers(2, size=rows)})


@pytest.mark.parametrize("seed", range(2))
def test_noise_is_not_explained_even_if_its_rows_are_copied_or_weighted(seed):
    frame = noise(seed)
    copies = np.random.default_rng(seed).integers(5, 30, len(frame))
    copied = frame[np.repeat(np.arange(len(frame)), copies)].with_row_index("id")
    for found in (
        explained(frame),
        explained(copied),
        explained(frame.with_columns(w=copies * 100), weight="w"),
    ):
        assert (found.attributes, found.rules, found.auc) == ((), (), 0.5)
        assert "Nothing beats chance" in str(found)
        assert found.baseline_accuracy == pytest.approx(1 - found.baseline)


def test_the_auc_is_of_rows_that_were_not_fitted():
    """Rules fit 150 rows of 15 weak columns far better than they predict others."""
    claimed, fresh = [], []
    for seed in range(3):
        random = np.random.default_rng(seed)
        values = random.normal(size=(1_150, 15)).round(1)
        chances = 1 / (1 + np.exp(-2 * values[:, 0] - values[:, 1:].sum(axis=1) / 3))
        frame = pl.DataFrame(values).with_columns(d=coin(random, chances))
        found = explained(pl.concat([frame[:150]] * 3), value=True)
        scored = found.predict(frame[150:]).to_polars()
        hits, misses = (scored.filter(d=d)["probability"].to_numpy() for d in (True, False))
        claimed.append(found.auc)
        fresh.append((np.sign(hits[:, None] - misses).mean() + 1) / 2)
    assert np.mean(claimed) == pytest.approx(np.mean(fresh), abs=0.05)


def test_a_risk_is_found_though_it_never_reaches_a_half():
    counts = {("low", "no"): 855, ("low", "yes"): 45, ("high", "no"): 60, ("high", "yes"): 40}
    grouped = pl.DataFrame([(*key, n) for key, n in counts.items()], [*"rdw"], orient="row")
    rows = grouped[np.repeat(np.arange(4), grouped["w"])].drop("w")
    for found in explained(rows), explained(grouped, weight="w"):
        [rule] = found.rules
        assert (rule.premise, rule.matched, rule.confidence) == ("r = high", 100, 0.4)
        assert found.auc == pytest.approx(0.7, abs=0.02)


def test_the_sample_keeps_a_rare_value(embedded, monkeypatch):
    monkeypatch.setattr(sample, "MOST_ROWS", 2_000)
    random = np.random.default_rng(0)
    x, y = random.random((2, 100_000))
    frame = pl.DataFrame({"x": x, "y": y, "d": coin(random, np.where(x > 0.9, 0.005, 0.0001))})
    with embedded.table(frame) as table:
        found = table.explain()
    assert found.attributes == ("x",) and found.auc > 0.8


@pytest.mark.parametrize("spread", [0.0, 0.3])
def test_the_sample_keeps_rows_that_recur(engine, monkeypatch, spread):
    """A hash draws equal rows together, and would miss most of these."""
    monkeypatch.setattr(sample, "MOST_ROWS", 100)
    monkeypatch.setattr(sample, "FEWEST_ROWS", 600)
    random, rows = np.random.default_rng(0), 12_000
    x = random.integers(2, size=rows)
    y = np.where(random.random(rows) < spread, random.random(rows), 0)
    frame = pl.DataFrame({"x": x, "y": y, "d": coin(random, np.where(x, 0.6, 0.1))})
    with engine.table(frame) as table:
        found = table.explain()
    assert found.attributes == ("x",) and found.auc == pytest.approx(0.775, abs=0.04)


def test_a_leak_is_set_aside_and_can_be_put_back():
    frame = visits(1_000).drop("id")
    minutes = (
        np.random.default_rng(0).uniform(0, 15, len(frame)) + 15 * (frame["d"] == "yes").to_numpy()
    )
    frame = frame.with_columns(delay=minutes, flag=pl.col("d").str.to_uppercase())
    found = explained(frame)
    assert list(found.set_aside) == ["delay", "flag"] and "keep='delay'" in str(found)
    assert found.auc < 0.97
    kept = explained(frame, keep="delay")
    assert list(kept.set_aside) == ["flag"] and kept.attributes == ("delay",) and kept.auc > 0.99


def test_identifiers_are_told_from_amounts():
    random = np.random.default_rng(0)
    salary = random.choice(10**6, 300, replace=False)
    columns = {"n": range(300), "email": [f"u{n}@x" for n in range(300)], "salary": salary}
    frame = pl.DataFrame(columns).with_columns(
        order_id=random.permutation(salary), d=coin(random, np.where(salary > 6e5, 0.8, 0.1))
    )
    found = explained(frame)
    assert list(found.set_aside) == ["n", "email", "order_id"] and found.attributes == ("salary",)


@needs_data
def test_a_true_dependency_is_no_leak():
    found = explained(DATA / "tables" / "mushroom.parquet", decision="class")
    assert not found.set_aside and found.attributes[0] == "odor" and found.auc > 0.995
    found = explained(DATA / "tables" / "nursery.parquet", decision="class", value="not_recom")
    assert found.attributes == ("health",)


@needs_data
def test_long_names_and_values_fit_one_screen():
    found = explained(DATA / "tables" / "census-income-kdd.parquet", decision="class")
    lines = str(found).splitlines()
    assert len(lines) <= 45 and max(map(len, lines)) <= 100


def grades(rows=800):
    random = np.random.default_rng(0)
    x, y = random.integers(100, size=(2, rows))
    score = (x + random.normal(0, 15, rows)).round(1)
    grade = np.array([*"CBA"])[np.digitize(score, [40, 75])]
    return pl.DataFrame({"x": x, "y": y, "score": score, "grade": grade, "odd": x > 50 + y / 9})


def test_each_of_several_values_or_one():
    frame = grades().drop("score", "odd")
    found = explained(frame, decision="grade")
    assert [outcome.value for outcome in found.outcomes] == [*"CBA"] and len(found.rules) <= 10
    assert_exact(found, frame)
    one = explained(frame, decision="grade", value="A")
    assert one.value == "A" and set(one.predict(frame).to_polars()["prediction"]) == {"A", "not A"}
    with pytest.raises(roughsql.OptionError, match=r"No row has grade = Z.* are C, B, A"):
        explained(frame, decision="grade", value="Z")


def test_a_number_has_its_top_quarter_explained(engine):
    frame = grades().drop("grade", "odd")
    with engine.table(frame, "score") as table:
        found = table.explain()
    assert found.baseline == pytest.approx(0.25, abs=0.02)
    assert "top quarter" in str(found) and "value='<" in str(found)
    assert_exact(found, frame)


def test_comparisons_bins_and_several_decisions():
    frame = grades()
    low = explained(frame, decision="score", attributes=[*"xy"], value="< 20")
    assert low.baseline == (frame["score"] < 20).mean()
    bins = {"score": [50], "x": [33, 66]}
    binned = explained(frame, decision="score", attributes=[*"xy"], bins=bins)
    assert {end for r in binned.rules for c in r.conditions for end in c.ends.values()} == {33, 66}
    both = explained(frame, decision=["grade", "odd"], attributes=[*"xy"], value=("B", True))
    assert both.value == ("B", True)
    for found in (low, binned, both):
        assert_exact(found, frame)


def test_rows_with_no_decision_are_left_out_unless_that_is_the_question():
    frame = visits(900).with_columns(d=pl.when(pl.col("ward") > 2).then("d"))
    found = explained(frame)
    assert_exact(found, frame.drop_nulls("d"))
    assert f"{frame['d'].null_count()} rows with no value of d" in str(found)
    assert_exact(explained(frame, value="NULL", keep="ward"), frame)


def test_thresholds_of_every_ordered_type(engine):
    random = np.random.default_rng(0)
    n = random.integers(40, size=(4, 1_500))
    noon = dt.datetime(2024, 2, 10, tzinfo=dt.UTC)
    frame = pl.DataFrame(
        {
            "single": pl.Series(n[0] / 10, dtype=pl.Float32),
            "price": [Decimal(int(cents)) / 100 for cents in n[1]],
            "moment": [noon + dt.timedelta(days=int(days), hours=5) for days in n[2]],
            "far": np.where(n[3] > 35, math.inf, n[3] * -1e9),
            "d": coin(random, 0.05 + 0.3 * (n[:3] > [[11], [19], [19]]).sum(axis=0)),
        }
    )
    with engine.table(frame) as table:
        found = table.explain()
    assert set(found.attributes) == {"single", "price", "moment"}
    assert "moment >= 2024-03-01" in str(found) or "moment < 2024-03-01" in str(found)
    assert_exact(found, frame.with_columns(single=n[0] / 10))


def test_text_that_spells_numbers_and_dates_is_in_order(tmp_path):
    frame = visits(1_500).filter(pl.col("amount").is_not_nan())
    spelled = frame.with_columns(
        amount=pl.Series([f"${10 * amount:,.2f}" for amount in frame["amount"]]),
        day=pl.col("day").dt.strftime("%d/%m/%Y"),
    )
    found = explained(spelled)
    assert "day >= 2024-07-01" in str(found) and "amount > 7000" in str(found)
    assert_exact(found, frame.with_columns(pl.col("amount") * 10, pl.col("day").cast(str)))
    found.save(tmp_path / "model.json")
    assert roughsql.load(tmp_path / "model.json").predict(spelled).score().accuracy > 0.8


@pytest.mark.parametrize("bins", [None, {"d": [5000]}])
def test_a_decision_may_spell_numbers_too(bins):
    frame = grades().select("x", d=pl.col("score").abs() * 100)
    spelled = frame.with_columns(d=pl.Series([f"${amount:,.2f}" for amount in frame["d"]]))
    found = explained(spelled, bins=bins)
    assert_exact(found, frame.with_columns(pl.col("d").round(2)))
    assert found.predict(spelled).score().accuracy > 0.8


@pytest.mark.parametrize("spell", [dt.datetime.time, dt.datetime.isoformat, str])
def test_times_within_one_day_are_in_order(spell):
    random = np.random.default_rng(0)
    hours = random.integers(24, size=600)
    moments = [spell(dt.datetime(2024, 1, 1, hour, 30)) for hour in hours]
    frame = pl.DataFrame({"at": moments, "d": coin(random, np.where(hours >= 18, 0.9, 0.1))})
    [rule] = explained(frame).rules
    assert "18:00" in rule.premise and rule.matched == (hours >= 18).sum()


def test_a_column_that_alone_decides_is_no_identifier_and_has_one_rule():
    x = np.random.default_rng(0).integers(100, size=600)
    for values in x, np.where(x >= 50, "high", "low"):
        assert len(explained(pl.DataFrame({"x": values, "d": x >= 50})).rules) == 1


def test_values_that_python_lacks_do_no_harm():
    rows = duckdb.sql(
        """SELECT CASE WHEN n % 50 = 0 THEN 'infinity' ELSE DATE '2024-01-01' + (n % 200)::INT END
                  AS day, [n % 3] AS list, NULL::INT AS empty, 1 AS constant,
                  (n % 200 > 120) != (n % 7 = 0) AS d FROM range(1000) t(n)"""
    )
    found = explained(rows)
    assert found.attributes == ("day",) and list(found.set_aside) == ["list"]


@pytest.mark.parametrize("decisions", [["a"], ["a", "a"], ["a", "b"], [None, None], ["a", None]])
def test_tiny_tables_have_no_explanation(decisions):
    found = explained(
        pl.DataFrame({"x": range(len(decisions)), "d": pl.Series(decisions, dtype=str)})
    )
    assert not found.rules and "othing" in str(found)


def test_placeholders_among_numbers_and_dates_count_as_null(engine):
    draw = np.random.default_rng(0)
    age, day = draw.integers(90, size=400), draw.integers(1, 29, size=400)
    pay = 40 * (age > 50) + 40 * (day > 14) + draw.integers(30, size=400)

    def spelled(values, word, every):
        return [word if n % every == 0 else str(value) for n, value in enumerate(values)]

    days = [f"2024-02-{n:02}" for n in day]
    frame = pl.DataFrame(
        {"age": spelled(age, "?", 9), "day": spelled(days, "NA", 11), "d": spelled(pay, "NA", 13)}
    )
    with engine.table(frame) as table:
        found = table.explain()
    clean = frame.select(
        pl.col("age", "d").cast(pl.Int64, strict=False), pl.col("day").replace("NA", None)
    ).drop_nulls("d")
    assert_exact(found, clean)
    assert set(found.attributes) == {"age", "day"} and found.auc > 0.85
    assert "'?' or 'NA' counts as NULL in 'age', 'day', 'd'." in found.notes
    known = frame.filter(pl.col("d") != "NA")
    expected = [chance(found, found.outcomes[0], row) for row in clean.iter_rows(named=True)]
    printed = duckdb.sql(f"SELECT {found.to_sql('duckdb')} FROM known").fetchall()
    assert [p for (p,) in printed] == pytest.approx(expected)
    assert sorted(found.predict(known).to_polars()["probability"]) == pytest.approx(
        sorted(expected)
    )


@pytest.mark.parametrize("start", [np.int64(2**62), np.uint64(2**63)])
def test_integers_that_a_double_cannot_tell_apart_are_codes(start):
    draw = np.random.default_rng(0)
    shop = draw.integers(4, size=400)
    frame = pl.DataFrame(
        {"shop": shop.astype(start.dtype) + start, "d": draw.random(400) < 0.1 + 0.2 * shop}
    )
    with roughsql.table(frame, "d") as table:
        assert_exact(table.explain(), frame)


def test_named_rows_that_look_alike_and_sometimes_disagree_are_separate_cases():
    draw = np.random.default_rng(0)
    model = draw.integers(80, size=2000)
    new = draw.random(2000) < np.where(model % 13 == 0, 0.85, 0.04 * (model % 2))
    columns = {"model": [f"m{n}" for n in model], "seats": draw.integers(400, size=80)[model]}
    frame = pl.DataFrame({**columns, "maker": model // 2, "d": new})
    assert "taken for copies" in " ".join(explained(frame).notes)
    found = explained(frame.with_columns(tail=pl.format("N{}", pl.int_range(2000))))
    assert found.attributes[0] == "model" and found.auc > 0.8 and not found.notes


@pytest.mark.parametrize("weight", [None, "w"])
def test_rows_that_repeat_are_read_once_to_the_same_answer(engine, monkeypatch, weight):
    if engine.name == "spark" and weight:
        pytest.skip("one is enough")
    random = np.random.default_rng(0)
    a, b, w = random.integers(1, 5, (3, 3_000))
    d = (a > 2) ^ (random.random(3_000) < 0.1)
    frame = pl.DataFrame({"a": a, "price": [f"${n}.50" for n in b], "w": w, "d": d})
    with engine.table(frame, weight=weight) as table:
        expected, queries = table.explain().to_dict(), []
        monkeypatch.setattr(tuning, "LARGE_TABLE", 0)
        with after_each_query(queries.append):
            assert table.explain().to_dict() == expected
    assert expected["rules"]
    assert any("SUM(n)" in query for query in queries)
