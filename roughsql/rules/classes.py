"""A table's classes with their decision counts, coded the same way whatever the engine."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlglot import exp

from roughsql.columns.column import Column
from roughsql.common.arguments import argument, call
from roughsql.dataset.dataset import Dataset
from roughsql.errors import RoughSQLError, SourceError
from roughsql.search.encoding import in_order
from roughsql.theory import fingerprints
from roughsql.theory.chain import Chain
from roughsql.theory.tallies import decision_counts
from roughsql.trees import build

# What may come into Python. A class counts once for each decision in it.
MAX_CLASSES = 2_000_000
MAX_VALUES = 50_000_000  # classes × attributes
MAX_KEY_CLASSES = 600_000  # where the attributes are nearly a key, which takes the most rules
NEAR_KEY = 0.9  # classes for each row
MAX_CHARACTERS = 200_000_000  # of the classes' text, which Python holds several times over

Coded = tuple[list[Any], NDArray[np.int32]]  # a column's values, and each tally's code


def fewer_rules() -> str:
    """What to do about a table that would take too many rules."""
    return (
        f"{call('explain')} finds a few short rules for noisy data. For exact ones, name fewer "
        f"columns with {argument('attributes')}, or cut numbers with {argument('bins', 4)}."
    )


@dataclass(frozen=True)
class Classes:
    """Values are in ascending order, and so are fetched classes.

    A tally is a class's rows with one decision.
    """

    values: Sequence[Sequence[Any]]  # by attribute and code
    bins: Sequence[int]  # by attribute: how many of its first codes are intervals
    codes: NDArray[np.int32]  # attribute × class
    decisions: Sequence[Any]  # by code
    tally_class: NDArray[np.intp]
    tally_decision: NDArray[np.int32]
    tally_size: NDArray[np.int64]

    def __len__(self) -> int:
        return int(self.codes.shape[1])

    def shuffled(self) -> "Classes":
        """In an order that looks random, and is the same on every machine."""
        order = np.random.RandomState(0).permutation(len(self))  # a stream that NumPy has frozen
        places = np.empty_like(order)
        places[order] = np.arange(len(self))
        codes = self.codes.take(order, axis=1)
        return replace(self, codes=codes, tally_class=places[self.tally_class])

    def sizes(self, decision: int | None = None) -> NDArray[np.int64]:
        """The rows of each class: all, or those with one decision."""
        tallies = slice(None) if decision is None else self.tally_decision == decision
        sums = np.bincount(self.tally_class[tallies], self.tally_size[tallies], len(self))
        return sums.astype(np.int64)

    def totals(self, within: NDArray[np.bool_] | None = None) -> NDArray[np.int64]:
        """The rows of each decision: all, or those in some classes."""
        tallies = slice(None) if within is None else within[self.tally_class]
        sums = np.bincount(
            self.tally_decision[tallies], self.tally_size[tallies], len(self.decisions)
        )
        return sums.astype(np.int64)

    def majorities(self) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
        """Each class's commonest decision, and its rows. A tie goes to the table's commoner."""
        overall = self.totals()[self.tally_decision]
        order = np.lexsort([-overall, -self.tally_size, self.tally_class])
        first = order[np.searchsorted(self.tally_class[order], np.arange(len(self)))]
        return self.tally_decision[first], self.tally_size[first]


def fetch(data: Dataset, attributes: Sequence[Column]) -> Classes:
    engine, rows = data.engine, data.rows(attributes)
    with engine.analysis():
        counts = engine.materialise(decision_counts(Chain(rows), rows.attributes))
        [(tallies, size)] = engine.rows(fingerprints.tally(counts))
        _require_few(tallies, size, len(attributes))
        _require_short(data, [*attributes, *data.decisions], counts)
        query = build.select(*rows.attributes, *rows.decisions, "n", source=counts)
        *arrays, sizes = engine.arrays(query)
    columns = [*attributes, *data.decisions]
    coded = [_coded(data, *pair) for pair in zip(columns, arrays, strict=True)]
    if len(data.decisions) > 1:
        coded[len(attributes) :] = [_as_tuples(coded[len(attributes) :])]
    *by_attribute, (decisions, decided) = coded
    words = _packed(by_attribute, len(decided))
    order = np.lexsort([decided, *words[::-1]])
    starts = np.append(True, np.diff(words.take(order, axis=1)).any(axis=0))
    firsts = order[starts]
    codes = np.empty((len(attributes), len(firsts)), np.int32)
    for row, (_, column) in zip(codes, by_attribute, strict=True):
        row[:] = column[firsts]
    return Classes(
        values=[values for values, _ in by_attribute],
        bins=[len(data.cuts[c].labels) if c in data.cuts else 0 for c in attributes],
        codes=codes,
        decisions=decisions,
        tally_class=np.cumsum(starts) - 1,
        tally_decision=decided[order],
        tally_size=np.asarray(sizes, np.int64)[order],
    )


def _packed(columns: Sequence[Coded], size: int) -> NDArray[np.int64]:
    """The columns' codes as the digits of a few numbers, which sort alike and much more quickly."""
    words, span = [np.zeros(size, np.int64)], 1
    for values, codes in columns:
        if (span := span * len(values)) >= 2**63:
            words.append(np.zeros(size, np.int64))
            span = len(values)
        words[-1] *= len(values)
        words[-1] += codes
    return np.array(words)


def _as_tuples(decisions: Sequence[Coded]) -> Coded:
    """Several decisions as one, whose values are the tuples that occur."""
    found, places = np.unique([codes for _, codes in decisions], axis=1, return_inverse=True)
    columns = (
        [values[code] for code in codes]
        for (values, _), codes in zip(decisions, found.tolist(), strict=True)
    )
    return list(zip(*columns, strict=True)), places.reshape(-1).astype(np.int32)


def _require_few(tallies: int, rows: int, attributes: int) -> None:
    if not tallies:
        raise SourceError("The table has no rows.")
    near_key = tallies >= NEAR_KEY * rows
    limit = min(MAX_KEY_CLASSES if near_key else MAX_CLASSES, MAX_VALUES // max(1, attributes))
    if tallies > limit:
        raise RoughSQLError(
            f"The attributes {'are nearly a key: they ' * near_key}split {rows:,} rows into "
            f"{tallies:,} groups, and rules are drawn from at most {limit:,}. {fewer_rules()}"
        )


def _require_short(data: Dataset, columns: Sequence[Column], counts: str) -> None:
    texts = [column for column in columns if column.kind == "text"]
    if not texts:
        return
    lengths = (build.total(build.bigint(exp.Length(this=build.column(data.key(c))))) for c in texts)
    named = (build.named(length, f"n_{n}") for n, length in enumerate(lengths))
    [found] = data.engine.rows(build.select(*named, source=counts))
    characters = [n or 0 for n in found]
    if sum(characters) > MAX_CHARACTERS:
        longest = texts[characters.index(max(characters))]
        raise RoughSQLError(
            f"The classes hold {sum(characters):,} characters of text, and rules are drawn from at "
            f"most {MAX_CHARACTERS:,}. Leave out {longest.name!r}, which holds the most."
        )


def _coded(data: Dataset, column: Column, array: NDArray[Any]) -> Coded:
    """A column's values in order, NaN and NULL last, and each tally's place among them."""
    found, places = in_order(array)
    if column not in data.cuts:
        return [column.value(value) for value in found], places
    labels = [*data.cuts[column].labels, *(value for value in ("NaN", None) if value in found)]
    return labels, np.array([labels.index(value) for value in found], np.int32)[places]
