"""Whether a column of text can be put in order, and by which of the notations.

Python sees a few values, to pick the notations worth trying. The engine tries them on all.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import filterfalse

from sqlglot import exp

from roughsql.binning.survey import PRESENT, Misfit, Survey, batches, passing, start_of
from roughsql.columns import notation as notations
from roughsql.columns.column import NUMBERS, Column
from roughsql.columns.notation import DateNotation, Notation, NumberNotation
from roughsql.columns.notation.base import ABSENT, PLACEHOLDERS, spelling_of
from roughsql.common.arguments import argument
from roughsql.dataset.dataset import Dataset
from roughsql.engine.source import Source
from roughsql.errors import SourceError
from roughsql.trees import build
from roughsql.trees.build import text

GLANCE = 200  # values: enough to rule out ordinary text before any pass over its column
# Up to so many distinct misfits, each outnumbered so many times by values that fit, are taken for
# slips in a column of numbers or dates. Any more, and it may be a column of codes.
FEW_MISFITS = 10
FITS_FOR_A_MISFIT = 4

# What a reader would take for a date or an amount, whether or not a notation reads it.
_NAME = "[^-0-9 ./,]{3,12}[.]?"  # of a month, in any language
_GAP = "([-./, ]{1,2}| de )"
_LOOKALIKE = "|".join(
    (
        f"(.* )?[0-9]{{1,2}}[a-z]{{0,2}}{_GAP}?{_NAME}{_GAP}?[0-9]{{2,4}}([ ,:T].*)?",
        f".*{_NAME}{_GAP}([0-9]{{1,2}}[a-z]{{0,2}}{_GAP}(.* )?)?(19|20)[0-9]{{2}}([ ,].*)?",
        "(.* )?[0-9]{1,4}[-/.][0-9]{1,2}[-/.][0-9]{1,4}([ ,T].*)?",
        "(19|20)[0-9]{2}[^0-9][0-9]{1,2}[^0-9][0-9]{1,2}[^0-9]",
        "[0-9]{1,3}:[0-9]{2}.*",
        " *[^0-9A-Za-z]{0,3}[0-9][0-9., ]*[^-0-9., ]{0,5} *",
    )
)
_ORDERS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}


@dataclass(frozen=True)
class Ordering:
    """What most values of a column of text spell. Either `notation` or `problem` is set."""

    values: int  # how many distinct ones fit
    notation: Notation | None = None
    problem: str | None = None  # a sentence for the user, with the remedy
    maybe_codes: bool = False  # so many values do not fit that it may not be ordered at all


def is_ordered(column: Column) -> bool:
    """Whether it is in order as it stands."""
    return column.kind in (*NUMBERS, "date", "timestamp") or column.iso_dates


def ordered(data: Dataset) -> tuple[Dataset, list[str]]:
    """The table with numbers and dates in place of the text attributes that spell them.

    A placeholder among them, such as `?`, becomes NULL. Codes such as 007 stay text, unless the
    user has cut them. The notes say why other columns do.
    """
    of_cuts = {column: cuts.notation for column, cuts in data.cuts.items() if cuts.notation}
    chosen = {column: of_cuts[column] for column in data.attributes if column in of_cuts}
    notes = []
    uncut = [column for column in data.attributes if column not in data.cuts]
    for column, found in orderings(data.source, uncut, PLACEHOLDERS).items():
        if found.problem and not found.maybe_codes:
            notes.append(f"{found.problem} Until then, its values count as categories.")
        elif found.notation and "code" not in found.notation.marks:
            chosen[column] = found.notation
    chosen = {c: n for c, n in chosen.items() if is_ordered(n.converted(c))}  # no times of day
    return data.with_source(converted(data.source, chosen)), notes


def orderings(
    source: Source, columns: Sequence[Column], placeholders: Sequence[str] = ()
) -> dict[Column, Ordering]:
    """Those of `columns` that are not in order as they stand, but mostly spell what is."""
    columns = [c for c in columns if (c.kind == "text" or c.is_time) and not is_ordered(c)]
    found: dict[Column, Ordering | None] = {}
    for batch in batches(source, _worth_a_survey(source, columns) if columns else ()):
        with source.engine.analysis():
            found.update(_orderings(source, batch, placeholders))
    return {column: ordering for column in columns if (ordering := found.get(column))}


def _orderings(
    source: Source, columns: Sequence[Column], placeholders: Sequence[str]
) -> Iterator[tuple[Column, Ordering | None]]:
    survey = Survey.of(source, columns, placeholders)
    met, examples = survey.placeholders_met(), survey.examples()
    by_candidates = defaultdict(list)
    for n in survey.positions:
        by_candidates[tuple(notations.candidates(examples[n]))].append(n)
    for tried, positions in by_candidates.items():
        alike = survey.among(positions)
        for n in positions:
            trial = _Trial(source, columns[n], alike, n, met[n])
            yield columns[n], trial.ordering(tried) or trial.unread()


def read_like(source: Source, column: Column, trained: Notation) -> Notation | None:
    """How to read a new source's column, which `trained` read before. None if it is numbers."""
    if isinstance(trained, NumberNotation) and column.kind in NUMBERS:
        return None
    with source.engine.analysis():
        survey = Survey.of(source, [column], trained.placeholders)
        trial = _Trial(source, column, survey, 0, survey.placeholders_met()[0])
        groups = trained.successors()
        for rivals in groups:
            size, *counts = survey.counts(0, PRESENT, *rivals)
            if fitting := [rival for rival, n in zip(rivals, counts, strict=True) if n == size]:
                found = trial.chosen(fitting, size)
                if found.problem:
                    raise SourceError(found.problem)
                return found.notation
        raise SourceError(trial.misfit(groups[0][0], "in the first table"))


