"""What goes to stderr while a command runs: a progress bar, or each query."""

import logging
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from roughsql.common.text import printable

PATIENCE = 0.7  # seconds before the bar appears, so that quick commands neither flicker nor wait
REPAINT = 0.1  # seconds between two looks at the current stage


class _Lines(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(printable(record.getMessage()), file=sys.stderr)


class _Bar(logging.Handler):
    """A pulsing bar with the current stage. How many passes a search needs is not known ahead."""

    def __init__(self) -> None:
        super().__init__(logging.INFO)
        self._stage = "Reading the source"
        self._done = threading.Event()
        self._painter = threading.Thread(target=self._paint, daemon=True)
        self._painter.start()

    def emit(self, record: logging.LogRecord) -> None:
        self._stage = printable(record.getMessage())

    def _paint(self) -> None:
        if self._done.wait(PATIENCE):
            return
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

        parts = BarColumn(24), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
        console = Console(stderr=True)
        with Progress(*parts, console=console, transient=True, redirect_stdout=False) as bar:
            task = bar.add_task(self._stage, total=None)
            while not self._done.wait(REPAINT):
                bar.update(task, description=self._stage)

    def close(self) -> None:
        self._done.set()
        self._painter.join()
        super().close()


@contextmanager
def reporting(verbose: bool) -> Iterator[None]:
    with ExitStack() as stack:
        if verbose or sys.stderr.isatty():
            handler = _Lines() if verbose else _Bar()
            logger = logging.getLogger("roughsql")
            stack.callback(logger.setLevel, logger.level)
            stack.callback(handler.close)
            stack.callback(logger.removeHandler, handler)
            logger.setLevel(logging.DEBUG if verbose else logging.INFO)
            logger.addHandler(handler)
        yield
