"""Dependencies with short left sides: each left side is tried against all right sides at once."""

from collections.abc import Collection, Iterator, Sequence
from itertools import combinations, islice

from roughsql.common.progress import progress
from roughsql.dependencies import tuning
from roughsql.dependencies.errors import Errors, Found
from roughsql.dependencies.rollups import Rollups


class Levels:
    """Ask for each size in turn, from 0 up."""

    def __init__(
        self,
        errors: Errors,
        lefts: Collection[int],
        rights: Collection[int],
        *,
        skip_near_keys: bool,
    ) -> None:
        self.errors, self.lefts, self.skip_near_keys = errors, sorted(lefts), skip_near_keys
        self._found: dict[int, list[frozenset[int]]] = {right: [] for right in rights}
        self._dead_ends: list[frozenset[int]] = []  # no left side of interest holds one of these
        self._rollups = None if errors.table.whole else Rollups(errors, rights)

    def of(self, size: int) -> Iterator[Found]:
        """The minimal dependencies with so many columns on the left, the likeliest first."""
        progress.info("Trying left sides of %d columns", size)
        errors, candidates = self.errors, filter(self._is_open, combinations(self.lefts, size))
        columns = [a for a in self.lefts if self._is_open([a])]
        while batch := list(map(frozenset, islice(candidates, tuning.LEFT_SIDES_SORTED))):
            if not errors.table.whole:
                rest = {left: rights for left in batch if (rights := self._rights(left, columns))}
                batch = sorted(rest, key=lambda left: errors.doubt(left, rest[left]))
            for left in batch:
                if not (rights := errors.possible(left, self._rights(left, columns))):
                    continue
                if self.skip_near_keys and errors.is_near_key(left):
                    self._dead_ends.append(left)
                    continue
                for right in errors.holding(left, rights):
                    self._found[right].append(left)
                    yield (found := errors.measured(left, right))
                    if not found.violating:  # with its right side, it has the same classes
                        self._dead_ends.append(left | {right})

    def leave_out(self, columns: Collection[int]) -> None:
        self._dead_ends += (frozenset([a]) for a in columns)
        self._found = {a: lefts for a, lefts in self._found.items() if a not in columns}

    def _is_open(self, left: Collection[int]) -> bool:
        self.errors.table.budget.check()
        return not any(dead.issubset(left) for dead in self._dead_ends)

    def _rights(self, left: frozenset[int], columns: Sequence[int]) -> list[int]:
        """Those for which `left` would be minimal, less those that a roll-up rules out."""
        found = self._found
        rights = [a for a in found if a not in left and not any(part <= left for part in found[a])]
        return self._rollups.possible(left, rights, columns) if self._rollups else rights
