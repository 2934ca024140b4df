"""Local copies of remote files, so that an analysis of many passes downloads each byte once.

The copy of a Parquet file starts as its footer, with holes in place of the columns. Each column is
filled in when it is first needed. An engine that read a hole would fail: zeros are no page header.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Collection, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

from roughsql.errors import SourceError
from roughsql.files.scratch import despite_interrupts
from roughsql.files.stores import Blob

REQUESTS = 16  # at a time: more hide more latency, and hold more buffers
PIECE = 2**24  # bytes in a request: smaller ones share out better, and cost more round trips
_MAGIC = b"PAR1"
_TRAILER = 8  # the footer's length, and the magic number


class Span(NamedTuple):
    start: int
    end: int
    column: str | None = None  # its dotted path; None for what all columns share


class Mirror:
    def __init__(self, blobs: Sequence[Blob], paths: Sequence[Path], *, parquet: bool) -> None:
        self._blobs = dict(zip(paths, blobs, strict=True))
        self._holes: dict[Path, list[Span]] = {}
        self._stop = threading.Event()
        for path, blob in self._blobs.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("wb") as file:
                file.truncate(blob.size)
        sparse = {path for path, blob in self._blobs.items() if parquet and blob.ranged}
        self._each(self._fetch_footer, [(path,) for path in sparse])
        self._fill({p: [Span(0, b.size)] for p, b in self._blobs.items() if p not in sparse})

    def fetch(self, columns: Callable[[Path], Collection[str]]) -> None:
        """Fill in some columns of each file, by the names that they have in it."""
        wanted = {}
        for path, holes in self._holes.items():
            names = set(columns(path))
            nested = tuple(f"{name}." for name in names)
            wanted[path] = {
                s for s in holes if s.column in names or str(s.column).startswith(nested)
            }
        self._fill(wanted)
        for path, spans in wanted.items():
            self._holes[path] = [span for span in self._holes[path] if span not in spans]

    def _fetch_footer(self, path: Path) -> None:
        import pyarrow as pa
        import pyarrow.parquet as pq

        blob = self._blobs[path]
        end = blob.size - _TRAILER
        trailer = b"".join(blob.read(end, blob.size)) if end > 0 else b""
        start = end - int.from_bytes(trailer[:4], "little")
        if not trailer.endswith(_MAGIC) or not len(_MAGIC) <= start < end:
            raise SourceError(f"Cannot read {blob.url!r}: it is not a whole Parquet file.")
        self._copy(path, start, end)
        with path.open("r+b") as file:
            file.write(_MAGIC)
            file.seek(end)
            file.write(trailer)
        try:
            spans = _spans(pq.read_metadata(path), start)
        except (pa.ArrowException, OSError) as error:
            raise SourceError(f"Cannot read {blob.url!r}: {error}") from None
        for span in spans:
            if span.column is None:
                self._copy(path, span.start, span.end)
        self._holes[path] = [span for span in spans if span.column is not None]

    def _fill(self, spans: dict[Path, Any]) -> None:
        pieces = []
        for path, wanted in spans.items():
            step = PIECE if self._blobs[path].ranged else self._blobs[path].size
            for start, end in _joined(wanted):
                pieces += [(path, at, min(at + step, end)) for at in range(start, end, step)]
        self._each(self._copy, pieces)

    def _copy(self, path: Path, start: int, end: int) -> None:
        with path.open("r+b") as file:
            file.seek(start)
            for piece in self._blobs[path].read(start, end):
                if self._stop.is_set():
                    break
                file.write(piece)
            if file.tell() != end:
                raise SourceError(f"Only a part of {self._blobs[path].url!r} arrived. Try again.")

    def _each(self, work: Callable[..., None], tasks: Sequence[tuple[Any, ...]]) -> None:
        pool = ThreadPoolExecutor(REQUESTS)
        try:
            for outcome in [pool.submit(work, *task) for task in tasks]:
                outcome.result()
        finally:
            self._stop.set()
            despite_interrupts(lambda: pool.shutdown(cancel_futures=True))
            self._stop.clear()


def _spans(footer: Any, end: int) -> list[Span]:
    """The bytes before the footer, by the column whose pages or Bloom filters they hold."""
    owned, last_pages = [], 0
    for group in map(footer.row_group, range(footer.num_row_groups)):
        for chunk in map(group.column, range(group.num_columns)):
            name = chunk.path_in_schema
            if starts := [
                at for at in (chunk.dictionary_page_offset, chunk.data_page_offset) if at
            ]:
                owned.append(Span(min(starts), min(starts) + chunk.total_compressed_size, name))
                last_pages = max(last_pages, min(starts))
            if (at := chunk.bloom_filter_offset) is not None:
                owned.append(Span(at, at + (chunk.bloom_filter_length or 0), name))
    owned.sort()
    spans = []
    for span, following in zip(owned, [*(s.start for s in owned[1:]), end], strict=False):
        # Old writers understate lengths, so a column's pages are taken to run up to the next
        # column's. The last pages cannot be: after them come the indexes, which all columns share.
        stop = following if span.start < last_pages else min(span.end, following)
        spans += [Span(span.start, stop, span.column), Span(stop, following)]
    return [span for span in spans if 0 < span.start < span.end <= end]


def _joined(spans: Iterable[Span]) -> list[list[int]]:
    """The spans as ranges of bytes, with those that touch joined into one."""
    ranges: list[list[int]] = []
    for start, end, _ in sorted(spans):
        if ranges and ranges[-1][1] == start:
            ranges[-1][1] = end
        else:
            ranges.append([start, end])
    return ranges
