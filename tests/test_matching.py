"""Wildcards, ordered criteria and distances, against an oracle that compares every pair."""

import datetime as dt
import inspect
import json
import random
from decimal import Decimal

import pandas as pd
import polars as pl
import pytest
from all_pairs import AllPairs
from click.testing import CliRunner
from conftest import DATA, EMBEDDED, after_each_query, needs_data
from hypothesis import given, settings
from hypothesis import strategies as st
from tables import NAMES, NAN, C, frame, names

import roughsql
from roughsql import OptionError, RoughSQLError, SourceError
from roughsql.cli.commands import root
from roughsql.common.arguments import as_flags
from roughsql.matching import tuning


def digits(text):
    return [tuple(None if c == "*" else int(c) for c in row) for row in text.split()]


G = AllPairs(digits("0000 1*00 **11 0*21 *021 1020"), ["="] * 3, wildcards=True)
H = AllPairs(digits("0000 1100 1010 2111 1211 2202 1111 2110"), ["+"] * 3)
MIXED = AllPairs(
    digits("00000 1*010 21*01 03112 *2150 30082 11161 22031 03092 31*40 00100"),
    ["+", "-", "=", 2],
    wildcards=True,
)

# Spark takes too long over so many queries, and has one test of its own.
quick_engines = pytest.mark.parametrize(
    "engine", [*EMBEDDED, pytest.param("postgres", marks=pytest.mark.server)], indirect=True
)


def opened(engine, known, **more):
    def having(*ways):
        return [NAMES[a] for a, way in enumerate(known.ways) if way in ways]

    return engine.table(
        frame(known.rows, numbered=True).cast({pl.String: pl.Int64}),
        label="id",
        missing="any" if known.wildcards else "value",
        increasing=having("+"),
        decreasing=having("-"),
        within={NAMES[a]: way for a, way in enumerate(known.ways) if not isinstance(way, str)},
        **more,
    )


def ids(rows, table):
    return sorted(row[len(table.attributes) + 1] for row in rows)


@st.composite
def mixed_tables(draw):
    """The decision follows the attributes loosely, so that rows are of every region."""
    chance = draw(st.randoms(use_true_random=True))
    kinds = chance.choice(["=+-12", "=+-12", "=12", "+-"])
    ways = [int(w) if w.isdigit() else w for w in chance.choices(kinds, k=chance.randint(2, 4))]
    unknown, top = chance.choice([0, 0.1, 0.2]), chance.choice([1, 2, 5])
    rows = []
    for _ in range(chance.randint(4, 24)):
        values = [chance.randrange(3 if way == "=" else 7) for way in ways]
        merit = sum(6 - v if way == "-" else v for v, way in zip(values, ways, strict=True))
        decision = round(merit * top / (6 * len(ways)) + chance.gauss(0, 0.2))
        rows.append((*(None if chance.random() < unknown else v for v in values), decision))
    return AllPairs(rows, ways, chance.random() < 0.6 or set(ways) == {"="})


def for_mixed(engine, examples):
    def run(check):
        check(MIXED)
        if drawn := round(examples * engine.share):
            settings(max_examples=drawn)(given(mixed_tables())(check))()

    return run


def as_if_large(monkeypatch, **costs):
    """Small tables take the path of large ones: rounds, split joins, samples and proofs."""
    small = {"FIRST_ROUND": 12, "LARGE_TABLE": 0, "HASHED_ROW": 0, "PLANNING_ROWS": 10}
    held = {"HELD_GRANULES": 0, "FIRST_GRANULES": 2, "SAMPLE_GRANULES": 5, "WITNESSES": 2}
    for name, value in (small | held | costs).items():
        monkeypatch.setattr(tuning, name, value)


def assert_regions(table, known):
    positive = known.positive(known.everything)
    assert ids(table.positive_region().to_rows(), table) == sorted(positive)
    conflicts, width = table.conflict_set().to_rows(), len(known.ways) + 1
    assert ids(conflicts, table) == sorted(set(range(len(known.rows))) - positive)
    for row in conflicts:
        assert known.rows[row[width + 1]] == row[width + 2 :]
        assert known.clash(row[:width], row[width + 2 :], known.everything)
    return conflicts


