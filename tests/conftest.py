"""One suite, on every engine."""

import gc
import itertools
import json
import logging
import os
from contextlib import contextmanager
from pathlib import Path

import databases
import pytest
import servers
import stores
import trino_server
from hypothesis import HealthCheck, settings
from sqlglot import exp

import roughsql
from roughsql.backends.duckdb.engine import DuckDB
from roughsql.backends.polars.engine import Polars
from roughsql.search import tuning, working_set
from roughsql.trees import build

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

DATA = Path(__file__).parents[2] / "shared" / "data"
EXPECTED = json.loads((DATA / "expected.json").read_text()) if DATA.is_dir() else {}
needs_data = pytest.mark.usefixtures("public_tables")

THOROUGH = bool(os.environ.get("CI"))  # CI draws more examples than a run at a desk
# The fixtures that start a server.
SERVERS = {"minio_port", "postgres_url", "spark_session", "trino", "mariadb_port"}

EMBEDDED = ["duckdb", "polars"]


class Embedded:
    """An engine under test."""

    share = 0.6 if THOROUGH else 0.07  # of a property's random examples that it runs

    def __init__(self, name, folder):
        self.name = name
        self._paths = (folder / f"table{n}.parquet" for n in itertools.count())

    def table(self, frame, decision="d", **options):
        """Put a Polars frame where this engine reads tables from, and open it."""
        path = next(self._paths)
        frame.write_parquet(path)
        return roughsql.table(path, decision, engine=self.name, **options)

    dialect = "duckdb"  # of the printed SQL that `run` takes

    def run(self, sql):
        """The rows of printed SQL, run with no help from roughsql."""
        import duckdb

        return duckdb.connect().sql(sql).fetchall()


class Postgres:
    name = dialect = "postgres"
    share = 0.2
    _names = (f"table{n}" for n in itertools.count())

    def __init__(self, connection):
        self.connection = connection

    def load(self, frame, name=None):
        """Store a Polars frame as a table, and give its name."""
        import polars as pl
        from psycopg import sql

        types = {
            pl.Boolean: "boolean",
            pl.Int8: "smallint",
            pl.Int16: "smallint",
            pl.Int32: "integer",
            pl.UInt64: "numeric",
            pl.Int128: "numeric",
            pl.Decimal: "numeric",
            pl.Float32: "real",
            pl.Float64: "double precision",
            pl.Binary: "bytea",
            pl.Date: "date",
            pl.Time: "time",
            pl.Datetime: "timestamp",
            pl.Duration: "interval",
        }

        def declared(column, dtype):
            spelt = types.get(dtype.base_type(), "bigint" if dtype.is_integer() else "text")
            zone = "tz" if getattr(dtype, "time_zone", None) else ""
            return sql.SQL("{} {}").format(sql.Identifier(column), sql.SQL(spelt + zone))

        name = name or next(self._names)
        columns = sql.SQL(", ").join(itertools.starmap(declared, frame.schema.items()))
        target = sql.Identifier(name)
        self.connection.execute(sql.SQL("DROP TABLE IF EXISTS {}").format(target))
        self.connection.execute(sql.SQL("CREATE TABLE {} ({})").format(target, columns))
        with self.connection.cursor().copy(sql.SQL("COPY {} FROM STDIN").format(target)) as copy:
            for row in frame.iter_rows():
                copy.write_row(row)
        return name

    def table(self, frame, decision="d", **options):
        return roughsql.table(self.load(frame), decision, connection=self.connection, **options)

    def run(self, sql):
        return self.connection.execute(sql).fetchall()


class Spark(Embedded):
    dialect = "spark"
    share = 0  # a query takes too long: see `for_tables`

    def __init__(self, session, folder):
        super().__init__("spark", folder)
        self.connection = session

    def table(self, frame, decision="d", **options):
        return super().table(frame, decision, connection=self.connection, **options)

    def run(self, sql):
        return [tuple(row) for row in self.connection.sql(sql).collect()]


