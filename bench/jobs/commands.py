"""Whole processes, start-up and imports included."""

from __future__ import annotations

import json
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from bench.jobs import Work

PROGRAM = str(Path(sysconfig.get_path("scripts")) / "roughsql")


def output(*command: str) -> str:
    done = subprocess.run(command, capture_output=True, text=True, cwd=tempfile.gettempdir())
    if done.returncode:
        sys.exit(done.stderr.strip() or f"exit status {done.returncode}")
    return done.stdout


def imports(path: str, decision: str) -> Work:
    return lambda: {"output": output(sys.executable, "-c", "import duckdb, sqlglot")}


def roughsql(path: str, decision: str, engine: str, command: list[str]) -> Work:
    """The answer is the command's JSON if `--json` is among its words, and else its text."""

    def work() -> dict[str, Any]:
        text = output(PROGRAM, command[0], path, "-d", decision, "--engine", engine, *command[1:])
        return dict(json.loads(text)) if "--json" in command else {"output": text}

    return work
