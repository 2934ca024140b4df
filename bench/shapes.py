"""Seeded decision tables, written to Parquet a row group at a time.

`python -m bench.shapes planted 10M` makes one, unless it is there already, and prints its path.
The attributes are a0, a1, … and the decision is d.
"""

from __future__ import annotations

import argparse
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

DATA = Path(tempfile.gettempdir()) / "roughsql-bench"
SEED = 1  # in each file's name: change it with any shape, so that no stale file is used
ROW_GROUP = 122_880

# fmt: off
VALUES = (2, 5, 12, 3, 30, 4, 8, 50, 6, 20, 3, 10, 2, 40, 7,
          15, 4, 25, 5, 9, 2, 35, 6, 18, 3, 45, 8, 11, 4, 50)
# fmt: on
TEXT = (2, 8, 13, 18, 27)
NULLABLE = (6, 14, 18, 23)  # the second most common value is NULL
COMMON = (1, 5, 10, 18, 24)  # the planted rule's everyday terms
RARE = (8, 14, 26)  # its rare term
THRESHOLDS = (-0.5, 0.3, 1.0)  # where the continuous shape's decision changes

Codes = NDArray[np.int32]
Columns = list[Any]  # Arrow or NumPy arrays, the decision last


@dataclass(frozen=True)
class Chunk:
    """Which rows of a table to make."""

    start: int
    size: int
    total: int
    random: np.random.Generator

    def draw(self, values: tuple[int, ...] = VALUES, skew: float = 1) -> list[Codes]:
        """Independent columns, in which value k has weight 1 / (k + 1) ** skew."""
        return [
            zipf(count, skew).take(self.random.integers(2**16, size=self.size, dtype=np.uint16))
            for count in values
        ]

    def add_noise(self, decision: Codes, share: float) -> Codes:
        labels = self.random.integers(3, size=self.size, dtype=np.int32)
        return np.where(self.random.random(self.size) < share, labels, decision)


@cache
def zipf(count: int, skew: float) -> Codes:
    """The inverse distribution function as a table, which is far quicker than `choice`."""
    weights = np.cumsum(1 / np.arange(1, count + 1) ** skew)
    return np.searchsorted(weights / weights[-1], np.arange(2**16) / 2**16).astype(np.int32)


def rule_of_four(codes: list[Codes]) -> Codes:
    a, b, c, e = (codes[i] for i in COMMON[:4])
    return np.asarray((a + 2 * b + c * e + (e > 2)) % 3)


def rule_of_eight(codes: list[Codes]) -> Codes:
    """Five attributes decide, but for about one row in 2,000, where three others do."""
    rare = np.logical_and.reduce([codes[i] == 4 for i in RARE])
    return np.asarray((rule_of_four(codes) + codes[COMMON[4]] + rare) % 3)


def dress(codes: list[Codes], text: tuple[int, ...] = TEXT, prefix: str = "value-") -> Columns:
    """Turn codes into columns, some of them text and some with NULLs."""
    words = pa.array([f"{prefix}{code}" for code in range(max(VALUES))])
    columns = [pa.array(c, mask=c == 1 if i in NULLABLE else None) for i, c in enumerate(codes)]
    return [
        pa.DictionaryArray.from_arrays(column, words) if i in text else column
        for i, column in enumerate(columns)
    ]


def planted(chunk: Chunk) -> Columns:
    codes = chunk.draw()
    return [*dress(codes), rule_of_eight(codes)]


def noisy(chunk: Chunk) -> Columns:
    codes = chunk.draw()
    return [*dress(codes), chunk.add_noise(rule_of_four(codes), 0.10)]


def zipf_24(chunk: Chunk) -> Columns:
    """24 columns, a third of them text, with 7% random labels."""
    codes = chunk.draw(VALUES[:24], skew=1.2)
    return [*dress(codes, text=tuple(range(0, 24, 3))), chunk.add_noise(rule_of_four(codes), 0.07)]


