"""From the URL of an object, a glob or a folder to the objects that it means."""

from __future__ import annotations

import glob
import itertools
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from roughsql.errors import SourceError
from roughsql.files import paths
from roughsql.files.listing import Glob, is_hidden
from roughsql.files.stores import Denied, Missing, Object, Store

# The folders that hold the tables' logs.
_LOGS = {name: marker.partition("/")[0] for name, marker in paths.TABLE_FORMATS.items()}


@dataclass(frozen=True)
class Objects:
    store: Store
    found: tuple[Object, ...]  # sorted
    root: str  # the folder below which `key=value` folders are partitions
    format: paths.Format
    label: str
    stem: str

    @property
    def is_columnar(self) -> bool:
        return self.format in paths.COLUMNAR

    def changed(self) -> bool:
        """Whether an object has been added, removed or rewritten since they were found."""
        if self.found[0].path == self.store.url.path:
            return self.store.head(self.store.url.path) != self.found[0]
        return _matches(self.store)[0] != self.found


def single(store: Store) -> Object | None:
    """The object that the URL names outright, even if its name looks like a glob."""
    url = store.url
    if not url.path or (url.given.partition("?")[0].endswith("/") and url.kind == "web"):
        return None
    try:
        found = store.head(url.path)
    except Denied:  # credentials for `sales/` do not cover an object called `sales`
        if url.kind == "web" or _names_a_file(url.path):
            raise
        return None
    if not found and url.kind == "web" and _names_a_file(url.path):
        raise SourceError(f"No such file: {str(url)!r}.")  # few web servers could list it
    return found if found and found.size else None  # an empty one may stand for a folder


def find(store: Store, only: Object | None) -> Objects:
    """The objects that a URL means. `only` is the one that it names outright, from `single`."""
    label, path = repr(str(store.url)), PurePosixPath(store.url.path)
    if only:
        found: tuple[Object, ...] = (only,)
        root, stem = only.path.rpartition("/")[0], paths.bare(path).stem
    else:
        found, seen = _matches(store)
        if not found:
            empty = _names_a_file(store.url.path) and store.head(store.url.path)
            raise SourceError(f"{label} is empty." if empty else f"No such file: {label}.")
        root = _root(store.url.path)
        stem = PurePosixPath(root).name or store.url.host
        _refuse_table_formats(store, found, seen, label)

    def format_of(version: Object) -> paths.Format:
        def start() -> bytes:
            end = min(version.size, paths.SIGNATURE) if version.ranged else version.size
            return bytes(next(iter(store.blob(version).read(0, end))))

        return paths.format_of(PurePosixPath(version.path), start)

    # The format is read from one object for each suffix: each look takes a request.
    kinds = {paths.bare(PurePosixPath(version.path)).suffix: version for version in found}
    formats = {format_of(version): PurePosixPath(version.path) for version in kinds.values()}
    return Objects(store, found, root, paths.one_format(formats, label), label, stem)


def log(store: Store, folder: str, name: str) -> Iterator[Object]:
    """The files that mark `folder` as a table of the format `name`."""
    prefix = f"{folder}/" if folder else ""
    for version in store.inside(prefix + _LOGS[name])[0]:
        if fnmatchcase(version.path[len(prefix) :], paths.TABLE_FORMATS[name]):
            yield version


def table_format(store: Store, folder: str) -> str | None:
    for name in _LOGS:
        # Credentials may reach no further than the source itself.
        with suppress(Denied, Missing):
            if next(log(store, folder, name), None):
                return name
    return None


def _names_a_file(path: str) -> bool:
    return bool(paths.known_format(PurePosixPath(path))) and not glob.has_magic(path)


def _root(pattern: str) -> str:
    """The deepest folder that the pattern names outright."""
    return "/".join(itertools.takewhile(lambda part: not glob.has_magic(part), pattern.split("/")))


def _matches(store: Store) -> tuple[tuple[Object, ...], list[Object]]:
    """The data files, and all objects that were seen on the way."""
    root, pattern = _root(store.url.path), Glob.of(store.url.path)
    seen, pending = list[Object](), [root]
    while pending:
        folder = pending.pop()
        if pattern.below(folder).is_deep or PurePosixPath(folder).name in _LOGS.values():
            seen += store.below(folder)
            continue
        objects, folders = store.inside(folder)
        seen += objects
        pending += [
            f for f in folders if pattern.below(f) or PurePosixPath(f).name in _LOGS.values()
        ]
    parents = {str(parent) for o in seen for parent in PurePosixPath(o.path).parents}

    def is_data(version: Object) -> bool:
        path = PurePosixPath(version.path)
        # Some writers leave an empty object for each folder.
        is_folder = not version.size and (str(path) in parents or not paths.known_format(path))
        hidden = any(map(is_hidden, path.relative_to(root).parts))
        return pattern.below(version.path).matched and not (is_folder or hidden)

    return tuple(sorted(filter(is_data, seen), key=lambda version: version.path.split("/"))), seen


def _refuse_table_formats(
    store: Store, found: tuple[Object, ...], seen: list[Object], label: str
) -> None:
    """Such a folder also holds removed and unfinished files, which only its log tells apart."""
    holding = {parent for version in found for parent in PurePosixPath(version.path).parents}
    for path in (PurePosixPath(version.path) for version in seen):
        for name, marker in paths.TABLE_FORMATS.items():
            if path.match(marker) and path.parents[1] in holding:
                raise paths.table_format_error(label, name, store.url.at(_text(path.parents[1])))
    for folder in map(_text, PurePosixPath(_root(store.url.path)).parents):
        if above := table_format(store, folder):
            raise paths.table_format_error(label, above, store.url.at(folder))


def _text(folder: PurePosixPath) -> str:
    return "/".join(folder.parts)
