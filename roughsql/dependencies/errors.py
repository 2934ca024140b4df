"""How far a dependency is from holding: its violating rows, and its strength.

Rows that agree on a left side are *classmates*.

Any subset of the rows has no more violating rows than the table. So most dependencies are ruled
out by the sample, or by a part of the table, and only the others are counted on the whole.
"""

import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property

import numpy as np

from roughsql.dependencies import trees, tuning
from roughsql.dependencies.counters import Counters
from roughsql.dependencies.sample import Sampled
from roughsql.search.encoding import densify
from roughsql.search.hitting_sets import mask
from roughsql.search.pairs import PairJudge, Pool

STRENGTH_PLACES = 9  # beyond these, a sum of floats depends on the order of the rows


@dataclass(frozen=True)
class Fit:
    """The exact counts behind one dependency."""

    classes: int  # of its left side
    violating: int
    impurity: float  # n × (1 − p(X, a))


@dataclass(frozen=True)
class Found:
    """A dependency that holds, with its columns by position."""

    left: Collection[int]
    right: int
    violating: int
    strength: float
    redundant: int  # n − k: the values of the right side that follow from others

    def rank(self) -> tuple[object, ...]:
        return -self.strength, -self.redundant, len(self.left), sorted(self.left), self.right


class Errors:
    def __init__(self, table: Sampled, error: Fraction, copies: int = 0) -> None:
        """So many rows are mere `copies` of others, and make no dependency more telling."""
        self.table, self.engine = table, table.engine
        self._originals = table.size - copies
        self.allowed = math.floor(error * table.size)  # violating rows
        self._stricter: dict[int, int] = {}  # the same for some right sides: see `require`
        self._parts: dict[int, str] = {}  # of the table, by stride
        self._residues: dict[int, tuple[str, int] | None] = {}  # by column
        self._fits: dict[tuple[frozenset[int], int], Fit] = {}

    @cached_property
    def counters(self) -> Counters:
        return Counters.of(self.table)

    def holding(self, left: Collection[int], rights: Sequence[int]) -> list[int]:
        """Those of `rights` that `left` determines within the error."""
        if rights and not self.table.whole:
            rights = self._possible_on_the_table(left, rights)
        return self.within(rights, [fit.violating for fit in self.fits(left, rights)])

    def within(self, rights: Iterable[int], violating: Iterable[float]) -> list[int]:
        """Those of `rights` that may have so many violating rows."""
        pairs = zip(rights, violating, strict=True)
        return [a for a, rows in pairs if rows <= self._most(a)]

    def _most(self, right: int) -> int:
        return self._stricter.get(right, self.allowed)

    def possible(self, left: Collection[int], rights: Sequence[int]) -> list[int]:
        """Those of `rights` that the sample does not rule out."""
        bounds, _ = self._sampled_bounds(left, rights)
        return self.within(rights, bounds)

    def doubt(self, left: Collection[int], rights: Sequence[int]) -> float:
        """How unlikely `left` is to determine any of `rights`, from 0 to 1, by the sample."""
        bounds, paired = self._sampled_bounds(left, rights)
        return (min(bounds, default=paired) + 1) / (paired + 1)

    def fits(self, left: Collection[int], rights: Sequence[int]) -> list[Fit]:
        chosen = frozenset(left)
        if new := [a for a in rights if (chosen, a) not in self._fits]:
            found = self._in_python(left, new) if self.table.whole else self._in_engine(left, new)
            self._fits.update(((chosen, a), fit) for a, fit in zip(new, found, strict=True))
        return [self._fits[chosen, a] for a in rights]

    def measured(self, left: Collection[int], right: int) -> Found:
        [fit] = self.fits(left, [right])
        redundant = self.table.size - fit.classes
        strength = self._strength(fit, right, self.table.size)
        return Found(left, right, fit.violating, strength, redundant)

    def is_telling(self, found: Found) -> bool:
        [fit] = self.fits(found.left, [found.right])
        if fit.classes > tuning.NEAR_KEY_CLASSES * self._originals:
            return False
        return self._strength(fit, found.right, self._originals) >= tuning.TELLING_STRENGTH

    def require(self, strength: float, rights: Iterable[int]) -> None:
        """From now on, what is surely weaker than this counts as not holding.

        Violating rows never exceed the impurity, which is at most 1 − μ⁺ times that of the right
        side alone.
        """
        share = 1 - strength + 10**-STRENGTH_PLACES
        for a in rights:
            [alone] = self.fits((), [a])
            self._stricter[a] = min(self.allowed, math.floor(share * alone.impurity))

    def _strength(self, fit: Fit, right: int, rows: int) -> float:
        """μ⁺: the share of the right side's impurity that is removed, less what chance removes."""
        [alone] = self.fits((), [right])
        if fit.classes == rows or not alone.violating:
            return 0.0
        unexplained = fit.impurity / alone.impurity * (rows - 1) / (rows - fit.classes)
        return round(max(0.0, 1 - unexplained), STRENGTH_PLACES)

    def is_near_key(self, left: Collection[int]) -> bool:
        """True only if `left` surely has more classes than a telling left side may."""
        table, most = self.table, tuning.NEAR_KEY_CLASSES * self._originals
        if left and table.whole:
            return len(table.seen) - table.repeats(left) > most
        # Two estimates of the share of rows that repeat a class. That from pairs is too high where
        # some classes are large, which that from the sample's whole classes is not.
        repeats = min(table.pairs(left) / table.stored, table.repeats(left) / table.probed_rows)
        if not left or table.stored * (1 - repeats) <= most:
            return False
        table.start_pass()
        # Collisions only lower the number of fingerprints.
        source, alone = self._residue(left)
        fingerprints = trees.distinct_fingerprints(source, table.names(left))
        return alone + self.engine.count(fingerprints) > most

    def _sampled_bounds(
        self, left: Collection[int], rights: Sequence[int]
    ) -> tuple[list[int], int]:
        """Pair off classmates: how many pairs differ in each of `rights`, and how many there are.

        One row of each pair that differs is a violating row.
        """
        self.table.budget.check()
        seen = self.table.seen
        first, second = seen.paired_off(left)
        codes = seen.codes[[*left, *rights]]
        differs = codes.take(first, axis=1) != codes.take(second, axis=1)
        lighter = np.minimum(seen.sizes[first], seen.sizes[second])
        lighter *= ~differs[: len(left)].any(axis=0)  # fingerprints may collide
        return (differs[len(left) :] @ lighter).tolist(), int(lighter.sum())

    def _possible_on_the_table(self, left: Collection[int], rights: Sequence[int]) -> Sequence[int]:
        """Those of `rights` that a part of the table does not rule out, where that should pay."""
        table = self.table
        classmates = 2 * table.pairs(left) / table.stored  # of a row
        pieces = math.ceil((1 + classmates) / tuning.PIECE_ROWS)
        pairs = table.size * min(tuning.PAIRED_SHARE, classmates / 2)
        # For each right side, the violations that the table should show, over those allowed.
        differing, paired = self._sampled_bounds(left, rights)
        shown = (pairs * (n + 1) / (paired + 2) for n in differing)
        margins = [n / (self._most(a) + 1) for a, n in zip(rights, shown, strict=True)]
        easy = {a: m for a, m in zip(rights, margins, strict=True) if m >= tuning.WORTHWHILE_MARGIN}
        if easy and (stride := int(min(*easy.values(), table.stored / table.capacity))) > 1:
            left_over = self._within_bounds(left, [*easy], pieces, stride)
            rights = [a for a in rights if a in left_over or a not in easy]
        if len(rights) > tuning.MEASURED_AT_ONCE and pairs > min(map(self._most, rights)):
            rights = self._within_counts(left, rights)
        return rights

    def _within_counts(self, left: Collection[int], rights: Sequence[int]) -> list[int]:
        """Those of `rights` that their counters, over the whole table, do not rule out."""
        counters, names = self.counters.only(rights), self.table.names(left)
        if not counters.lots:
            return list(rights)
        self.table.start_pass()
        summed = counters.summed(counters.counted(self._residue(left)[0], names), names)
        [bounds] = self.engine.rows(counters.bounds_query(summed))
        return self.within_counters(rights, counters, bounds)

    def within_counters(
        self, rights: Sequence[int], counters: Counters, bounds: Iterable[float]
    ) -> list[int]:
        """Those of `rights` that the `bounds` from some counters do not rule out."""
        known = dict(zip(counters.lots, bounds, strict=True))
        return self.within(rights, [known.get(a, 0) for a in rights])

    def _within_bounds(
        self, left: Collection[int], rights: Sequence[int], pieces: int, stride: int
    ) -> list[int]:
        """Those of `rights` that one part of the table in `stride` does not rule out."""
        table, (source, _) = self.table, self._residue(left)
        table.start_pass()
        if stride > 1 and source == table.source and (pieces >= stride or not left):
            # Classes are so large that rows can be chosen one by one, and one part serves many.
            stride = 1 << stride.bit_length() - 1
            if stride not in self._parts:
                self._parts[stride] = self.engine.materialise(trees.by_salt(source, stride))
            # That part's salts are multiples of a power of 2, so only an odd number spreads them.
            odd = pieces // stride | 1
            source, pieces, stride = self._parts[stride], odd, 1
        query = trees.mixed_pieces(source, table.names(left), rights, pieces, stride)
        [bounds] = self.engine.rows(query)
        return self.within(rights, bounds)

    def _residue(self, left: Collection[int]) -> tuple[str, int]:
        """A relation with every row that has a classmate, and how many stored rows it lacks.

        Those are classes of their own, and violate nothing. A column with few repeats gives one
        such relation for every left side that holds it.
        """
        table = self.table
        for a in table.by_variety:
            if a in left and a not in self._residues and table.pairs([a]) <= table.stored:
                shared, self._residues[a] = table.shared([a]), None
                if shared.rows <= tuning.RESIDUE_SHARE * table.stored:
                    stored = self.engine.materialise(table.members(shared, ()))
                    self._residues[a] = stored, table.stored - shared.rows
                table.forget(shared)
            if a in left and (residue := self._residues.get(a)):
                return residue
        return table.source, 0

    def _in_python(self, left: Collection[int], rights: Sequence[int]) -> list[Fit]:
        seen = self.table.seen
        classes, found = seen.classes(left), []
        sizes = np.bincount(classes, seen.sizes)
        for a in rights:
            values = len(seen.dictionaries[a].values)
            distinct, places = densify(classes * values + seen.codes[a])
            tallies = np.bincount(places, seen.sizes)
            starts = np.flatnonzero(np.diff(distinct // values, prepend=-1))
            majorities = np.maximum.reduceat(tallies, starts)
            impurities = sizes - np.add.reduceat(tallies**2, starts) / sizes
            violating = int((sizes - majorities).sum())
            found.append(Fit(len(sizes), violating, float(impurities[majorities < sizes].sum())))
        return found

    def _in_engine(self, left: Collection[int], rights: Sequence[int]) -> list[Fit]:
        table, (source, alone) = self.table, self._residue(left)
        names, sides = table.names(left), [table.rows.attributes[a] for a in rights]
        few_repeats = table.pairs(left) < tuning.RESIDUE_PAIRS * table.stored
        if own_residue := bool(left) and few_repeats and not alone and len(sides) > 1:
            shared = table.shared(left)
            source = self.engine.materialise(table.members(shared, [*names, *sides, "n"]))
            alone = table.stored - shared.rows
            table.forget(shared)
        found = []
        for side in sides:
            table.start_pass()
            query = trees.fit(replace(table.rows, source=source), names, side)
            [(classes, violating, impurity)] = self.engine.rows(query)
            found.append(Fit(alone + classes, violating or 0, float(impurity or 0)))
        if own_residue:
            self.engine.drop(source)
        return found


class TolerantJudge(PairJudge):
    """Whether sets of the `allowed` columns determine the column `right` within the error.

    No single pair refutes such a set. But the error never rises as a set grows, so a set that
    fails is grown for as long as it still does. Any set that passes holds one of the columns that
    are then left, which therefore serve as a difference set.
    """

    def __init__(self, errors: Errors, allowed: Collection[int], right: int) -> None:
        super().__init__(Pool(errors.table.width), allowed)
        self.errors, self._right, self._columns = errors, right, sorted(allowed)

    def preserves(self, attributes: Collection[int]) -> bool:
        if self.witness(attributes) is not None:
            return False
        if self._holds(attributes):
            return True
        failing = set(attributes)
        for a in reversed(self.errors.table.by_variety):
            if a in self._columns and a not in failing and not self._holds({*failing, a}):
                failing.add(a)
        # The right side itself keeps the set from being empty, where no allowed column is left.
        self.pool.add([mask({*self._columns, self._right} - failing)])
        return False

    def _holds(self, left: Collection[int]) -> bool:
        return bool(self.errors.holding(left, self.errors.possible(left, [self._right])))
