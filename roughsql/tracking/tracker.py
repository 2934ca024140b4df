"""`Tracker`: checks the arguments of a batch, and returns results."""

from __future__ import annotations

from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import Any, Self, Unpack

from roughsql.backends import open_in
from roughsql.common.arguments import argument
from roughsql.common.options import Number, share
from roughsql.common.source_options import (
    BatchOptions,
    ResourceOptions,
    takes,
)
from roughsql.engine.resources import Resources
from roughsql.engine.source import Source
from roughsql.errors import NoRowsError, OptionError
from roughsql.files.options import ReadOptions
from roughsql.tracking.applying import applied, status_of
from roughsql.tracking.model import Settings
from roughsql.tracking.results import Status, TrackedCore, TrackedReduct
from roughsql.tracking.store import PathLike, StateFile


class _Withdrawn(Exception):
    """Rolls back a batch that fails the gate."""


class Tracker:
    """A table's core, γ and a reduct, kept current under batches of changes.

    Each call holds the state file only while it runs. A `with` block holds it throughout, which
    keeps other processes out and the granules in memory.
    """

    def __init__(self, state: PathLike, **options: Unpack[ResourceOptions]) -> None:
        """As `open`, but the file is not looked at until the first call."""
        self._file = StateFile(state, Resources(**options))
        self.path = self._file.path
        self.notes: tuple[str, ...] = ()  # on how `track` read the source
        self._holding = ExitStack()

    @classmethod
    @takes(ResourceOptions)
    def open(cls, state: PathLike, **options: Unpack[ResourceOptions]) -> Self:
        """Go on with a state that `roughsql.track` made.

        Args:
            state: Its file.
            {options}

        >>> with roughsql.Tracker.open("loans.core") as tracker:
        ...     print(tracker.status())
        """
        tracker = cls(state, **options)
        tracker.status()
        return tracker

    def __enter__(self) -> Self:
        self._holding.enter_context(self._file.held())
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Tracker {str(self.path)!r}>"

    def close(self) -> None:
        """Let go of the file. Every batch is saved already."""
        self._holding.close()

    @takes(BatchOptions)
    def insert(
        self,
        rows: Any,
        *,
        batch_id: str | int | None = None,
        min_gamma: Number | None = None,
        **options: Unpack[BatchOptions],
    ) -> Status:
        """Add rows.

        Args:
            rows: Anything that `roughsql.table` opens, with the tracked columns.
            batch_id: As in `apply`.
            min_gamma: As in `apply`.
            {options}

        >>> tracker.insert("monday.csv", batch_id="monday").gamma
        0.98
        """
        return self.apply(insert=rows, batch_id=batch_id, min_gamma=min_gamma, **options)

    @takes(BatchOptions)
    def delete(
        self,
        rows: Any,
        *,
        batch_id: str | int | None = None,
        min_gamma: Number | None = None,
        **options: Unpack[BatchOptions],
    ) -> Status:
        """Remove one copy of each row, or as many as its weight says.

        Args:
            rows: Anything that `roughsql.table` opens. Each row must be in the table.
            batch_id: As in `apply`.
            min_gamma: As in `apply`.
            {options}

        >>> tracker.delete("repaid.parquet").left
        ('region',)
        """
        return self.apply(delete=rows, batch_id=batch_id, min_gamma=min_gamma, **options)

    @takes(BatchOptions)
    def apply(
        self,
        *,
        insert: Any = None,
        delete: Any = None,
        batch_id: str | int | None = None,
        min_gamma: Number | None = None,
        **options: Unpack[BatchOptions],
    ) -> Status:
        """Delete some rows and then insert others: all of it, or nothing.

        Args:
            insert: The rows to add: anything that `roughsql.table` opens.
            delete: The rows to remove.
            batch_id: A name for the batch. One that was applied before is skipped, so that a
                retry is harmless.
            min_gamma: A gate. A batch that would leave γ below it is not applied: the status has
                `passed` and `applied` false, and the figures that the batch would have given.
            {options}

        >>> status = tracker.apply(insert="after.csv", delete="before.csv", batch_id=17)
        """
        if insert is None and delete is None:
            raise OptionError(
                f"Give rows to {argument('insert')}, to {argument('delete')}, or both."
            )
        if batch_id == "":
            raise OptionError("The batch id is empty.")
        least = None if min_gamma is None else share(min_gamma, "min_gamma")
        with self._file.store(read_only=False) as store, store.scope():
            settings, standing = store.read()
            if batch_id is not None and store.has_batch(str(batch_id)):
                note = f"Batch {str(batch_id)!r} was applied before, so it was skipped."
                return replace(
                    status_of(settings, standing), applied=False, skipped=True, notes=(note,)
                )
            reading = _read_options(settings, options)
            engine, connection = options.get("engine"), options.get("connection")

            def opened(rows: Any) -> Source | None:
                if rows is not None:
                    with suppress(NoRowsError):
                        return open_in(store.engine, rows, reading, engine, connection)
                return None

            sources = opened(insert), opened(delete)
            with suppress(_Withdrawn), store.transaction():
                with ExitStack() as reads:
                    for source in filter(None, sources):
                        reads.enter_context(source.unchanged())
                    if batch_id is not None:
                        store.add_batch(str(batch_id))
                    status = applied(store, *sources, batches=standing.batches + 1)
                if least is not None and status.positive < least * status.rows:
                    status = replace(status, passed=False, applied=False, batches=standing.batches)
                    raise _Withdrawn
            return replace(status, min_gamma=least)

    def status(self) -> Status:
        """The rows, γ, the core and the reduct as they stand."""
        with self._file.store(read_only=True) as store:
            return status_of(*store.read())

    def core(self) -> TrackedCore:
        """The attributes that every reduct holds, each with its number of witness pairs."""
        now = self.status()
        return TrackedCore(now.core, now.witness_counts, now.beta)

    def reduct(self) -> TrackedReduct:
        """A reduct. It changes only when a batch breaks it, or makes a part of it redundant."""
        now = self.status()
        return TrackedReduct(now.reduct, now.gamma, now.beta)


def _read_options(settings: Settings, options: BatchOptions) -> ReadOptions:
    """How to read a batch, so that its values mean what those of the tracked table did."""
    return ReadOptions.of(
        options,
        na=settings.na,
        na_in_text_only=settings.na_as_doubles,
        expected=[field.name for field in settings.fields],
        text=[field.name for field in settings.fields if field.domain == "text" or field.notation],
    )
