"""The process that runs one job: `python -m bench.worker FOLDER`.

It imports only the standard library, so the peer's Python can run it too.
A job is a function in `bench.jobs` that prepares, warms up, and returns the work to be timed.
The folder holds job.json, and gets `started` as each timing begins and result.json at the end.
"""

from __future__ import annotations

import json
import pkgutil
import resource
import sys
import time
from pathlib import Path

SHORT = 3.0  # seconds of timings, after which no further one is begun


def peak_bytes() -> int:
    # Not our own ru_maxrss, which starts at the peak of the process that started us.
    own = Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]
    return 1024 * max(int(own), resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)


def main(folder: Path) -> None:
    job = json.loads((folder / "job.json").read_text())
    work = pkgutil.resolve_name(f"bench.jobs.{job['name']}")(**job["arguments"])
    timings: list[float] = []
    while len(timings) < job["repeat"] and sum(timings) < SHORT:
        (folder / "started").touch()
        start = time.perf_counter()
        answer = work()
        timings.append(time.perf_counter() - start)
        if len(timings) == 1:
            result = {"answer": answer, "peak": peak_bytes()}
    (folder / "result.json").write_text(
        json.dumps({**result, "seconds": min(timings)}, default=str)
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
