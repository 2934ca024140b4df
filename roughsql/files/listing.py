"""What a path, glob or folder covers at this moment, and the version of those files.

pathlib's own walks skip linked and unreadable folders in silence, and cannot say whether a file
that does not exist yet would be found.
"""

import os
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from fnmatch import fnmatch
from functools import reduce
from pathlib import Path, PurePosixPath

# What is left of a glob to match below some folder, as parts of a path. `**` can leave several
# such rests. The empty one means that the glob has matched, and so takes all that lies below.
Rests = frozenset[tuple[str, ...]]
Version = dict[Path, tuple[int, ...] | None]


@dataclass
class Listing:
    root: Path  # the deepest folder that the pattern names outright
    files: list[Path] = field(default_factory=list)
    unreadable: dict[Path, str] = field(default_factory=dict)  # each with the reason
    folders: dict[Path, Rests] = field(default_factory=dict)  # those searched, by real path

    def covers(self, path: Path) -> bool:
        """Whether a file is one of these, under any name, or would be one once written."""
        target = real(path)
        for file in (*self.files, *self.unreadable):
            if _same_file(file, target):
                return True
        for place in (target, real(path.parent) / path.name):
            for folder in place.parents:
                rests = self.folders.get(folder, frozenset())
                for name in place.relative_to(folder).parts:
                    rests = _after(rests, name)
                if () in rests:
                    return True
        return False


@dataclass(frozen=True)
class Glob:
    """The same matching, for the paths of a store that has no links and no real folders."""

    rests: Rests

    @classmethod
    def of(cls, pattern: str) -> "Glob":
        return cls(_expanded([PurePosixPath(pattern).parts]))

    def below(self, path: str) -> "Glob":
        return Glob(reduce(_after, PurePosixPath(path).parts, self.rests))

    def __bool__(self) -> bool:
        return bool(self.rests)

    @property
    def matched(self) -> bool:
        return () in self.rests

    @property
    def is_deep(self) -> bool:
        """Whether it goes on to any depth."""
        return any(rest[:1] in ((), ("**",)) for rest in self.rests)


def listing(pattern: Path) -> Listing:
    """Links are followed. A folder that several paths lead to is read once."""
    if os.path.isfile(pattern):  # noqa: PTH113 (never raises)
        return Listing(pattern.parent, [pattern])  # even if its name looks like a glob
    found = Listing(next(filter(os.path.isdir, (pattern, *pattern.parents))))
    above = set(real(found.root).parents)
    pending = deque([(found.root, _expanded([pattern.relative_to(found.root).parts]))])
    while pending:
        folder, rests = pending.popleft()
        seen = found.folders.get(place := real(folder), frozenset())
        if rests <= seen or place in above:  # a link back up would be a loop
            continue
        found.folders[place] = seen | rests
        try:
            with os.scandir(folder) as scan:
                entries = sorted(scan, key=lambda entry: entry.name)
        except OSError as error:
            found.unreadable[folder] = str(error.strerror)
            continue
        for entry in entries:
            if is_hidden(entry.name) or not (below := _after(rests, entry.name)):
                continue
            path = folder / entry.name
            try:
                if entry.is_dir():  # links wait, so that a folder is met by its own name first
                    (pending.append if entry.is_symlink() else pending.appendleft)((path, below))
                elif () in below and () not in _after(seen, entry.name):
                    entry.stat()  # fails on a link to nothing
                    found.files += [path] * entry.is_file()
            except OSError as error:
                found.unreadable[path] = str(error.strerror)
    found.files.sort()
    return found


def version(paths: Iterable[Path]) -> Version:
    """What tells a file from its later self, even if a writer restores the time of the change."""

    def stamp(path: Path) -> tuple[int, ...] | None:
        try:
            now = path.stat()
        except OSError:
            return None
        return now.st_size, now.st_mtime_ns, now.st_ino, now.st_ctime_ns

    return {path: stamp(path) for path in paths}


def watch(*paths: Path) -> Callable[[], bool]:
    """A test of whether any of these files has changed since now. Make it before reading them."""
    before = version(paths)
    return lambda: version(paths) != before


def real(path: Path) -> Path:
    return Path(os.path.realpath(path))  # unlike Path.resolve, it does not raise on a loop


def _same_file(path: Path, target: Path) -> bool:
    try:
        return path.samefile(target)
    except OSError:
        return os.path.islink(path) and real(path) == target  # noqa: PTH114 (never raises)


def _expanded(rests: Iterable[tuple[str, ...]]) -> Rests:
    """`**` may also stand for no folder at all."""
    found = set()
    for rest in rests:
        found.add(rest)
        while rest[:1] == ("**",):
            found.add(rest := rest[1:])
    return frozenset(found)


def _after(rests: Rests, name: str) -> Rests:
    """How the glob can go on below a file or folder called `name`."""
    return _expanded(
        rest if rest[:1] == ("**",) else rest[1:]
        for rest in rests
        if not rest or fnmatch(name, rest[0])
    )


def is_hidden(name: str) -> bool:
    """Writers leave markers and unfinished work beside the data: _SUCCESS, .crc, _temporary/."""
    return name.startswith((".", "_", "~$")) and "=" not in name
