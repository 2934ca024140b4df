"""The tracker. Each job changes the state, so it runs once."""

from __future__ import annotations

import json
import tempfile
from pathlib import Path
from typing import Any

import roughsql
from bench.jobs import Work
from bench.jobs.commands import PROGRAM, output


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
    """One batch, with the opening and closing of the state. `operation` is insert or delete."""

    def work() -> dict[str, Any]:
        with roughsql.Tracker.open(state) as tracker:
            return {"core": list(getattr(tracker, operation)(batch).core)}

    warm_up(tiny)
    return work


def command(path: str, decision: str, state: str, tiny: str, operation: str, batch: str) -> Work:
    """The same as a whole process."""
    words = "track", "apply", "--state", state, f"--{operation}", batch, "--json"
    return lambda: dict(json.loads(output(PROGRAM, *words)))
