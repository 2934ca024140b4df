"""Results that say more where rows match by more than equality."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from roughsql.common.text import columns, shown
from roughsql.reducts.results import SHOWN_WIDTH, Core
from roughsql.regions.results import Check, Summary, region_lines

PRINTED_COLUMNS = 12  # of the rows in a clash
COMPARISON_WIDTH = 200  # characters of the line that says how rows are compared


@dataclass(frozen=True, repr=False)
class MatchedSummary(Summary):
    """There is no partition, so `classes` counts the rows that differ in some attribute."""

    comparison: str

    def lines(self) -> Iterable[str]:
        yield self._heading()
        if self.comparison:
            yield f"  {shown(self.comparison, COMPARISON_WIDTH)}"
        distinct = "distinct rows", self.classes
        yield from region_lines(self.rows, self.positive, self.gamma, distinct)


@dataclass(frozen=True, repr=False)
class MatchedCheck(Check):
    """Each of some `clashes` is two rows, of which the first has the lower decision."""

    clashes: Sequence[tuple[dict[str, Any], dict[str, Any]]]
    ordered: bool = field(metadata={"json": None})

    def lines(self) -> Iterable[str]:
        yield from super().lines()
        if not self.clashes:
            return
        yield ""
        if self.ordered:
            yield "In each pair, the first row is no worse, yet has the lower decision:"
        else:
            yield "In each pair, the rows match, yet their decisions differ:"
        names = list(self.clashes[0][0])
        if len(names) > PRINTED_COLUMNS:
            names[PRINTED_COLUMNS - 2 : -2] = []
        rows = (
            [str(n) * (row is pair[0]), *(shown(row[name], SHOWN_WIDTH) for name in names)]
            for n, pair in enumerate(self.clashes, 1)
            for row in pair
        )
        yield from columns(["pair", *map(shown, names)], rows, ">" + "<" * len(names))
        if len(names) < len(self.clashes[0][0]):
            yield "  The JSON has every column."


@dataclass(frozen=True, repr=False)
class MatchedCore(Core):
    """A witness's rows match in every other attribute, but need not be equal there."""

    contrast = "two rows match but for this"
