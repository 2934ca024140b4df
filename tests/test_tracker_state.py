"""The state file: refusals, retries, crashes, writers, versions and the command line."""

import json
import subprocess
import sys
from pathlib import Path

import duckdb
import polars as pl
import pytest

import roughsql
from roughsql import OptionError, RoughSQLError, SourceError, Tracker

ROWS = pl.DataFrame({"a": [0, 0, 1], "b": ["x", "y", "x"], "d": [0, 1, 0]})
NEW = pl.DataFrame({"a": [1], "b": ["y"], "d": [0]})

# Applies a batch, and waits to be killed once it has run a statement that starts as given.
WRITER = """
import logging, sys, roughsql

class Pause(logging.Handler):
    def emit(self, record):
        if record.args[1].replace('"', "").startswith(sys.argv[3]):
            print("paused", flush=True)
            sys.stdin.read()

log = logging.getLogger("roughsql.sql")
log.setLevel(logging.DEBUG)
log.addHandler(Pause())
roughsql.Tracker.open(sys.argv[1]).insert(sys.argv[2], batch_id="one")
"""


@pytest.fixture
def tracker(tmp_path):
    return roughsql.track(ROWS, "d", state=tmp_path / "it's a state")


def cli(*arguments):
    command = [sys.executable, "-m", "roughsql", "track", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


def test_a_bad_batch_is_refused_and_changes_nothing(tracker):
    refusals = {
        "not in the table.*a=1, b=y, d=0": NEW,
        "more copies.*a=0, b=x, d=0": pl.concat([ROWS, ROWS[0]]),
        "no column 'b'.*a=0, d=0": ROWS.drop("b"),
        "column 'e' was not.*e=5": ROWS.with_columns(e=5),
        "'a' must hold numbers.*a=one": ROWS.with_columns(a=pl.Series(["0", "0", "one"])),
    }
    with tracker:
        before = tracker.status()
        for message, rows in refusals.items():
            with pytest.raises(SourceError, match=message):
                tracker.apply(insert=NEW, delete=rows, batch_id="bad")
            assert tracker.status() == before
        assert tracker.apply(insert=NEW, delete=ROWS, batch_id="bad").rows == 1
    assert list(tracker.path.parent.iterdir()) == [tracker.path]


@pytest.mark.parametrize(("after", "rows"), [("INSERT INTO counts", 3), ("COMMIT", 4)])
def test_a_killed_writer_leaves_all_or_nothing(tracker, tmp_path, after, rows, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))  # a killed process cannot remove its spill folder
    NEW.write_csv(batch := tmp_path / "new.csv")
    command = [sys.executable, "-c", WRITER, tracker.path, batch, after]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        try:
            assert writer.stdout.readline().strip() == b"paused"
            with pytest.raises(RoughSQLError, match="in use by another process"):
                tracker.insert(NEW)
            with pytest.raises(RoughSQLError, match="in use by another process"):
                roughsql.track(NEW, "d", state=tracker.path, overwrite=True)
        finally:
            writer.kill()
    assert tracker.status().rows == rows
    retried = tracker.insert(batch, batch_id="one")
    assert (retried.skipped, retried.rows, retried.core) == (rows == 4, 4, ("a", "b"))
    assert tracker.delete(pl.concat([ROWS, NEW])).rows == 0


def test_trackers_in_one_process_share_a_held_file(tracker):
    with tracker, Tracker.open(tracker.path) as other:
        other.insert(NEW)
        assert tracker.status().rows == 4
    assert other.status().rows == 4


def test_init_overwrites_only_when_asked_and_never_the_source(tracker, tmp_path):
    before = tracker.path.read_bytes()
    with pytest.raises(OptionError, match="exists"):
        roughsql.track(NEW, "d", state=tracker.path)
    with pytest.raises(OptionError, match="Unknown column"):
        roughsql.track(NEW, "nope", state=tracker.path, overwrite=True)
    assert tracker.path.read_bytes() == before
    assert roughsql.track(NEW, "d", state=tracker.path, overwrite=True).status().rows == 1
    ROWS.write_csv(source := tmp_path / "rows.csv")
    with pytest.raises(OptionError, match="would change the source"):
        roughsql.track(source, "d", state=source, overwrite=True)


