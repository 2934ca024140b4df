"""DuckDB, on a connection of our own or on the user's."""

from __future__ import annotations

import os
import shutil
import weakref
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

import duckdb
from duckdb.sqltypes import DuckDBPyType
from sqlglot import exp

from roughsql.backends.duckdb import exports, values
from roughsql.engine.interface import Engine, FileFormat, exhausted
from roughsql.engine.names import sql_names
from roughsql.engine.resources import Resources
from roughsql.engine.worker import awaited
from roughsql.errors import RoughSQLError
from roughsql.files.scratch import despite_interrupts
from roughsql.trees import build
from roughsql.trees.build import Node

if TYPE_CHECKING:
    import polars as pl
    from numpy.typing import NDArray

T = TypeVar("T")

WIDE = 300  # columns; beyond, a query takes longer to plan than a small table takes to read
LONG_QUERY = 50_000  # characters: one over thousands of columns, which leaves much memory idle


class DuckDB(Engine):
    name = "DuckDB"
    dialect = printed_dialect = "duckdb"
    failures = (duckdb.Error, RuntimeError)
    prefers_joins = True  # they take half the time
    max_stacked = Engine.max_columns

    def __init__(
        self, resources: Resources, connection: duckdb.DuckDBPyConnection | None = None
    ) -> None:
        super().__init__(resources)
        self._tables: set[str] = set()
        self._disabled: tuple[str, ...] = ()
        self._owned = connection is None
        self._lent = False
        self._worker = ThreadPoolExecutor(1)
        self.cleanup.callback(self._worker.shutdown, wait=False)
        if connection is None:
            connection = duckdb.connect(config=self._settings())
            self.cleanup.callback(_disconnect, weakref.ref(connection), os.getpid())
            connection.execute("SET enable_progress_bar = false; SET parquet_metadata_cache = true")
        else:
            resources.refuse("your own DuckDB connection", "Configure the connection instead.")
        self.connection = connection

    def _settings(self) -> dict[str, Any]:
        settings: dict[str, Any] = {
            "temp_directory": str(self.scratch / "spill"),
            "preserve_insertion_order": False,
            "python_enable_replacements": False,
            "async_threads": 0,  # on local files, they only compete with the workers
        }
        if self.resources.memory_bytes:
            settings["memory_limit"] = f"{self.resources.memory_bytes}B"
        if self.resources.threads:
            settings["threads"] = self.resources.threads
        return settings

    def lazy(self, sql: str) -> duckdb.DuckDBPyRelation:
        """Bind a SELECT; any other statement runs at once. Call it inside `running`."""
        return self.connection.sql(sql)

    def run(self, statement: Node, fetch: Callable[[duckdb.DuckDBPyRelation], T]) -> T:
        return self._awaited(statement, lambda sql: fetch(self.lazy(sql)))

    def _awaited(self, statement: Node, work: Callable[[str], T]) -> T:
        """Run in a second thread, and wait: DuckDB itself notices Ctrl-C only between tasks."""
        self._require_open()
        self.demand.meet(statement)
        sql = self.sql(statement)
        with self.running(sql):
            outcome = self._worker.submit(work, sql)

            def stop() -> None:
                while not outcome.done():
                    self.connection.interrupt()
                    wait([outcome], timeout=0.05)

            result = awaited(outcome, stop)
            if self._owned and len(sql) > LONG_QUERY:
                self._give_back_memory()
            return result

    def _give_back_memory(self) -> None:
        """DuckDB keeps what a query has freed, 30 kB a column, until its limit is set again."""
        limit = self.resources.memory_bytes
        self.lazy(f"SET memory_limit = '{limit}B'" if limit else "RESET memory_limit")

    def describe(self, rows: Node) -> list[tuple[str, DuckDBPyType]]:
        """The names and types of a table or query, which is not run."""
        text = self.sql(build.select(source=rows.copy()))
        with self.running(text):
            bound = self.lazy(text)
            return list(zip(bound.columns, bound.types, strict=True))

    @contextmanager
    def analysis(self) -> Iterator[None]:
        """Others may write to a user's database, so work there runs in one transaction."""
        begins = not (self._owned or self.analysing or self._in_transaction())
        try:
            if begins:
                self.execute(exp.Transaction())
            with super().analysis():
                yield
        finally:
            if begins:
                despite_interrupts(self._end_transaction)

    def _end_transaction(self) -> None:
        """Not a rollback, which would also undo what others did on the connection meanwhile."""
        with suppress(RoughSQLError), self.running("COMMIT"):
            self.lazy("COMMIT")

    def register(self, rows: object) -> str:
        """Name a relation or an Arrow table."""
        name = self.new_relation()
        with self.running(f"-- register {name}"):
            cast("Any", self.connection).register(name, rows)
        return name

    def _in_transaction(self) -> bool:
        """Asking with BEGIN would abort the user's transaction. Outside one, each id is new."""
        query = exp.Select(expressions=[build.call("TXID_CURRENT")])
        return self.rows(query.copy()) == self.rows(query)

    def execute(self, statement: Node) -> None:
        self.run(statement, lambda result: None)

    def _hash(self, columns: list[Node]) -> Node:
        return build.call("HASH", *columns)

    def _stacked(self, relation: str, items: Sequence[Node]) -> exp.Query:
        # With the list spelled inside UNNEST, planning is quadratic in its length.
        lists = build.select(build.named(exp.Array(expressions=[*items]), "items"), source=relation)
        return build.select(
            build.named(build.call("UNNEST", build.call("RANGE", len(items))), "position"),
            build.named(build.call("UNNEST", "items"), "value"),
            source=lists,
        )

    def _create(self, name: str, query: exp.Query, *, stored: bool) -> None:
        if stored:
            self._tables.add(name)
        create = exp.Create(
            this=build.table(name),
            kind="TABLE" if stored else "VIEW",
            expression=query,
            properties=exp.Properties(expressions=[exp.TemporaryProperty()]),
        )
        with self._planned_briefly() if len(query.selects) > WIDE else nullcontext():
            self.execute(create)

    def _drop(self, name: str) -> None:
        kind = "TABLE" if name in self._tables else "VIEW"
        sql = self.sql(exp.Drop(tables=[build.table(name)], kind=kind, exists=True))
        with self.running(sql):  # not `run`: this also happens on exit, when threads are gone
            self.lazy(sql)
        self._tables.discard(name)

    def rows(self, query: exp.Query) -> list[tuple[Any, ...]]:
        self._require_open()
        # A relation is bound twice. But `execute` would discard a result that a user has pending.
        start = self.connection.execute if self._owned else self.lazy
        return self._awaited(query, lambda sql: start(sql).fetchall())

    def arrays(self, query: exp.Query) -> list[NDArray[Any]]:
        with self._planned_briefly():
            return self.run(query, values.to_arrays)

    def values(self, query: exp.Query) -> list[tuple[Any, ...]]:
        return self.run(query, values.to_rows)

    def _planned_briefly(self) -> AbstractContextManager[None]:
        """Narrowing each column's type costs a small or wide result more than it saves."""
        return self.without_optimizer("compressed_materialization")

    @contextmanager
    def without_optimizer(self, name: str) -> Iterator[None]:
        """A user's own connection keeps its settings."""
        self._require_open()
        before = self._disabled
        self._disable(*before, name)
        try:
            yield
        finally:
            with suppress(duckdb.Error):  # a transaction has failed, and that is the news
                self._disable(*before)

    def _disable(self, *optimizers: str) -> None:
        self._disabled = optimizers
        if self._owned:
            self.lazy(f"SET disabled_optimizers = '{','.join(optimizers)}'")

    def native(self, query: exp.Query, names: Sequence[str]) -> duckdb.DuckDBPyRelation:
        self._require_open()
        self.demand.meet(query)
        sql = self.sql(build.renamed(query, names))
        with self.running(sql):
            return self.lazy(sql)

    def lend(self, query: exp.Query, names: Sequence[str]) -> duckdb.DuckDBPyRelation:
        self._lent = True
        return self.native(query, names)

    def release(self) -> None:
        """A relation cannot hold a loan, but it holds its connection: let go, and end with that."""
        if self.closed or not self._lent:
            self.close()
            return
        self.closed, self._copy_source = True, None
        self._worker.shutdown(wait=False)
        weakref.finalize(self.connection, self.cleanup.close)
        del self.connection

    def export(self, relation: str, keys: Sequence[str], path: Path) -> None:
        from roughsql.backends.duckdb.columns import portable

        items = [portable(key, dtype) for key, dtype in self.describe(build.table(relation))]
        if relation in self.owned_files and all(isinstance(i, exp.Column) for i in items):
            shutil.move(self.owned_files.pop(relation), path)  # it is that Parquet file already
        else:
            query = build.select(*map(build.named, items, keys), source=relation)
            self.write(query, keys, path, "parquet")

    def to_polars(self, query: exp.Query, names: Sequence[str]) -> pl.DataFrame:
        import polars as pl

        # A LIMIT may pick other rows each time, so the types must suit them all.
        unlimited = self.sql(query.limit(exp.Null())) if query.args.get("limit") else None

        def fetch(rows: duckdb.DuckDBPyRelation) -> Any:
            fit = exports.fitting(self.lazy(unlimited) if unlimited else rows)
            return exports.to_arrow(rows, fit, rows.columns).read_all()

        frame = pl.DataFrame(self.run(query, fetch))
        frame.columns = list(names)
        return frame

    def write(self, query: exp.Query, names: Sequence[str], path: Path, form: FileFormat) -> None:
        if form == "parquet":
            self.run(query, lambda rows: exports.to_parquet(rows, names, path))
        elif sql_names(names) == list(names):
            self.run(
                build.renamed(query, names), lambda rows: rows.write_csv(str(path), header=True)
            )
        else:
            # DuckDB would rename `A` beside `a`, so Polars puts the names on.
            from roughsql.backends.polars.engine import rename_file

            positional = path.with_name(path.name + ".positional")
            self.write(query, query.named_selects, positional, "parquet")
            rename_file(positional, names, path, form)

    def sql(self, tree: Node) -> str:
        for clause in reversed(list(tree.find_all(exp.Ordered, exp.Group))):
            if isinstance(clause, exp.Ordered):
                clause.replace(self._spelled_out(clause))
            elif len(keys := clause.expressions) > WIDE and all(map(_is_column, keys)):
                # `(a, b)` means the same as `a, b`, which DuckDB parses in quadratic time.
                clause.set("expressions", [exp.Tuple(expressions=keys)])
        return super().sql(tree)

    def _spelled_out(self, key: exp.Ordered) -> Node:
        """sqlglot leaves out what it takes for the default order, but a user can change that."""
        direction = "DESC" if key.args.get("desc") else "ASC"
        nulls = "FIRST" if key.args.get("nulls_first") else "LAST"
        term = super().sql(exp.Paren(this=key.this))[1:-1]
        return exp.Var(this=f"{term} {direction} NULLS {nulls}")

    def _explain(self, error: BaseException) -> BaseException:
        if isinstance(error, duckdb.InterruptException) or str(error) == "Query interrupted":
            return KeyboardInterrupt()
        if "No space left" in str(error) or "max_temp_directory_size" in str(error):
            return exhausted("disk")
        if isinstance(error, duckdb.OutOfMemoryException):
            return exhausted("memory")
        return super()._explain(error)


def _is_column(key: Node) -> bool:
    return isinstance(key, exp.Column)


def _disconnect(reference: weakref.ref[duckdb.DuckDBPyConnection], opener: int) -> None:
    if (connection := reference()) and os.getpid() == opener:
        connection.close()
