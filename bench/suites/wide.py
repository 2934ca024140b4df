"""`analyze` on 200 rows, from 1,000 columns to 10,000: time should grow as the columns do.

By default the table is `assorted`; --shape names others. The command line is timed from CSV alone.
"""

from __future__ import annotations

from collections.abc import Callable
from itertools import cycle, product
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from bench import checks, shapes
from bench.datasets import Dataset
from bench.measure import Measurement
from bench.report import Results, Target
from bench.run import Run

ROWS = 200
WIDTHS = 1_000, 10_000  # with the decision

Random = np.random.Generator


def integers(random: Random) -> Any:
    return random.integers(4, size=ROWS)


def genotypes(random: Random) -> Any:
    return random.choice(["AA", "AG", "GG", "TT"], ROWS)


def decimals(random: Random) -> Any:
    return random.lognormal(2, 1, ROWS).round(3)


def amounts(random: Random) -> Any:
    return [f"${amount:,.2f}" for amount in random.lognormal(7, 1, ROWS)]


def dates(random: Random) -> Any:
    return [f"{day}/{month}/2020" for day, month in random.integers(1, (29, 13), (ROWS, 2))]


def gaps(random: Random) -> Any:
    return ["NA" if share < 0.1 else f"{share:.3f}" for share in random.random(ROWS)]


TABLES: dict[str, list[Callable[[Random], Any]]] = {
    "assorted": [*[integers, genotypes, decimals] * 9, amounts, dates, gaps],
    "integers": [integers],
    "genotypes": [genotypes],
    "decimals": [decimals],
    "spelled": [integers, amounts, dates, gaps],
}


def generate(run: Run, name: str, width: int) -> Dataset:
    """The decision is the first column's, but for a tenth of the rows. A CSV lies beside it."""
    path = run.data / f"{name}-{width}-columns-seed{shapes.SEED}.parquet"
    if not path.exists():
        random, kinds = np.random.default_rng(shapes.SEED), cycle(TABLES[name])
        columns = {f"a{n}": next(kinds)(random) for n in range(width - 1)}
        upper = columns["a0"] >= np.sort(columns["a0"])[ROWS // 2]
        table = pa.table(columns | {"d": (upper ^ (random.random(ROWS) < 0.1)).astype(int)})
        pyarrow.csv.write_csv(table, path.with_suffix(".csv"))
        with shapes.creating(path) as draft:
            pq.write_table(table, draft)
    return Dataset.read(name, path, "d", run.data)


def check(table: Dataset, answer: checks.Answer) -> None:
    """All rows differ, so a reduct is a least set of columns with no two decisions in a class."""
    reduct = answer["reduct"]
    rows = pq.read_table(table.path, columns=[*reduct, "d"]).to_pylist()

    def classes(names: list[str]) -> int:
        return len({tuple(row[name] for name in names) for row in rows})

    def decides(names: list[str]) -> bool:
        return classes(names) == classes([*names, "d"])

    checks.same("classes", answer["classes"], ROWS)
    checks.same("the core", answer["core"], [])
    checks.require(decides(reduct), "the reduct leaves a conflict")
    for name in reduct:
        checks.require(not decides([n for n in reduct if n != name]), f"{name} is needless")
    checks.same("the most telling column", [*answer["explanation"]["gains"]][:1], ["a0"])


def analyze(run: Run, table: Dataset, suffix: str, engine: str, interface: str) -> Measurement:
    path = table.path.removesuffix(".parquet") + suffix
    options: dict[str, Any] = {"path": path, "engine": engine, "once": True}
    if interface == "cli":
        command = ["analyze", "--json"]
        return run.measure("commands:roughsql", table, check, command=command, **options)
    return run.ours("analyze", table, check=check, **options)


def suite(run: Run) -> Results:
    for name in [name for name in run.shape or ["assorted"] if name in TABLES]:
        tables = [generate(run, name, width) for width in WIDTHS]
        for interface, suffix, engine in product(
            run.interface, (".csv", ".parquet"), run.engines()
        ):
            if interface == "cli" and (suffix, engine) != (".csv", run.engines()[0]):
                continue
            narrow, wide = (analyze(run, table, suffix, engine, interface) for table in tables)
            row = {
                "table": f"{name}{suffix}",
                "engine": engine,
                "interface": interface,
                "1,000 columns": narrow,
                "10,000 columns": wide,
                "times": Target(wide.seconds / narrow.seconds, "≤", 13),
                "GB": Target(wide.gigabytes, "<", 1),
            }
            yield "`analyze` on 200 rows", row
