"""Spark and PostgreSQL, each against its own SELECT DISTINCT *."""

from __future__ import annotations

import shutil
from contextlib import ExitStack
from pathlib import Path

import psycopg
import pytest

from bench import checks
from bench.datasets import Dataset, quoted
from bench.report import Results, Target
from bench.run import M, Options, Run, note
from tests import servers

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


def load(url: str, name: str, table: Dataset) -> None:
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


def compare(run: Run, engine: str, url: str) -> Results:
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
                "engine": engine,
                "time": ours,
                "one scan": scan,
                "scans": Target(scans, "≤", 5) if targeted else scans,
                **ours.answer.get("traffic", {}),
            }
            yield "Spark and PostgreSQL", row


def suite(run: Run) -> Results:
    for engine in run.engines(["spark", "postgres"]):
        with ExitStack() as stack:
            try:
                if engine == "spark":
                    servers.require_java()  # type: ignore[no-untyped-call]
                url = start_postgres(stack) if engine == "postgres" else ""
            except pytest.skip.Exception as reason:
                note(f"Skipping {engine}: {reason}")
                continue
            yield from compare(run, engine, url)
