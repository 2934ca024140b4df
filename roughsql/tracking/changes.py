"""Applies a batch to the granules, and brings the witness counts up to date."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from sqlglot import exp

from roughsql.backends.duckdb.engine import DuckDB
from roughsql.common.progress import progress
from roughsql.tracking import granules, statements
from roughsql.tracking.batch import Batch
from roughsql.tracking.conflicts import NO_CONFLICTS, NewConflicts, in_conflict, new_conflicts
from roughsql.tracking.granules import COUNTS, HALVES, PROOFS, Layout
from roughsql.tracking.model import Settings, Standing
from roughsql.tracking.reading import refusal
from roughsql.trees.build import among, named, negated, node, select, union_all

# Counting anew is quicker than adjusting for a batch that is larger than both of these.
REBUILD_ROWS = 20_000
REBUILD_SHARE = 1 / 16  # of the tallies
SLOTS = 4_000_000  # tallies × attributes in one query of a rebuild: more takes more memory


@dataclass(frozen=True)
class Effect:
    standing: Standing  # the new figures, with the old reduct
    preserves: bool  # whether that reduct is known still to preserve
    conflicts: NewConflicts = NO_CONFLICTS


@dataclass(frozen=True)
class Change:
    engine: DuckDB
    settings: Settings
    inserted: Batch | None
    deleted: Batch | None
    is_start: bool  # the source itself, whose conflicts are not news

    @property
    def layout(self) -> Layout:
        return Layout(self.settings.width)

    def apply(self, before: Standing) -> Effect:
        size = sum(batch.stored for batch in (self.inserted, self.deleted) if batch)
        if not size:
            return Effect(before, True)
        added, gone = (batch.size if batch else 0 for batch in (self.inserted, self.deleted))
        if self.inserted and before.rows + added - gone > self.engine.max_rows:
            reason = f"the table would have more than {self.engine.max_rows:,} rows, the limit"
            raise refusal(self.inserted.source, reason)
        if not before.stored or size > max(REBUILD_ROWS, before.stored * REBUILD_SHARE):
            return self._rebuild(before)
        # This optimizer adds a range test to each scan of the fingerprints, which all pass.
        with self.engine.without_optimizer("statistics_propagation"):
            return self._adjust(before)

    def _adjust(self, before: Standing) -> Effect:
        """Recount among the changed granules and their neighbours alone."""
        engine, layout = self.engine, self.layout
        changes = engine.materialise(self._rows())
        places = engine.materialise(granules.neighbours(changes, layout.everything))
        marks = named("rowid", "home"), named(granules.is_changed(changes), "changed")
        near = engine.materialise(granules.at(places, *marks))
        old = engine.view(select(source=near, where=node("changed")))
        merged = self._merged(old, changes)
        fresh = engine.materialise(layout.labelled(merged, self.settings.beta, before.reduct))

        columns = (*layout.attributes, "label", *HALVES)
        eras = named(exp.true(), "before"), named(negated(node("changed")), "after")
        both = [
            select(*columns, *eras, source=near),
            select(*columns, exp.false(), exp.true(), source=fresh),
        ]
        around = engine.materialise(union_all(both))
        witnesses = list(before.witnesses)
        self._recount(witnesses, around, layout.everything)
        [gone], [come] = (engine.rows(granules.census(tallies)) for tallies in (old, fresh))
        figures = before.stored, before.rows, before.positive
        stored, rows, positive = (n - x + y for n, x, y in zip(figures, gone, come, strict=True))
        conflicts = NO_CONFLICTS
        if come[1] > come[2]:  # more rows than positive ones
            conflicts = self._conflicts(engine.view(in_conflict(layout, old)), fresh, merged)

        if gone[0]:
            engine.execute(statements.delete(COUNTS, among("rowid", select("home", source=old))))
            lost = among("granule", layout.difference(old, fresh))
            unproven = among("attribute", select("attribute", source=PROOFS, where=lost))
            engine.execute(statements.delete(PROOFS, unproven))
        engine.execute(statements.insert(COUNTS, select(source=fresh)))
        after = replace(before, witnesses=witnesses, stored=stored, rows=rows, positive=positive)
        # Only a granule that is new, or has a new label, can break the reduct.
        if not come[0] or not engine.any(layout.difference(fresh, old)):
            return Effect(after, True, conflicts)
        # Stored first: as a subquery of unknown size, it can make DuckDB hash all of `counts`.
        doubtful = engine.materialise(granules.mixed_reduct_classes(fresh))
        broken = engine.any(doubtful) and engine.rows(layout.conflict(doubtful, before.reduct))
        return Effect(after, not broken, conflicts)

    def _rebuild(self, before: Standing) -> Effect:
        engine, layout = self.engine, self.layout
        progress.info("Counting granules")
        with engine.analysis():
            merged = self._merged(COUNTS, engine.view(self._rows()))
            earlier = engine.materialise(in_conflict(layout, COUNTS))
            tallies = layout.labelled(merged, self.settings.beta, before.reduct)
            engine.execute(statements.overwrite(COUNTS, tallies))
            conflicts = NO_CONFLICTS if self.is_start else self._conflicts(earlier, COUNTS, merged)
        engine.execute(statements.delete(PROOFS))
        witnesses = [0] * len(layout.everything)
        for n, half in enumerate(HALVES):
            progress.info("Counting witnesses, half %d of 2", n + 1)
            eras = named(exp.false(), "before"), named(exp.true(), "after")
            with engine.analysis():
                mixed = engine.materialise(granules.mixed_half(half).select(*eras, copy=False))
                size = engine.count(mixed)
                others, step = layout.everything[1 - n :: 2], max(1, SLOTS // max(1, size))
                for start in range(0, len(others) if size else 0, step):
                    self._recount(witnesses, mixed, others[start : start + step])
        [(stored, rows, positive)] = engine.rows(granules.census(COUNTS))
        after = replace(before, witnesses=witnesses, stored=stored, rows=rows, positive=positive)
        return Effect(after, False, conflicts)

    def _conflicts(self, earlier: str, tallies: str, merged: str) -> NewConflicts:
        now = self.engine.view(in_conflict(self.layout, tallies))
        return new_conflicts(self.engine, self.settings, earlier, now, merged)

    def _rows(self) -> exp.Select:
        """The batch's rows, as `Layout.merged` takes them."""
        signed = (self.inserted, 1, 0), (self.deleted, -1, -1)
        parts = [
            batch.coded(named(batch.copies(n), "n"), named(batch.copies(kept), "kept"))
            for batch, n, kept in signed
            if batch
        ]
        return self.layout.with_halves(union_all(parts))

    def _merged(self, stored: str, changes: str) -> str:
        merged = self.engine.materialise(self.layout.merged(stored, changes))
        if self.deleted and self.engine.rows(self.layout.overdrawn(merged).limit(1, copy=False)):
            reason = "it deletes a row that is not in the table, or more copies than there are"
            rows = self.deleted.originals(self.layout.overdrawn(merged))
            raise refusal(self.deleted.source, reason, rows)
        return merged

    def _recount(self, witnesses: list[int], tallies: str, attributes: Sequence[int]) -> None:
        suspects = self.engine.materialise(granules.suspects(tallies, attributes))
        if self.engine.any(suspects):
            for a, pairs in self.engine.rows(self.layout.witnesses(tallies, suspects)):
                witnesses[a] += pairs
        self.engine.drop(suspects)
