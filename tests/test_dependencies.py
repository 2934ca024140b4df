"""Keys and dependencies, against their definitions by brute force."""

import json
from collections import Counter
from fractions import Fraction
from pathlib import Path

import numpy as np
import oracle
import polars as pl
import pytest
from click.testing import CliRunner
from conftest import DATA, THOROUGH, after_each_query, needs_data
from hypothesis import given, settings
from hypothesis import strategies as st
from tables import AWKWARD, NAMES, tables

import roughsql
from roughsql.cli.commands import root
from roughsql.dependencies import tuning
from roughsql.search import tuning as search_tuning

LOANS = Path(__file__).parents[1] / "examples" / "loans.csv"


def minimal(sets):
    sets = list(sets)
    return {one for one in sets if not any(other < one for other in sets)}


def classes(rows, attributes):
    return len(oracle.partition(rows, attributes))


def true_keys(rows):
    everything = range(len(rows[0]))
    granules = classes(rows, everything)
    return minimal(s for s in oracle.subsets(everything) if classes(rows, s) == granules)


def tallies(rows, left, right):
    members = oracle.partition(rows, left)
    return [Counter(oracle._value(rows[n][right]) for n in each).values() for each in members]


def violating(rows, left, right):
    return sum(sum(counts) - max(counts) for counts in tallies(rows, left, right))


def strength(rows, left, right, n=None):
    def p(attributes):
        counts = tallies(rows, attributes, right)
        return sum(Fraction(m * m, sum(each)) for each in counts for m in each) / len(rows)

    n, k = n or len(rows), classes(rows, left)
    return (
        0 if k == n or p(()) == 1 else max(0, 1 - (1 - p(left)) / (1 - p(())) * (n - 1) / (n - k))
    )


def true_dependencies(rows, error, max_size=None):
    found, everything = set(), set(range(len(rows[0])))
    for right in everything:
        lefts = oracle.subsets(everything - {right})
        holding = minimal(s for s in lefts if violating(rows, s, right) <= error * len(rows))
        found |= {(left, right) for left in holding if len(left) <= (max_size or len(left))}
    return found


def positions(names):
    return frozenset(map(NAMES.index, names))


def opened(engine, rows, weighted):
    """With weights, a repeated row is split between one with weight 1 and one with the rest."""
    frame = pl.DataFrame(dict(zip(NAMES, zip(*rows, strict=True), strict=False)))
    frame = frame.cast({pl.Null: pl.String})
    if not weighted:
        return engine.table(frame, None)
    counted = frame.group_by(frame.columns, maintain_order=True).len("w").cast({"w": pl.Int64})
    parts = counted.with_columns(w=pl.lit(1, pl.Int64)), counted.with_columns(w=pl.col("w") - 1)
    return engine.table(pl.concat(parts), None, weight="w")


def check_keys(table, rows):
    expected, everything = true_keys(rows), range(len(rows[0]))
    every, best = table.keys(all=True), table.keys()
    assert every.complete and best.complete
    assert {positions(key.attributes) for key in every} == expected and len(every) == len(expected)
    assert best.keys == every.keys[: len(best)] and best.keys
    assert every.duplicates == best.duplicates == len(rows) - classes(rows, everything)
    for key in best:
        nullable = {a for a in positions(key.attributes) if any(row[a] is None for row in rows)}
        assert positions(key.nullable) == nullable
    for near in best.near_keys:
        spoiling = classes(rows, everything) - classes(rows, positions(near.attributes))
        assert near.spoiling == spoiling > 0


def listed(found, rows):
    """The dependencies, once their figures have been checked."""
    assert found.complete
    sides = [(positions(each.left), NAMES.index(each.right)) for each in found]
    for each, (left, right) in zip(found, sides, strict=True):
        assert each.violating == violating(rows, left, right)
        assert each.error == each.violating / len(rows)
        assert each.strength == pytest.approx(float(strength(rows, left, right)), abs=1e-8)
    assert [each.strength for each in found] == sorted((e.strength for e in found), reverse=True)
    assert len(set(sides)) == len(sides)
    return set(sides)


def check_all(table, rows, error, max_size):
    found = table.dependencies(all=True, error=error, max_size=max_size)
    assert listed(found, rows) == true_dependencies(rows, error, max_size)


def check_telling(table, rows, error):
    found, every = table.dependencies(error=error, limit=1000), true_dependencies(rows, error, 2)
    assert positions(found.constant) == {right for left, right in every if not left}

    distinct = classes(rows, range(len(rows[0])))
    n = distinct if len(rows) <= 3 * distinct else len(rows)

    def is_telling(left, right):
        return strength(rows, left, right, n) >= 0.5 and classes(rows, left) <= n * 9 // 10

    telling = {sides for sides in every if is_telling(*sides)}
    same = {
        (a, b)
        for (a,), b in (sides for sides in telling if len(sides[0]) == 1)
        if not violating(rows, [a], b) + violating(rows, [b], a)
    }
    groups = [positions(group) for group in found.groups]
    assert same == {(a, b) for group in groups for a in group for b in group - {a}}
    replaced = {max(pair) for pair in same}
    assert listed(found, rows) == {(x, a) for x, a in telling if not replaced & {*x, a}}


