"""What roughsql is compared with: plain DuckDB queries."""

import tempfile
from typing import Any

import duckdb

from bench.jobs import Work


def query(path: str, decision: str, sql: str) -> Work:
    """`sql` calls the file $path."""
    settings: Any = {"preserve_insertion_order": False, "temp_directory": tempfile.mkdtemp()}

    def work() -> dict[str, Any]:
        with duckdb.connect(config=settings) as db:
            return {"values": db.execute(sql, {"path": path}).fetchone()}

    duckdb.execute("SELECT $path", {"path": path})  # binding a value imports modules
    return work
