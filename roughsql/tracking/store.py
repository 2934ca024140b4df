"""The state file: its tables, its version, and who holds it."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from pathlib import Path
from weakref import WeakValueDictionary

from sqlglot import exp

from roughsql.backends.duckdb import sql
from roughsql.backends.duckdb.engine import DuckDB
from roughsql.common.arguments import argument, either
from roughsql.engine.resources import Resources
from roughsql.errors import EngineError, OptionError, RoughSQLError, SourceError
from roughsql.files.outputs import replacing, require_local
from roughsql.tracking import statements
from roughsql.tracking.granules import COUNTS, PROOFS, Layout
from roughsql.tracking.model import Settings, Standing
from roughsql.trees import build

FORMAT = 2  # the newest; `Settings.versioned` says which one a new state gets
HEAD, DICTIONARY, BATCHES = "roughsql_tracker", "dictionary", "batches"

PathLike = str | os.PathLike[str]

_DATABASE = "state"

# The files that a `with` block holds. A process can attach a file once, so its trackers share.
_held: WeakValueDictionary[Path, Store] = WeakValueDictionary()


class Busy(RoughSQLError):
    def __init__(self, path: Path) -> None:
        super().__init__(
            f"The state {str(path)!r} is in use by another process or thread. "
            "Nothing was changed: try again when that has finished."
        )


class Store:
    """An attached state file. DuckDB locks it for as long as it is attached."""

    def __init__(self, engine: DuckDB, path: Path) -> None:
        self.engine = engine
        self.path = path
        self._turn = threading.Lock()

    def create(self, settings: Settings) -> None:
        tables = {
            HEAD: {"format": "INTEGER", "settings": "VARCHAR", "standing": "VARCHAR"},
            DICTIONARY: {"attribute": "INTEGER", "value": "VARCHAR", "code": "INTEGER"},
            COUNTS: Layout(settings.width).types,
            PROOFS: {"attribute": "INTEGER", "granule": "INTEGER[]"},
            BATCHES: {"id": "VARCHAR"},
        }
        for name, columns in tables.items():
            self.engine.execute(statements.create(name, columns))
        head = settings.to_json(), Standing([0] * settings.width, []).to_json()
        row = statements.constants(settings.version, *map(build.text, head))
        self.engine.execute(statements.insert(HEAD, row))

    def read(self) -> tuple[Settings, Standing]:
        name = repr(str(self.path))
        try:
            [(version,)] = self.engine.rows(build.select("format", source=HEAD))
            if version > FORMAT:
                raise SourceError(
                    f"The state {name} has format version {version}, and this roughsql reads "
                    f"up to version {FORMAT}. Upgrade roughsql."
                )
            [(settings, standing)] = self.engine.rows(
                build.select("settings", "standing", source=HEAD)
            )
            return Settings.from_json(settings, version), Standing.from_json(standing)
        except (EngineError, ValueError, LookupError, TypeError) as error:
            if isinstance(error, EngineError) and error.reason is None:
                raise
            raise SourceError(f"{name} is not a roughsql state, or is damaged.") from None

    def write(self, settings: Settings, standing: Standing) -> None:
        first, second = build.text(settings.to_json()), build.text(standing.to_json())
        self.engine.execute(statements.update(HEAD, settings=first, standing=second))

    def has_batch(self, batch_id: str) -> bool:
        same = build.op(exp.EQ, "id", build.text(batch_id))
        return bool(self.engine.rows(build.select("id", source=BATCHES, where=same)))

    def add_batch(self, batch_id: str) -> None:
        self.engine.execute(statements.insert(BATCHES, statements.constants(build.text(batch_id))))

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Threads share one connection, so one of them uses it at a time."""
        if not self._turn.acquire(blocking=False):
            raise Busy(self.path)
        try:
            yield
        finally:
            self._turn.release()

    @contextmanager
    def scope(self) -> Iterator[None]:
        """One batch. Its relations and staged files go at the end, since the store may live on."""
        try:
            with self.engine.analysis():
                yield
        finally:
            for staged in self.engine.scratch.glob("staged-*"):
                staged.unlink()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self.engine.execute(exp.Transaction())
        try:
            yield
            self.engine.execute(exp.Commit())
        except BaseException:
            with suppress(EngineError):  # a failed commit has rolled back already
                self.engine.execute(exp.Rollback())
            raise


class StateFile:
    """Where a state is, and the ways to attach it."""

    def __init__(self, state: PathLike, resources: Resources) -> None:
        require_local(state, "The state of a tracker")
        self.path = Path(state).expanduser().resolve()
        self._resources = resources

    @contextmanager
    def store(self, *, read_only: bool) -> Iterator[Store]:
        """For one call: the store that is held already, or else one that is attached meanwhile."""
        with ExitStack() as stack:
            store = _held.get(self.path) or stack.enter_context(self._existing(read_only=read_only))
            with store.turn():
                yield store

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keep the file attached, for every call in this process."""
        with ExitStack() as stack:
            if self.path not in _held:
                store = stack.enter_context(self._existing(read_only=False))
                _held[self.path] = store  # weakly: the name `store` keeps it there
                stack.callback(_held.pop, self.path)
            yield

    @contextmanager
    def created(self, overwrite: bool) -> Iterator[Store]:
        """An empty store, in a draft that becomes the state once it is whole."""
        self._require_free(overwrite)
        with replacing(self.path) as draft:
            with _attached(draft, self._resources) as store:
                yield store
                # Closing would also move DuckDB's log into the file, but would hide a failure.
                store.engine.execute(exp.Command(this="CHECKPOINT"))
            self._require_free(overwrite)
            # A log that a killed process left here would be replayed on the new state.
            self.path.with_name(self.path.name + ".wal").unlink(missing_ok=True)

    def _require_free(self, overwrite: bool) -> None:
        if self.path.exists() and not overwrite:
            raise OptionError(
                f"{str(self.path)!r} exists. Choose another state file, or replace it with "
                f"{argument('overwrite', True)}."
            )
        with suppress(SourceError), self._existing(read_only=False):
            pass  # attaching fails if another has the file, and merges a log left beside it

    def _existing(self, *, read_only: bool) -> AbstractContextManager[Store]:
        if not self.path.is_file():
            start = either("roughsql.track()", "`track init`")
            raise SourceError(f"No such state: {str(self.path)!r}. Start one with {start}.")
        return _attached(self.path, self._resources, read_only=read_only)


@contextmanager
def _attached(path: Path, resources: Resources, *, read_only: bool = False) -> Iterator[Store]:
    """Attach a file, which is made if it is missing."""
    with closing(DuckDB(resources)) as engine:
        try:
            engine.execute(sql.attach(path, _DATABASE, read_only=read_only))
        except EngineError as error:
            reason = (error.reason or "").replace(str(path), "")
            if any(sign in reason for sign in ("set lock", "handle conflict", "already open")):
                raise Busy(path) from None
            raise SourceError(f"Cannot open {str(path)!r} as a roughsql state. {error}") from None
        engine.execute(exp.Use(this=build.table(_DATABASE)))
        yield Store(engine, path)
