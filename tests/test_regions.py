"""Partitions, regions and the β profile, against the oracle."""

from dataclasses import replace
from fractions import Fraction

import oracle
import polars as pl
import pytest
from tables import AWKWARD, NAN, A, B, C, for_tables, frame, names

import roughsql
from roughsql.regions import row_sets
from roughsql.search import tuning
from roughsql.theory import measures
from roughsql.trees import build


def ids(relation):
    return sorted(relation.to_polars()["id"])


def numbered(engine, rows):
    return engine.table(frame(rows, numbered=True), exclude=["id"])


def test_worked_examples(engine):
    with numbered(engine, A) as a:
        assert ids(a.conflict_set()) == ids(a.conflict_set(["b", "c"])) == [0, 1, 2, 3]
        assert ids(a.conflict_set(["a", "c"])) == [0, 1, 2, 3, 4]
    with numbered(engine, B) as b:
        assert ids(b.conflict_set()) == ids(b.conflict_set(["a", "b"])) == [1, 2]
        assert ids(b.conflict_set(["b", "c"])) == [0, 1, 2]
        assert ids(b.conflict_set(["a", "c"])) == [0, 1, 2, 3]
    with numbered(engine, C) as c:
        assert ids(c.positive_region()) == [0, 1, 2]


def test_summary_and_positive_region(engine):
    @for_tables(engine, 40)
    def check(rows, beta):
        everything = oracle.everything(rows)
        with numbered(engine, rows) as table:
            for attributes in (everything, everything[1::2]):
                inside = oracle.positive(rows, attributes, beta)
                found = table.summary(names(attributes), beta=beta)
                assert (found.rows, found.positive) == (len(rows), len(inside))
                assert found.conflicting == len(rows) - len(inside)
                assert found.classes == len(oracle.partition(rows, attributes))
                assert found.gamma == len(inside) / len(rows)
                assert found.null_decisions == sum(row[-1] is None for row in rows)
                assert ids(table.positive_region(names(attributes), beta=beta)) == sorted(inside)
            conflicts = table.conflict_set(names(attributes), beta=beta)
            assert ids(conflicts) == sorted(set(range(len(rows))) - inside)
            assert conflicts.count() == len(rows) - len(inside)


def test_approximations(engine):
    @for_tables(engine, 30)
    def check(rows, beta):
        attributes, value = oracle.everything(rows)[:2], rows[0][-1]
        lower = oracle.lower(rows, attributes, value, beta)
        upper = oracle.upper(rows, attributes, value, beta)
        negative = set(range(len(rows))) - upper
        expected = {"lower": lower, "upper": upper, "boundary": upper - lower, "negative": negative}
        with numbered(engine, rows) as table:
            found = table.approximate(value, names(attributes), beta=beta)
            assert found.accuracy == (len(lower) / len(upper) if upper else None)
            for region, members in expected.items():
                assert ids(getattr(found, region)) == sorted(members)
                assert getattr(found, region).count() == len(members)
            marked = table.regions(names(attributes), beta=beta, value=value).to_polars()
            assert all(n in expected[region] for n, region in marked["id", "region"].rows())
            assert marked.height == len(rows)


def test_partition(engine):
    @for_tables(engine, 20)
    def check(rows, beta):
        attributes = oracle.everything(rows)[:2]
        shares = oracle.shares(rows, attributes)
        expected = sorted(
            (len(members), float(max(shares[members[0]].values())))
            for members in oracle.partition(rows, attributes)
        )
        with engine.table(frame(rows)) as table:
            found = table.partition(names(attributes)).to_polars()
            mixed = table.largest_classes(names(attributes), limit=3, below=beta).to_polars()
        assert found.columns == [*names(attributes), "size", "majority", "inclusion"]
        assert sorted(found["size", "inclusion"].rows()) == expected
        sizes = [size for size, inclusion in reversed(expected) if inclusion < float(beta)]
        assert mixed["size"].to_list() == sizes[:3]


def test_the_majority_of_a_tie_is_the_smallest_decision(engine):
    with engine.table(frame([(0, "y"), (0, None), (0, "x"), (1, None)])) as table:
        assert sorted(table.partition().to_polars()["a", "majority"].rows()) == [
            (0, "x"),
            (1, None),
        ]


