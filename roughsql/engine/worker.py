"""Waiting for a query that runs in a second thread, so that this one can take Ctrl-C."""

from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

from roughsql.files.scratch import despite_interrupts

T = TypeVar("T")

# A signal that arrives just as a wait begins does not end it, so no wait is longer than this.
POLL_SECONDS = 0.1


def awaited(outcome: Future[T], stop: Callable[[], None]) -> T:
    """The query's result. However the wait ends, `stop` must see that the query has ended too."""
    try:
        while wait([outcome], timeout=POLL_SECONDS).not_done:
            pass
        return outcome.result()
    finally:
        despite_interrupts(stop)
