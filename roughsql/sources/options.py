"""How to read a file, where the file itself does not say."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class ReadOptions:
    header: bool | None = None  # None: expect one, and stop if the first row looks like data
    delimiter: str | None = None
    decimal: str | None = None
    skip: int | None = None  # lines above the header
    encoding: str | None = None
    sheet: str | None = None
    na: Sequence[str] = ()  # other spellings of NULL
    # Names that the caller expects among the columns; they help to find the header.
    expected: Sequence[str] = ()
    text: Sequence[str] = ()  # columns of a text file that stay text even if all are numbers
