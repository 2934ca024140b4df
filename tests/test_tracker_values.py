"""A value is the same in every format, distinct values stay distinct, and options carry over."""

import datetime as dt
from decimal import Decimal

import duckdb
import polars as pl
import pytest

import roughsql
from roughsql import SourceError

NOON = dt.datetime(2024, 1, 31, 12)
TYPED = pl.DataFrame(
    [
        pl.Series("whole", [1, -5, 2**53 + 1, None]),
        pl.Series("double", [1.0, 1e-7, float("nan"), 0.1 + 0.2]),
        pl.Series("extreme", [-0.0, 1e22, float("inf"), 1.2345678901234568e-05]),
        pl.Series("single", [0.1, 0.7, 3, None], pl.Float32),
        pl.Series("exact", [Decimal("0.50"), Decimal("2.00"), Decimal("-10.10"), None]),
        pl.Series("truth", [True, False, None, True]),
        pl.Series("day", [NOON.date(), dt.date(1999, 1, 1), None, NOON.date()]),
        pl.Series("moment", [NOON, NOON.replace(hour=0), NOON.replace(microsecond=5), None]),
        pl.Series("digits", ["1.0", "1", "7", "x'); --"]),
        pl.Series("d", [0, 1, 0, 1], pl.Int32),
    ]
)


@pytest.fixture
def start(tmp_path):
    return lambda source, **options: roughsql.track(source, "d", state=tmp_path / "s", **options)


@pytest.fixture
def csv(tmp_path):
    def write(text):
        (path := tmp_path / "batch.csv").write_text(text)
        return path

    return write


def test_csv_deletes_what_came_typed(start, csv):
    table = TYPED.with_columns(
        zoned=pl.col("moment").dt.replace_time_zone("Asia/Tokyo"), clock=pl.col("moment").dt.time()
    )
    with start(table) as tracker:
        assert tracker.delete(csv(table[:3].write_csv())).rows == 1
        assert tracker.delete(csv(table[3:].write_csv())).rows == 0


def test_typed_rows_delete_what_came_from_csv(start, csv):
    tracker = start(csv(TYPED.write_csv().replace("true", "True").replace("false", "False")))
    assert tracker.delete(TYPED.select(reversed(TYPED.columns))).rows == 0


def test_numbers_match_across_types_and_never_merge(start):
    def rows(values, dtype=None):
        return pl.DataFrame({"a": pl.Series(values, dtype=dtype), "d": 0})

    with start(rows([1, 20_000, 2**53 + 1])) as tracker:
        assert tracker.insert(rows([1.5]).with_columns(d=1)).conflicting == 0
        for absent in rows([float(2**53)]), rows([2]), rows(["1.000000000000000000001"]):
            with pytest.raises(SourceError, match="not in the table"):
                tracker.delete(absent)
        assert tracker.delete(rows([1, 20_000], pl.Float32)).rows == 2
        assert tracker.delete(rows([Decimal(2**53 + 1)])).rows == 1


def test_a_widened_float32_is_the_same_value(start):
    table = TYPED.select("single", "d")
    assert start(table).delete(table.cast(pl.Float64)).rows == 0


def test_a_column_of_nulls_takes_the_type_of_its_first_values(start, csv):
    with start(csv("a,d\n,0\n")) as tracker:
        tracker.insert(csv("a,d\n2.50,1\n1.0,1\n"))
        assert tracker.delete(pl.DataFrame({"a": [2.5, 1.0, None], "d": [1, 1, 0]})).rows == 0


def test_na_missing_and_exclude_hold_for_batches(start, csv):
    first = csv("id,a,b,d\n1,x,1,0\n2,?,1,1\n3,y,-9,1\n")
    with start(first, na=["?", "-9"], missing="drop", exclude="id") as tracker:
        assert tracker.status().rows == 1
        status = tracker.insert(pl.DataFrame({"A": ["?", "y", "y"], "b": [1, -9, 1], "d": 1}))
        assert (status.rows, status.inserted, status.core) == (2, 1, ("a",))
        assert status.notes == ("Rows with a missing value are left out: 2.",)
        assert tracker.delete(first).rows == 1


@pytest.mark.parametrize("from_csv", [False, True])
def test_cuts_are_carried(start, csv, from_csv):
    table = pl.DataFrame(
        {
            "x": pl.Series([0.1, 0.7, 0.8, 0.9, float("nan"), None, 0.7], dtype=pl.Float32),
            "n": [1, 2, 3, 4, 5, 6, 1],
            "t": [NOON + dt.timedelta(hours=h) for h in (0, 1, 2, 3, 4, 5, 1)],
            "d": [0, 1, 0, 0, 1, 0, 0],
        }
    )
    first, other = csv(table.write_csv()), table
    if not from_csv:
        first, other = other, first
    with roughsql.table(first, "d", bins=3) as whole:
        assert set(whole.cuts) == {"x", "n", "t"}
        expected = whole.summary().positive, whole.core().attributes
    tracker = roughsql.Tracker.open(start(first, bins=3).path)
    assert (tracker.status().positive, tracker.core().attributes) == expected
    assert tracker.delete(other).rows == 0


def test_a_float32_on_a_cut_falls_where_the_table_puts_it(start):
    table = pl.DataFrame({"x": pl.Series([0.0, 0.1, 0.2], dtype=pl.Float32), "d": [0, 0, 1]})
    tracker = roughsql.Tracker.open(start(table, bins={"x": [0.1]}).path)
    assert tracker.status().positive == 3
    assert tracker.insert(table).positive == 6


def test_a_new_value_falls_into_its_bin(start):
    tracker = start(pl.DataFrame({"age": [10, 30], "d": [0, 1]}), bins={"age": [18]})
    status = tracker.insert(pl.DataFrame({"age": [18.0, float("nan")], "d": [1, 0]}))
    assert (status.conflicting, status.positive) == (2, 2)


def test_an_empty_batch_changes_nothing(start, csv):
    with start(TYPED) as tracker:
        for empty in TYPED.clear(), csv(TYPED.clear().write_csv()):
            status = tracker.apply(insert=empty, delete=empty)
            assert (status.rows, status.inserted, status.deleted) == (4, 0, 0)


def test_other_engines_bring_the_same_values(start):
    connection = duckdb.connect()
    connection.register("rows", TYPED.to_arrow())
    with start(TYPED, engine="polars") as tracker:
        assert tracker.insert(connection.table("rows")).rows == 8
        assert tracker.delete("rows", connection=connection).rows == 4
        assert tracker.delete(TYPED.lazy()).rows == 0


def test_postgres_brings_the_same_values(start, postgres):
    tracker = start(postgres.load(TYPED), connection=postgres.connection)
    assert tracker.delete(TYPED).rows == 0


def test_tall_and_short_batches_get_the_same_codes(start, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("roughsql.tracking.batch.FEW_WORDS", 0)
        tracker = start(TYPED)
    assert tracker.delete(TYPED).rows == 0


def test_nan_has_its_bin_though_parquet_statistics_omit_it(start, tmp_path):
    rows = pl.DataFrame({"a": [1.0, float("nan")], "d": [0, 1]})
    rows.write_parquet(path := tmp_path / "rows.parquet", use_pyarrow=True)
    assert start(path, bins={"a": [5]}).status().positive == 2