def check_everything(engine, rows, error, weighted):
    with opened(engine, rows, weighted) as table:
        check_keys(table, rows)
        check_all(table, rows, 0, None)
        check_all(table, rows, error, None if weighted else 2)
        check_telling(table, rows, error)


def on_random_tables(engine, examples):
    errors = st.sampled_from([Fraction(1, 10), Fraction(1, 4), 0])

    @settings(max_examples=examples if THOROUGH else examples // 3 + 1)
    @given(tables(attributes=4, rows=40), errors, st.booleans())
    def check(rows, error, weighted):
        check_everything(engine, rows, error, weighted)

    check()


def test_tables_that_fit_the_working_set(embedded):
    on_random_tables(embedded, 8)


@pytest.fixture
def small_parts(monkeypatch, tiny_working_set):
    """Dependencies are first ruled out on a part of the table, however small that is."""
    monkeypatch.setattr(tuning, "PAIRED_SHARE", 2)


def test_sample_and_prove(embedded, small_parts):
    on_random_tables(embedded, 5)


def test_a_colliding_hash_changes_no_answer(embedded, small_parts, colliding_hashes):
    on_random_tables(embedded, 3)


def test_every_query_on_every_engine(engine, small_parts):
    rows = [(*row[:2], row[3]) for row in AWKWARD]
    with opened(engine, rows, weighted=False) as table:
        check_all(table, rows, 0, None)
    rows = [row[:2] for row in rows]
    with opened(engine, rows, weighted=False) as table:
        assert [positions(key.attributes) for key in table.keys().keys] == list(true_keys(rows))
        check_all(table, rows, Fraction(2, 3), 1)


def test_more_difference_sets_than_a_fetch_holds(embedded, tiny_working_set, monkeypatch):
    monkeypatch.setattr(tuning, "DIFFERENCE_VALUES", 5)
    with opened(embedded, AWKWARD, weighted=False) as table:
        check_keys(table, AWKWARD)
        check_all(table, AWKWARD, 0, 2)


@needs_data
@pytest.mark.parametrize(
    ("name", "dependencies", "keys"),
    [("abalone", 137, 29), ("bridges", 142, 5), ("hepatitis", 8250, 348)],
)
def test_published_counts(name, dependencies, keys):
    with roughsql.table(DATA / "profiling" / f"{name}.csv") as table:
        assert len(table.dependencies(all=True, error=0)) == dependencies
        assert len(table.keys(all=True)) == keys
        if name == "abalone":
            assert len(table.dependencies(all=True)) == 232


def orders(rows=3_000):
    random, n = np.random.default_rng(0), np.arange(rows)
    product = random.integers(40, size=rows)
    return pl.DataFrame(
        {
            "remark": [f"a remark on line {k}" for k in n],
            "price": n + 0.5,
            "ticket": [None, *map(str, n[1:])],
            "order_id": n // 3,
            "line": n % 3,
            "scan_id": np.where(n < 2, 0, n),
            "product": product,
            "name": [f"product {k}" for k in product],
            "shelf": np.where(n % 500 == 0, 9, product % 5),
            "country": "NL",
        }
    )


@pytest.mark.parametrize("capacity", [400, 20_000])
def test_what_a_person_would_choose(embedded, monkeypatch, capacity):
    monkeypatch.setattr(search_tuning, "CAPACITY", capacity)
    with embedded.table(pl.concat([orders(), orders().head(2)]), None) as table:
        keys, found = table.keys(), table.dependencies()
    assert keys.keys[0].attributes == ("order_id", "line")
    assert ("remark",) not in [key.attributes for key in keys]
    assert (keys.near_keys[0].attributes, keys.near_keys[0].spoiling) == (("scan_id",), 1)
    assert keys.duplicates == 2 and "2 rows are wholly duplicated" in str(keys)
    assert (found.groups, found.constant) == ((("product", "name"),), ("country",))
    assert [(str(each), each.violating) for each in found] == [("product → shelf", 7)]
    assert "product ↔ name" in str(found)


@pytest.mark.parametrize("capacity", [400, 20_000])
@pytest.mark.parametrize("exclude", [[], ["remark"]])
def test_a_table_loaded_twice_tells_no_more(embedded, monkeypatch, capacity, exclude):
    monkeypatch.setattr(search_tuning, "CAPACITY", capacity)
    with embedded.table(pl.concat([orders(), orders()]), None, exclude=exclude) as table:
        found = table.dependencies()
    assert found.groups == (("product", "name"),)
    assert [(str(each), each.violating) for each in found] == [("product → shelf", 12)]


def test_rows_that_differ_in_a_column_left_out_are_no_copies():
    zips = [n // 2 for n in range(200)]
    rows = {"id": list(range(200)), "zip": zips, "city": [z // 10 for z in zips]}
    assert list(map(str, roughsql.table(rows, exclude=["id"]).dependencies())) == ["zip → city"]


def skewed(rows, width):
    """Nearly constant columns, of which the third follows from the first two but for 5 rows."""
    random = np.random.default_rng(0)
    columns = {f"x{n}": random.geometric(0.9, rows) for n in range(width)}
    columns["x2"] = (columns["x0"] + columns["x1"]) % 3 + (np.arange(rows) < 5)
    many = {"text": random.integers(6, size=rows).astype(str), "id": np.arange(rows) // 3}
    return pl.DataFrame(columns | many)


def test_roll_ups_rule_out_only_what_fails(engine, monkeypatch):
    frame, queries = skewed(1_500, 3 if engine.name == "spark" else 12), []
    with roughsql.table(frame) as table:
        expected = table.dependencies().dependencies
    monkeypatch.setattr(search_tuning, "CAPACITY", 400)
    with engine.table(frame, None) as table, after_each_query(queries.append):
        found = table.dependencies()
    assert found.dependencies == expected
    assert (("x0", "x1"), "x2", 5) in [(each.left, each.right, each.violating) for each in found]
    assert len(queries) < 120  # there are 91 left sides of two columns, and 12 right sides for each


def test_row_order_changes_nothing(embedded, monkeypatch):
    monkeypatch.setattr(search_tuning, "CAPACITY", 400)
    answers = []
    for seed in range(2):
        shuffled = orders().drop("remark", "price").sample(fraction=1, shuffle=True, seed=seed)
        with embedded.table(shuffled, None) as table:
            answers.append(
                [table.keys().to_dict(), table.dependencies(all=True, error=0).to_dict()]
            )
    assert answers[0] == answers[1]


def test_columns_that_nearly_determine_each_other_share_a_line():
    codes = [n % 20 for n in range(400)]
    found = roughsql.table({"code": codes, "name": ["typo", *map(str, codes[1:])]}).dependencies()
    assert len(found) == 2 and str(found).count("↔") == 1 and "→" not in str(found)


def test_decisions_are_the_only_right_sides():
    with roughsql.table(orders(), ["shelf", "name"], exclude=["remark", "price"]) as table:
        assert set(map(str, table.dependencies())) == {"product → name", "product → shelf"}
        every = table.dependencies(["product", "line"], all=True, error=0)
        assert list(map(str, every)) == ["product → name"]
        assert [str(each) for each in table.dependencies(["line"], all=True)] == []


def test_at_the_budget_results_are_marked():
    noise = pl.DataFrame(np.random.default_rng(0).integers(2, size=(100, 40)))
    with roughsql.table(noise) as table:
        few, hurried = table.keys(all=True, limit=3), table.keys(timeout=1e-9)
        assert not few.complete and len(few) == 3 and "more than 3" in str(few)
        assert not hurried.complete and "INCOMPLETE" in str(hurried)
        assert table.is_reduct(hurried.keys[0]) and table.is_reduct(table.keys().keys[0])
        for options in [{}, {"all": True}, {"all": True, "error": 0}]:
            assert not table.dependencies(timeout=1e-9, **options).complete


@pytest.mark.parametrize("options", [{"error": 2}, {"max_size": 0}, {"limit": 0}, {"timeout": 0}])
def test_bad_options_are_refused(options):
    with pytest.raises(roughsql.OptionError, match=next(iter(options))):
        roughsql.table({"a": [1], "b": [2]}).dependencies(**options)


def test_the_commands_need_no_decision():
    def answer(*arguments):
        done = CliRunner().invoke(root, [*arguments, str(LOANS), "--json"])
        assert done.exit_code == 0, done.output
        return json.loads(done.stdout)

    with roughsql.table(LOANS) as table:
        assert answer("keys", "--all") == table.keys(all=True).to_dict()
        expected = table.dependencies(error=0.2, max_size=1).to_dict()
        assert answer("dependencies", "--error", "0.2", "--max-size", "1") == expected
    assert answer("keys")["keys"][0]["attributes"] == ["id"]


def test_no_dependency_is_said_plainly():
    with roughsql.table(LOANS, exclude=["collateral"]) as table:
        assert str(table.dependencies()).startswith("No telling dependency with error ≤ 0.01")


def test_the_advice_to_list_all_keeps_the_bound_on_the_left_side():
    row = pl.int_range(60)
    with roughsql.table(pl.select(a=row % 3, b=row % 4, c=row % 5)) as table:
        assert "pass all=True and max_size=2." in str(table.dependencies())


@pytest.mark.parametrize("options", [{}, {"all": True}, {"error": 0}])
def test_a_short_table_whose_text_is_too_long_to_fetch(embedded, monkeypatch, options):
    n = pl.int_range(300)
    story = (n // 2).cast(str).str.zfill(100)
    rows = pl.select(a=n % 50, b=n % 7, c=n % 50 % 3, story=story)
    with embedded.table(pl.concat([rows, rows.head(20)]), None) as table:
        whole = table.dependencies(**options)
        monkeypatch.setattr(search_tuning, "CAPACITY_CHARACTERS", 4_000)
        assert len(whole) and table.dependencies(**options) == whole
