"""Delta Lake, whose log deltalake reads."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import pyarrow as pa
import pyarrow.compute as pc
from deltalake import DeltaTable
from deltalake.exceptions import DeltaError

from roughsql.common.urls import StorageOptions, Url, is_url
from roughsql.errors import SourceError
from roughsql.files.stores import Stores, settings
from roughsql.files.tables.snapshot import DataFile, Positions, Snapshot, local, same_values

# The features of the protocol that we can read. Any other may change what the files mean.
_READER_FEATURES = {
    "columnMapping",
    "deletionVectors",
    "timestampNtz",
    "typeWidening",
    "v2Checkpoint",
    "vacuumProtocolCheck",
    "variantType",  # which tables declare without using; a column of that type is refused
    "variantType-preview",
}


def _table(folder: Path | Url, version: int | None, options: StorageOptions) -> DeltaTable:
    if isinstance(folder, Path):
        uri, given = folder.as_uri(), None
    else:
        uri = folder.at(quote(folder.path))
        given = {k: v for k, v in settings(folder, options).items() if isinstance(v, str)}
    try:
        return DeltaTable(uri, version, given)
    except (DeltaError, OverflowError):  # its message names the first version that is missing
        if version and version > (latest := DeltaTable(uri, None, given).version()):
            raise SourceError(
                f"The Delta table {str(folder)!r} has no version {version}; the latest is {latest}."
            ) from None
        raise


def snapshot(folder: Path | Url, version: int | None, options: StorageOptions) -> Snapshot:
    table = _table(folder, version, options)
    if unknown := sorted(set(table.protocol().reader_features or ()) - _READER_FEATURES):
        raise SourceError(
            f"The Delta table {str(folder)!r} uses {' and '.join(unknown)}, which roughsql "
            "cannot read."
        )
    for column in table.schema().fields:
        if '"type":"variant"' in column.to_json():
            raise SourceError(
                f"Column {column.name!r} of the Delta table {str(folder)!r} has type variant, "
                "which roughsql cannot read."
            )
    schema, metadata = pa.schema(table.schema().to_arrow()), table.metadata()
    mapping = metadata.configuration.get("delta.columnMapping.mode", "none").lower()

    actions = pa.table(table.get_add_actions())
    kept = [name for name in ("path", "size_bytes", "partition") if name in actions.column_names]
    stores, top = Stores(options), unquote(table.table_uri).rstrip("/")
    files, numbers = list[DataFile](), {}
    for action in actions.select(kept).to_pylist():
        path = unquote(action["path"])
        location = path if is_url(path) or path.startswith(("file:", "/")) else f"{top}/{path}"
        numbers[location] = len(files)
        place = local(location) or stores.blob(location, action["size_bytes"])
        files.append(DataFile(place, action.get("partition") or {}))

    def identity(column: Any, in_file: bool) -> object:
        """What a column keeps when it is renamed."""
        notes = column.metadata or {}
        if mapping == "id":
            return notes.get(b"PARQUET:field_id" if in_file else b"delta.columnMapping.id")
        if mapping == "name" and not in_file:
            return notes[b"delta.columnMapping.physicalName"].decode().lower()
        return column.name.lower()

    def positions(stored: Any) -> Positions | None:
        held = {identity(column, True): n for n, column in enumerate(stored)}
        if None in held:
            return None
        found = []
        for column in schema:
            is_partition = column.name in metadata.partition_columns
            found.append(n := None if is_partition else held.get(identity(column, False)))
            if n is not None and not same_values(stored[n].type, column.type):
                return None
            if n is not None and mapping != "none" and "struct<" in str(column.type):
                return None  # its fields may have been renamed too
        return tuple(found)

    def deleted() -> Iterator[tuple[int, Any]]:
        if "deletionVectors" in (table.protocol().reader_features or ()):
            for batch in map(pa.record_batch, table.deletion_vectors()):
                for uri, keep in zip(batch["filepath"], batch["selection_vector"], strict=True):
                    yield numbers[unquote(uri.as_py())], pc.indices_nonzero(pc.invert(keep.values))

    return Snapshot(str(folder), schema, files, positions, deleted, lambda: iter(table.scan()))