def duplicated(chunk: Chunk) -> Columns:
    """Eight free columns allow 57,600 granules; the other 22 each follow from two of them."""
    free = (0, 1, 3, 5, 10, 16, 18, 26)
    codes = dict(zip(free, chunk.draw(tuple(VALUES[i] for i in free)), strict=True))
    for n, i in enumerate(i for i in range(len(VALUES)) if i not in free):
        first, second = free[n % 8], free[(n + 1 + n // 8) % 8]
        codes[i] = (codes[first] * VALUES[second] + codes[second]) % VALUES[i]
    ordered = [codes[i] for i in sorted(codes)]
    return [*dress(ordered), chunk.add_noise(rule_of_four(ordered), 0.03)]


def long_text(chunk: Chunk) -> Columns:
    """Ten columns of 200-character values that differ only at the end."""
    codes = chunk.draw()
    columns = dress(codes, text=tuple(range(0, 30, 3)), prefix="a long story. " * 14 + "no ")
    return [*columns, rule_of_eight(codes)]


def million_values(chunk: Chunk) -> Columns:
    columns = planted(chunk)
    columns[7] = chunk.random.integers(10**6, size=chunk.size, dtype=np.int32)
    return columns


def mostly_null(chunk: Chunk) -> Columns:
    """Nine cells in ten are NULL."""
    codes = [(c + 1) * (chunk.random.random(chunk.size) < 0.1) for c in chunk.draw()]
    return [*(pa.array(c, mask=c == 0) for c in codes), rule_of_eight(codes)]


def heavy_skew(chunk: Chunk) -> Columns:
    """One value fills over four fifths of each column."""
    codes = chunk.draw(skew=3)
    return [*dress(codes), chunk.add_noise(rule_of_four(codes), 0.01)]


def binary(chunk: Chunk) -> Columns:
    codes = chunk.draw((2,) * 30, skew=0)
    return [*codes, chunk.add_noise(rule_of_four(codes), 0.01)]


def many_decisions(chunk: Chunk) -> Columns:
    codes = chunk.draw()
    return [*dress(codes), (codes[7] * 20 + codes[9] + 37 * codes[2]) % 1000]


def inconsistent(chunk: Chunk) -> Columns:
    """Every granule comes at least twice, with different decisions."""
    copy, original = np.divmod(chunk.random.permutation(chunk.size), max(chunk.size // 2, 1))
    codes = [column[original] for column in chunk.draw()]
    return [*dress(codes), ((rule_of_four(codes) + copy) % 3).astype(np.int32)]


def ten_exceptions(chunk: Chunk) -> Columns:
    """Four attributes decide all but ten evenly spaced rows."""
    codes = chunk.draw()
    exceptions = np.arange(1, 20, 2) * chunk.total // 20 - chunk.start
    return [*dress(codes), (rule_of_four(codes) + np.isin(np.arange(chunk.size), exceptions)) % 3]


def wide(chunk: Chunk) -> Columns:
    codes = chunk.draw((VALUES * 67)[:2000])
    return [*dress(codes), rule_of_eight(codes)]


def continuous(chunk: Chunk) -> Columns:
    """Normal and log-normal floats; thresholds on four of them decide, with 10% random labels."""
    normal = chunk.random.standard_normal((30, chunk.size))
    decision = rule_of_four(list(np.digitize(normal, THRESHOLDS).astype(np.int32)))
    columns = [np.exp(column) if i % 3 == 0 else column for i, column in enumerate(normal)]
    return [*columns, chunk.add_noise(decision, 0.10)]


MAIN = {"planted": planted, "noisy": noisy, "duplicated": duplicated}
OTHER = {
    "long-text": long_text,
    "million-values": million_values,
    "mostly-null": mostly_null,
    "heavy-skew": heavy_skew,
    "sorted": planted,  # and sorted afterwards
    "binary": binary,
    "many-decisions": many_decisions,
    "inconsistent": inconsistent,
    "ten-exceptions": ten_exceptions,
    "wide": wide,
}
SHAPES: dict[str, Callable[[Chunk], Columns]] = {
    **MAIN,
    **OTHER,
    "continuous": continuous,
    "zipf-24": zipf_24,
}


def chunks(shape: str, rows: int, seed: int = SEED) -> Iterator[pa.Table]:
    step = ROW_GROUP // 10 if shape == "wide" else ROW_GROUP
    for start in range(0, rows, step):
        random = np.random.default_rng([seed, start])
        columns = SHAPES[shape](Chunk(start, min(step, rows - start), rows, random))
        yield pa.table(columns, names=[*(f"a{i}" for i in range(len(columns) - 1)), "d"])


@contextmanager
def creating(path: Path) -> Iterator[Path]:
    """Give a draft to write, which takes the path's place only once it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix="draft-") as folder:
        draft = Path(folder) / path.name
        yield draft
        draft.replace(path)


def write(shape: str, rows: int, path: Path, seed: int) -> None:
    schema = next(chunks(shape, 2)).schema
    # Without the Arrow schema, every reader sees plain text and not a dictionary.
    with pq.ParquetWriter(path, schema, store_schema=False) as writer:
        for chunk in chunks(shape, rows, seed):
            writer.write_table(chunk)


def generate(shape: str, rows: int, data: Path = DATA, seed: int = SEED) -> Path:
    """The path of a shape's file, which is made if need be."""
    path = data / f"{shape}-{abbreviate(rows)}-seed{seed}.parquet"
    if not path.exists():
        with creating(path) as draft:
            if shape == "sorted":
                unsorted = str(generate("planted", rows, data, seed))
                config = {"memory_limit": "2GB", "temp_directory": str(draft.parent)}
                with duckdb.connect(config=dict(config)) as db:
                    db.read_parquet(unsorted).order("ALL").write_parquet(str(draft))
            else:
                write(shape, rows, draft, seed)
    return path


def row_count(text: str) -> int:
    """Read 1000, 100k or 10M."""
    return int(float(text.lower().replace("k", "e3").replace("m", "e6")))


def abbreviate(rows: int) -> str:
    for unit, letter in ((10**6, "M"), (10**3, "k")):
        if rows % unit == 0:
            return f"{rows // unit}{letter}"
    return str(rows)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.shapes", description=__doc__)
    parser.add_argument("shape", choices=SHAPES)
    parser.add_argument("rows", type=row_count, help="such as 1000, 100k or 10M")
    parser.add_argument("--data", type=Path, default=DATA, help="default: %(default)s")
    arguments = parser.parse_args()
    print(generate(arguments.shape, arguments.rows, arguments.data))


if __name__ == "__main__":
    main()
