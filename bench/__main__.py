"""Measure roughsql, check every answer, and print Markdown tables with the targets.

With no suite named, all run but remote and sweep. `chart` draws the last run of `peer`.
Each measurement is the time from file to answer, in a process of its own, after imports and a
warm-up. It needs Linux. The exit status is 1 if roughsql failed or gave a wrong answer.
"""

from __future__ import annotations

import argparse
import os
import platform
import signal
import sys
from collections import defaultdict
from datetime import datetime
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

import psutil

from bench import checks, report, shapes
from bench.measure import GB, ROOT
from bench.run import EMBEDDED, Run, note
from bench.suites import dependencies, wide
from bench.suites.explain import PARTS

DEFAULT = (
    "peer",
    "scans",
    "memory",
    "reducts",
    "tracker",
    "features",
    "matching",
    "lakes",
    "rules",
    "accuracy",
    "explain",
    "dependencies",
    "config",
    "cli",
    "wide",
)
SUITES = (*DEFAULT, "remote", "sweep", "chart")


def parser() -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    add = options.add_argument
    add("suites", nargs="*", metavar="SUITE", help=", ".join(SUITES))
    add("--shape", nargs="+", help=f"public tables by name, or: {', '.join(shapes.SHAPES)}")
    add("--rows", nargs="+", type=shapes.row_count, help="such as 100k 1M; wide gets a tenth")
    add("--engine", nargs="+", choices=[*EMBEDDED, "spark", "postgres", "trino"])
    operations = [*checks.BY_OPERATION, "reducts", "bins", "csv", "fit", *PARTS, *dependencies.WORK]
    add("--operation", nargs="+", choices=operations)
    add("--interface", nargs="+", choices=["python", "cli"], default=["python", "cli"])
    add("--other-rows", type=shapes.row_count, default="100k", help="for peer's ten other shapes")
    add("--data", type=Path, default=shapes.DATA, help="files and results; default: %(default)s")
    add(
        "--tables",
        type=Path,
        default=ROOT.parent / "shared" / "data",
        help="a folder with expected.json and tables/NAME.parquet; default: ../shared/data",
    )
    add("--peer-python", help="a Python that has scikit-rough; by default one is made")
    add("--repeat", type=int, default=3, help="take the best of this many, where they are short")
    add("--time-cap", type=float, help="seconds for a measurement; by default 120 for most")
    add("--memory-cap", type=float, default=16, help="GB for a measurement; default: %(default)s")
    add("--chart", type=Path, default=ROOT / "docs" / "benchmark.svg", help="an .svg or .png")
    return options


def machine() -> str:
    memory = psutil.virtual_memory().total / GB
    versions = ", ".join(f"{name} {version(name)}" for name in ("roughsql", *EMBEDDED))
    return (
        f"{len(os.sched_getaffinity(0))} {platform.machine()} cores, {memory:.0f} GB; "
        f"Python {platform.python_version()}, {versions}"
    )


def run_suite(name: str, run: Run, stamp: str) -> None:
    tables = defaultdict(list)
    try:
        for title, row in import_module(f"bench.suites.{name}").suite(run):
            report.record(run.data, run=stamp, machine=machine(), suite=name, title=title, row=row)
            tables[title].append(row)
    finally:  # after Ctrl-C too
        for title, rows in tables.items():
            print(report.markdown(title, rows), flush=True)


def main() -> None:
    options = vars(parser().parse_args())
    names, chart = options.pop("suites") or DEFAULT, options.pop("chart")
    run = Run(
        **{**options, "data": options["data"].resolve(), "tables": options["tables"].resolve()}
    )
    unknown = [name for name in names if name not in SUITES]
    generated = {*shapes.SHAPES, *dependencies.TABLES, *wide.TABLES}
    unknown += [n for n in run.shape or () if n not in generated and n not in run.expected]
    if unknown:
        parser().error(f"no suite, shape or public table is called {unknown[0]}")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so the running job is stopped too
    run.data.mkdir(parents=True, exist_ok=True)
    stamp = datetime.now().isoformat(timespec="seconds")
    print(f"{machine()}\n", flush=True)
    for name in names:
        if name == "chart":
            import_module("bench.chart").draw(run.data, chart)
        else:
            run_suite(name, run, stamp)
    if run.faults:
        note("\n".join(["Failed or wrong:", *run.faults]))
        sys.exit(1)


if __name__ == "__main__":
    main()