def concepts(known):
    value = sorted(row[-1] for row in known.rows)[len(known.rows) // 2]
    if not known.ordered:
        return [({"value": value}, known.approximation(lambda d: d == value))]
    return [
        ({"at_least": value}, known.approximation(lambda d: d >= value)),
        ({"at_most": value}, known.approximation(lambda d: d <= value, mirrored=True)),
    ]


def assert_reducts(table, known):
    reducts = [tuple(names(subset)) for subset in known.reducts()]
    assert list(table.reducts()) == reducts
    found = table.analyze()
    assert set(found.core.attributes) == set.intersection(*map(set, reducts))
    assert found.reduct.attributes in reducts
    assert found.summary.positive == len(known.positive(known.everything))
    for result, among in ((found.core, table.attributes), (found.reduct, found.reduct.attributes)):
        for name, pair in result.witnesses.items():
            y, x = (tuple(row.values()) for row in pair)
            assert known.clash(y, x, [NAMES.index(a) for a in among if a != name])
            assert known.is_positive(y, known.everything) or known.is_positive(x, known.everything)
    steps = [NAMES.index(step.attribute) for step in found.reduct.steps]
    assert [step.gamma for step in found.reduct.steps] == [
        len(known.positive(steps[: n + 1])) / len(known.rows) for n in range(len(steps))
    ]
    return reducts


@pytest.mark.parametrize(("known", "positive", "reduct"), [(G, "1234", "ac"), (H, "12356", "abc")])
def test_worked_examples(embedded, known, positive, reduct):
    with opened(embedded, known) as table:
        assert ids(table.positive_region().to_rows(), table) == [int(n) - 1 for n in positive]
        assert list(table.reducts()) == [tuple(reduct)]
        assert table.is_reduct(list(reduct))
        assert table.is_reduct(["a"]).conflict


@needs_data
def test_windsor(embedded):
    houses = pl.read_csv(DATA / "files" / "windsor.csv")
    with embedded.table(houses, "sale_price", increasing=houses.columns) as table:
        found = [table.approximate(at_most=v).sizes for v in (0, 1, 2)]
        found += [table.approximate(at_least=v).sizes for v in (1, 2, 3)]
        assert [sizes["lower"] for sizes in found] == [46, 179, 337, 294, 200, 90]
        assert [sizes["upper"] for sizes in found] == [252, 346, 456, 500, 367, 209]
        assert table.summary().positive == 190
        assert list(table.reducts()) == [table.attributes]


@quick_engines
def test_against_all_pairs(engine):
    @for_mixed(engine, 8)
    def check(known):
        with opened(engine, known) as table:
            assert_regions(table, known)
            for concept, (lower, upper) in concepts(known):
                labels = table.approximate(**concept).labels
                assert (set(labels["lower"]), set(labels["upper"])) == (lower, upper)
            reducts = assert_reducts(table, known)
            assert len(table.reduct(shortest=True).attributes) == len(reducts[0])


@pytest.mark.parametrize("costs", [{"HASHED_PAIR": 1, "GRADED_PAIR": 5}, {"HASHED_ROW": 100}])
def test_the_path_of_large_tables(embedded, monkeypatch, costs):
    as_if_large(monkeypatch, **costs)

    @for_mixed(embedded, 3)
    def check(known):
        with opened(embedded, known) as table:
            assert_regions(table, known)
            reducts = [tuple(names(subset)) for subset in known.reducts()]
            assert table.reduct(measure_steps=False).attributes in reducts


@pytest.mark.xdist_group("spark")
def test_on_spark(spark):
    with opened(spark, MIXED) as table:
        positive = sorted(MIXED.positive(MIXED.everything))
        assert ids(table.positive_region().to_rows(), table) == positive


def test_a_fingerprint_decides_nothing(embedded, monkeypatch, colliding_hashes):
    as_if_large(monkeypatch, FIRST_ROUND=10**6)
    with opened(embedded, G) as table:
        assert_regions(table, G)
        assert table.core().attributes == ("a", "c")


@quick_engines
def test_printed_sql(engine):
    @for_mixed(engine, 5)
    def check(known):
        def run(operation, **options):
            return engine.run(table.sql(operation, **options))

        with opened(engine, known) as table:
            positive, reducts = known.positive(known.everything), known.reducts()
            assert run("summary")[0][2] == len(positive)
            assert set(run("conflicts")) == set(table.conflict_set().to_rows())
            concept, (lower, upper) = concepts(known)[-1]
            regions = {row[-2]: row[-1] for row in run("approximation", **concept)}
            assert {n for n, region in regions.items() if region == "lower"} == lower
            assert {n for n, region in regions.items() if region != "negative"} == upper
            core = names(set.intersection(*map(set, reducts)))
            assert sorted(row[0] for row in run("core")) == core
            assert not run("check", reduct=names(reducts[0]))
            assert bool(run("check")) == (reducts != [known.everything])


def test_order_spares_most_pairs_and_a_table_with_no_structure_is_refused(monkeypatch):
    as_if_large(monkeypatch, FIRST_ROUND=20_000, TRIAL=20_000, MAX_COMPARISONS=100_000)
    chance = random.Random(1)
    a, b = ([chance.random() for _ in range(2_000)] for _ in "ab")
    monotone = {"a": a, "b": b, "d": [x + y > 1 for x, y in zip(a, b, strict=True)]}
    assert roughsql.table(monotone, "d", increasing=["a", "b"]).summary().conflicting == 0
    opposed = {"a": a, "b": [-x for x in a], "d": [y > 0.5 for y in b]}
    queries = []
    with after_each_query(queries.append), pytest.raises(RoughSQLError, match="the limit is"):
        roughsql.table(opposed, "d", increasing=["a", "b"]).summary()
    assert len(queries) < 40


DAY, NOON = dt.date(2024, 2, 28), dt.datetime(2024, 2, 28, 12)
NEAR = [  # the first two are just near enough, and the third is just too far from the second
    (pl.Series([1.0, 1.1, 1.2000001]), 0.1),
    (pl.Series([1.0, 1.1, 1.2001], dtype=pl.Float32), "0.1"),
    (pl.Series(map(Decimal, ["1.00", "1.10", "1.21"])), 0.1),
    (pl.Series([-128, -1, 127], dtype=pl.Int8), 127.5),
    (pl.Series([DAY + dt.timedelta(n) for n in (0, 2, 5)]), 2),
    (pl.Series([NOON + dt.timedelta(seconds=n) for n in (0, 90, 180.001)]), "90s"),
]


@quick_engines
def test_distances_of_each_type(engine, monkeypatch):
    as_if_large(monkeypatch, FIRST_ROUND=1, HASHED_PAIR=0)
    for values, distance in NEAR:
        rows = pl.DataFrame({"a": values, "d": [0, 1, 0]})
        with engine.table(rows, within={"a": distance}) as table:
            assert table.positive_region().count() == 1, values
            assert len(engine.run(table.sql("positive"))) == 1, values


def test_dates_in_a_text_file(tmp_path):
    (path := tmp_path / "t.csv").write_text("a,d\n2024-02-28,1\n2024-03-01,0\n2024-03-04,1\n")
    for engine in ("duckdb", "polars"):
        assert roughsql.table(path, "d", engine=engine, within={"a": 2}).summary().positive == 1
        assert roughsql.table(path, "d", engine=engine, increasing="a").summary().positive == 1


def test_weights_several_decisions_and_awkward_values(embedded):
    rows = pl.DataFrame(
        {
            "a": [NAN, NAN, 0.0, -0.0, 1.0, None],
            "b": ["x", None, "y", "y", "z", "X"],
            "d": [1, 1, None, None, 1, 1],
            "e": [0, 1, 0, 0, 0, 1],
            "w": [2, 3, 5, 7, 11, 0],
        }
    )
    with embedded.table(rows, ["d", "e"], weight="w", missing="any") as table:
        assert (table.summary().positive, table.conflict_set().count()) == (23, 2)
        assert table.approximate((1, 0)).sizes == {
            "lower": 11,
            "upper": 16,
            "boundary": 5,
            "negative": 12,
        }
        assert embedded.run(table.sql("summary"))[0][:4] == (28, 4, 23, 5)


def test_more_attributes_than_a_word_has_bits():
    rows = {f"a{n}": [0, int(n == 65), None if n < 69 else 1] for n in range(70)} | {"d": [0, 1, 2]}
    assert list(roughsql.table(rows, "d", missing="any").reducts()) == [("a65", "a69")]


GRADES = {
    "name": ["p1", "p2", "p3", "p10"],
    "maths": ["poor", "good", "fair", "fair"],
    "absences": [9, 0, 2, 5],
    "grade": ["C", "A", "C", "B"],
}
LEVELS = {"maths": ["poor", "fair", "good"], "grade": ["C", "B", "A"]}
ORDER = {"increasing": ["maths"], "decreasing": ["absences"]}


def test_levels_come_from_an_option_or_a_type():
    categories = {name: pd.CategoricalDtype(found, ordered=True) for name, found in LEVELS.items()}
    enums = pl.DataFrame(GRADES).cast({name: pl.Enum(found) for name, found in LEVELS.items()})
    for source, options in (
        (GRADES, {"levels": LEVELS, "label": "name"}),
        (pd.DataFrame(GRADES).astype(categories).set_index("name"), {}),
        (enums, {"label": "name"}),
    ):
        table = roughsql.table(source, "grade", **ORDER, **options)
        assert "{p2, p3, p10}" in str(table.approximate(at_least="B"))
    [(better, worse)] = table.check().clashes
    assert (better["name"], worse["name"]) == ("p3", "p10")


def test_bins_are_ordered_and_spare_a_column_with_a_distance():
    rows = {"a": [1, 20, 100, 300], "b": [1, 2, 3, 9], "d": [5, 20, 7, 100]}
    cuts = {"a": [10, 200], "d": [6, 50]}
    assert roughsql.table(rows, "d", increasing="a", bins=cuts).check()
    assert list(roughsql.table(rows, "d", within={"b": 1}, bins=2).cuts) == ["a"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"increasing": "maths"}, "no order of their own"),
        ({"levels": LEVELS}, "only once increasing"),
        ({"decreasing": "absences", "levels": LEVELS}, "no direction"),
        ({**ORDER, "levels": LEVELS | {"grade": ["C", "A"]}}, "'B', which is not among"),
        ({**ORDER, "levels": LEVELS | {"grade": ["C", "B", "C"]}}, "twice"),
        ({**ORDER, "levels": LEVELS | {"grade": "CBA"}}, "must be a list"),
        ({**ORDER, "levels": LEVELS, "within": {"absences": 1}}, "only one way"),
        ({"decreasing": "grade"}, "swap the attributes"),
        ({"within": {"maths": 1}}, "no distance"),
        ({"within": {"absences": -1}}, "from 0 up"),
        ({"within": {"absences": 1}, "exclude": "absences"}, "no attribute"),
        ({"within": {"absences": 1}, "bins": {"absences": [3]}}, "bins or within"),
        ({"within": 5}, "takes a dict"),
    ],
)
def test_mistaken_options(options, message):
    with pytest.raises(RoughSQLError, match=message):
        roughsql.table(GRADES, "grade", **options)


