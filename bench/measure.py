"""Run one job in a process of its own, under a time cap and a memory cap."""

from __future__ import annotations

import json
import math
import os
import re
import signal
import subprocess
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import psutil

ROOT = Path(__file__).parent.parent
GB = 10**9
PREPARATION = 300  # seconds allowed before the clock starts
CAPS = ("time cap", "memory cap")
REFUSED = "refused"
STATED_LIMIT = re.compile("rules are drawn from at most|would take more than")


@dataclass(frozen=True)
class Measurement:
    elapsed: float  # until the answer, or until a cap stopped it
    peak: float  # resident bytes
    problem: str = ""  # one of CAPS, REFUSED, or "failed: …", or "wrong: …"
    answer: dict[str, Any] = field(default_factory=dict, repr=False)

    @property
    def seconds(self) -> float:
        """The time to a right answer. Without one it is NaN, which misses every target."""
        return math.nan if self.problem else self.elapsed

    @property
    def gigabytes(self) -> float:
        return math.nan if self.problem else self.peak / GB

    @property
    def size(self) -> float:
        """How many attributes the reduct or core has."""
        key = "reduct" if "reduct" in self.answer else "core"
        return math.nan if self.problem else len(self.answer[key])

    @property
    def capped(self) -> bool:
        return self.problem in CAPS

    def __str__(self) -> str:
        if self.capped:
            return f"> {self.elapsed:.0f} s ({self.problem})"
        if self.problem == REFUSED:
            return f"refused in {self.elapsed:.1f} s"
        return self.problem or f"{self.elapsed:.{3 if self.elapsed < 1 else 2}f} s"


def measure(
    job: dict[str, Any], python: str, data: Path, seconds: float, memory: float
) -> Measurement:
    with tempfile.TemporaryDirectory(dir=data, prefix="job-") as name:
        folder = Path(name)
        (folder / "job.json").write_text(json.dumps(job))
        with (folder / "log").open("w") as log:
            process = psutil.Popen(
                [python, "-m", "bench.worker", name],
                cwd=ROOT,
                env={**os.environ, "TMPDIR": name},  # so a killed job leaves no spill behind
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        try:
            stopped = watch(process, folder / "started", seconds, memory)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)  # with its JVM or command, if any
            process.wait()
        if stopped:
            return stopped
        if process.returncode:
            lines = (folder / "log").read_text(errors="replace").strip().splitlines()
            reason = lines[-1][:200] if lines else f"exit status {process.returncode}"
            if STATED_LIMIT.search(reason) and (started := folder / "started").exists():
                return Measurement(time.time() - started.stat().st_mtime, math.nan, REFUSED)
            return Measurement(math.nan, math.nan, f"failed: {reason}")
        result = json.loads((folder / "result.json").read_text())
        return Measurement(result["seconds"], result["peak"], answer=result["answer"])


def watch(process: Any, started: Path, seconds: float, memory: float) -> Measurement | None:
    """Wait for the process to end. If it reaches a cap first, say which and when."""
    launched, peak = time.time(), 0
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
        if started.exists():
            elapsed = time.time() - started.stat().st_mtime
            if elapsed > seconds:
                return Measurement(seconds, peak, "time cap")
            if peak > memory:
                return Measurement(elapsed, peak, "memory cap")
        elif peak > memory or time.time() - launched > PREPARATION:
            return Measurement(math.nan, peak, "failed: reached a cap while preparing")
        time.sleep(0.1)
    return None
