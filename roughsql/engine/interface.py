"""What the algorithms need of an engine. No rough-set logic lives in this package."""

from __future__ import annotations

import ctypes
import itertools
import logging
import os
import time
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from sqlglot import Dialect, exp

from roughsql.common.arguments import argument
from roughsql.engine.demand import Demand
from roughsql.engine.resources import Resources
from roughsql.errors import EngineError, RoughSQLError
from roughsql.files.scratch import despite_interrupts, private_folder
from roughsql.trees.build import FINGERPRINT, Node, count, named, select, union_all

if TYPE_CHECKING:
    import polars as pl
    from numpy.typing import NDArray

log = logging.getLogger("roughsql.sql")

FileFormat = Literal["parquet", "csv"]

# More grouping sets in a query save scans, but take longer to plan. Spark allows 64 columns.
GROUPING_SETS = 32

_engines: weakref.WeakSet[Engine] = weakref.WeakSet()


class Loan:
    """Keeps an engine open for as long as a native object refers to it."""


class Engine(ABC):
    """Runs trees, and owns the temporary relations and files that they leave."""

    name: ClassVar[str]
    dialect: ClassVar[str]  # of the queries that it runs
    printed_dialect: ClassVar[str]  # of printed SQL, unless the user names another
    failures: ClassVar[tuple[type[BaseException], ...]]  # what the driver raises
    max_columns: ClassVar[int] = 10_000
    max_rows: ClassVar[int] = 2**37
    prefers_joins: ClassVar[bool] = False  # to a GROUP BY that makes nearly a group for each row
    max_stacked: ClassVar[int] = 16  # columns for `distinct_values`, which scans once for each

    def __init__(self, resources: Resources) -> None:
        self.resources = resources
        self.closed = False
        self.cleanup = ExitStack()  # unwound by close()
        self._relations: list[str] = []
        self.analysing = False
        self._known: dict[str, list[tuple[Any, ...]]] = {}  # see `rows_once`
        self.owned_files: dict[str, Path] = {}  # by the relation that each is deleted with
        self.demand = Demand()  # an engine that reads remote files must show it each query
        self._followed: dict[str, exp.Query] = {}  # see `follow`
        self._copy_source: Callable[[], str | None] | None = None
        self._released = False
        self._loans = 0
        _engines.add(self)
        prefix = f"roughsql_{os.urandom(4).hex()}"  # a connection may be shared
        self._names = (f"{prefix}_{n}" for n in itertools.count())

    # What an engine implements.

    @abstractmethod
    def _hash(self, columns: list[Node]) -> Node:
        """A 64-bit integer that is equal for rows that GROUP BY puts together."""

    @abstractmethod
    def _create(self, name: str, query: exp.Query, *, stored: bool) -> None:
        """Name a query: as a view or, if `stored`, as its result."""

    @abstractmethod
    def _drop(self, name: str) -> None:
        """Release what `_create` made, also when it failed halfway."""

    @abstractmethod
    def rows(self, query: exp.Query) -> list[tuple[Any, ...]]:
        """A small result, as Python values."""

    @abstractmethod
    def arrays(self, query: exp.Query) -> list[NDArray[Any]]:
        """A bounded result, column by column, whose values are equal and sort as in the engine.

        That holds from one result of an analysis to the next. NULL is masked, or None in an array
        of objects. What Python cannot hold is an `Opaque`. `Column.value` adds an instant's zone.
        """

    def values(self, query: exp.Query) -> list[tuple[Any, ...]]:
        """A result that holds users' values, as they are shown. For where `rows` is not exact."""
        return self.rows(query)

    @abstractmethod
    def native(self, query: exp.Query, names: Sequence[str]) -> Any:
        """The engine's own lazy object for a query, with its columns called `names`."""

    @abstractmethod
    def to_polars(self, query: exp.Query, names: Sequence[str]) -> pl.DataFrame:
        """A whole result, with its columns called `names`."""

    @abstractmethod
    def write(self, query: exp.Query, names: Sequence[str], path: Path, form: FileFormat) -> None:
        """Write a result to one new local file, with its columns called `names`."""

    def export(self, relation: str, keys: Sequence[str], path: Path) -> None:
        """Write a source to Parquet, in one statement, for another engine to read."""
        self.write(select(*keys, source=relation), keys, path, "parquet")

    def grouping_sets(self, rows: int) -> int:
        """How many grouping sets, of one attribute each, a query on so many rows may have."""
        return GROUPING_SETS

    def _stacked(self, relation: str, items: Sequence[Node]) -> exp.Query:
        """A row of `position` and `value` for each row of a relation and each of `items`."""
        parts = (
            select(named(n, "position"), named(item, "value"), source=relation)
            for n, item in enumerate(items)
        )
        return union_all([*parts])

    def _holding(self, native: Any, loan: Loan) -> Any:
        """Make a native object, and any derived from it, refer to `loan` if it needs the engine."""
        return native

    def _explain(self, error: BaseException) -> BaseException:
        """What to raise for one of `failures`."""
        return self._refusal(first_line(error))

    def _refusal(self, reason: str) -> EngineError:
        return EngineError(f"{self.name} failed: {reason}", reason=reason)

    # What every engine shares.

    @property
    def own_dialect(self) -> str | None:
        """The dialect whose types and literals it has; None if it only borrows one."""
        return self.dialect if self.dialect == self.printed_dialect else None

    def count(self, source: str | Node) -> int:
        """The number of rows of a relation or a query."""
        [(n,)] = self.rows(select(count(), source=source))
        return int(n)

    def rows_once(self, query: exp.Query) -> list[tuple[Any, ...]]:
        """`rows`, for a query on the source that one analysis may ask several times."""
        if not self.analysing:
            return self.rows(query)
        if (text := query.sql()) not in self._known:
            self._known[text] = self.rows(query)
        return self._known[text]

    def any(self, source: str | Node, where: Node | None = None) -> bool:
        """Whether a relation or a query has a row that meets the condition."""
        return bool(self.rows(select(1, source=source, where=where, limit=1)))

    def view(self, query: exp.Query) -> str:
        """Name a query without running it."""
        name = self.new_relation()
        if self.follows_source and not self.analysing:
            self._followed[name] = query.copy()
        with self.demand.defining(name, query):
            self._create(name, query, stored=False)
        return name

    def materialise(self, query: exp.Query) -> str:
        """Run a query, and keep its result in the engine."""
        name = self.new_relation()
        self._create(name, query, stored=True)
        return name

    def distinct_values(self, relation: str, items: Sequence[Node]) -> str:
        """Store the distinct values of some expressions of one type, as `position` and `value`."""
        if len(items) > 1:
            keys = "position", "value"
            return self.materialise(
                select(*keys, source=self._stacked(relation, items), group=keys)
            )
        values = select(named(items[0], "value"), source=relation)
        distinct = select("value", source=values, group=["value"])
        return self.materialise(select(named(0, "position"), "value", source=distinct))

    def new_relation(self) -> str:
        """A fresh name, which `_drop` will be called with."""
        self._relations.append(next(self._names))
        return self._relations[-1]

    def new_file(self, suffix: str = ".parquet") -> Path:
        """A fresh path in the scratch folder."""
        return self.scratch / f"staged-{os.urandom(4).hex()}{suffix}"

    def drop(self, name: str) -> None:
        with suppress(RoughSQLError):  # a lost connection has dropped it already
            self._drop(name)
        self._followed.pop(name, None)
        if file := self.owned_files.pop(name, None):
            file.unlink(missing_ok=True)
        self._relations.remove(name)

    def _drop_all_but(self, kept: set[str]) -> None:
        def drop_rest() -> None:
            for name in reversed([name for name in self._relations if name not in kept]):
                self.drop(name)

        despite_interrupts(drop_rest)

    def follow(self, query: exp.Query, copy: Callable[[], str | None]) -> str:
        """Name the query of a source that may not give the same rows twice.

        Each analysis first calls `copy`, and reads the relation that it returns in place of the
        query. None means that the query is steady for now.
        """
        if not self.analysing:  # otherwise it is gone before the next analysis
            self._copy_source = copy
        return self.view(query)

    @property
    def follows_source(self) -> bool:
        return self._copy_source is not None

    @contextmanager
    def analysis(self) -> Iterator[None]:
        """The scope of one answer. It sees one version of the source, and nothing outlives it."""
        self._require_open()
        with ExitStack() as scope:
            outermost = not self.analysing
            scope.callback(setattr, self, "analysing", self.analysing)
            scope.callback(self._drop_all_but, set(self._relations))
            self.analysing = True
            if outermost:
                scope.callback(self._known.clear)
            if outermost and self._copy_source and (copy := self._copy_source()):
                source, query = next(iter(self._followed.items()))
                scope.callback(despite_interrupts, self._restore_views)
                self._redefine(self._followed | {source: select(*query.named_selects, source=copy)})
            yield

    def _redefine(self, views: dict[str, exp.Query]) -> None:
        """Some engines bind a view when it is made, so those above the source are made again."""
        for name, query in views.items():
            self._drop(name)
            self._create(name, query.copy(), stored=False)

    def _restore_views(self) -> None:
        with suppress(RoughSQLError):  # the connection or transaction has failed, and said so
            self._redefine(self._followed)

    def sql(self, tree: Node) -> str:
        """Spell a tree for this engine. The tree is used up."""
        for call in list(tree.find_all(exp.Anonymous)):
            if call.name == FINGERPRINT:
                call.replace(self._hash(call.expressions))
        return self._spell(tree)

    def _spell(self, tree: Node) -> str:
        """An engine in which a tree would mean something else rewrites it here."""
        return Dialect.get_or_raise(self.dialect).generate(tree, copy=False)

    @contextmanager
    def running(self, sql: str) -> Iterator[None]:
        """Log a query and its time, and turn the driver's failures into ours."""
        self._require_open()
        start = time.perf_counter()
        try:
            yield
        except self.failures as error:
            explained = self._explain(error)
            if isinstance(explained, EngineError):
                explained.sql = sql
            raise explained from None
        finally:
            log.debug("%.3f s  %s", time.perf_counter() - start, sql)

    @cached_property
    def scratch(self) -> Path:
        """A private folder for spills and staged files."""
        try:
            return self.cleanup.enter_context(private_folder(self.resources.temp_directory))
        except OSError as error:
            raise EngineError(f"Cannot make a temporary folder: {error}") from None

    @contextmanager
    def closed_on_failure(self) -> Iterator[None]:
        """For the time until someone else owns the engine."""
        try:
            yield
        except BaseException:
            self.close()
            raise

    def lend(self, query: exp.Query, names: Sequence[str]) -> Any:
        """A native object for the user, which works for as long as it lives, or until `close`."""
        native, loan = self.native(query, names), Loan()
        self._loans += 1
        weakref.finalize(loan, self._returned)
        return self._holding(native, loan)

    def _returned(self) -> None:
        self._loans -= 1
        if self._released:
            self.release()

    def release(self) -> None:
        """No table needs the engine any more. It closes once no native object does."""
        self._released = True
        if not self._loans:
            self.close()

    def close(self) -> None:
        if self.closed:
            return
        try:
            self._drop_all_but(set())
        finally:
            self.closed = True
            self._copy_source = None
            self.cleanup.close()

    def _require_open(self) -> None:
        if self.closed:
            raise RoughSQLError("The table is closed. Use it, and its row sets, inside `with`.")


def _disown() -> None:
    """In a forked child, leave the parent's engines alone.

    Even freeing one would act on the parent's files and connections, so they are never freed.
    """
    for engine in _engines:
        engine.closed = True
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(engine))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_disown)


def first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0]


def exhausted(what: Literal["memory", "disk"]) -> EngineError:
    if what == "memory":
        return EngineError(
            f"The engine ran out of memory. Raise {argument('memory_limit')}, "
            f"lower {argument('threads')}, or use fewer attributes."
        )
    return EngineError(
        "The disk is full. Free some space, or choose another spill folder with "
        f"{argument('temp_directory')}."
    )
