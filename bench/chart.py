"""The last comparison with scikit-rough, as a bar for each table and engine."""

from __future__ import annotations

import sys
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from bench import report
from bench.measure import CAPS
from bench.suites.peer import TITLE

ENGINES = {"duckdb": "DuckDB", "polars": "Polars"}
FASTER = {"duckdb": "#1f5fa8", "polars": "#8dbbe6"}
SLOWER = {"duckdb": "#b8391a", "polars": "#f2a584"}


def speedup(row: report.Row) -> float | None:
    cell = row["times faster"]
    ratio: float | None = cell["value"] if isinstance(cell, dict) else cell
    return ratio


def caption(row: report.Row) -> str:
    ours, peer, ratio = row["roughsql"], row["scikit-rough"], speedup(row)
    if ratio is None:
        who, failure = ("roughsql", ours) if ours["problem"] else ("scikit-rough", peer)
        return f"{who}: {failure['problem'].partition(':')[0]}"
    times = max(ratio, 1 / ratio)
    bound = "over " if peer["problem"] in CAPS and ratio >= 1 else ""
    word = "" if ratio >= 1 else " slower"
    return f"{bound}{times:.{1 if times < 10 else 0}f}×{word} ({ours['elapsed']:.2f} s)"


def draw(data: Path, path: Path) -> None:
    rows = report.latest(data, TITLE)
    if not rows:
        sys.exit("There is nothing to draw. Run `python -m bench peer` first.")
    tables = list(dict.fromkeys(row["table"] for row in rows))
    engines = list(dict.fromkeys(row["engine"] for row in rows))
    height = 0.84 / len(engines)
    figure = Figure(
        figsize=(9, 1.5 + len(tables) * (0.06 + 0.14 * len(engines))), layout="constrained"
    )
    axes = figure.subplots()
    for row in rows:
        ratio = speedup(row) or 1
        y = tables.index(row["table"]) - 0.42 + (engines.index(row["engine"]) + 0.5) * height
        colour = (FASTER if ratio >= 1 else SLOWER)[row["engine"]]
        axes.barh(y, ratio - 1, height, left=1, color=colour)
        ink = "black" if ratio > 1 else SLOWER["duckdb"]
        axes.text(max(ratio, 1) * 1.06, y, caption(row), va="center", fontsize=7.5, color=ink)
    ratios = [speedup(row) or 1 for row in rows]
    axes.set_xscale("log")
    axes.set_xlim(min(0.5, *ratios) / 1.2, max(10, *ratios) * 5)
    axes.xaxis.set_major_formatter("{x:g}×")
    axes.set_xlabel(
        "scikit-rough's time over roughsql's. “Over”: scikit-rough was stopped at a cap."
    )
    axes.set_yticks(range(len(tables)), tables, fontsize=8.5)
    axes.set_ylim(len(tables) - 0.4, -0.6)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.grid(axis="x", color="0.9")
    axes.set_axisbelow(True)
    axes.spines[["top", "right"]].set_visible(False)
    keys = [
        Patch(color=colours[engine], label=f"{word}, on {ENGINES[engine]}")
        for word, colours in (("faster", FASTER), ("slower", SLOWER))
        for engine in engines
    ]
    figure.legend(handles=keys, loc="outside lower center", ncols=len(keys), frameon=False)
    figure.suptitle("One reduct, from file to answer: roughsql against scikit-rough")
    with matplotlib.rc_context({"svg.hashsalt": "roughsql"}):  # the same results, the same file
        figure.savefig(path, dpi=150, metadata={"Date": None})
    print(path)
