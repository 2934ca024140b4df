"""One batch, from its opened sources to the status that it leaves."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from roughsql.engine.source import Source
from roughsql.tracking.batch import Batch
from roughsql.tracking.changes import Change
from roughsql.tracking.model import Settings, Standing
from roughsql.tracking.repair import repaired
from roughsql.tracking.results import Status
from roughsql.tracking.store import Store


def applied(store: Store, insert: Source | None, delete: Source | None, *, batches: int) -> Status:
    """Change the state. `batches` counts this one too, and is 0 for the table that starts it."""
    settings, before = store.read()
    inserted = deleted = None
    if delete:
        deleted, settings = Batch.of(store.engine, delete, settings)
    if insert:
        inserted, settings = Batch.of(store.engine, insert, settings)
    effect = Change(store.engine, settings, inserted, deleted, is_start=not batches).apply(before)
    reduct, broken = repaired(store.engine, settings, effect.standing, preserves=effect.preserves)
    after = replace(effect.standing, reduct=reduct, batches=batches)
    store.write(settings, after)

    was, now = status_of(settings, before), status_of(settings, after)
    notes = [note for source in (insert, delete) if source for note in source.notes]
    if dropped := sum(batch.dropped for batch in (inserted, deleted) if batch):
        notes.append(f"Rows with a missing value are left out: {dropped:,}.")
    return replace(
        now,
        inserted=inserted.size if inserted else 0,
        deleted=deleted.size if deleted else 0,
        applied=True,
        gamma_before=was.gamma,
        new_conflicts=effect.conflicts.rows,
        examples=effect.conflicts.examples,
        entered=_besides(now.core, was.core),
        left=_besides(was.core, now.core),
        reduct_broken=broken,
        reduct_added=_besides(now.reduct, was.reduct),
        reduct_dropped=_besides(was.reduct, now.reduct),
        notes=tuple(notes),
    )


def status_of(settings: Settings, standing: Standing) -> Status:
    names = [field.name for field in settings.fields]
    return Status(
        decision=names[-1] if settings.decisions == 1 else tuple(names[settings.width :]),
        attributes=tuple(names[: settings.width]),
        beta=settings.beta,
        rows=standing.rows,
        positive=standing.positive,
        conflicting=standing.rows - standing.positive,
        gamma=standing.positive / standing.rows if standing.rows else None,
        core=tuple(names[a] for a in standing.core),
        witness_counts={names[a]: standing.witnesses[a] for a in standing.core},
        reduct=tuple(names[a] for a in standing.reduct),
        batches=standing.batches,
    )


def _besides(names: Iterable[str], others: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(name for name in names if name not in others)
