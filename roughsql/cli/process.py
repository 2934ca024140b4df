"""roughsql as a process: its signals, its streams and its exit status."""

import atexit
import gc
import io
import os
import signal
import sys
import time
import traceback
from contextlib import suppress
from typing import NoReturn

import click

from roughsql.common.arguments import as_flags
from roughsql.common.text import printable_lines
from roughsql.common.urls import masked
from roughsql.errors import RoughSQLError

CHECK_FAILED = 1  # and never anything else: pipelines act on it
NO_ANSWER = 2
INTERRUPTED = 130  # as a shell reports SIGINT
CLOSED_PIPE = 141  # and SIGPIPE

# For so many seconds after one signal, others are ignored. Longer lets a slower clean-up finish;
# shorter frees the user sooner from one that hangs.
CLEAN_UP_TIME = 10

# New objects between two garbage collections. Imports make many and no garbage, so Python's own
# 700 slows the start; far more would let cycles pile up.
COLLECT_AFTER = 200_000

_COMPLETION = "_ROUGHSQL_COMPLETE"  # set by a shell that asks for tab completion


def run(command: click.Command) -> NoReturn:
    _interrupt_on_signals()
    gc.set_threshold(COLLECT_AFTER)
    atexit.register(gc.freeze)  # there is no point in collecting on the way out
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # NumPy starts faster
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # γ is not in every encoding
            stream.reconfigure(errors="backslashreplace")
    try:
        with as_flags():
            status = _invoke(command)
    except BaseException as error:  # a panic in Polars is no Exception
        status, message = _outcome(error)
        with suppress(OSError):
            click.echo(printable_lines(message), nl=bool(message), err=True)
    _discard_unwritable_output()
    sys.exit(status)


def _invoke(command: click.Command) -> int:
    """Not by `command.main`, which exits 1 on a closed pipe, and takes any EOFError for Ctrl-C."""
    if request := os.environ.get(_COMPLETION):
        from click.shell_completion import shell_complete

        return NO_ANSWER if shell_complete(command, {}, "roughsql", _COMPLETION, request) else 0
    with command.make_context("roughsql", sys.argv[1:]) as context:
        return int(command.invoke(context))


def _outcome(error: BaseException) -> tuple[int, str]:
    """The exit status for an error, and what to tell the user."""
    match error:
        case click.exceptions.Exit():  # after --help or --version
            return error.exit_code, ""
        case KeyboardInterrupt():
            return INTERRUPTED, "Interrupted."
        case BrokenPipeError():
            return CLOSED_PIPE, ""
        case click.ClickException():
            error.show(usage := io.StringIO())
            return NO_ANSWER, masked(usage.getvalue().rstrip(), sys.argv[1:])
        case MemoryError():
            advice = "Set a lower --memory-limit, so that the engine spills sooner."
            return NO_ANSWER, f"Error: Out of memory. {advice}"
        case RoughSQLError() | OSError():
            return NO_ANSWER, f"Error: {error}"
    trace = "".join(traceback.format_exception(error))
    return NO_ANSWER, f"{trace}Error: This is a fault in roughsql. Please report it."


def _interrupt_on_signals() -> None:
    """Make each request to stop unwind the program as Ctrl-C does, so that it cleans up."""
    deaf_until = 0.0

    def interrupt(number: int, frame: object) -> None:
        nonlocal deaf_until
        if time.monotonic() >= deaf_until:
            deaf_until = time.monotonic() + CLEAN_UP_TIME
            raise KeyboardInterrupt

    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        number = getattr(signal, name, None)  # Windows has no SIGHUP
        if number and signal.getsignal(number) != signal.SIG_IGN:  # as `nohup` asks
            signal.signal(number, interrupt)


def _discard_unwritable_output() -> None:
    """Python would try again on exit, complain, and change the status to 120."""
    for stream in filter(None, (sys.__stdout__, sys.__stderr__)):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