def test_beta_profile(engine):
    @for_tables(engine, 30)
    def check(rows, beta):
        attributes = oracle.everything(rows)[:2]
        with engine.table(frame(rows)) as table:
            found = table.beta_profile(names(attributes))
        tops = {max(shares.values()) for shares in oracle.shares(rows, attributes)}
        assert list(found.thresholds) == sorted(top for top in tops if top > Fraction(1, 2))
        assert [s.low for s in found.steps] + [1] == [0.5] + [s.high for s in found.steps]
        for step in found.steps:
            for inside in (step.low + Fraction(1, 10**6), step.high):
                assert step.positive == len(oracle.positive(rows, attributes, inside))
        assert found.gamma(beta) == len(oracle.positive(rows, attributes, beta)) / len(rows)


def test_beta_is_compared_exactly(engine):
    rows = [(0, "y")] * 7 + [(0, "n")] * 3 + [(1, "y")] + [(1, "n")] * 9
    with engine.table(frame(rows)) as table:
        assert table.summary(beta=0.7).positive == 20
        assert table.summary(beta="0.700000001").positive == 10
        assert table.approximate("y", beta=0.9).upper.count() == 10
        assert table.approximate("y", beta=0.900000001).upper.count() == 20


def test_check_compares_exactly(embedded):
    with embedded.table(frame([(n, 0) for n in range(9)] + [(0, 1)])) as table:
        assert table.check(min_gamma=0.8)
        assert not table.check(min_gamma="0.800000001")
        assert not table.check()


@pytest.mark.parametrize("suffix", [".parquet", ".csv"])
def test_the_engine_writes_row_sets(engine, tmp_path, suffix):
    path = tmp_path / "out" / f"rows{suffix}"
    path.parent.mkdir()
    with numbered(engine, AWKWARD) as table:
        table.conflict_set().write(path)
    written = (pl.read_parquet if suffix == ".parquet" else pl.read_csv)(path)
    assert written.columns == ["a", "b", "c", "d", "id"]
    assert set(written["id"]) == set(range(40)) - oracle.positive(AWKWARD, (0, 1, 2))
    assert list(path.parent.iterdir()) == [path]


def test_text_stays_text_in_a_spreadsheet(engine, tmp_path):
    values = ["=1+1", "@SUM(A1)", "-2+3", "-5", "-", "plain"]
    with engine.table(pl.DataFrame({"=a": values, "d": [-1] * 6})) as table:
        table.positive_region().write(tmp_path / "safe.csv")
        table.positive_region().write(tmp_path / "raw.csv", escape_formulas=False)
    safe = pl.read_csv(tmp_path / "safe.csv")
    assert set(safe["'=a"]) == {"'=1+1", "'@SUM(A1)", "'-2+3", "-5", "-", "plain"}
    assert set(safe["d"]) == {-1}
    assert set(pl.read_csv(tmp_path / "raw.csv")["=a"]) == set(values)


@pytest.mark.parametrize("name", ["duckdb", "polars"])
def test_a_native_object_outlives_a_table_that_was_never_closed(name):
    native = roughsql.table(frame(A), "d", engine=name).conflict_set().native()
    assert (native.collect() if name == "polars" else native.pl()).shape == (4, 4)


def test_missing_drop_leaves_incomplete_rows_out(engine):
    rows = [(0, "x"), (0, None), (None, "x"), (1, "x"), (1, "y")]
    with engine.table(frame(rows), missing="drop") as table:
        found = table.summary()
        assert len(engine.run(table.conflict_set().sql(engine.dialect))) == 2
    assert (found.rows, found.positive) == (3, 1)
    assert "2 of 5 rows" in found.notes[0]


def test_shortcuts_for_large_tables(engine, monkeypatch):
    """A glance at the first rows chooses between ways to the same answer."""
    monkeypatch.setattr(tuning, "LARGE_TABLE", 0)
    monkeypatch.setattr(tuning, "PICKED_SHARE", 1)
    monkeypatch.setattr(tuning, "CAPACITY", 4)

    @for_tables(engine, 20)
    def check(rows, beta):
        found = []
        for early_rows in (1, 1_000):  # by which every table looks like a key, or repetitive
            monkeypatch.setattr(tuning, "EARLY_ROWS", early_rows)
            with engine.table(frame(rows)) as table:
                summary = table.summary(beta=beta)
                found.append(table.core(beta=beta).to_dict())
            assert summary.positive == len(oracle.positive(rows, oracle.everything(rows), beta))
            assert summary.classes == len(oracle.partition(rows, oracle.everything(rows)))
        assert found[0] == found[1]


