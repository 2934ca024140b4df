"""Buckets and web servers, through obstore, which signs requests and retries them."""

from __future__ import annotations

import io
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from roughsql.common.arguments import argument
from roughsql.common.urls import StorageOptions, Url, is_url
from roughsql.errors import OptionError, RoughSQLError, SourceError

# For each request. More ride out a longer outage; fewer report a dead server sooner.
RETRIES = 5
_BUFFER = 2**20  # bytes of a response that are held at a time
_CLOUDS = ("aws", "google", "azure")  # each is the prefix of its own options
# Options of the HTTP client, as against those of a store.
_CLIENT = re.compile(
    r"allow_(http|invalid_certificates)|(connect_|read_)?timeout|(default_(headers|content_type))"
    r"|(http[12]|pool|proxy)_.*|root_certificate|randomize_addresses|user_agent"
)
_ONE_LINE = ("token", "key_id", "access_key", "region")  # endings of settings that must be one line


def require(package: str, extra: str, what: str) -> None:
    if find_spec(package) is None:
        raise OptionError(f'{what} needs {package}. Run pip install ".[{extra}]" in the checkout.')


@dataclass(frozen=True)
class Object:
    """One version of an object."""

    path: str
    size: int
    etag: str | None = None
    modified: datetime | None = None  # only where there is no ETag
    ranged: bool = True  # whether its server can send a part of it

    @classmethod
    def of(cls, path: str, meta: Any, *, ranged: bool = True) -> Object:
        etag = meta["e_tag"] and meta["e_tag"].replace('"', "")  # some listings leave quotes out
        return cls(path, meta["size"], etag, None if etag else meta["last_modified"], ranged)


@dataclass(frozen=True)
class Blob:
    """A remote file, whichever library reads it."""

    url: str
    size: int
    read: Callable[[int, int], Iterable[Any]]  # the bytes from a start to an end, in pieces
    ranged: bool = True

    def open(self) -> Any:
        """As a binary file."""
        return _Stream(self) if self.ranged else io.BytesIO(b"".join(self.read(0, self.size)))


class _Stream(io.RawIOBase):
    """Each read is a request."""

    def __init__(self, blob: Blob) -> None:
        self._blob, self._at = blob, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._at = offset + (0, self._at, self._blob.size)[whence]
        return self._at

    def read(self, size: int = -1) -> bytes:
        start = self._at
        self._at = self._blob.size if size < 0 else min(start + size, self._blob.size)
        return b"".join(self._blob.read(start, self._at)) if start < self._at else b""


class Denied(SourceError):
    """The store refuses these credentials."""


class Missing(SourceError):
    """There is no such bucket, folder or object."""


@contextmanager
def failures_explained(action: str, options: StorageOptions) -> Iterator[None]:
    """A library's own error may quote a signed URL, or a server's echo of the credentials."""
    try:
        yield
    except (RoughSQLError, KeyboardInterrupt, SystemExit, GeneratorExit, MemoryError):
        raise
    except BaseException as error:  # a panic in Rust is no Exception
        kind, text = type(error).__name__, str(error).partition("Debug source")[0]
        error.args = ()  # it stays reachable as the context of ours
        if kind == "PreconditionError":
            raise _changed(action) from None
        text = re.sub(r"\s*\S*↳\S*\s*", ": ", text)  # deltalake turns each colon into a red arrow
        # Of a server's answer, only the status and the code are kept.
        code = re.search(r"<Code>(\w+)</Code>", text)
        text = re.sub(r"(status code: \d{3}[\w ]*).*", r"\1", text, flags=re.DOTALL)
        reason = " ".join(options.scrubbed(text).split()).rstrip(".") or kind
        reason += f" ({code[1]})" if code else ""
        if kind in ("PermissionDeniedError", "UnauthenticatedError") or re.search(
            "status code: 40[13]", text
        ):
            raise Denied(
                f"Cannot {action}: access is denied{f' ({code[1]})' if code else ''}. Check the "
                f"credentials, in the environment or in {argument('storage_options')}."
            ) from None
        if code and code[1] in ("NoSuchBucket", "ContainerNotFound"):
            raise Missing(f"Cannot {action}: there is no such bucket.") from None
        failure = Missing if isinstance(error, FileNotFoundError) else SourceError
        raise failure(f"Cannot {action}: {reason}.") from None


def _changed(action: str) -> SourceError:
    return SourceError(f"Cannot {action}: it changed while it was being read. Try again.")


def settings(url: Url, options: StorageOptions) -> dict[str, Any]:
    """The options that concern one store: a source and an output may be in different clouds."""
    others = tuple(f"{cloud}_" for cloud in _CLOUDS if cloud != url.kind)
    # Plain HTTP is used only where the URL or the endpoint asks for it.
    found: dict[str, Any] = {"allow_http": url.scheme != "https", "max_retries": RETRIES}
    for name, value in options.values.items():
        if _CLIENT.fullmatch(bare := name.removeprefix(f"{url.kind}_")) or bare == "max_retries":
            found[bare] = value
        elif url.kind != "web" and not name.startswith(others):
            found[name] = value
    if not str(found["max_retries"]).isdecimal():
        raise OptionError(f"max_retries in {argument('storage_options')} takes a whole number.")
    _require_single_lines(f"{url.kind}_", found)
    return {k: str(v).lower() if isinstance(v, int) else v for k, v in found.items()}


