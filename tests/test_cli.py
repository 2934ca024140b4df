"""The command line, as a real process."""

import json
import os
import pty
import resource
import signal
import subprocess
import sys
from pathlib import Path

import click
import duckdb
import polars as pl
import pytest
from click.testing import CliRunner
from conftest import EMBEDDED

from roughsql.cli.commands import root
from roughsql.errors import OptionError

LOANS = [str(Path(__file__).parents[1] / "examples" / "loans.csv"), "-d", "default"]
TABLE = [*LOANS, "--exclude", "id"]
ROUGHSQL = [sys.executable, "-m", "roughsql"]
# Takes minutes, so that there is something to interrupt.
ENDLESS = (
    "SELECT range % 1000003 AS a, range % 999983 AS b, range % 7 AS d FROM range(1e11::BIGINT)"
)


def run(*arguments, **options):
    command = [*ROUGHSQL, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


def answer(*arguments):
    done = run(*arguments, "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def assert_refused(done, words):
    assert (done.returncode, done.stdout) == (2, "")
    assert words in done.stderr and "Traceback" not in done.stderr


@pytest.mark.parametrize("engine", EMBEDDED)
def test_analyze(engine):
    found = answer("analyze", *TABLE, "--engine", engine, "--threads", 1, "--memory-limit", "1GB")
    assert (found["rows"], found["conflicting"], found["gamma"]) == (400, 8, 0.98)
    assert found["core"] == ["income", "history", "employment"]
    assert found["reduct"] == [*found["core"], "housing"]
    assert found["steps"][-1]["gamma"] == 0.98


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["summary", "--attributes", "income, history"], {"classes": 9, "rows": 400}),
        (["core", "--preserve", "distribution"], {"core": ["income", "history", "employment"]}),
        (["reduct", "--shortest", "--keep", "term"], {"lower_bound": 5, "proven": True}),
        (["reduct", "--epsilon", "0.5"], {"epsilon": 0.5}),
        (["reducts"], {"complete": True}),
        (["reducts", "--limit", "1"], {"complete": False}),
        (["significance", "--of", "term"], {"together": 0}),
        (["beta"], {"thresholds": [0.625, 1]}),
        (["partition", "--attributes", "term", "--bins", "term=12,"], {"classes": 2}),
        (["regions", "--value", "yes"], {"boundary": 8}),
    ],
)
def test_commands(arguments, expected):
    assert answer(*arguments, *TABLE).items() >= expected.items()
    assert run(*arguments, *TABLE).stdout.strip()


def test_reducts_need_no_decision():
    def found(command):
        return json.loads(CliRunner().invoke(root, [command, LOANS[0], "--json"]).stdout)

    assert found("core")["core"] == found("reduct")["reduct"] == ["id"]
    assert found("reducts")["reducts"] == [["id"]]


def test_check_exits_with_its_verdict():
    assert run("check", *TABLE).returncode == 1
    assert run("check", *TABLE, "--min-gamma", "0.98").returncode == 0
    assert run("check", *TABLE, "--reduct", "income,history,employment,housing").returncode == 0
    spare = run("check", *TABLE, "--reduct", "income,history,employment,housing,term")
    assert spare.returncode == 1 and "without term" in spare.stdout


def test_a_check_of_several_decisions_needs_them_all(tmp_path):
    (path := tmp_path / "zip.csv").write_text("zip,city,state\n1,A,NY\n1,B,NY\n2,C,CA\n")
    done = run("check", path, "-d", "city", "-d", "state")
    assert done.returncode == 1 and "2 of 3 rows conflict" in done.stdout


def invoked(*arguments):
    done = CliRunner().invoke(root, list(map(str, arguments)), catch_exceptions=False)
    return " ".join(done.output.split())


def test_several_decisions_and_a_weight_are_passed_on(tmp_path):
    (path := tmp_path / "in.csv").write_text("a,x,y,n\n1,p,q,3\n1,p,r,1\n2,s,q,5\n")
    table = path, "-d", "x", "-d", "y", "--weight", "n"
    classes = invoked("partition", *table)
    assert "majority_x majority_y inclusion 2 5 s q 1.0000 1 4 p q 0.7500" in classes
    assert "lower 0 upper 4" in invoked("regions", "--value", "p", "--value", "r", *table)
    assert "once for each --decision" in invoked("regions", "--value", "p", *table)
    printed = invoked("sql", "summary", "t", *table[1:], "--attributes", "a")
    database = duckdb.connect().register("t", pl.read_csv(path))
    assert database.sql(printed).fetchall()[0][:4] == (9, 2, 5, 4)