def pytest_configure(config):
    config.addinivalue_line("markers", "server: needs a database server or Spark")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Marks what needs a server, so that `-m "not server"` leaves it out."""
    for item in items:
        on_spark = item.get_closest_marker("xdist_group") == pytest.mark.xdist_group("spark").mark
        if on_spark or SERVERS.intersection(item.fixturenames):
            item.add_marker("server")


def pytest_collection_finish():
    """Trees make many small objects, and each collection would also go through every library."""
    gc.freeze()
    gc.set_threshold(100_000)


@pytest.fixture
def public_tables():
    if not DATA.is_dir():
        servers.missing(f"the public tables, in {DATA}")


@pytest.fixture(scope="session")
def postgres_url():
    with servers.postgres_server() as url:
        yield url


@pytest.fixture
def postgres(postgres_url):
    import psycopg

    with psycopg.connect(postgres_url, autocommit=True) as connection:
        yield Postgres(connection)


@pytest.fixture(scope="session")
def spark_session(tmp_path_factory):
    with servers.spark_session(tmp_path_factory.mktemp("spark")) as session:
        yield session


@pytest.fixture
def spark(spark_session, tmp_path):
    return Spark(spark_session, tmp_path)


@pytest.fixture
def no_cloud(monkeypatch):
    stores.isolate(monkeypatch)


@pytest.fixture(scope="session")
def minio_port():
    with stores.minio_server() as port:
        yield port


@pytest.fixture
def bucket(minio_port, no_cloud):
    with stores.Bucket(minio_port, os.urandom(4).hex()) as proxy:
        yield proxy


@pytest.fixture(scope="module")
def trino():
    """Too slow for `engine`. Its tests are in the group "trino", so that only one starts."""
    with trino_server.trino_server() as port:
        server = trino_server.Trino(port)
        server.wait_for_its_worker()
        yield server


@pytest.fixture(scope="session")
def mariadb_port():
    with databases.mariadb_server() as port:
        yield port


@pytest.fixture(params=EMBEDDED)
def embedded(request, tmp_path):
    return Embedded(request.param, tmp_path)


@pytest.fixture(
    params=[
        *EMBEDDED,
        pytest.param("postgres", marks=pytest.mark.server),
        pytest.param("spark", marks=pytest.mark.xdist_group("spark")),
    ]
)
def engine(request, tmp_path):
    """Each engine in turn. A server starts when the first test needs it."""
    if request.param in EMBEDDED:
        return Embedded(request.param, tmp_path)
    return request.getfixturevalue(request.param)


@pytest.fixture
def tiny_working_set(monkeypatch):
    """Makes small tables take the path of large ones: sample, verify, prune."""
    monkeypatch.setattr(tuning, "CAPACITY", 4)
    monkeypatch.setattr(tuning, "JOINED_ROWS", 0)


@pytest.fixture
def colliding_hashes(monkeypatch, tiny_working_set):
    """Three fingerprints in the engine, and in the working set a key that is a plain sum."""
    in_duckdb, in_polars = DuckDB._hash, Polars._hashed
    monkeypatch.setattr(DuckDB, "_hash", lambda *given: build.op(exp.Mod, in_duckdb(*given), 3))
    monkeypatch.setattr(Polars, "_hashed", lambda *given: in_polars(*given) % 3)
    monkeypatch.setattr(working_set, "_scrambled", lambda seed: 2**40 + 1)


@contextmanager
def after_each_query(action):
    class Hook(logging.Handler):
        def emit(self, record):
            action(record.getMessage())

    log, hook = logging.getLogger("roughsql.sql"), Hook()
    log.addHandler(hook)
    log.setLevel(logging.DEBUG)
    try:
        yield
    finally:
        log.removeHandler(hook)
        log.setLevel(logging.NOTSET)
