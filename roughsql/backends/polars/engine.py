"""Polars: the same trees, run on lazy frames through its SQL interface."""

from __future__ import annotations

import os
import signal
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import polars as pl
from numpy.typing import NDArray
from sqlglot import exp

from roughsql.backends.polars import values
from roughsql.engine.interface import Engine, FileFormat, Loan, exhausted
from roughsql.engine.resources import Resources
from roughsql.engine.worker import awaited
from roughsql.errors import OptionError
from roughsql.trees import build
from roughsql.trees.build import FINGERPRINT, Node, Term

# Polars takes quadratic time over the branches of one CASE, and a little for each further CASE.
CASE_BRANCHES = 16
MOST_SETS = 8  # the same goes for grouping sets
FEW_FINGERPRINTS = 100_000  # up to here, a filter is quicker than a join


class Polars(Engine):
    name = "Polars"
    dialect = "postgres"
    printed_dialect = "duckdb"  # which reads the same files
    failures = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError, MemoryError)
    max_stacked = Engine.max_columns

    def __init__(self, resources: Resources) -> None:
        super().__init__(resources)
        if resources.threads and resources.threads != pl.thread_pool_size():
            raise OptionError(
                f"Polars has already started with {pl.thread_pool_size()} threads. "
                "Set POLARS_MAX_THREADS before importing it."
            )
        self._frames: dict[str, pl.LazyFrame] = {}
        # For a source of files: its frame, if the columns with these keys may not be read.
        self.without: dict[str, Callable[[Collection[str]], pl.LazyFrame]] = {}
        self._absent: dict[str, set[str]] = {}  # as each was last bound

    def register(self, frame: pl.LazyFrame) -> str:
        name = self.new_relation()
        self._frames[name] = frame
        return name

    def grouping_sets(self, rows: int) -> int:
        """Polars holds the rows of every set in memory, at about 16 bytes each."""
        return max(1, min(MOST_SETS, (self.resources.memory_bytes or 2**32) // (16 * rows)))

    def sql(self, tree: Node) -> str:
        for case in list(tree.find_all(exp.Case)):
            if len(case.args["ifs"]) > CASE_BRANCHES and not case.this:
                case.replace(_in_pieces(case))
        return super().sql(tree)

    def _hash(self, columns: list[Node]) -> Node:
        raise AssertionError("Polars' SQL has no hash: _plan computes it as an expression")

    def _hashed(self, columns: list[str]) -> pl.Expr:
        # Not a struct's hash, which is slower and tells one NaN from another.
        hashes = [pl.col(name).hash(seed) for seed, name in enumerate(columns)]
        while len(hashes) > 1:
            pairs = zip(hashes[::2], hashes[1::2], strict=False)
            hashes = [left ^ right for left, right in pairs] + hashes[len(hashes) // 2 * 2 :]
        return hashes[0]

    def _stacked(self, relation: str, items: Sequence[Node]) -> exp.Query:
        numbered = (build.named(item, str(n)) for n, item in enumerate(items))
        with self._lazy(build.select(*numbered, source=relation)) as frame:
            rows = frame.unpivot(variable_name="position", value_name="value")
            return build.select(source=self.register(rows.cast({"position": pl.Int32})))

    def _plan(self, query: Node, frames: dict[str, pl.LazyFrame]) -> pl.LazyFrame:
        """A tree as a lazy frame. Fingerprints become columns of the relation that they hash."""
        frames = dict(frames)
        if steps := query.args.get("with_"):
            for step in steps.pop().expressions:
                frames[step.alias] = self._plan(step.this, frames)
        while call := next((c for c in query.find_all(exp.Anonymous) if _is_hash(c)), None):
            owner = call.parent_select
            assert owner is not None
            source = owner.args["from_"].this
            is_table = isinstance(source, exp.Table)
            frame = frames[source.name] if is_table else self._plan(source.this, frames)
            name = next(self._names)
            hashed = self._hashed([column.name for column in call.expressions])
            if (few := self._few_fingerprints(call, frames)) is not None:
                frames[name] = frame.filter(hashed.is_in(few.implode()))
                owner.set("where", None)
            else:
                frames[name] = frame.with_columns(hashed.alias(name))
                call.replace(build.column(name))
            alias = exp.TableAlias(this=build.identifier(source.alias_or_name))
            source.replace(exp.Table(this=build.identifier(name), alias=alias))
        return pl.SQLContext(frames).execute(self.sql(query))

    def _few_fingerprints(self, call: Node, frames: dict[str, pl.LazyFrame]) -> pl.Series | None:
        """For `WHERE <call> IN (<stored fingerprints>)`, those if they are few.

        A scan that is filtered by them decodes no other rows. A join would, and it may hold
        millions of them while it decides which of its sides is the smaller.
        """
        test = call.parent
        if not (isinstance(test, exp.In) and isinstance(test.parent, exp.Where)):
            return None
        chosen = test.args["query"].this
        if not isinstance(chosen.args["from_"].this, exp.Table) or chosen.args.get("group"):
            return None
        found = collect(self._plan(chosen.copy(), frames).head(FEW_FINGERPRINTS + 1)).to_series()
        return found if len(found) <= FEW_FINGERPRINTS else None

    @contextmanager
    def _lazy(self, query: exp.Query, names: Sequence[str] = ()) -> Iterator[pl.LazyFrame]:
        with self.running(query.sql(self.dialect)), self._budget():
            self.demand.meet(query)
            self._hide_absent_columns()
            frame = self._plan(query, self._frames)
            yield renamed(frame, names)

    def _hide_absent_columns(self) -> None:
        """To count rows, Polars reads a column of its own choice, which may not be downloaded."""
        for source in self.demand.sources:
            if self._absent.get(source.relation) != source.absent:
                self._frames[source.relation] = self.without[source.relation](source.absent)
                for name, query in source.views.items():
                    if name in self._frames:
                        self._frames[name] = self._plan(query.copy(), self._frames)
                self._absent[source.relation] = set(source.absent)

    @contextmanager
    def _budget(self) -> Iterator[None]:
        """Polars takes its limits from the environment, so set them for one query only."""
        wanted = {}
        if limit := self.resources.memory_bytes:
            wanted["POLARS_OOC_MEMORY_BUDGET_MB"] = str(max(1, limit // 2 // 10**6))
        if limit or self.resources.temp_directory:
            wanted["POLARS_OOC_SPILL_DIR"] = str(self.scratch)
        before = {key: os.environ[key] for key in wanted if key in os.environ}
        os.environ.update(wanted)
        if wanted:
            pl.Config.reload_env_vars()
        try:
            yield
        finally:
            for key in wanted:
                del os.environ[key]
            os.environ.update(before)
            if wanted:
                pl.Config.reload_env_vars()

    def _create(self, name: str, query: exp.Query, *, stored: bool) -> None:
        with self._lazy(query) as frame:
            if stored and self.resources.memory_bytes:  # a collected frame cannot spill
                frame = self._on_disk(name, frame)
            elif stored:
                frame = collect(frame).lazy()
            self._frames[name] = frame

    def copy(self, query: exp.Query) -> str:
        """`materialise`, for a source: it may be larger than memory, whatever the limit."""
        name = self.new_relation()
        with self._lazy(query) as frame:
            fits = pl.Object not in frame.collect_schema().dtypes()  # in a Parquet file
            self._frames[name] = self._on_disk(name, frame) if fits else collect(frame).lazy()
        return name

    def _on_disk(self, name: str, frame: pl.LazyFrame) -> pl.LazyFrame:
        path = self.owned_files[name] = self.new_file()
        collect(frame.sink_parquet(path, compression="lz4", lazy=True))
        return pl.scan_parquet(path, glob=False, hive_partitioning=False)

    def _drop(self, name: str) -> None:
        self._frames.pop(name, None)

    def export(self, relation: str, keys: Sequence[str], path: Path) -> None:
        with self._lazy(build.select(*keys, source=relation)) as frame:
            collect(portable(frame).sink_parquet(path, compression="lz4", lazy=True))

    def _holding(self, native: pl.LazyFrame, loan: Loan) -> pl.LazyFrame:
        if "scratch" not in vars(self):  # it reads no file of ours
            return native
        return native.map_batches(
            lambda batch, loan=loan: batch,  # type: ignore[misc]
            predicate_pushdown=True,
            projection_pushdown=True,
            slice_pushdown=True,
            streamable=True,
            validate_output_schema=False,
        )

    def rows(self, query: exp.Query) -> list[tuple[Any, ...]]:
        return values.to_rows(self.to_polars(query, ()))

    def arrays(self, query: exp.Query) -> list[NDArray[Any]]:
        return values.to_arrays(self.to_polars(query, ()))

    def native(self, query: exp.Query, names: Sequence[str]) -> pl.LazyFrame:
        with self._lazy(query, names) as frame:
            return frame

    def to_polars(self, query: exp.Query, names: Sequence[str]) -> pl.DataFrame:
        with self._lazy(query, names) as frame:
            return collect(frame)

    def write(self, query: exp.Query, names: Sequence[str], path: Path, form: FileFormat) -> None:
        with self._lazy(query, names) as frame:
            sink(frame, path, form)

    def _explain(self, error: BaseException) -> BaseException:
        if "No space left" in str(error):
            return exhausted("disk")
        return exhausted("memory") if isinstance(error, MemoryError) else super()._explain(error)


def collect(frame: pl.LazyFrame) -> pl.DataFrame:
    """Run a plan in a second thread: signal handlers cannot run while Polars has this one."""
    worker = ThreadPoolExecutor(1)
    outcome = worker.submit(frame.collect, engine="streaming")

    def stop() -> None:
        # SIGINT is the only way to cancel a streaming query, whichever signal we had.
        if wait([outcome], timeout=0.05).not_done and callable(signal.getsignal(signal.SIGINT)):
            with suppress(KeyboardInterrupt):
                signal.raise_signal(signal.SIGINT)
        wait([outcome])

    try:
        return awaited(outcome, stop)
    finally:
        worker.shutdown(wait=False)


def portable(frame: pl.LazyFrame) -> pl.LazyFrame:
    """In types that Arrow and Parquet have."""
    return values.for_parquet(frame.with_columns(pl.col(pl.Object).map_elements(repr, pl.String)))


def _in_pieces(case: exp.Case) -> Node:
    """A long CASE as a COALESCE of short ones."""

    def joined(pairs: Sequence[tuple[Node, Term]], otherwise: Node) -> Node:
        starts = range(0, len(pairs), CASE_BRANCHES)
        first, *rest = (build.case(*pairs[n : n + CASE_BRANCHES]) for n in starts)
        return exp.Coalesce(this=first, expressions=[*rest, otherwise])

    pairs = [(branch.this, branch.args["true"]) for branch in case.args["ifs"]]
    if any(then.find(exp.Column) for _, then in pairs):  # any of these may turn out NULL
        return case
    found = joined(pairs, case.args.get("default") or exp.Null())
    if not any(then.find(exp.Null) for _, then in pairs):
        return found
    # COALESCE would pass over a branch that gives NULL.
    flags = [(when.copy(), int(not then.find(exp.Null))) for when, then in pairs]
    return build.case((build.op(exp.EQ, joined(flags, build.node(1)), 1), found))


def rename_file(parquet: Path, names: Sequence[str], path: Path, form: FileFormat) -> None:
    """Move a Parquet file to `path`, with its columns called `names`."""
    sink(renamed(pl.scan_parquet(parquet, glob=False), names), path, form)
    parquet.unlink()


def _is_hash(call: exp.Anonymous) -> bool:
    return call.name == FINGERPRINT


def renamed(frame: pl.LazyFrame, names: Sequence[str]) -> pl.LazyFrame:
    if not names:
        return frame
    return frame.rename(dict(zip(frame.collect_schema(), names, strict=True)))


def sink(frame: pl.LazyFrame, path: Path, form: FileFormat) -> None:
    if form == "csv":
        values.write_csv(frame, lambda rows: collect(rows.sink_csv(path, lazy=True)))
    else:
        collect(values.for_parquet(frame).sink_parquet(path, lazy=True))