def test_rounding_does_not_bring_large_floats_together(embedded):
    for dtype, values, distance, conflicting in (
        (pl.Float32, [5e6, 5e6 + 2], 1, 0),
        (pl.Float64, [1e15, 1e15 + 1.25], 1, 0),
        (pl.Float32, [1000.1, 1000.2], 0.1, 2),
    ):
        rows = pl.DataFrame({"a": pl.Series(values, dtype=dtype), "d": [0, 1]})
        assert embedded.table(rows, within={"a": distance}).summary().conflicting == conflicting


@pytest.mark.parametrize("options", [{"increasing": "a"}, {"within": {"a": 1}}])
def test_a_time_of_day_is_refused_with_a_way_out(options):
    with pytest.raises(OptionError, match=r"type TIME.*Convert it to a number"):
        roughsql.table({"a": [dt.time(1), dt.time(2)], "d": [0, 1]}, "d", **options)


def test_a_constant_decision_has_no_boundary_to_advise_on():
    assert not roughsql.table({"a": [1, 2], "d": [0, 0]}, "d", increasing="a").rules().notes


def test_values_with_no_place_in_an_order(embedded):
    for a, d, message in (([NAN, 1.0], [0, 1], "holds NaN"), ([0, 1], [None, 1], "is NULL")):
        with pytest.raises(SourceError, match=message):
            embedded.table(pl.DataFrame({"a": a, "d": d}), increasing="a")