def test_escaped_formulas_are_noted(tmp_path):
    (path := tmp_path / "in.csv").write_text("a,d\n1,- 50000.\n2,50000+.\n")
    done = run("regions", path, "-d", "d", "-o", tmp_path / "out.csv", "--json")
    [note] = json.loads(done.stdout)["notes"]
    assert '"- 50000."' in note and "--no-escape-formulas" in note and "=False" not in note
    assert done.stderr == f"Note: {note}\n"


def commands(group=root):
    for command in group.commands.values():
        yield from commands(command) if isinstance(command, click.Group) else [command]


@pytest.mark.parametrize("command", list(commands()), ids=lambda command: command.name)
def test_no_repeated_flag_is_dropped(command):
    for flag in command.params:
        if isinstance(flag, click.Argument) or flag.multiple:
            continue
        if flag.secondary_opts:
            twice = [flag.opts[0], flag.secondary_opts[0]]
        elif flag.is_flag:
            continue
        else:
            twice = [flag.opts[0], "1", f"{flag.opts[-1]}=2"]
        with pytest.raises(click.UsageError, match=f"Give {flag.opts[-1]} .*once"):
            command.make_context(command.name, twice)


@pytest.mark.parametrize("bins", [("4", "8"), ("term=4", "term=mdl")])
def test_bins_are_given_once_for_a_column(bins):
    with pytest.raises(click.UsageError, match="once for"):
        root.commands["core"].make_context("core", [*TABLE, *(f"--bins={b}" for b in bins)])


def test_help_lists_every_command_under_a_purpose():
    listing = root.get_help(click.Context(root)).partition("Explain a column:")[2]
    assert all(f"\n  {name} " in listing for name in root.commands)
    order = ["  explain ", "Keys and", "  keys ", "  violations ", "  check ", "Exact rough"]
    order += ["  analyze ", "  rules ", "  significance ", "Take away", "  report "]
    assert sorted(order, key=lambda start: listing.index(f"\n{start}")) == order


def test_a_file_of_checks_in_place_of_the_source_is_pointed_to_config():
    with pytest.raises(OptionError, match="goes after --config"):
        root.main(["check", "checks.toml"], standalone_mode=False)


def test_an_unwritable_stdout_is_no_failed_check():
    def status(*arguments, **streams):
        done = subprocess.run([*ROUGHSQL, *arguments], **{"stderr": subprocess.PIPE} | streams)
        return done.returncode, done.stderr

    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer) as closed, Path("/dev/full").open("w") as full:
        assert status("check", *TABLE, "--min-gamma", "0.5", stdout=closed) == (141, b"")
        assert status("--help", stdout=full) == (2, b"Error: [Errno 28] No space left on device\n")
        assert status("--no-such-flag", stderr=full) == (2, None)


@pytest.mark.parametrize("fault", ["KeyError", "EOFError", "BaseException"])
def test_a_traceback_is_no_failed_check(fault):
    program = (
        "import click; from roughsql.cli.process import run\n"
        f"def fail(): raise {fault}\n"
        "run(click.command()(fail))"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode == 2 and "Traceback" in done.stderr and fault in done.stderr


def test_a_second_interrupt_lets_the_clean_up_finish():
    program = (
        "import click; from signal import *; from roughsql.cli.process import run\n"
        "def work():\n"
        "    try: raise_signal(SIGINT)\n"
        "    finally: raise_signal(SIGINT); raise_signal(SIGTERM); print('clean')\n"
        "signal(SIGINT, default_int_handler); run(click.command()(work))"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (130, "clean\n")


def test_regions_are_written(tmp_path):
    answer("regions", *TABLE, "-o", tmp_path / "all.csv")
    answer("regions", *TABLE, "--region", "conflicting", "-o", tmp_path / "some.parquet")
    marked = pl.read_csv(tmp_path / "all.csv").filter(region="conflicting")
    assert sorted(marked["id"]) == sorted(pl.read_parquet(tmp_path / "some.parquet")["id"])
    assert marked.height == 8


def test_sql_with_and_without_data():
    assert len(duckdb.sql(run("sql", "conflicts", *TABLE).stdout)) == 8
    printed = run("sql", "summary", "t", "-d", "d", "--attributes", '"x,y"', "--beta", "0.6").stdout
    database = duckdb.connect().register("t", pl.DataFrame({"x,y": [0] * 3, "d": [0, 0, 1]}))
    assert database.sql(printed).fetchall() == [(3, 1, 3, 0, 1)]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["core", "absent.csv", "-d", "d"], "absent.csv"),
        (["core", *LOANS, "--exclude", "incom"], "Did you mean 'income'"),
        (["core", *LOANS, "--beta", "0.4"], "above 0.5"),
        (["summary", LOANS[0]], "--decision"),
        (["regions", *LOANS, "-o", "no/such/folder.csv"], "Cannot write"),
        (["regions", *LOANS, "-o", "rows.txt"], ".parquet or .csv"),
        (["sql", "lower", *LOANS], "--value"),
    ],
)
def test_bad_input(arguments, words):
    assert_refused(run(*arguments), words)


