"""Odd names and types work; bad input gets one clear message and leaves nothing behind."""

import datetime as dt
import gc
import random
from decimal import Decimal

import duckdb
import polars as pl
import pytest
from tables import A, frame

import roughsql
from roughsql.search import tuning

ODD_NAMES = ["a", "A", "*", "select", 'q"; --', "^a.*$"]
PAIRS = {
    "decimal": [Decimal("12345678901234567890.01"), Decimal("12345678901234567890.02")],
    "int64": [2**63 - 1, 2**63 - 2],
    "float": [0.1, 0.1 + 2e-17],
    "date": [dt.date(1, 1, 2), dt.date(2024, 2, 29)],
    "timestamp": [dt.datetime(2024, 1, 1), dt.datetime(2024, 1, 1, microsecond=1)],
    "binary": [b"\x00", b"\x00\x00"],
    "text": ["a", "a "],
}
EMBEDDED_PAIRS = {
    "list": pl.Series([[1, None], [1]]),
    "struct": pl.Series([{"x": 1, "y": "a"}, {"x": 1, "y": None}]),
    "nanoseconds": pl.Series([1, 2]).cast(pl.Datetime("ns")),
    "zoned": pl.Series([1, 2]).cast(pl.Datetime("us", "Europe/Oslo")),
    "duration": pl.Series([1, 2]).cast(pl.Duration("us")),
    "time": pl.Series([dt.time(1), dt.time(2)]),
    "uint64": pl.Series([2**64 - 1, 2**64 - 2], dtype=pl.UInt64),
    "category": pl.Series(["b", "a"], dtype=pl.Categorical),
}


def test_odd_column_names(engine, tmp_path):
    rows = [[int(n == a) for a in range(6)] + [int(n < 6)] for n in range(7)]
    data = pl.DataFrame(rows, schema=[*ODD_NAMES, "d d"], orient="row")
    if engine.name == "spark":
        data = data.rename({"A": "B"})  # Spark will not read a file with both
    with engine.table(data, "d d") as table:
        assert list(table.core().attributes) == list(table.reduct().attributes) == data.columns[:-1]
        assert table.summary(["*"]).positive == 1
        positive = table.positive_region()
        positive.write(tmp_path / "out.parquet")
        assert sorted(engine.run(positive.sql(engine.dialect))) == sorted(data.rows())
        for found in (positive.to_polars(), pl.read_parquet(tmp_path / "out.parquet")):
            assert (found.columns, sorted(found.rows())) == (data.columns, sorted(data.rows()))


def check_close_values_stay_apart(engine, pair):
    values = pl.Series(pair).append(pl.Series([None], dtype=pl.Series(pair).dtype))
    data = pl.DataFrame({"a": values.gather([0, 1, 2] * 3), "b": [0, 0, 0, 1, 1, 1, 2, 2, 2]})
    with engine.table(data.with_columns(d=pl.col("a"))) as table:
        found = table.reduct()
        assert table.partition(["a"]).to_polars().height == 3
    assert (found.attributes, found.gamma) == (("a",), 1)
    first, second = found.to_dict()["witnesses"]["a"]["rows"]
    assert first["a"] == first["d"] != second["d"] == second["a"]


@pytest.mark.parametrize("kind", PAIRS)
def test_close_values_stay_apart(engine, kind):
    check_close_values_stay_apart(engine, PAIRS[kind])


@pytest.mark.parametrize("kind", EMBEDDED_PAIRS)
def test_any_groupable_type(embedded, kind, monkeypatch):
    monkeypatch.setattr(tuning, "CAPACITY", 4)
    check_close_values_stay_apart(embedded, EMBEDDED_PAIRS[kind])


def test_a_type_that_cannot_be_grouped_is_named():
    data = pl.DataFrame({"o": pl.Series([object()], dtype=pl.Object), "a": [1], "d": [1]})
    with pytest.raises(roughsql.SourceError, match=r"'o'.*cannot group"):
        roughsql.table(data, "d")
    assert roughsql.table(data, "d", exclude="o").summary().rows == 1


