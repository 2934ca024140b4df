"""The tracker. Each job changes the state, so it runs once."""

from __future__ import annotations

import tempfile
import time
from pathlib import Path
from typing import Any

import roughsql
from bench.jobs import Work


def warm_up(tiny: str) -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        roughsql.track(tiny, decision="d", state=Path(folder) / "state") as tracker,
    ):
        tracker.insert(tiny)
        tracker.delete(tiny)
        tracker.core()


def init(path: str, decision: str, state: str, tiny: str) -> Work:
    def work() -> dict[str, Any]:
        with roughsql.track(path, decision=decision, state=state) as tracker:
            return {"core": list(tracker.core().attributes)}

    warm_up(tiny)
    return work


def apply(path: str, decision: str, state: str, tiny: str, operation: str, batch: str) -> Work:
    """`operation` is insert or delete. The answer's `seconds` leave out opening and closing."""

    def work() -> dict[str, Any]:
        with roughsql.Tracker.open(state) as tracker:
            start = time.perf_counter()
            getattr(tracker, operation)(batch)
            return {"core": list(tracker.core().attributes), "seconds": time.perf_counter() - start}

    warm_up(tiny)
    return work
