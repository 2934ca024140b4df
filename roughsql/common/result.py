"""What every result shares: it prints as text, shows as HTML, and turns into JSON."""

import datetime as dt
import math
from collections.abc import Iterable, Mapping
from dataclasses import fields, is_dataclass
from fractions import Fraction
from functools import cache
from typing import Any

from roughsql.common.notebook import as_html
from roughsql.common.text import printable


class Result:
    """Prints as text, shows as tables in a notebook, and has the CLI's JSON as `to_dict()`."""

    def lines(self) -> Iterable[str]:
        """The one layout, for text and HTML: headings, indented remarks, and `text.columns`."""
        raise NotImplementedError

    def __repr__(self) -> str:
        return "\n".join(self._lines_and_notes())

    def _repr_html_(self) -> str:
        return as_html(self._lines_and_notes())

    def _lines_and_notes(self) -> list[str]:
        notes = [f"Note: {printable(note)}" for note in getattr(self, "notes", ())]
        return [*self.lines(), *([""] if notes else []), *notes]

    def to_dict(self) -> dict[str, Any]:
        """The result in JSON's types, as the command prints it with `--json`."""
        return _fields(self)


def _fields(record: Any) -> dict[str, Any]:
    return {key: jsonable(getattr(record, name)) for key, name in _keys(record.__class__)}


@cache
def _keys(kind: Any) -> list[tuple[str, str]]:
    """Each field's key and name. Its `json` metadata renames it or, as None, leaves it out."""
    keyed = ((field.metadata.get("json", field.name), field.name) for field in fields(kind))
    return [(key, name) for key, name in keyed if key]


def jsonable(value: Any) -> Any:
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)  # JSON has no NaN
    if isinstance(value, list | tuple):
        return [jsonable(item) for item in value]
    if isinstance(value, Mapping):
        return {key: jsonable(item) for key, item in value.items()}
    if isinstance(value, Fraction):
        return float(value)
    if isinstance(value, Result):
        return value.to_dict()
    if is_dataclass(value):
        return _fields(value)
    if isinstance(value, dt.date | dt.time):
        return value.isoformat()
    return value.hex() if isinstance(value, bytes) else str(value)
