"""One suite, on every engine."""

import itertools
import json
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import roughsql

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
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason=f"the public tables are not in {DATA}")

EMBEDDED = ["duckdb", "polars"]


class Embedded:
    """An engine under test."""

    share = 1.0  # of a property's examples that it runs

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


@pytest.fixture(params=EMBEDDED)
def engine(request, tmp_path):
    return Embedded(request.param, tmp_path)