@pytest.mark.parametrize("engine", EMBEDDED)
def test_a_failed_write_leaves_the_old_file(tmp_path, engine):
    pl.select(a=pl.int_range(200_000), d=0).write_parquet(tmp_path / "in.parquet")
    (tmp_path / "out.csv").write_text("old")

    def cramped():  # as a full disk does, this fails a write halfway
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    arguments = "regions", "in.parquet", "-d", "d", "-o", "out.csv", "--engine", engine
    assert_refused(run(*arguments, cwd=tmp_path, preexec_fn=cramped), "too large")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.parquet", "out.csv"]
    assert (tmp_path / "out.csv").read_text() == "old"


@pytest.fixture
def endless(tmp_path):
    duckdb.connect(tmp_path / "empty.duckdb").close()
    (tmp_path / "spill").mkdir()
    options = "--connect", tmp_path / "empty.duckdb", "--temp-directory", tmp_path / "spill"
    return ["summary", ENDLESS, "-d", "d", *options]


def test_running_out_of_memory(endless, tmp_path):
    endless[1] = "SELECT len(list(range)) AS a, 1 AS d FROM range(1e9::BIGINT)"
    assert_refused(run(*endless, "--memory-limit", "20MB"), "ran out of memory")
    assert not list((tmp_path / "spill").iterdir())


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_progress_shows_in_a_terminal_and_an_interrupt_cleans_up(endless, tmp_path, how):
    ours, theirs = pty.openpty()
    command = [*ROUGHSQL, *map(str, endless)]
    options = {
        "env": os.environ | {"TERM": "xterm"},
        "preexec_fn": lambda: signal.signal(how, signal.SIG_DFL),  # pytest may run under nohup
    }
    with subprocess.Popen(command, stderr=theirs, **options) as process:
        os.close(theirs)
        try:
            shown = b""
            while b"0:00:01" not in shown:
                shown += os.read(ours, 4096)
            assert list((tmp_path / "spill").iterdir())
            process.send_signal(how)
            assert process.wait(timeout=30) == 130
        finally:
            process.kill()
            os.close(ours)
    assert not list((tmp_path / "spill").iterdir())


def test_verbose_shows_queries_on_stderr():
    done = run("summary", *TABLE, "-v", "--json")
    assert json.loads(done.stdout)["rows"] == 400
    assert " s  WITH classes AS" in done.stderr


def test_names_and_values_cannot_drive_the_terminal(tmp_path):
    data = pl.DataFrame({"a\x1b[2J": ["\x1b]0;x\x07", "[bold]\n"], "d": [0, 1]})
    data.write_parquet(tmp_path / "odd.parquet")
    for command in ("analyze", "partition", "significance"):
        shown = run(command, tmp_path / "odd.parquet", "-d", "d").stdout
        assert r"a\x1b[2J" in shown and shown.replace("\n", "").isprintable()


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], {"duckdb", "polars", "sqlglot", "numpy"}),
        (["reduct", *TABLE], {"polars", "pyarrow", "pandas", "matplotlib", "rich"}),
    ],
)
def test_imports_are_lazy(arguments, unwanted):
    done = run(*arguments, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "click" in imported and not imported & unwanted


def test_an_encoding_without_greek():
    done = run("summary", *TABLE, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert done.returncode == 0 and "0.9800" in done.stdout


def test_a_mistyped_file_is_not_taken_for_a_table():
    assert_refused(run("sql", "core", "loans.pq", "-d", "d", "--attributes", "a"), "loans.pq")
