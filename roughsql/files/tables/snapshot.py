"""One version of a table, as its log describes it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from roughsql.common.urls import is_url
from roughsql.files.stores import Blob

# For each column of the table, its position in a file; None if the file does not hold it.
Positions = tuple[int | None, ...]


@dataclass(frozen=True)
class DataFile:
    place: Path | Blob
    constants: Mapping[str, Any] = field(default_factory=dict)  # its partition, by column


@dataclass(frozen=True)
class Snapshot:
    location: str  # the table's folder
    schema: Any  # Arrow's
    files: list[DataFile] | None  # None if some are not Parquet
    # From a file's Arrow schema. None if its values must be converted to the table's types.
    positions: Callable[[Any], Positions | None]
    # The number of each file that has lost rows, with an array of their positions in it.
    deleted: Callable[[], Iterable[tuple[int, Any]]]
    batches: Callable[[], Iterable[Any]]  # all the rows, as the library itself reads them


def local(location: str) -> Path | None:
    """The path that a table's log means by a location, unless that is remote."""
    if location.startswith("file:"):
        host = urlsplit(location).netloc
        return Path(location.removeprefix("file:").removeprefix(f"//{host}"))
    return None if is_url(location) else Path(location).absolute()


def same_values(stored: Any, declared: Any) -> bool:
    """Whether two Arrow types differ at most in how they lie in memory."""
    import pyarrow as pa

    def plain(dtype: Any) -> object:
        if pa.types.is_dictionary(dtype):
            return plain(dtype.value_type)
        if pa.types.is_struct(dtype):
            return [(part.name, plain(part.type)) for part in dtype]
        if pa.types.is_map(dtype):
            return "map", plain(dtype.key_type), plain(dtype.item_type)
        if hasattr(dtype, "value_field"):  # one of the kinds of list
            return "list", plain(dtype.value_type)
        return str(dtype).removeprefix("large_").removesuffix("_view")

    return plain(stored) == plain(declared)