def converted(source: Source, chosen: Mapping[Column, Notation]) -> Source:
    """The source, with some columns replaced by what their notations read."""
    if not chosen:
        return source
    columns = [chosen[c].converted(c) if c in chosen else c for c in source.columns]
    items = []
    for old, new in zip(source.columns, columns, strict=True):
        value = chosen[old].read(old, old.key) if old in chosen else build.column(old.key)
        is_whole = old in chosen and new.kind == "integer"
        items.append(build.named(build.bigint(value) if is_whole else value, old.key))
    view = source.engine.view(build.select(*items, source=source.relation))
    return replace(source, relation=view, columns=tuple(columns), origins={})


def _worth_a_survey(source: Source, columns: Sequence[Column]) -> list[Column]:
    """Rule out text of many values by its first rows, and that of few by its having no digit."""
    starts = (build.named(start_of(column), column.key) for column in columns)
    rows = source.engine.rows(build.select(*starts, source=source.relation, limit=GLANCE))
    seen = {c: {row[n] for row in rows if row[n] is not None} for n, c in enumerate(columns)}
    kept = [column for column in columns if not _is_ordinary_text(seen[column])]
    words = [column for column in kept if not re.search("[0-9]", "".join(seen[column]))]
    if not words:
        return kept
    digits = (exp.RegexpLike(this=spelling_of(c, c.key), expression=text("[0-9]")) for c in words)
    [counts] = source.engine.rows(build.select(*passing([*digits]), source=source.relation))
    none = {column for column, n in zip(words, counts, strict=True) if not n}
    return [column for column in kept if column not in none]


def _is_ordinary_text(seen: set[str]) -> bool:
    known = [*filterfalse(re.compile(ABSENT).fullmatch, seen)]

    def mostly(fits: Callable[[str], object]) -> bool:
        fitting = sum(map(bool, map(fits, known)))
        return len(known) - fitting <= max(FEW_MISFITS, fitting)

    return not (
        len(known) <= FEW_MISFITS
        or mostly(re.compile(_LOOKALIKE).fullmatch)
        or any(mostly(notation.fits) for notation in notations.candidates(known))
    )


@dataclass(frozen=True)
class _Trial:
    """The notations tried on one column of a survey."""

    source: Source
    column: Column
    survey: Survey
    position: int
    placeholders: Sequence[str]  # those that it holds

    def ordering(self, tried: Sequence[Notation]) -> Ordering | None:
        if not tried:
            return None
        size, *counts = self.survey.counts(self.position, PRESENT, *tried)
        most = max(counts)
        best = [notation for notation, n in zip(tried, counts, strict=True) if n == most]
        if (misfits := size - most) == 0:
            return self.chosen(best, size)
        if misfits >= most:
            return None
        few = misfits <= FEW_MISFITS and misfits * FITS_FOR_A_MISFIT <= most
        problem = self.misfit(best[0], "its others are")
        return Ordering(most, problem=problem, maybe_codes=not few)

    def unread(self) -> Ordering | None:
        """For a column that no notation reads, though most of it looks like numbers or dates."""
        size, count = self.survey.counts(self.position, PRESENT, _LOOKALIKE)
        if 2 * count <= size:
            return None
        example = self.survey.least(self.position, _LOOKALIKE)
        problem = (
            f"Column {self.column.name!r} looks like numbers or dates, such as {example!r}, "
            "but no spelling that roughsql knows fits most of its values. "
            "To cut it, convert it first."
        )
        return Ordering(count, problem=problem, maybe_codes=True)

    def chosen(self, rivals: Sequence[Notation], size: int) -> Ordering:
        """Among notations that fit every value, by what the user or the file says."""
        order = self.source.date_order
        decimal = self.source.decimal or self.column.decimal
        preferred = [
            rival
            for rival in rivals
            if (isinstance(rival, DateNotation) and rival.order == order)
            or (isinstance(rival, NumberNotation) and rival.decimal == decimal)
        ]
        first, *others = preferred or rivals
        probes = first.probes
        counts = self.survey.counts(self.position, *probes.values())
        marks = (mark for mark, n in zip(probes, counts, strict=True) if n)
        found = replace(first, marks=(*marks, *sorted(self.placeholders)))
        if isinstance(found, DateNotation):
            found = found.settled()
        if isinstance(found, NumberNotation):
            found = found.with_na(self.source.na)
            if others and not {".", ","} & set(found.marks):  # the rivals read it alike
                return Ordering(size, replace(found, decimal=None))
        return Ordering(size, problem=self._ambiguity(rivals)) if others else Ordering(size, found)

    def misfit(self, notation: Notation, others: str) -> str:
        value = self.survey.least(self.position, Misfit(notation))
        noun = "number" if isinstance(notation, NumberNotation) else "date or time"
        return (
            f"Column {self.column.name!r} holds {value!r}, which is no {noun} spelled as "
            f"{others}. Correct it or, if it marks a missing value, pass {argument('na', value)}."
        )

    def _ambiguity(self, rivals: Sequence[Notation]) -> str:
        example = self.survey.least(self.position, ".*[0-9][-/., ][0-9A-Za-z].*")
        start = f"Column {self.column.name!r} is ambiguous: {example!r}"
        if orders := [rival.order for rival in rivals if isinstance(rival, DateNotation)]:
            return (
                f"{start} could be {' or '.join(_ORDERS[order] for order in orders)}. Say which "
                f"with {' or '.join(argument('date_order', order) for order in orders)}."
            )
        return (
            f"{start} could have a decimal mark or a thousands mark. Name the decimal mark with "
            f"{argument('decimal', '.')} or {argument('decimal', ',')}."
        )
