"""An open source, and the rule for using it: one call at a time, on one version of the source."""

import os
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Generic, TypeVar

from roughsql.common.garbage import collecting_seldom
from roughsql.engine.interface import Engine
from roughsql.engine.source import Source
from roughsql.errors import RoughSQLError

View = TypeVar("View")

# Each query on so many columns is a tree of enough objects to start a full garbage collection,
# which takes time for each column too.
WIDE = 1_000


class Handle(Generic[View]):
    """Opens a source, and opens it again whenever a call finds that it has changed.

    `prepare` makes of each opened source what calls work on, such as a `Dataset`. The engine is
    closed once nothing refers to the handle.
    """

    def __init__(self, open: Callable[[], Source], prepare: Callable[[Source], View]) -> None:
        self._open, self._prepare = open, prepare
        self._process = os.getpid()
        self._turn = threading.RLock()
        self._in_call = False
        self._engines: list[Engine] = []  # earlier ones may still serve a `native()` object
        weakref.finalize(self, _release, self._engines)
        self._reopen()

    @contextmanager
    def current(self) -> Iterator[View]:
        """The source as it is now, for work that needs its columns but reads no rows."""
        if os.getpid() != self._process:  # first, as a fork may have copied a lock that is held
            raise RoughSQLError(
                "This table was opened in another process, and an engine does not survive a fork. "
                "Open it in this one, which must be started by 'spawn', not by 'fork'."
            )
        with self._turn:
            settled = self._in_call or self.source.engine.closed
            if not settled and (self.source.outdated() or self.source.changed()):
                self._reopen()
            yield self.view

    @contextmanager
    def call(self) -> Iterator[View]:
        """The scope of one answer. A call inside another sees the same rows as that one."""
        with self.current() as view:
            outer, self._in_call = self._in_call, True
            try:
                with self.source.engine.analysis() if outer else _unchanged(self.source):
                    yield view
            finally:
                self._in_call = outer

    def close(self) -> None:
        if os.getpid() == self._process:
            with self._turn:
                for engine in self._engines:
                    engine.close()

    def _reopen(self) -> None:
        source = self._open()
        with source.engine.closed_on_failure(), source.unchanged():
            view = self._prepare(source)
        self.source, self.view = source, view
        _release(self._engines)
        self._engines[:] = [*(e for e in self._engines if not e.closed), source.engine]


@contextmanager
def _unchanged(source: Source) -> Iterator[None]:
    collecting = collecting_seldom() if len(source.columns) > WIDE else nullcontext()
    with source.unchanged(), collecting, source.engine.analysis():
        yield


def _release(engines: list[Engine]) -> None:
    for engine in engines:
        engine.release()
