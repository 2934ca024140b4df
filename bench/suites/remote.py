"""Spark, PostgreSQL and Trino, each against its own SELECT DISTINCT *."""

from __future__ import annotations

import shutil
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlsplit

import psycopg
import pytest
import trino

from bench import checks
from bench.datasets import Dataset, quoted
from bench.report import Results, Target
from bench.run import M, Options, Run, note
from tests import servers

sys.path.append(str(Path(servers.__file__).parent))  # where the tests' helpers find one another

TARGETED = ("reduct", "core")  # --operation adds others
SETTINGS = {
    "work_mem": "256MB",  # the default, 4MB, suits many small queries
    "max_wal_size": "8GB",
    "client_connection_check_interval": "1s",  # a capped job's query stops with it
}


def start_postgres(stack: ExitStack) -> str:
    url: str = stack.enter_context(servers.postgres_server())
    with psycopg.connect(url, autocommit=True) as connection:
        for name, value in SETTINGS.items():
            connection.execute(f"ALTER SYSTEM SET {name} = '{value}'")
        connection.execute("SELECT pg_reload_conf()")
    return url


def load_postgres(url: str, name: str, table: Dataset) -> None:
    with table.connect() as db:
        described = db.execute("DESCRIBE t").fetchall()
    columns = ", ".join(
        f"{quoted(column)} {kind.replace('DOUBLE', 'FLOAT8')}" for column, kind, *_ in described
    )
    with psycopg.connect(url) as connection, Path(table.export(".csv")).open("rb") as file:
        connection.execute(f"DROP TABLE IF EXISTS {name}")
        connection.execute(f"CREATE TABLE {name} ({columns})")
        with connection.cursor().copy(f"COPY {name} FROM STDIN (FORMAT csv, HEADER, FREEZE)") as to:
            shutil.copyfileobj(file, to)
        connection.execute(f"ANALYZE {name}")


def start_trino(stack: ExitStack) -> list[str]:
    """A call reads a snapshot of an Iceberg table, and takes two checksums of a Hive table."""
    from trino_server import Trino, trino_server

    catalogs = ("iceberg", "hive")
    port = stack.enter_context(trino_server(["-Xmx10g"], ("memory", *catalogs)))
    Trino(port).wait_for_its_worker()
    return [f"trino://analyst@127.0.0.1:{port}/{catalog}/bench" for catalog in catalogs]


def load_trino(url: str, name: str, table: Dataset) -> None:
    """Through a Hive table on a copy of the Parquet file."""
    with table.connect() as db:
        described = db.execute("DESCRIBE t").fetchall()
    columns = ", ".join(f"{quoted(c)} {kind.replace('FLOAT', 'REAL')}" for c, kind, *_ in described)
    address = urlsplit(url)
    schema = address.path.strip("/").replace("/", ".")
    cursor = trino.dbapi.connect(address.hostname, address.port, "loader").cursor()
    with tempfile.TemporaryDirectory(dir=table.data) as folder:
        shutil.copy(table.export(".parquet"), folder)
        place = f"external_location = '{Path(folder).as_uri()}', format = 'PARQUET'"
        for statement in (
            "CREATE SCHEMA IF NOT EXISTS hive.bench",
            f"CREATE SCHEMA IF NOT EXISTS {schema}",
            f"CREATE TABLE hive.bench.file ({columns}) WITH ({place})",
            f"DROP TABLE IF EXISTS {schema}.{name}",
            f"CREATE TABLE {schema}.{name} WITH (format = 'PARQUET') AS TABLE hive.bench.file",
            "DROP TABLE hive.bench.file",
        ):
            cursor.execute(statement).fetchall()


def compare(run: Run, engine: str, url: str) -> Results:
    load = load_trino if engine == "trino" else load_postgres
    title = f"trino ({url.split('/')[-2]})" if engine == "trino" else engine
    for table in run.generated(["planted", "noisy"], M, 10 * M):
        if url:
            load(url, "tiny", Dataset.read("tiny", Path(run.tiny), "d", run.data))
            load(url, "big", table)
        common: Options = {"engine": engine, "url": url, "tiny": run.tiny, "once": True, "cap": 600}
        scan = run.measure("remote:answer", table, None, operation="distinct", **common)
        for operation in run.operation or TARGETED:
            check = checks.BY_OPERATION[operation]
            ours = run.measure("remote:answer", table, check, operation=operation, **common)
            scans = ours.seconds / scan.seconds
            targeted = table.rows >= 10 * M and operation in TARGETED
            row = {
                "table": str(table),
                "operation": operation,
                "engine": title,
                "time": ours,
                "one scan": scan,
                "scans": Target(scans, "≤", 5) if targeted else scans,
                **ours.answer.get("traffic", {}),
            }
            yield "Spark, PostgreSQL and Trino", row


def suite(run: Run) -> Results:
    for engine in run.engines(["spark", "postgres", "trino"]):
        with ExitStack() as stack:
            try:
                if engine == "spark":
                    servers.require_java()  # type: ignore[no-untyped-call]
                    urls = [""]
                else:
                    urls = start_trino(stack) if engine == "trino" else [start_postgres(stack)]
            except pytest.skip.Exception as reason:
                note(f"Skipping {engine}: {reason}")
                continue
            for url in urls:
                yield from compare(run, engine, url)