def test_nothing_else_is_answered_as_if_by_equality(tmp_path):
    table = roughsql.table(frame(G.rows), "d", missing="any")
    built = """summary check positive_region conflict_set regions approximate analyze core reduct
        reducts is_reduct rules sql discernibility row_reducts close"""
    for name, _ in inspect.getmembers(roughsql.Table, inspect.isfunction):
        if name[0] != "_" and name not in built.split():
            with pytest.raises(OptionError, match=f"`{name}` does not go with missing='any': "):
                getattr(table, name)()
    for call in (
        lambda: table.summary(beta=0.8),
        lambda: table.reduct(epsilon="auto"),
        lambda: table.core(preserve="distribution"),
        lambda: table.reducts(ties=True),
        lambda: table.rules(majority=True),
        lambda: table.sql("partition"),
        lambda: roughsql.track(frame(G.rows), "d", state=tmp_path / "state", missing="any"),
    ):
        with pytest.raises(OptionError, match="missing='any'"):
            call()
    for unordered in (table, roughsql.table(frame(C), "d")):
        with pytest.raises(OptionError, match="needs ordered attributes"):
            unordered.approximate(at_least=1)
    with pytest.raises(OptionError, match="at_least or at_most"):
        roughsql.table(frame(H.rows), "d", increasing="a").approximate(1)


