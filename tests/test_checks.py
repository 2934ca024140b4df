"""Files of checks: saved, edited, run, and turned into other tools' formats."""

import datetime as dt
import json
import re
import shutil
import tomllib
import warnings
from fractions import Fraction
from itertools import combinations
from pathlib import Path
from urllib.parse import urlsplit
from xml.etree import ElementTree

import duckdb
import jinja2
import oracle
import polars as pl
import pytest
import tomlkit
from click.testing import CliRunner
from conftest import after_each_query
from tables import AWKWARD, for_tables, frame, tables
from test_violations import votes

import roughsql
from roughsql.checks import scans
from roughsql.checks.addresses import without_secrets
from roughsql.cli.commands import root
from roughsql.errors import OptionError, RoughSQLError, RoughSQLWarning
from roughsql.search import tuning

VERSION_1 = Path(__file__).with_name("test_checks_v1.toml")
TOWNS = "id,zip,town\n1,10,Ely\n2,10,Ely\n3,10,Elly\n4,20,Rye\n4,20,Rye\n"
HEAD = 'version = 1\n[[source]]\npath = "towns.csv"\n'
CHECK = "[[source.check]]\n"
ZIP = CHECK + 'left = "zip"\nright = "town"\n'


@pytest.fixture
def config(tmp_path):
    """Writes a file of checks beside towns.csv, from text or from a source's checks."""
    (tmp_path / "towns.csv").write_text(TOWNS)

    def write(checks, **source):
        if not isinstance(checks, str):
            checks = tomlkit.dumps({"version": 1, "source": [source | {"check": checks}]})
        (path := tmp_path / "checks.toml").write_text(checks, encoding="utf-8")
        return path

    return write


def checked(engine, path, data):
    """Run a file on a frame, which is put where the engine reads tables."""
    with engine.table(data, None) as table:
        return roughsql.check(path, table._opening.source, **table._opening.options)


def brute_force(rows, left, right):
    """Violating rows, broken classes, and the rows of those."""
    if right:
        sizes = [(len(members), rivals[0][1]) for members, rivals in votes(rows, left, right)]
    else:
        sizes = [(len(members), 1) for members in oracle.partition(rows, left)]
    broken = [(size, kept) for size, kept in sizes if size > kept]
    return sum(size - kept for size, kept in broken), len(broken), sum(n for n, _ in broken)


def assert_right(engine, config, rows, weights=None):
    data, last = frame(rows), len(rows[0]) - 1
    lefts = [left for size in (0, 1, 2) for left in combinations(range(last), size)][-5:]
    claims = [(left, (last,)) for left in lefts] + [(lefts[-1], ()), ((last,), ())]
    claims += [((), (0, last))] + [((0,), (1, last))] * (last > 1)
    claims = claims[3:] if engine.share == 0 else claims

    def entry(left, right):
        left, right = ([data.columns[a] for a in side] for side in (left, right))
        return ({"left": left, "right": right} if right else {"key": left}) | {"max_rows": 2}

    path = config([entry(*claim) for claim in claims], **{"weight": "w"} if weights else {})
    if weights:
        data = data.with_columns(w=pl.Series(weights))
        rows = [row for row, n in zip(rows, weights, strict=True) for _ in range(n)]
    for outcome, claim in zip(checked(engine, path, data), claims, strict=True):
        found, expected = outcome.found, brute_force(rows, *claim)
        assert (found.violating, found.broken, found.conflicting) == expected
        assert (outcome.passed, found.rows) == (expected[0] <= 2, len(rows))
        assert len(found.groups) == (0 if outcome.passed else min(3, found.broken))


def test_checks_count_as_brute_force_does(engine, config):
    if engine.share == 0:
        return assert_right(engine, config, AWKWARD)

    @for_tables(engine, 10, tables(attributes=3))
    def check(rows, beta):
        weights = [(n + 1) % 3 for n in range(len(rows))] if beta < 0.7 else None
        assert_right(engine, config, rows, weights)

    return None


def test_the_plan_and_collisions_change_no_answer(embedded, config, colliding_hashes, monkeypatch):
    monkeypatch.setattr(scans._Sample, "has_few", lambda *_: False)
    monkeypatch.setattr(tuning, "NEAR_KEY_VARIETY", 0)
    monkeypatch.setattr(tuning, "PICKED_SHARE", 1)
    assert_right(embedded, config, AWKWARD)