def test_other_files_are_not_taken_for_a_state(tmp_path):
    ROWS.write_csv(tmp_path / "rows.csv")
    duckdb.connect(tmp_path / "other.duckdb").close()
    for name in "rows.csv", "other.duckdb", "missing":
        with pytest.raises(SourceError, match="state"):
            Tracker.open(tmp_path / name)
    assert not (tmp_path / "missing").exists()


def test_a_newer_format_is_refused_by_name(tracker):
    with duckdb.connect(tracker.path) as state:
        state.execute("UPDATE roughsql_tracker SET format = 3")
    with pytest.raises(SourceError, match="format version 3"):
        Tracker.open(tracker.path)


def restored(version, path):
    with duckdb.connect(path) as state:
        state.execute(Path(__file__).with_name(f"test_tracker_v{version}.sql").read_text())
    return Tracker.open(path)


def test_a_version_1_state_opens_and_goes_on(tmp_path):
    rows = {"age": [10, 30, 30], "town": ["x", "x", "y"], "rate": [0.5, 0.5, 2], "d": list("nyn")}
    with restored(1, tmp_path / "old") as tracker:
        assert tracker.insert(NEW, batch_id="first").skipped
        assert tracker.core().witness_counts == {"age": 1}
        new = pl.DataFrame({"age": [40], "town": ["x"], "rate": [2], "d": ["y"]})
        assert tracker.insert(new).witness_counts == {"age": 1, "town": 1}
        assert tracker.delete(pl.DataFrame(rows)).left == ("age", "town")


def test_a_version_2_state_opens_and_goes_on(tmp_path):
    """It has all that needs version 2: two decisions, a weight, notations, and a float32 `na`."""
    schema = ["pay", "day", "town", ("rate", pl.Float32), "d", "e", "w"]
    rows = [
        ("1,200.00", "14/03/2024", "x", 0.5, "n", 1, 2),
        ("3,500.50", "15/03/2024", "x", 0.5, "y", 1, 1),
        ("3,900.00", "16/03/2024", "y", -99.9, "n", 1, 3),
    ]
    new = [("1,999.00", "05/07/2024", "x", 0.5, "n", 2, 4)]  # in July, so past the cut
    with restored(2, tmp_path / "old") as tracker:
        assert tracker.insert(NEW, batch_id="first").skipped
        before = tracker.status()
        assert (before.decision, before.rows, before.reduct) == (("d", "e"), 6, ("pay", "town"))
        after = tracker.insert(pl.DataFrame(new, schema, orient="row"))
        assert (after.rows, after.witness_counts) == (10, {"pay": 1, "day": 1})
        left = tracker.delete(pl.DataFrame(rows, schema, orient="row"))
        assert (left.rows, left.left) == (4, ("pay", "day"))


def test_the_command_line(tmp_path):
    ROWS.write_csv(rows := tmp_path / "rows.csv")
    NEW.write_parquet(new := tmp_path / "new.parquet")
    state = "--state", tmp_path / "s"
    assert "Core: b" in cli("init", rows, "-d", "d", *state).stdout
    applied = json.loads(cli("apply", *state, "--insert", new, "--json").stdout)
    assert (applied["entered"], applied["reduct_broken"]) == (["a"], True)
    refused = cli("apply", *state, "--delete", new, "--delete", new)
    assert refused.returncode == 2 and "--delete" in refused.stderr
    with duckdb.connect(tmp_path / "s", read_only=True):  # `show` is only another reader
        shown = json.loads(cli("show", *state, "--json").stdout)
    assert (shown["core"], shown["rows"], shown["positive"]) == (["a", "b"], 4, 4)
