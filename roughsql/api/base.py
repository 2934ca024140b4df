"""What every topic of a Table shares: its handle, and the names of its columns."""

from __future__ import annotations

from typing import TYPE_CHECKING, Self

from roughsql.common.options import Decision
from roughsql.common.text import counted, shown
from roughsql.dataset.dataset import Dataset
from roughsql.dataset.handle import Handle
from roughsql.dataset.opening import Opening

if TYPE_CHECKING:
    from roughsql.columns.cuts import Cuts

LABEL_WIDTH = 200  # characters of the source, which may be a long query


class OpenTable:
    def __init__(self, handle: Handle[Dataset], opening: Opening) -> None:
        self._handle = handle
        self._opening = opening

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def __repr__(self) -> str:
        data = self._handle.view
        decisions = ", ".join(shown(column.name) for column in data.decisions)
        return (
            f"<Table {shown(data.source.label, LABEL_WIDTH)} on {data.engine.name}: "
            f"{decisions and decisions + ' by '}{counted(len(data.attributes), 'attribute')}>"
        )

    def close(self) -> None:
        """Drop every temporary table and file. A connection of your own stays open."""
        self._handle.close()

    @property
    def attributes(self) -> tuple[str, ...]:
        """The columns that the decision is judged by, in the source's order."""
        with self._handle.current() as data:
            return tuple(column.name for column in data.attributes)

    @property
    def decision(self) -> Decision:
        """The decision's name. It is a tuple for several decisions, and an empty one for none."""
        return self._handle.view.decision_name

    @property
    def weight(self) -> str | None:
        """The name of the weight column, if there is one."""
        weight = self._handle.view.weight
        return weight.name if weight else None

    @property
    def cuts(self) -> dict[str, Cuts]:
        """Where each binned column is cut."""
        with self._handle.current() as data:
            return {column.name: cuts for column, cuts in data.cuts.items()}
