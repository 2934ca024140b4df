"""Writes this folder's queries: python sql/generate.py"""

from collections.abc import Iterator
from pathlib import Path

import roughsql

DIALECTS = ("duckdb", "postgres", "spark")
ATTRIBUTES = ("income", "history", "employment", "housing", "collateral", "term", "purpose")
REDUCT = ("income", "history", "employment", "housing")

# By file name: the operation, its attributes, and its other options.
QUERIES = {
    "summary": ("summary", ATTRIBUTES, {}),
    "partition": ("partition", REDUCT[:2], {}),
    "conflict_set": ("conflicts", ATTRIBUTES, {}),
    "positive_region": ("positive", ATTRIBUTES, {}),
    "approximation": ("approximation", REDUCT[:2], {"value": "yes", "beta": "0.8"}),
    "core": ("core", ATTRIBUTES, {}),
    "reduct_check": ("check", ATTRIBUTES, {"reduct": REDUCT}),
}


def files() -> Iterator[tuple[Path, str]]:
    for dialect in DIALECTS:
        for name, (operation, attributes, options) in QUERIES.items():
            query = roughsql.sql(
                operation, "loans", "default", attributes, dialect=dialect, columns="id", **options
            )
            yield Path(__file__).parent / dialect / f"{name}.sql", query + "\n"


if __name__ == "__main__":
    for path, query in files():
        path.parent.mkdir(exist_ok=True)
        path.write_text(query)