def test_the_textbook_on_example_c():
    table = roughsql.table(frame(C, numbered=True), "d", label="id")
    assert sorted(map(str, table.rules(all=True))) == [
        "IF a = 0 AND c = 0 THEN d = 0",
        "IF b = 0 AND c = 0 THEN d = 0",
        "IF c = 2 THEN d = 1",
        "IF c = 3 THEN d = 0",
    ]
    assert {str(rule) for rule in table.rules(all=True, possible=True) if rule.possible} == {
        f"IF {name} = 1 THEN POSSIBLY d = {d}" for name in "ab" for d in (0, 1)
    } | {"IF c = 0 THEN POSSIBLY d = 0"}
    matrix = table.discernibility()
    assert "c ∧ (a ∨ b)" in str(matrix)
    assert [(*sorted(e.granules), "".join(e.attributes)) for e in matrix.entries] == [
        ("0", "1", "c"),
        ("0", "2", "c"),
        ("0", "3, 4", "abc"),
        ("1", "3, 4", "ab"),
        ("2", "3, 4", "abc"),
    ]
    assert table.row_reducts()["1"] == (("a", "c"), ("b", "c"))
    assert table.approximate(0).labels["lower"] == (1, 2)


def test_rows_with_no_label_get_names_that_are_not_positions():
    found = roughsql.table(frame(C), "d").row_reducts()
    assert found["g1"] == (("a", "c"), ("b", "c"))  # the table's second row
    assert ["g3", "1", "1", "0", "0", "or", "1"] in map(str.split, str(found).splitlines())


def test_refusals_name_what_the_user_typed():
    table = roughsql.table(frame(G.rows), "d", missing="any")
    for command, call in {"violations": table.broken_groups, "beta": table.beta_profile}.items():
        with as_flags(), pytest.raises(OptionError, match=f"`{command}` does not go with --miss"):
            call()
    with pytest.raises(OptionError, match="only by equality"):
        roughsql.table(frame(G.rows), missing="any")


def test_the_textbook_has_limits():
    table = roughsql.table({"a": range(2_001), "d": [0] * 2_001}, "d")
    for call in (table.discernibility, table.row_reducts, lambda: table.rules(all=True)):
        with pytest.raises(RoughSQLError, match=r"at most \d,000"):
            call()