def test_checks_share_scans(config):
    n = pl.int_range(40_000, eager=True)
    data = pl.DataFrame({f"m{m}": n % m for m in (2, 3, 4, 6, 12)} | {"id": n.clip(1)})
    pairs = [(12, 2), (12, 3), (6, 2), (6, 3), (4, 2), (4, 3)]
    path = config([{"left": f"m{a}", "right": f"m{b}"} for a, b in pairs] + [{"key": "id"}])
    queries = []
    with after_each_query(queries.append):
        found = roughsql.check(path, data)
    assert [check.name for check in found.failed] == ["m4 → m3", "key (id)"]
    assert found.checks[-1].found.groups[0].values == (1,)
    # One stored grouping for the six dependencies, and one for the key.
    groupings = [sql for sql in queries if re.search(r"SELECT [c\d, ]+COUNT\(\*\) AS n", sql)]
    assert len(groupings) == 2


@pytest.mark.parametrize(
    ("tolerance", "passes"),
    [
        ("", False),
        ("max_rows = 1", True),
        ("max_error = 0.2", True),
        ("max_error = 0.199", False),
        ("min_gamma = 0.4", True),
        ("min_gamma = 0.401", False),
    ],
)
def test_tolerances_here_and_in_dbt(config, tmp_path, tolerance, passes):
    path = config(HEAD + ZIP + tolerance)
    assert bool(roughsql.check(path)) is passes
    [file] = roughsql.dbt_tests(path, tmp_path / "tests").files
    assert Path(file).name == "towns_zip_determines_town.sql"
    sql = jinja2.Template(Path(file).read_text()).render(
        ref=lambda name: f"'{tmp_path}/{name}.csv'"
    )
    assert duckdb.sql(f"FROM ({sql})").fetchall() == ([] if passes else [(10, 3, 1)])


def test_dbt_tests_of_keys_read_the_table_as_the_file_says(config, tmp_path):
    checks = [{"key": "zip", "name": "x/y"}, {"key": "zip", "name": "X y", "max_rows": 1}]
    path = config(checks, path="towns.csv", na="10", missing="drop", dbt_table="towns")
    database = duckdb.connect()
    database.execute("CREATE TABLE towns AS FROM read_csv(?)", [str(tmp_path / "towns.csv")])
    files = roughsql.dbt_tests(path, tmp_path).files
    assert [Path(file).name for file in files] == ["towns_x_y.sql", "towns_x_y_2.sql"]
    assert [database.sql(Path(file).read_text()).fetchall() for file in files] == [[(20, 2, 1)], []]


def test_what_is_saved_passes(engine, tmp_path):
    @for_tables(engine, 5)
    def check(rows, beta):
        if engine.share == 0 and rows is not AWKWARD:
            return
        path = tmp_path / "checks.toml"
        data = frame([(n, *row) for n, row in enumerate(rows)] * 2 + [(-1, *rows[0])])
        with engine.table(data, None) as table, warnings.catch_warnings(action="ignore"):
            found = table.dependencies(error=Fraction(1, 3), all=True, limit=3)
            table.save_checks(path, found)
        outcomes = roughsql.check(path, connection=getattr(engine, "connection", None))
        assert outcomes.passed
        counts = {(c.found.left, c.found.right): c.found.violating for c in outcomes}
        assert all(counts[d.left, (d.right,)] == d.violating for d in found)


def test_the_file_says_how_to_read_and_moves_with_the_data(tmp_path, monkeypatch):
    (project := tmp_path / "a [1]" / "checks").mkdir(parents=True)
    days = (dt.date(2024, 1, 1 + n % 28) for n in range(60))
    rows = [
        f"{n};{n // 2},5;{'é?'[n == 7]}{n // 20 if n != 7 else ''};{day};2"
        for n, day in enumerate(days)
    ]
    text = "\n".join(["A title", "id;size;kind;day;w", *rows])
    (project.parent / "t.csv").write_text(text, encoding="latin-1")
    monkeypatch.chdir(project.parent)
    layout = {"skip": 1, "delimiter": ";", "decimal": ",", "encoding": "latin-1", "na": "?"}
    bins = {"size": 3, "day": 2}
    with roughsql.table("t.csv", weight="w", missing="drop", bins=bins, **layout) as table:
        monkeypatch.chdir(project)
        table.save_checks("c.toml", table.dependencies(error=0.1))
    monkeypatch.chdir(tmp_path)
    moved = shutil.move(project.parent, tmp_path / "b [2]") / "checks" / "c.toml"
    assert tomllib.loads(moved.read_text())["source"][0]["path"] == "../t.csv"
    found = roughsql.check(moved)
    assert found.passed and {check.found.rows for check in found} == {118}
    assert "size → kind" in [check.name for check in found]