def _require_single_lines(prefix: str, given: dict[str, Any]) -> None:
    """A token that was read from a file often ends in a line break, at which obstore panics."""
    usual = {name: value for name, value in os.environ.items() if name.lower().startswith(prefix)}
    used = {n.lower().removeprefix(prefix): (n, v) for n, v in (*usual.items(), *given.items())}
    for bare, (name, value) in used.items():
        if bare.endswith(_ONE_LINE) and not str(value).isprintable():
            raise OptionError(f"{name} holds a line break or another control character.")


class Store:
    """The bucket, container or web server of a URL. Paths start at its top."""

    def __init__(self, url: Url, options: StorageOptions) -> None:
        require("obstore", "storage", f"{url.scheme}://")
        self.url, self.options = url, options
        config = settings(url, options)
        client = {name: config.pop(name) for name in list(config) if _CLIENT.fullmatch(name)}
        day = timedelta(days=1)  # a long download is no failure, but a silent server is
        self._common: dict[str, Any] = {
            "client_options": {"timeout": day, "read_timeout": timedelta(minutes=1), **client},
            "retry_config": {"max_retries": int(config.pop("max_retries")), "retry_timeout": day},
        }
        from obstore.store import HTTPStore, from_url

        with failures_explained(f"open {str(url)!r}", options):
            if url.kind == "web":
                origin, query = re.findall(r"^(\w+://[^/?#]*)[^?#]*(\?[^#]*)?", url.given)[0]
                self._client: Any = HTTPStore(origin + query, **self._common)
                self._signed = HTTPStore(url.given, **self._common)
            else:
                self._client = from_url(url.at(""), config=config, **self._common)  # type: ignore[call-overload]

    def head(self, path: str) -> Object | None:
        from obstore.exceptions import NotSupportedError

        client, name = self._place(path)
        with self._failures("read", path), suppress(FileNotFoundError):
            if self.url.kind != "web":
                return Object.of(path, client.head(name))
            try:  # a URL that is signed for GET refuses HEAD
                return Object.of(path, client.get(name, options={"range": (0, 1)}).meta)
            except NotSupportedError:
                return Object.of(path, client.get(name).meta, ranged=False)
        return None

    def below(self, folder: str) -> list[Object]:
        """All objects in a folder, at any depth."""
        found = self._listed(folder, lambda: self._client.list(folder or None).collect())
        return [Object.of(meta["path"], meta) for meta in found]

    def inside(self, folder: str) -> tuple[list[Object], list[str]]:
        """The objects and the folders directly in a folder."""
        found = self._listed(folder, lambda: self._client.list_with_delimiter(folder or None))
        return [Object.of(m["path"], m) for m in found["objects"]], list(found["common_prefixes"])

    def blob(self, version: Object) -> Blob:
        read = partial(self._read, version)
        return Blob(self.url.at(version.path), version.size, read, version.ranged)

    def put(self, path: str, file: Path) -> None:
        """The object appears whole or not at all."""
        client, name = self._place(path)
        with self._failures("write", path):
            client.put(name, file, use_multipart=False if self._is_web else None)

    def _listed(self, folder: str, request: Callable[[], Any]) -> Any:
        """A listing that breaks off is the one failure that obstore does not retry."""
        from obstore.exceptions import GenericError

        with self._failures("list, by WebDAV," if self._is_web else "list", folder):
            for _ in range(self._common["retry_config"]["max_retries"]):
                try:
                    return request()
                except GenericError as error:
                    if "response body" not in str(error).partition("\n")[0]:
                        raise
            return request()

    def _read(self, version: Object, start: int, end: int) -> Iterator[Any]:
        client, name = self._place(version.path)
        request: dict[str, Any] = {} if end - start == version.size else {"range": (start, end)}
        if version.etag and not version.etag.startswith("W/"):  # a weak one never matches
            request["if_match"] = f'"{version.etag}"'
        with self._failures("read", version.path):
            response = client.get(name, options=request)
            # Not every server heeds the condition.
            now = Object.of(version.path, response.meta, ranged=version.ranged)
            if now.size != version.size or ((version.etag or version.modified) and now != version):
                raise _changed(f"read {self.url.at(version.path)!r}")
            yield from response.stream(_BUFFER)

    @property
    def _is_web(self) -> bool:
        return self.url.kind == "web"

    def _place(self, path: str) -> tuple[Any, str]:
        """A signature holds only for the URL as it was spelled."""
        return (
            (self._signed, "") if self._is_web and path == self.url.path else (self._client, path)
        )

    def _failures(self, verb: str, path: str) -> Any:
        return failures_explained(f"{verb} {self.url.at(path)!r}", self.options)


def open_file(place: str | os.PathLike[str], options: StorageOptions) -> Any:
    """A small file, local or remote, to read as bytes."""
    if not is_url(place):
        return Path(place).expanduser().open("rb")
    store = Store(url := Url.of(str(place)), options)
    if not (found := store.head(url.path)):
        raise SourceError(f"No such file: {str(url)!r}.")
    return store.blob(found).open()


class Stores:
    """A table's log may name files in any bucket."""

    def __init__(self, options: StorageOptions) -> None:
        self.options = options
        self._open: dict[tuple[str, str], Store] = {}

    def blob(self, location: str, size: int | None = None) -> Blob:
        """A file that is never rewritten, and so needs no ETag."""
        url = Url.exactly(location)
        if url.store not in self._open:
            self._open[url.store] = Store(Url.exactly(url.at("")), self.options)
        store = self._open[url.store]
        if not (found := store.head(url.path) if size is None else Object(url.path, size)):
            raise SourceError(f"No such file: {str(url)!r}.")
        return store.blob(found)