def test_pair_counts_past_32_bits(embedded):
    n = pl.int_range(400_000)
    data = pl.select(a=n % 2, b=n % 3, c=n % 2 + n % 3, d=(n % 2 == 0) & (n % 1000 != 0))
    with embedded.table(data) as table:
        assert table.summary(beta="0.999999999").positive == 200_000
        assert table.reduct(beta=0.99, heuristic="pairs").attributes == ("a",)
        assert table.reduct(epsilon=0.1).attributes == ("a",)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"decision": "dd"}, "Did you mean 'd'"),
        ({"attributes": ["a", "d"]}, "cannot also be an attribute"),
        ({"exclude": ["d"]}, "cannot be excluded"),
        ({"exclude": ["a", "b", "c"]}, "No attribute is left"),
        ({"memory_limit": "lots"}, "500MB or 2GB"),
        ({"threads": 0}, "above 0"),
        ({"temp_directory": "no/such/folder"}, "does not exist"),
        ({"engine": "duck"}, "Did you mean 'duckdb'"),
        ({"missing": "skip"}, "'value', 'drop'"),
    ],
)
def test_bad_table_options(options, words):
    with pytest.raises(roughsql.OptionError, match=words):
        roughsql.table(frame(A), **{"decision": "d"} | options)


@pytest.mark.parametrize(
    ("method", "options", "words"),
    [
        *(("summary", {"beta": b}, "beta must") for b in (0.5, 1.01, -1, "most", float("nan"))),
        ("summary", {"beta": "0.70000000001"}, "9 decimal places"),
        ("approximate", {"value": 5}, "No row has 5"),
        ("approximate", {"value": "yes"}, "holds integer"),
        ("core", {"beta": 0.8, "preserve": "quality"}, "there is no core"),
        ("reduct", {"preserve": "uper"}, "Did you mean 'upper'"),
        ("reduct", {"shortest": True, "heuristic": "gini"}, "exact search"),
        ("reduct", {"epsilon": 0.1, "beta": 0.8}, "does not go with beta"),
        ("reduct", {"epsilon": "auto", "shortest": True}, "does not go with shortest"),
        ("reduct", {"epsilon": 1}, "below 1"),
        ("reduct", {"attributes": ["a"], "keep": ["b"]}, "not among the attributes"),
        ("reducts", {"heuristic": "gini"}, "only matters with ties"),
        ("reducts", {"limit": 0}, "from 1 up"),
    ],
)
def test_bad_method_options(method, options, words):
    with roughsql.table(frame(A), "d") as table, pytest.raises(roughsql.OptionError, match=words):
        getattr(table, method)(**options)


@pytest.mark.parametrize("dtype", [pl.Int64, pl.String])
def test_an_empty_table(engine, dtype):
    with pytest.raises(roughsql.SourceError, match="no rows"):
        engine.table(frame(A).cast(dtype).clear()).core()


def test_a_name_in_another_case(embedded):
    with embedded.table(frame(A), "D", exclude=[" C"]) as table:
        assert table.summary(["B"]).attributes == ("b",)


def test_notes_name_what_makes_an_answer_trivial(embedded):
    rng = random.Random(0)
    data = pl.DataFrame(
        {
            "ticket": [f"T{n}" for n in range(200)],
            "weight": [rng.random() for _ in range(200)],
            "city": rng.choices(["Oslo", "oslo"], k=200),
            "d": [None] * 7 + rng.choices([0, 1], k=193),
        }
    )
    with embedded.table(data) as table:
        for result in (table.summary(), table.core(), table.reduct()):
            text = str(result)
            assert "own value of 'ticket'" in text and "with exclude" in text
            assert "Continuous values in 'weight'" in text and "bins=" in text
            assert "values of 'city' differ only by letter case" in text
            assert "NULL in 7 rows" in text
    with embedded.table(frame(A * 10)) as table:
        assert table.analyze().notes == ()


def test_the_source_is_never_written_over(tmp_path):
    folder = tmp_path / "parts"
    folder.mkdir()
    frame(A).write_parquet(path := folder / "one.parquet")
    (tmp_path / "link.parquet").symlink_to(path)
    before = path.read_bytes()
    for source, output in [
        (path, path),
        (path, tmp_path / "link.parquet"),
        (folder, folder / "two.parquet"),
        (folder / "*.parquet", folder / "two.parquet"),
    ]:
        with pytest.raises(roughsql.OptionError, match="would change the source"):
            roughsql.table(source, "d").conflict_set().write(output)
    assert path.read_bytes() == before and list(folder.iterdir()) == [path]


