"""Iceberg, whose metadata pyiceberg reads."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from pyiceberg.catalog.noop import NoopCatalog
from pyiceberg.io import FileIO, InputFile
from pyiceberg.io.pyarrow import (
    ArrowScan,
    PyArrowFileIO,
    _read_all_delete_files,
    pyarrow_to_schema,
    schema_to_pyarrow,
)
from pyiceberg.manifest import FileFormat
from pyiceberg.serializers import FromInputFile
from pyiceberg.table import StaticTable, Table
from pyiceberg.transforms import IdentityTransform

from roughsql.common.arguments import argument
from roughsql.common.urls import StorageOptions
from roughsql.errors import SourceError
from roughsql.files.stores import Blob, Stores
from roughsql.files.tables.snapshot import DataFile, Positions, Snapshot, local, same_values

SNAPSHOTS_NAMED = 3  # the latest, in a message


def newest(locations: Sequence[str], label: str) -> str:
    """The metadata file with the highest number. Only a catalog can settle a tie."""
    numbered: dict[int, list[str]] = {}
    for location in locations:
        if number := re.match(r"v?(\d+)[-.].*(?<=\.)json(\.gz)?$", Path(location).name):
            numbered.setdefault(int(number[1]), []).append(location)
    # Two files with the first number mean two tables here, of which one was dropped.
    if not numbered or numbered[max(numbered)][1:] or numbered[min(numbered)][1:]:
        raise SourceError(
            f"Only its catalog knows the current version of the Iceberg table {label}. Give the "
            "path of that .metadata.json file, or a pyiceberg Table."
        )
    return numbered[max(numbered)][0]


def from_metadata(location: str, options: StorageOptions) -> Table:
    files = _Files(Stores(options))
    metadata = FromInputFile.table_metadata(files.new_input(location))
    return StaticTable(("table",), metadata, location, files, NoopCatalog("none"))


def refreshed(table: Table) -> Table:
    """As its catalog has it now. The user's own object stays as it is."""
    return table if isinstance(table, StaticTable) else table.catalog.load_table(table.name())


def snapshot(table: Table, version: int | None, label: str) -> Snapshot:
    if version is not None and not table.snapshot_by_id(version):
        latest = (
            ", ".join(str(known.snapshot_id) for known in table.snapshots()[-SNAPSHOTS_NAMED:])
            or "none"
        )
        raise SourceError(
            f"{label} has no snapshot {version}. For Iceberg, {argument('version')} is a "
            f"snapshot's id; the latest are: {latest}."
        )
    scan = table.scan(snapshot_id=version)
    declared, tasks = scan.projection(), list(scan.plan_files())  # it refuses equality deletes
    schema = schema_to_pyarrow(declared, include_field_ids=False)
    # Where a file lacks one of these columns, its value is in the metadata.
    supplied = {field.field_id for field in declared.fields if field.initial_default is not None}
    supplied |= {
        field.source_id
        for spec_id in {task.file.spec_id for task in tasks}
        for field in table.specs()[spec_id].fields
        if isinstance(field.transform, IdentityTransform)
    }

    def positions(stored: Any) -> Positions | None:
        own = pyarrow_to_schema(
            stored, table.name_mapping(), downcast_ns_timestamp_to_us=True
        ).fields
        held = {field.field_id: n for n, field in enumerate(own)}
        for field, column in zip(declared.fields, schema, strict=True):
            if (n := held.get(field.field_id)) is None:
                if field.field_id in supplied:
                    return None
            elif own[n].field_type != field.field_type or not same_values(
                stored[n].type, column.type
            ):
                return None
        return tuple(held.get(field.field_id) for field in declared.fields)

    def deleted() -> Iterator[tuple[int, Any]]:
        by_file = _read_all_delete_files(table.io, tasks)
        for number, task in enumerate(tasks):
            for rows in by_file.get(task.file.file_path, ()):
                yield number, rows

    def batches() -> Iterator[Any]:
        reader = ArrowScan(table.metadata, table.io, declared, scan.row_filter)
        for task in tasks:  # given all at once, it would hold them all in memory
            yield from reader.to_record_batches([task])

    files = None
    if all(task.file.file_format == FileFormat.PARQUET for task in tasks):
        files = [DataFile(_place(table.io, task.file)) for task in tasks]
    return Snapshot(table.location(), schema, files, positions, deleted, batches)


def _place(files: FileIO, file: Any) -> Path | Blob:
    location, size = file.file_path, file.file_size_in_bytes
    if isinstance(files, _Files):
        return local(location) or files.stores.blob(location, size)

    def read(start: int, end: int) -> list[bytes]:
        """With the credentials that the user's catalog gave."""
        with files.new_input(location).open() as stream:
            stream.seek(start)
            return [stream.read(end - start)]

    return local(location) or Blob(location, size, read)


class _Files(FileIO):
    """Lets pyiceberg read through our stores, with their credentials and retries."""

    def __init__(self, stores: Stores) -> None:
        super().__init__()
        self.stores = stores

    def new_input(self, location: str) -> InputFile:
        if path := local(location):
            return PyArrowFileIO().new_input(str(path))
        return _Input(self.stores.blob(location))

    def new_output(self, location: str) -> Any:
        raise AssertionError("a source is never written")

    def delete(self, location: Any) -> None:
        raise AssertionError("a source is never written")


class _Input(InputFile):
    def __init__(self, blob: Blob) -> None:
        super().__init__(blob.url)
        self._blob = blob

    def __len__(self) -> int:
        return self._blob.size

    def exists(self) -> bool:
        return True

    def open(self, seekable: bool = True) -> Any:
        return self._blob.open()
