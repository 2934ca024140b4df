"""From a path, glob or folder to the files that it means, and their format."""

import glob
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePath
from typing import Literal

from roughsql.common.arguments import argument
from roughsql.common.urls import refuse_url_as_path
from roughsql.errors import SourceError
from roughsql.files.listing import Version, listing, real, version

Format = Literal["Parquet", "Arrow IPC", "Excel", "ARFF", "JSON", "text"]

_SUFFIXES: dict[Format, str] = {
    "Parquet": ".parquet .parq .pq",
    "Arrow IPC": ".arrow .arrows .feather .ipc",
    "Excel": ".xlsx .xlsm .xlsb .xls .ods",
    "ARFF": ".arff",
    "JSON": ".jsonl .ndjson .json",
    "text": ".csv .tsv",
}
FORMATS = {suffix: form for form, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
COLUMNAR = ("Parquet", "Arrow IPC")
SIGNATURE = 16  # the first bytes of a file, which tell its format where its name does not
# What marks the top folder of a table whose log says which files count.
TABLE_FORMATS = {
    "Delta": "_delta_log/*",
    "Iceberg": "metadata/*.metadata.json*",
    "Hudi": ".hoodie/*",
}
READABLE_TABLES = ("Delta", "Iceberg")


@dataclass(frozen=True)
class Files:
    paths: tuple[Path, ...]  # absolute, and sorted
    root: Path  # the folder below which `key=value` folders are partitions
    format: Format
    label: str
    stem: str
    pattern: Path  # the file, glob or folder that they were found by
    version: Version  # taken before any of them is read

    @property
    def is_columnar(self) -> bool:
        return self.format in COLUMNAR

    def changed(self) -> bool:
        """Whether a file has been added, removed or rewritten since they were found."""
        now = listing(self.pattern)
        return bool(now.unreadable) or version(now.files) != self.version

    @property
    def patterns(self) -> list[str]:
        """The paths for DuckDB, which takes each as a glob."""
        return [glob.escape(str(path)) for path in self.paths]


def looks_like_a_path(text: str) -> bool:
    """Whether it is a path rather than a table's name, which may hold a dot too."""
    suffix = Path(text).suffix.lower()
    return (
        suffix in (*FORMATS, ".txt", ".dat", ".gz", ".zip")
        or bool(set(text) & set("/\\*"))
        or Path(text).exists()
    )


def find(source: object) -> Files:
    if not isinstance(source, str | os.PathLike):
        raise SourceError(
            f"Cannot read a table from {type(source).__name__}. Give a path or URL (of a Delta "
            "table too), a dict of columns, a Polars, pandas, Arrow or Spark frame, a DuckDB "
            f"relation, a pyiceberg Table, or a table name with {argument('connection')}."
        )
    refuse_url_as_path(given := os.fspath(source))
    try:
        return _find(given, repr(given))
    except OSError as error:
        raise SourceError(f"Cannot read {given!r}: {error.strerror}") from None


def _find(given: str, label: str) -> Files:
    pattern = Path(os.path.expanduser(given)).absolute()  # noqa: PTH111 (never raises)
    if not given or not (pattern.exists() or glob.has_magic(given)):
        raise SourceError(f"No such file: {label}.")
    if pattern.exists() and not (pattern.is_file() or pattern.is_dir()):
        raise SourceError(f"{label} is a pipe or a device. Save its data to a file first.")
    found = listing(pattern)
    for path, reason in found.unreadable.items():
        raise SourceError(f"Cannot read {str(path)!r}, which is a part of {label}: {reason}.")
    if not found.files:
        empty = f"There are no data files in {label}."
        raise SourceError(empty if pattern.is_dir() else f"No such file: {label}.")
    if found.files == [pattern]:
        stem = bare(pattern).stem
    else:
        stem = found.root.name or "source"
        _refuse_table_formats(found.files, label)
    before = version(found.files)
    form = one_format({format_of(f, partial(_start, f)): f for f in found.files}, label)
    return Files(tuple(found.files), found.root, form, label, stem, pattern, before)


def one_format(formats: Mapping[Format, PurePath], label: str) -> Format:
    """`formats` has a file of each format that was found."""
    if len(formats) > 1:
        first, second, *_ = (file.name for file in formats.values())
        raise SourceError(
            f"{label} holds files of several formats, such as {first!r} and {second!r}. "
            "Choose among them with a glob, such as '**/*.parquet'."
        )
    return next(iter(formats))


def table_format(folder: Path) -> str | None:
    """The format of the table whose top folder this is."""
    for name, marker in TABLE_FORMATS.items():
        if glob.glob(marker, root_dir=folder):  # noqa: PTH207 (never raises)
            return name
    return None


def _refuse_table_formats(paths: list[Path], label: str) -> None:
    """Such a folder also holds removed and unfinished files, which only its log tells apart."""
    places = {path.parent for path in paths} | {real(p).parent for p in paths if p.is_symlink()}
    places |= set(map(real, places))
    for folder in sorted({above for place in places for above in (place, *place.parents)}):
        if name := table_format(folder):
            raise table_format_error(label, name, str(folder))


def table_format_error(label: str, name: str, folder: str) -> SourceError:
    advice = (
        "Give that folder itself as the source, on DuckDB or Polars."
        if name in READABLE_TABLES
        else f"roughsql cannot read {name}'s log: open the table with a library that can, and "
        "give that frame as the source."
    )
    return SourceError(
        f"{label} reads files of the {name} table {folder!r}, which may include rows that were "
        f"deleted. {advice}"
    )


def is_gzip(path: PurePath) -> bool:
    return path.suffix.lower() == ".gz"


def bare(path: PurePath) -> PurePath:
    return path.with_suffix("") if is_gzip(path) else path


def known_format(path: PurePath) -> Format | None:
    return FORMATS.get(bare(path).suffix.lower())


def _start(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(SIGNATURE)


def format_of(path: PurePath, first_bytes: Callable[[], bytes]) -> Format:
    if form := known_format(path):
        return form
    start = first_bytes()  # Hive and others write Parquet with no suffix
    if start[8:12] == b"DUCK" and b"\0" in start:
        raise SourceError(
            f"{path.name!r} is a DuckDB database. Give it as {argument('connection')}, "
            "and a table as the source."
        )
    return "Parquet" if start.startswith(b"PAR1\x15") else "text"
