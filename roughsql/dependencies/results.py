"""Results about keys and dependencies."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction

from roughsql.common.arguments import argument
from roughsql.common.result import Result
from roughsql.common.text import columns, counted, decimal, fraction, listed, printable

PRINTED = 50  # keys or dependencies; the JSON has them all


@dataclass(frozen=True)
class Key:
    """Columns that tell apart all rows that differ, with none to spare."""

    attributes: tuple[str, ...]
    nullable: tuple[str, ...]  # those that hold a NULL, which counts as a value here


@dataclass(frozen=True)
class NearKey:
    """Columns that would be a key but for a few rows."""

    attributes: tuple[str, ...]
    spoiling: int  # rows that would have to go, beyond the whole duplicates


@dataclass(frozen=True, repr=False)
class Keys(Result):
    """Keys, best first. Each one listed is proven, even when the list is not complete."""

    keys: tuple[Key, ...]
    near_keys: tuple[NearKey, ...]
    duplicates: int  # rows that repeat another in every column; the first copy does not count
    rows: int
    all: bool  # whether every minimal key was asked for, or only the best few
    complete: bool  # False if the time or the limit stopped the search
    notes: tuple[str, ...]

    def __iter__(self) -> Iterator[Key]:
        return iter(self.keys)

    def __len__(self) -> int:
        return len(self.keys)

    def lines(self) -> Iterable[str]:
        scope = _scope(self.complete, "all there are" if self.all else "the best first")
        if self.complete and not self.all and len(self) == 1:
            scope = ""
        yield f"{counted(len(self), 'key')} of {counted(self.rows, 'row')}{scope}"
        nulls = any(key.nullable for key in self.keys[:PRINTED])
        entries = (
            [listed(key.attributes), *[", ".join(map(printable, key.nullable))] * nulls]
            for key in self.keys[:PRINTED]
        )
        yield from columns(["key", "NULLs in"] if nulls else None, entries, "<<")
        yield from _not_printed(len(self))
        if self.near_keys:
            yield ""
            yield "Nearly keys"
            near = ((listed(key.attributes), f"{key.spoiling:,}") for key in self.near_keys)
            yield from columns(["columns", "rows that spoil it"], near, "<>")
        yield ""
        if self.duplicates:
            yield (
                f"{counted(self.duplicates, 'row is', 'rows are')} wholly duplicated. "
                "The keys are unique only once the copies are removed."
            )
        else:
            yield "No row is wholly duplicated."


@dataclass(frozen=True)
class Dependency:
    """Rows that agree on `left` have the same `right`, but for the violating ones."""

    left: tuple[str, ...]
    right: str
    error: float  # g₃: violating rows, as a share of all rows
    strength: float  # μ⁺: 1 if exact, and 0 if chance would do as well
    violating: int  # rows whose value is not the commonest in their class

    def __str__(self) -> str:
        return f"{listed(self.left)} → {printable(self.right)}"


@dataclass(frozen=True, repr=False)
class Dependencies(Result):
    """Minimal dependencies, best first. Their errors are exact."""

    dependencies: tuple[Dependency, ...]
    groups: tuple[tuple[str, ...], ...]  # columns that determine each other; the first stands in
    constant: tuple[str, ...]  # columns with one value, within the error
    rows: int
    error: Fraction  # the most that was allowed
    max_size: int | None
    all: bool  # if so, groups and constant columns are listed as dependencies, like any other
    more: bool  # whether weaker ones were left out, for the limit
    complete: bool  # False if the search stopped before its end
    notes: tuple[str, ...]

    def __iter__(self) -> Iterator[Dependency]:
        return iter(self.dependencies)

    def __len__(self) -> int:
        return len(self.dependencies)

    def lines(self) -> Iterable[str]:
        bounds = [f"error ≤ {fraction(self.error)}" if self.error else "no error"]
        if self.max_size is not None:
            bounds.append(f"at most {counted(self.max_size, 'column')} on the left")
        within = f"with {' and '.join(bounds)}"
        if self.complete and not (self.dependencies or self.all):
            but = ", but for those below" if self.groups else ""
            yield f"No telling dependency {within}{but}."
            # `all` alone would lift the bound on the left side, and search until the timeout.
            trivial = argument("all", True)
            if self.max_size is not None:
                trivial += f" and {argument('max_size', self.max_size)}"
            yield f"To allow more violating rows, raise {argument('error')}."
            yield f"To list those that hold trivially too, pass {trivial}."
        else:
            scope = _scope(self.complete, "all there are" if self.all else "the most telling first")
            yield f"{counted(len(self), 'dependency', 'dependencies')} {within}{scope}"
        if self.dependencies:
            header = ["dependency", "strength", "error", "violating rows"]
            yield from columns(header, self._entries(), "<>>>")
        yield from _not_printed(len(self))
        if self.groups:
            yield ""
            above = "; above, the first stands for its group" if self.dependencies else ""
            yield f"Columns that determine each other{above}"
            yield from columns(None, ([" ↔ ".join(map(printable, g))] for g in self.groups), "<")
        if self.constant:
            yield ""
            nearly = ", or within the error" if self.error else ""
            yield f"Constant{nearly}: {listed(self.constant)}"

    def _entries(self) -> Iterator[list[str]]:
        """Two columns that nearly determine each other get one line, with both ways' figures."""
        waiting = {(found.left, found.right): found for found in self.dependencies[:PRINTED]}
        while waiting:
            ways = [found := waiting.pop(next(iter(waiting)))]
            title = str(found)
            if len(found.left) == 1 and (back := ((found.right,), found.left[0])) in waiting:
                ways.append(waiting.pop(back))
                title = f"{listed(found.left)} ↔ {printable(found.right)}"
            figures = ((decimal(w.strength), decimal(w.error), f"{w.violating:,}") for w in ways)
            yield [title, *map(" / ".join, zip(*figures, strict=True))]


def _scope(complete: bool, if_complete: str) -> str:
    return f": {if_complete if complete else 'INCOMPLETE, there may be more'}"


def _not_printed(found: int) -> Iterator[str]:
    if found > PRINTED:
        yield f"  … and {found - PRINTED:,} more; the JSON has them all."