def test_a_duckdb_file_is_relative_too(tmp_path, monkeypatch):
    with duckdb.connect(tmp_path / "w.duckdb") as database:
        database.execute("CREATE TABLE t AS SELECT range AS id, range % 2 AS odd FROM range(9)")
    for source in ("main.t", "SELECT * FROM t"):
        monkeypatch.chdir(tmp_path)
        with roughsql.table(source, connection="w.duckdb") as table:
            table.save_checks("c.toml")
        monkeypatch.chdir(tmp_path.parent)
        assert roughsql.check(tmp_path / "c.toml")
        assert not roughsql.check(tmp_path / "c.toml", {"id": [1, 1], "odd": [1, 1]})
    with (
        roughsql.table("SELECT * FROM t -- password=x1", connection=tmp_path / "w.duckdb") as table,
        pytest.warns(RoughSQLWarning, match="not saved"),
    ):
        table.save_checks(tmp_path / "c.toml")
    assert "x1" not in (tmp_path / "c.toml").read_text()


@pytest.mark.parametrize(
    ("address", "saved"),
    [
        ("postgresql://ann:pw@db:5432/bank", "postgresql://ann@db:5432/bank"),
        ("postgresql://ann:p?w;x@y@db/bank", "postgresql://ann@db/bank"),
        (
            "postgresql://db/bank?password=pw&sslmode=require",
            "postgresql://db/bank?sslmode=require",
        ),
        ("postgresql://db?password=pw@x", None),
        ("postgresql://ann:p/w@db/bank", None),
        ("host=db password='p\\' user=w' dbname=bank", "host=db dbname=bank"),
        ("sc://cluster:443/;token=pw;use_ssl=true", "sc://cluster:443/;use_ssl=true"),
        ("trino://db?http_scheme=https&access_token=pw", "trino://db?http_scheme=https"),
        ("host=db;PWD=pw", None),
        ("local[2]", "local[2]"),
    ],
)
def test_addresses_lose_their_passwords(address, saved):
    assert without_secrets(address) == saved


def test_no_password_is_saved(postgres, postgres_url, tmp_path, monkeypatch):
    name = postgres.load(pl.DataFrame({"id": [1, 2], "x": [0, 0]}))
    with roughsql.table(name, connection=postgres_url) as table, pytest.warns(RoughSQLWarning):
        table.save_checks(path := tmp_path / "c.toml")
    password = urlsplit(postgres_url).password
    assert password not in path.read_text()
    monkeypatch.setenv("PGPASSWORD", password)
    assert roughsql.check(path)


def test_version_1_keeps_its_meaning():
    found = [(c.source, c.name, c.passed, c.found.violating) for c in roughsql.check(VERSION_1)]
    loans = pl.read_csv(VERSION_1.parents[1] / "examples" / "loans.csv")
    weights = loans.group_by("collateral", "default").agg(pl.sum("term"))["term"]
    left = ["income", "history", "employment", "housing"]
    wrong, *_ = brute_force(loans.select(*left, "default").rows(), range(4), [4])
    assert found == [
        ("loans", "key (id)", True, 0),
        ("loans", "the policy is followed", wrong <= 8, wrong),
        ("loans", f"{', '.join(left)} → default", False, wrong),
        ("weighted", "constant collateral, default", True, weights.sum() - weights.max()),
    ]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (HEAD + "[[source.check]\n", "line 4"),
        ("[[source]]", "key 'version'"),
        ("version = 2", "Upgrade"),
        ("version = 1", "key 'source'"),
        ("version = 1\n[source]", "key 'source': .* double brackets"),
        (HEAD, "source 1, key 'check'"),
        (HEAD + "delimeter = ';'\n" + ZIP, "source 1: .*'delimeter'. Did you mean 'delimiter'"),
        (HEAD + "delimiter = ';;'\n" + ZIP, "source 1: delimiter"),
        (HEAD + "table = 't'\n" + ZIP, "'path' and 'table'"),
        (HEAD + "missing = 'skip'\n" + ZIP, "key 'missing'"),
        (HEAD + "bins = { zip = {} }\n" + ZIP, "key 'bins'"),
        (HEAD + ZIP + ZIP + "max_eror = 0", "source 1, check 2: .*'max_eror'"),
        (HEAD + ZIP + "max_error = '1%'", "check 1, key 'max_error': Expected a number"),
        (HEAD + ZIP + "max_error = 5", "key 'max_error': .* 0 to 1"),
        (HEAD + ZIP + "max_error = nan", "key 'max_error'"),
        (HEAD + ZIP + "max_rows = true", "key 'max_rows'"),
        (HEAD + ZIP + "max_rows = -1", "key 'max_rows'"),
        (HEAD + ZIP + "max_rows = 1\nmax_error = 0", "do not go together"),
        (HEAD + ZIP + "key = 'id'", "'key' and 'left'"),
        (HEAD + CHECK + "right = 'town'", "both 'left' and 'right'"),
        (HEAD + CHECK + "key = []", "columns of a 'key'"),
        (HEAD + CHECK + "key = [1]", "key 'key'"),
        (HEAD + CHECK + "left = 'zip'\nright = 'ZIP'", "check 1: .*cannot fail"),
        (HEAD + ZIP + CHECK + "key = 'twon'", "check 2: .*'twon'"),
        (HEAD + ZIP + HEAD[12:] + ZIP, "source 2, key 'name'"),
        (HEAD.replace("towns", "gone") + ZIP, "source 1: .*gone"),
        ("version = 1\n[[source]]\n" + ZIP, "no 'path' or 'table'"),
    ],
)
def test_a_mistake_gets_its_place(config, text, words):
    with pytest.raises(RoughSQLError, match=f"checks.toml.*{words}"):
        roughsql.check(config(text))


