"""Results: kept as JSON lines, and printed as Markdown tables with each target met or missed."""

from __future__ import annotations

import json
import math
import operator
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.measure import Measurement

RESULTS = "results.jsonl"
COMPARISONS = {"≤": operator.le, "<": operator.lt, "≥": operator.ge}

Row = dict[str, Any]
Results = Iterator[tuple[str, Row]]  # each row with the title of its table


@dataclass(frozen=True)
class Target:
    value: float
    comparison: str
    bound: float

    @property
    def met(self) -> bool:
        return bool(COMPARISONS[self.comparison](self.value, self.bound))

    def __str__(self) -> str:
        verdict = "met" if self.met else "**missed**"
        return f"{cell(self.value)} ({self.comparison} {self.bound:g}: {verdict})"


def cell(value: object) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return "–"
    if isinstance(value, float):
        return f"{value:,.{2 if abs(value) < 10 else 1}f}"
    return f"{value:,}" if isinstance(value, int) else str(value).replace("|", "\\|")


def markdown(title: str, rows: list[Row]) -> str:
    columns = list(dict.fromkeys(column for row in rows for column in row))
    body = [[cell(row.get(column)) for column in columns] for row in rows]
    lines = ["| " + " | ".join(line) + " |" for line in [columns, ["---"] * len(columns), *body]]
    return "\n".join([f"### {title}", "", *lines, ""])


def plain(value: Target | Measurement) -> Row:
    if isinstance(value, Target):
        return {**vars(value), "met": value.met}
    return {"elapsed": value.elapsed, "peak": value.peak, "problem": value.problem}


def record(data: Path, **entry: object) -> None:
    line = json.dumps(entry, default=plain)
    strict = json.loads(line, parse_constant=lambda _: None)  # JSON has no NaN
    with (data / RESULTS).open("a", encoding="utf-8") as file:
        print(json.dumps(strict, ensure_ascii=False), file=file)


def latest(data: Path, title: str) -> list[Row]:
    """A table's row for each input and engine, from the last run that measured it."""
    path = data / RESULTS
    lines = path.read_text(encoding="utf-8").splitlines() if path.exists() else []
    rows = (entry["row"] for entry in map(json.loads, lines) if entry["title"] == title)
    return list({(row["table"], row["engine"]): row for row in rows}.values())
