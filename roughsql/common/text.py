"""Figures, names and tables as a result prints them."""

import itertools
import math
from collections.abc import Container, Iterable, Sequence
from fractions import Fraction

NAMED = 8  # columns in one note


def printable(text: str) -> str:
    """Text that cannot move a terminal's cursor or reorder its line."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def printable_lines(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))


def shown(value: object, width: int = 48) -> str:
    """A user's value in at most `width` characters. Text that could pass for NULL is quoted."""
    if isinstance(value, str) and value in ("", "NULL"):
        return repr(value)
    text = printable("NULL" if value is None else str(value))
    return text if len(text) <= width else text[: width - 1] + "…"


def listed(names: Iterable[str]) -> str:
    return ", ".join(map(printable, names)) or "(none)"


def quoted(names: Sequence[str]) -> str:
    """The first few names, for a note."""
    more = f" and {len(names) - NAMED:,} more" if len(names) > NAMED else ""
    return ", ".join(map(repr, names[:NAMED])) + more


def unused(wish: str, taken: Container[str]) -> str:
    """`wish`, or else `wish_2` and so on: a name that is not among the casefolded ones `taken`."""
    names = itertools.chain([wish], (f"{wish}_{n}" for n in itertools.count(2)))
    return next(name for name in names if name.casefold() not in taken)


def counted(n: int, noun: str, plural: str | None = None) -> str:
    return f"{n:,} {noun if n == 1 else plural or noun + 's'}"


def decimal(share: float | None) -> str:
    """Four places, or as many more as tell it from 0 and 1."""
    if share is None:
        return "–"
    text = f"{share:.4f}"
    if float(text) in (0, 1) and share not in (0, 1):
        places = 1 - math.floor(math.log10(abs(share - float(text))))
        return f"{share:.{places}f}"
    return text


def percent(share: float) -> str:
    """One decimal place, or as many more as tell it from 0% and 100%."""
    places = next((n for n in range(1, 7) if share in (0, 1) or 0 < round(100 * share, n) < 100), 7)
    return f"{share:.{places}%}"


def fraction(value: Fraction) -> str:
    """As a decimal where a short one is exact."""
    return f"{float(value):.10g}" if 10**9 % value.denominator == 0 else str(value)


def at(beta: Fraction) -> str:
    """The end of a heading, which names β unless it is the default."""
    return "" if beta == 1 else f" at β = {fraction(beta)}"


class TableLine(str):
    """A line of a table as text. It keeps its entries, so that HTML can lay them out again."""

    entries: Sequence[str]
    align: str
    is_header: bool


def columns(header: Sequence[str] | None, rows: Iterable[Sequence[str]], align: str) -> list[str]:
    """An indented table, with or without a header; `align` has `<` or `>` for each column."""
    table = [*([header] if header else []), *rows]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines: list[str] = []
    for entries in table:
        line = TableLine("  " + "  ".join(map("{:{}{}}".format, entries, align, widths)).rstrip())
        line.entries, line.align, line.is_header = entries, align, bool(header) and not lines
        lines.append(line)
    return lines