def test_nothing_is_left_behind(embedded, tmp_path, monkeypatch):
    monkeypatch.setattr(tuning, "CAPACITY", 4)
    spill, work = tmp_path / "spill", tmp_path / "work"
    spill.mkdir(), work.mkdir()
    monkeypatch.chdir(work)
    table = embedded.table(frame(A), temp_directory=spill, memory_limit="200MB")
    assert table.core().attributes == ("b",)
    del table
    gc.collect()
    assert not [*spill.iterdir(), *work.iterdir()]


def test_answers_follow_a_table_that_changes():
    database = duckdb.connect()
    database.sql("CREATE TABLE t AS SELECT * FROM (VALUES (0, 0, 'x'), (1, 1, 'y')) v(a, b, d)")
    with roughsql.table("t", "d", connection=database) as table:
        assert table.core().attributes == ()
        database.sql("INSERT INTO t VALUES (0, 1, 'z')")
        assert table.core().attributes == ("a", "b")
    assert database.sql("SELECT name FROM (SHOW ALL TABLES)").fetchall() == [("t",)]
    with pytest.raises(roughsql.RoughSQLError, match="closed"):
        table.core()


def test_first_rows_that_all_differ_do_not_make_an_identifier(embedded):
    n = pl.int_range(30_000)
    with embedded.table(pl.select(store=n % 1000, id=n, d=n % 2)) as table:
        [note] = table.summary().notes
    assert "own value of 'id'," in note


@pytest.mark.parametrize("scan", [pl.scan_parquet, lambda path: duckdb.read_parquet(str(path))])
def test_a_lazy_source_is_not_written_over(tmp_path, scan):
    frame(A).write_parquet(path := tmp_path / "a.parquet")
    with roughsql.table(scan(path), "d") as table:
        with pytest.raises(roughsql.OptionError, match=r"may read it|would change the source"):
            table.conflict_set().write(path)
        table.conflict_set().write(tmp_path / "out.parquet")
        table.positive_region().write(tmp_path / "out.parquet", overwrite=True)
    assert (pl.read_parquet(path).height, pl.read_parquet(tmp_path / "out.parquet").height) == (
        5,
        1,
    )


def test_results_stand_for_their_attributes():
    with roughsql.table(frame(A), "d") as table:
        assert table.is_reduct(table.reduct(keep=None))
        assert table.summary(table.core()).attributes == ("b",)
        with pytest.raises(roughsql.OptionError, match="list of names"):
            table.summary(0.8)


def test_a_check_gives_the_summarys_notes():
    with roughsql.table(pl.select(id=pl.int_range(50), d=pl.int_range(50) % 2), "d") as table:
        assert "as with an identifier" in str(table.check())


def test_na_may_be_a_number(tmp_path):
    (path := tmp_path / "a.csv").write_text("a,d\n-999,0\n,1\n2,1\n")
    assert roughsql.table(path, "d", na=-999).summary().conflicting == 2


def test_a_database_file_may_have_any_name(tmp_path):
    with duckdb.connect(path := tmp_path / "password_resets.duckdb") as database:
        database.sql("CREATE TABLE t AS SELECT 1 AS a, 1 AS d")
    with roughsql.table("t", "d", connection=path) as table:
        assert table.summary().rows == 1


def test_a_witness_gives_instants_in_utc(engine):
    noon = dt.datetime(2024, 1, 1, 12, tzinfo=dt.UTC)
    moments = [noon, noon + dt.timedelta(hours=1)]
    with engine.table(pl.DataFrame({"a": moments, "d": [0, 1]})) as table:
        assert sorted(row["a"] for row in table.core().witnesses["a"].rows) == moments


def test_every_column_that_a_word_keeps_as_text_is_named(tmp_path):
    path = tmp_path / "weather.csv"
    rows = (f"{n % 5},{n % 7},{n % 3},{n % 2}" for n in range(60))
    path.write_text("\n".join(["temp,dew,wind,d", *rows, "NA,NA,?,1"]))

    def notes(**options):
        with roughsql.table(path, "d", **options) as table:
            return " ".join(table.summary().notes)

    assert "the same is true of 'dew'" in notes() and "na='NA'" in notes()
    assert "Column 'wind'" in notes() and "na='?'" in notes()
    assert "'dew'" in notes(attributes="dew") and "'wind'" not in notes(attributes="dew")
    assert notes(na=["NA", "?"]) == ""


def test_significance_names_its_last_figure():
    with roughsql.table({"a": [1, 2], "b": [1, 2], "d": [0, 1]}, "d") as table:
        assert str(table.significance()).endswith("Significance of a, b together: 1.0000")
