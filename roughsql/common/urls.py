"""Addresses in object storage, and the options that open them. Both may hold secrets."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote, unquote

from roughsql.common.arguments import argument
from roughsql.errors import OptionError

# The kind of store that each scheme names.
SCHEMES = {
    **dict.fromkeys(("s3", "s3a"), "aws"),
    "gs": "google",
    **dict.fromkeys(("az", "azure", "abfs", "abfss"), "azure"),
    **dict.fromkeys(("http", "https"), "web"),
}
_AS_PATH = re.compile(rf"^({'|'.join(SCHEMES)}):/(?!/)")  # `Path` drops one of a URL's slashes
_QUERY = r"\?[\w.%-]+="  # outside the web, a lone ? belongs to a glob
_SECRET_NAME = re.compile("key|secret|token|password|sas|credential|header", re.IGNORECASE)


def is_url(place: object) -> bool:
    return isinstance(place, str) and bool(re.match(r"\w\w+://", place))


def refuse_url_as_path(place: str | os.PathLike[str]) -> None:
    if _AS_PATH.match(os.fspath(place)):
        raise OptionError(f"Give {public(place)!r} as text with both slashes, and not as a Path.")


def public(place: str | os.PathLike[str]) -> str:
    """A path as it is, or a URL without its login and query string."""
    text = _AS_PATH.sub(r"\1://", os.fspath(place))
    if not is_url(text):
        return text
    scheme, _, rest = text.partition("://")
    rest = re.split("[?#]" if SCHEMES.get(scheme.lower()) == "web" else _QUERY, rest)[0]
    host = rest.partition("/")[0]
    if not re.fullmatch(r"(.*@)?([\w.-]*|\[.*\])(:\d+)?", host):  # a password with a slash in it
        rest = rest.rpartition("@")[2] if "@" in rest else ""
    elif not scheme.lower().startswith("abfs") or ":" in host:  # there, container@account
        rest = host.rpartition("@")[2] + rest[len(host) :]
    return f"{scheme}://{rest}"


def masked(message: str, words: Iterable[str]) -> str:
    """A message that may quote words of a command, without their logins and secret settings."""
    setting = re.compile(rf"((?:{_SECRET_NAME.pattern}|pwd)\w*\s*=).*", re.IGNORECASE | re.DOTALL)
    for word in sorted(words, key=len, reverse=True):
        given = re.sub(r"^--[\w-]+=", "", word)
        if (shown := setting.sub(r"\1***", public(given))) != given:
            message = message.replace(given, shown).replace(repr(given), repr(shown))
    return message


@dataclass(frozen=True)
class Url:
    scheme: str
    host: str  # a bucket, a container or a web server
    path: str  # of an object, a folder or a glob, not encoded, and with no slash at either end
    given: str = field(default="", repr=False, compare=False)

    @classmethod
    def of(cls, text: str) -> Url:
        """What a user typed."""
        url, shown = cls.exactly(public(text)), repr(public(text))
        if url.kind == "web":
            return cls(url.scheme, url.host, unquote(url.path), text)
        if public(text) != text:
            raise OptionError(
                f"Put the credentials for {shown} in {argument('storage_options')}, not in the URL."
            )
        return url

    @classmethod
    def exactly(cls, text: str) -> Url:
        """With every character taken as it is: no @ starts a host, and no ? a query string."""
        scheme, _, rest = text.partition("://")
        host, _, path = rest.partition("/")
        if scheme.lower() not in SCHEMES:
            raise OptionError(
                f"roughsql opens s3://, gs://, az:// and https://, not {scheme}://. "
                f"A database goes in {argument('connection')}."
            )
        if not host:
            raise OptionError(f"This {scheme}:// URL names no bucket or server.")
        return cls(scheme.lower(), host, path.strip("/"), text)

    @property
    def kind(self) -> str:
        return SCHEMES[self.scheme]

    @property
    def store(self) -> tuple[str, str]:
        """The same for each way to spell one bucket."""
        return self.kind, self.host.partition("@")[0].lower()

    def at(self, path: str) -> str:
        """Another path in the same store."""
        return f"{self.scheme}://{self.host}/{path}"

    def __str__(self) -> str:
        return self.at(self.path)


class StorageOptions:
    """The user's `storage_options`. They are neither printed nor pickled."""

    def __init__(self, given: Mapping[str, Any] | None = None) -> None:
        if not isinstance(given, Mapping | None):
            raise OptionError(f"{argument('storage_options')} takes a dict of names and values.")
        self.values = {str(k).lower(): v for k, v in (given or {}).items() if v is not None}

    def __bool__(self) -> bool:
        return bool(self.values)

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return StorageOptions, ()

    def __deepcopy__(self, memo: object) -> StorageOptions:
        return self

    def scrubbed(self, text: str) -> str:
        """A library's message, without logins, query strings, or any credential that we know."""
        text = re.sub(r"(?<=://)[^/\s]*:[^/\s]*@|\?[^\s\"')]*", "", text)
        usual = {k: v for k, v in os.environ.items() if k.startswith(("AWS_", "AZURE_", "GOOGLE_"))}
        for name, value in (*self.values.items(), *usual.items()):
            secrets = value.values() if isinstance(value, Mapping) else [value]
            for secret in secrets if _SECRET_NAME.search(name) else ():
                if isinstance(secret, str) and secret.strip():
                    for spelled in secret.strip(), quote(secret, safe=""):
                        text = text.replace(spelled, "***")
        return text
