"""One reduct, against scikit-rough's Gini reduct."""

from __future__ import annotations

import math
import subprocess
import sys
import venv
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import geometric_mean

from bench import checks, facts, shapes
from bench.datasets import Dataset
from bench.measure import GB
from bench.report import Results, Row, Target
from bench.run import M, Run, note

TITLE = "One reduct against scikit-rough"
# Newer releases of pyarrow refuse NumPy 1.
REQUIREMENTS = ("scikit-rough==0.1.3", "scikit-learn==1.6.1", "numpy<2", "pandas<3", "pyarrow<22")
LARGE = 100_000
SMALL_OR_WIDE = ("connect-4", "splice", "semeion", "cnae-9")


def environment(folder: Path, requirements: Sequence[str]) -> str:
    """A Python with a peer, whose pins and licence stay out of our own environment."""
    python, ready = str(folder / "bin" / "python"), folder / "ready"
    if not ready.exists():
        note(f"Installing {requirements[0]} in {folder}")
        venv.create(folder, clear=True, symlinks=True, with_pip=True)
        install = [python, "-m", "pip", "install", "--quiet", *requirements]
        subprocess.run(install, check=True, stdout=sys.stderr)
        ready.touch()
    return python


def tables(run: Run) -> Iterator[Dataset]:
    for shape in run.shapes([*shapes.MAIN, *shapes.OTHER]):
        for rows in run.sizes(M if shape in shapes.MAIN else run.other_rows):
            yield run.generate(shape, rows)
    yield from sorted(run.public(), key=lambda table: -table.rows)


def suite(run: Run) -> Results:
    python = run.peer_python or environment(run.data / "peer", REQUIREMENTS)
    speedups: dict[str, list[float]] = defaultdict(list)
    capped = most_rows = 0
    for table in tables(run):
        # On inconsistent tables the peer keeps more than we do, so it need not be minimal.
        peer = run.measure("peer:reduct", table, checks.preserving, python=python)
        # At a cap, the time until then counts, which understates the ratio.
        theirs = peer.elapsed if peer.capped else peer.seconds
        large = table.rows >= LARGE and not math.isnan(theirs)
        capped += large and peer.capped
        most_rows = max(most_rows, table.rows)
        for engine in run.engines():
            ours = run.ours("reduct", table, engine)
            speedup = theirs / ours.seconds
            row: Row = {
                "table": str(table),
                "engine": engine,
                "roughsql": ours,
                "scikit-rough": peer,
                "times faster": Target(speedup, "≥", 10) if large else speedup,
                "seconds slower": None,
                "length": ours.size,
                "its length": peer.size,
                "GB": ours.gigabytes,
                "its GB": peer.peak / GB,
            }
            if table.name in SMALL_OR_WIDE:
                row["seconds slower"] = Target(ours.seconds - theirs, "≤", 0.15)
            if not peer.problem and facts.consistent(table):
                row["length"] = Target(ours.size, "≤", peer.size)
            if large:
                speedups[engine].append(speedup)
            yield TITLE, row
    # At 100k rows one scan is itself only about 20 times faster than the peer.
    goal = 100 if most_rows > LARGE else 12
    for engine, found in speedups.items():
        complete = not any(map(math.isnan, found))
        row = {
            "engine": engine,
            "tables": len(found),
            "with the peer at a cap": capped,
            "geometric mean": Target(geometric_mean(found) if complete else math.nan, "≥", goal),
            "minimum": Target(min(found) if complete else math.nan, "≥", 10),
        }
        yield "Times faster than scikit-rough, on 100k rows or more", row