@pytest.mark.parametrize(
    "check",
    [test_summary_and_positive_region, test_approximations, test_partition, test_beta_profile],
)
@pytest.mark.parametrize("way", ["near-key", "misleading", "repetitive", "colliding"])
def test_row_sets_of_large_tables(embedded, check, way, monkeypatch, request):
    monkeypatch.setattr(row_sets, "SHORTCUT_ROWS", 0)
    monkeypatch.setattr(tuning, "LARGE_TABLE", 0)
    monkeypatch.setattr(tuning, "EARLY_ROWS", 1_000 if way == "repetitive" else 1)
    monkeypatch.setattr(tuning, "JOINED_ROWS", 0)
    monkeypatch.setattr(tuning, "PICKED_SHARE", 0.5 if way == "misleading" else 1)
    monkeypatch.setattr(embedded, "share", embedded.share / 3)
    if way == "colliding":
        request.getfixturevalue("colliding_hashes")
    check(embedded)


def as_large_near_keys(monkeypatch):
    monkeypatch.setattr(row_sets, "SHORTCUT_ROWS", 0)
    monkeypatch.setattr(tuning, "LARGE_TABLE", 0)
    monkeypatch.setattr(tuning, "EARLY_ROWS", 1)
    monkeypatch.setattr(tuning, "PICKED_SHARE", 1)


def test_large_tables_give_the_same_row_sets(engine, monkeypatch, tmp_path):
    rows = [*AWKWARD, (99, NAN, "=alone", None), (99, 0.0, "=alone", NAN)]

    def written(relation):
        relation.write(tmp_path / "rows.csv", overwrite=True)
        return sorted((tmp_path / "rows.csv").read_text().replace("-0.0", "0.0").splitlines())

    with numbered(engine, rows) as table:
        relations = table.regions(beta=0.6), table.regions(value=NAN), table.partition()
        expected = list(map(written, relations))
        as_large_near_keys(monkeypatch)
        assert list(map(written, relations)) == expected


def test_the_classes_of_many_columns_are_picked_out_by_key(engine, monkeypatch, tmp_path):
    """Spark cannot plan a filter on the hash of so many, so a fault shows as a hang."""
    as_large_near_keys(monkeypatch)
    rows = [(*[value] * 40, decision) for value, decision in [(0, "x"), (0, "y"), (1, "y")]]
    wide = pl.DataFrame(rows, [*(f"a{n}" for n in range(40)), "d"], orient="row")
    with engine.table(wide) as table:
        table.partition().write(tmp_path / "classes.parquet")
        table.conflict_set().write(tmp_path / "conflicts.parquet")
    classes = sorted(row[39:] for row in pl.read_parquet(tmp_path / "classes.parquet").rows())
    assert classes == [(0, 2, "x", 0.5), (1, 1, "y", 1.0)]
    assert sorted(pl.read_parquet(tmp_path / "conflicts.parquet").rows()) == rows[:2]


def test_counts_stay_exact_past_32_bits(engine):
    """Rows times β's denominator, and the weights of collapsed rows, get there first."""
    n = pl.int_range(1_000)
    with engine.table(pl.select(a=n % 2, d=n < 700 + n % 2 * 100)) as table:
        assert table.summary(beta="0.699999999").positive == 1_000
        assert table.conflict_set(beta="0.700000001").to_polars()["a"].to_list() == [0] * 500
        data = table._handle.view
        with data.engine.analysis():
            few = data.universe(data.attributes).collapsed([0])
            scaled = build.named(build.times("n", 2**24), "n")
            view = data.engine.view(build.select("c0", "code", scaled, source=few.source))
            many = replace(few, rows=replace(few.rows, source=view), size=1_000 * 2**24)
            assert many.summary([0], Fraction(3, 4)) == (2, 500 * 2**24)
            assert many.measure([[0]], measures.majority_rows) == [750 * 2**24]