def meets(row, conditions, wildcards=False):
    def one(c, value):
        if value is None or not c.ends:
            return (value == c.value and not c.ends) or (wildcards and value is None)
        return c.ends.get("at_least", value) <= value <= c.ends.get("at_most", value)

    return all(one(c, row[NAMES.index(c.attribute)]) for c in conditions)


def concludes(rule, row):
    difference = row[-1] - rule.decision
    return {None: not difference, "at_least": difference >= 0, "at_most": difference <= 0}[
        rule.bound
    ]


def test_rules_and_the_textbook_against_all_pairs(embedded):
    @for_mixed(embedded, 15)
    def check(known):
        def certain(rule, conditions):
            return all(
                concludes(rule, r) for r in known.rows if meets(r, conditions, known.wildcards)
            )

        with opened(embedded, known) as table:
            sets = {tuple(names(found)) for found in known.difference_sets()}
            assert {entry.attributes for entry in table.discernibility().entries} == sets
            for found in table.row_reducts():
                row = known.rows[int(found.name.split(",")[0])]
                assert list(found.reducts) == [tuple(names(r)) for r in known.row_reducts(row)]
            for rules in table.rules(), table.rules(all=True):
                for rule in rules:
                    tests = rule.conditions
                    assert certain(rule, tests)
                    assert not any(certain(rule, set(tests) - {test}) for test in tests)
                    assert rule.support == sum(meets(row, tests) for row in known.rows)
                    assert not known.wildcards or "NULL" not in str(rule)
                predicted = rules.predict(frame(known.rows).cast({pl.String: pl.Int64})).to_rows()
                assert rules.accuracy == sum(r[-1] == r[-2] for r in predicted) / len(predicted)
                for row in predicted:
                    assert row[-1] == row[-2] or not known.is_positive(row[:-1], known.everything)


def test_ordered_rules_keep_their_bounds_in_sql_and_in_a_file(tmp_path):
    table = roughsql.table(GRADES, "grade", **ORDER, levels=LEVELS, label="name")
    rules = table.rules(["maths"], possible=True)
    assert list(map(str, rules)) == [
        "IF maths >= good THEN grade >= A",
        "IF maths <= poor THEN grade <= C",
        "IF maths <= fair THEN grade <= B",
        "IF maths >= fair THEN POSSIBLY grade >= B",
        "IF maths <= fair THEN POSSIBLY grade <= C",
    ]
    rules.save(tmp_path / "rules.json")
    loaded = roughsql.load(tmp_path / "rules.json")
    assert loaded == rules
    assert "IN ('poor', 'fair')" in loaded.to_sql()
    assert sorted(loaded.predict({"maths": LEVELS["maths"]}).to_rows()) == [
        ("fair", "B"),
        ("good", "A"),
        ("poor", "C"),
    ]


def test_the_command_line(tmp_path):
    pl.DataFrame(GRADES).write_csv(path := tmp_path / "grades.csv")
    plain = [str(path), "-d", "grade", "--label", "name"]
    ordered = [*plain, "--increasing", "maths", "--decreasing", "absences"]
    ordered += ["--levels", "maths=poor,fair,good", "--levels", "grade=C,B,A"]

    def run(*arguments):
        return CliRunner().invoke(root, [*arguments, "--json"], standalone_mode=False)

    def answer(*arguments):
        return json.loads(run(*arguments).stdout)

    assert len(answer("check", *ordered)["clashes"]) == 1
    assert answer("regions", *ordered, "--at-most", "C")["labels"]["lower"] == ["p1"]
    assert "EXISTS" in answer("sql", "lower", *ordered, "--at-least", "B")["sql"]
    assert (
        answer("reduct", *plain, "--missing", "any", "--within", "absences=3")["conflicting"] == 2
    )
    assert answer("rules", *ordered, "--all-minimal")["rules"][0]["bound"] == "at_least"
    assert answer("matrix", *plain)["clauses"] == [["absences"]]
    for refused in (
        ["partition", *ordered],
        ["track", "init", *plain, "--within", "absences=3", "--state", str(tmp_path / "state")],
        ["sql", "summary", "grades", "-d", "grade", "--attributes", "a", "--increasing", "a"],
    ):
        assert isinstance(run(*refused).exception, OptionError)
