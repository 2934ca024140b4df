"""Files whose types must be worked out: delimited text, JSON, Excel and ARFF.

They take one path, whatever the engine: `text` decodes the bytes; the format's reader has DuckDB
parse the `Cells` once, as text; `profile` sees what each column holds; `policy` chooses its type.

To add a format, write a module with `read(files, parser, options) -> Cells`, where `parser` is the
DuckDB engine. List it in `READERS`, and in files/paths.py add its name to `Format` and its
suffixes. It may hand its rows to the reader of delimited text or of JSON, as Excel's and ARFF's do.
A format that stores its own types, as Parquet does, goes in each back end's files.py instead.
"""

import re
import shutil
import zipfile
import zlib
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from roughsql.backends.duckdb import sql
from roughsql.backends.duckdb.columns import adopt
from roughsql.backends.duckdb.engine import DuckDB
from roughsql.backends.duckdb.files import open_files, open_staged
from roughsql.backends.duckdb.formats import policy, text
from roughsql.backends.duckdb.formats.cells import Cells, write_parquet
from roughsql.engine.failures import reading
from roughsql.engine.names import keys, sql_names
from roughsql.engine.source import Source
from roughsql.files.options import ReadOptions
from roughsql.files.paths import FORMATS, Files
from roughsql.trees import build

READERS = {"text": "delimited", "JSON": "json", "Excel": "excel", "ARFF": "arff"}


def open_text(files: Files, engine: DuckDB, options: ReadOptions) -> Source:
    with reading(files.label, EOFError, zlib.error, zipfile.BadZipFile, NotImplementedError):
        if text.is_zip(files.paths[0]):
            files = _unzipped(files, engine)
            if files.is_columnar:
                return replace(open_files(files, engine, options), origins={})
        if files.format == "text" and _is_arff(files.paths[0], options.encoding):
            files = replace(files, format="ARFF")
        cells = import_module(f"{__name__}.{READERS[files.format]}").read(files, engine, options)
    return _typed(cells, engine, options, files.label)


def _is_arff(path: Path, encoding: str | None) -> bool:
    """KEEL's files end in .dat, as many others do."""
    with text.open_text(path, encoding) as file:
        start = file.read(text.BLOCK)
    return bool(re.match(r"(?:\s|%[^\r\n]*+)*+@relation\s", start, re.IGNORECASE))


def _unzipped(files: Files, engine: DuckDB) -> Files:
    """The format of what an archive holds. Text is read from it as a stream; the rest is copied."""
    copies = []
    for path in files.paths:
        with zipfile.ZipFile(path) as archive:
            member = text.only_member(archive)
            files = replace(
                files, format=FORMATS.get(Path(member.filename).suffix.lower()) or "text"
            )
            if not files.is_columnar and files.format != "Excel":
                return files
            text.check_inflation(archive, files.label)
            copies.append(engine.new_file(Path(member.filename).suffix))
            with archive.open(member) as packed, copies[-1].open("wb") as copy:
                shutil.copyfileobj(packed, copy)
    return replace(files, paths=tuple(copies), root=engine.scratch)


def _typed(cells: Cells, engine: DuckDB, options: ReadOptions, label: str) -> Source:
    plan = policy.plan(engine, cells, options, label)
    names = [cells.names[column.position] for column in plan.columns]
    typed = plan.select(build.table(cells.relation), keys(len(cells.names)), keys(len(names)))
    if cells.file is None:
        source = adopt(engine, engine.materialise(typed), names, label)
    elif plan.changes(cells):
        source = open_staged(engine, write_parquet(engine, typed, len(names)), names, label)
    else:
        stored = build.select(*keys(len(names)), source=sql.scan_staged(cells.file))
        source = adopt(engine, stored, names, label)
        engine.owned_files[source.relation] = engine.owned_files.pop(cells.relation)
    for relation in reversed(cells.relations):
        engine.drop(relation)

    spelled = sql_names(names)
    columns = tuple(
        replace(
            column,
            sql_name=None if name == column.name else name,
            case_twins=planned.case_twins,
            iso_dates=planned.iso_dates,
            decimal=plan.decimal,
            aside=cells.asides.get(planned.position),
            is_weight=planned.position == cells.weight,
        )
        for column, name, planned in zip(source.columns, spelled, plan.columns, strict=True)
    )
    origins = {}
    if cells.origin is not None:
        origins["duckdb"] = plan.select(cells.origin, sql_names(cells.names), spelled)
    notes = (*cells.notes, *plan.notes)
    return replace(source, columns=columns, origins=origins, notes=notes, na_applied=True)