def command(*arguments):
    return CliRunner().invoke(
        root, list(map(str, arguments)), catch_exceptions=False, standalone_mode=False
    )


def test_the_command_saves_and_checks(config, tmp_path):
    path, towns, today = config(""), tmp_path / "towns.csv", tmp_path / "today.parquet"
    command("dependencies", towns, "--delimiter", ",", "--all", "--error", 0.2, "--save", path)
    assert command("check", "--config", path).return_value == 0
    pl.DataFrame({"id": [1, 2], "zip": 10, "town": ["<a>\x01", "b"]}).write_parquet(today)
    done = command("check", today, "--config", path, "--json", "--junit", tmp_path / "out.xml")
    found = json.loads(done.stdout)
    assert (done.return_value, found["passed"]) == (1, False)
    [failed] = (c for c in found["checks"] if c["name"] == "zip → town" and not c["passed"])
    assert (failed["source"], failed["groups"][0]["values"]) == ("towns", [10])
    suites = ElementTree.parse(tmp_path / "out.xml").getroot()
    assert int(suites.get("tests")) == len(found["checks"]) == len(suites.findall("*/testcase"))
    assert "<a>\\x01" in suites.find("*/testcase[@name='zip → town']/failure").text
    for flags, words in [
        (["--junit", path], "would change"),
        (["-d", "town"], "--decision does not go with --config"),
        (["--dialect", "mysql"], "needs --dbt"),
    ]:
        with pytest.raises(OptionError, match=words):
            command("check", "--config", path, *flags)


def test_a_source_replaces_one_of_several():
    twins = {"id": [1, 1], "collateral": ["x", "y"], "default": [0, 0], "term": [100_001] * 2}
    with pytest.raises(OptionError, match="only='loans'"):
        roughsql.check(VERSION_1, twins)
    assert [check.passed for check in roughsql.check(VERSION_1, twins, only="weighted")] == [False]


def test_a_saved_tolerance_fails_when_things_get_worse(tmp_path):
    source, path = tmp_path / "rows.csv", tmp_path / "checks.toml"
    rows = pl.DataFrame({"id": [n % 450 for n in range(600)]})
    rows.write_csv(source)
    with roughsql.table(source) as table:
        table.save_checks(path)
    assert roughsql.check(path).passed
    rows.with_columns(pl.col("id") % 400).write_csv(source)
    assert not roughsql.check(path).passed


def test_no_key_is_saved_that_most_rows_violate(tmp_path):
    rows = pl.DataFrame({"zip": [n % 9 for n in range(90)], "state": [n % 3 for n in range(90)]})
    rows.write_csv(source := tmp_path / "rows.csv")
    with roughsql.table(source) as table, pytest.warns(RoughSQLWarning, match="no key is saved"):
        table.save_checks(path := tmp_path / "checks.toml")
    assert [check.name for check in roughsql.check(path)] == ["zip → state"]


def test_keys_in_the_place_of_dependencies_are_refused(tmp_path):
    with roughsql.table({"a": [1, 2]}) as table:
        with pytest.raises(roughsql.OptionError, match="under its own name"):
            table.save_checks(tmp_path / "checks.toml", table.keys())
        assert not [*tmp_path.iterdir()]
