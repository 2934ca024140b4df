"""Python's garbage collector, for work that makes many objects and few cycles."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

OBJECTS_A_COLLECTION = 200_000  # with more, cycles are freed later; with fewer, more time is lost


@contextmanager
def collecting_seldom() -> Iterator[None]:
    """Collect only after many new objects, since each full collection visits all live ones."""
    usual = gc.get_threshold()[0]
    if not 0 < usual < OBJECTS_A_COLLECTION:
        yield
        return
    gc.set_threshold(OBJECTS_A_COLLECTION)
    try:
        yield
    finally:
        gc.set_threshold(usual)
