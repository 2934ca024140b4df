"""`roughsql.track`: reads a table once, into a new state."""

from __future__ import annotations

from fractions import Fraction
from typing import Any, Unpack

from roughsql.backends import inputs_of, open_in
from roughsql.common.arguments import argument
from roughsql.common.options import Names, Number, Roles, drops_incomplete, precision
from roughsql.common.source_options import (
    ResourceOptions,
    SourceOptions,
    picked,
    takes,
)
from roughsql.dataset.dataset import Dataset
from roughsql.errors import OptionError
from roughsql.files.options import ReadOptions
from roughsql.tracking.applying import applied
from roughsql.tracking.model import Field, Settings
from roughsql.tracking.store import PathLike
from roughsql.tracking.tracker import Tracker


@takes(SourceOptions)
def track(
    source: Any,
    decision: Names,
    *,
    state: PathLike,
    beta: Number = 1,
    overwrite: bool = False,
    attributes: Names | None = None,
    exclude: Names = (),
    weight: str | None = None,
    bins: Any = None,
    missing: str = "value",
    **options: Unpack[SourceOptions],
) -> Tracker:
    """Start to track a table. The source is never read again.

    The columns' roles, `beta`, `na`, `missing` and the cuts hold for every batch.

    Args:
        source: Anything that `roughsql.table` opens.
        decision: The column to explain. Several count as one, their tuple.
        state: The file to keep the state in.
        beta: The precision: above 0.5, up to 1.
        overwrite: Replace the file if it exists.
        attributes: The columns to explain it by. Default: all others.
        exclude: Columns to leave out, such as identifiers.
        weight: A column of whole numbers: how many rows each row inserts or deletes.
        bins: How to cut numbers and dates, as in `roughsql.table`.
        missing: "value" treats NULL as a value; "drop" leaves out each row that has one.
        {options}

    >>> tracker = roughsql.track("loans.csv", "default", exclude=["id"], state="loans.core")
    >>> tracker.insert("new.csv").entered
    ('region',)
    """
    if missing == "any":
        raise OptionError(
            f"A tracker keeps counts of equal rows, so it cannot take {argument('missing', 'any')}."
        )
    drops, roles = drops_incomplete(missing), Roles.of(decision, attributes, exclude, weight)
    level, reading = precision(beta), ReadOptions.of(options, expected=roles.names)
    engine, connection = options.get("engine"), options.get("connection")
    tracker = Tracker(state, **picked(options, ResourceOptions))
    inputs_of(source, engine, connection).protect(tracker.path, overwrite=True)

    with tracker._file.created(overwrite) as store, store.engine.analysis():
        opened = open_in(store.engine, source, reading, engine, connection)
        opened.inputs.protect(tracker.path, overwrite=True)
        with opened.unchanged():
            data = Dataset.of(opened, roles)
            data.require_decision()
            if bins is not None:
                from roughsql.binning import discretise

                data = discretise(data.without_incomplete_rows() if drops else data, bins)
            store.create(_settings(data, level, missing))
            tracker.notes = applied(store, data.source, None, batches=0).notes
    return tracker


def _settings(data: Dataset, beta: Fraction, missing: str) -> Settings:
    used = (*data.attributes, *data.decisions)
    return Settings(
        fields=tuple(Field(column.name, cuts=data.cuts.get(column)) for column in used),
        ignored=tuple(column.name for column in data.source.columns if column not in used),
        beta=beta,
        na=data.source.na,
        missing=missing,
        decisions=len(data.decisions),
        weight=data.weight.name if data.weight else None,
    ).versioned()
