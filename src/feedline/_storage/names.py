"""Tells URLs from paths, joins either kind, and keeps a URL's secrets out of messages."""

import os
import re
from typing import NamedTuple
from urllib.parse import quote, unquote

_PREFIXES = "s3://", "gs://", "https://", "http://"
# A password may have been pasted with a "/" in it. What follows its colon is then not a port.
_START = r"(\w+)://(?:([^/?#]*|[^/?#:\[]*:(?!\d*(?:[/?#]|$))[^@]*)@)?"
_WEB = re.compile(_START + r"([^/?#]*)([^?#]*)(?:\?([^#]*))?")
_BUCKET = re.compile(_START + r"([^/]*)(.*)()", re.DOTALL)  # keys may have "?" and "#"

NAMELESS = "/"
"""How a listing gives the folder between the two slashes of a key such as `a//b`."""


class Status(NamedTuple):
    size: int
    modified: float  # seconds since 1970; NaN if the server does not say
    version: str  # changes whenever the contents do; empty if the server has no such mark


class Parts(NamedTuple):
    scheme: str
    login: str
    host: str
    path: str
    query: str

    @property
    def is_web(self) -> bool:
        return self.scheme.startswith("http")

    def __str__(self) -> str:
        login, query = self.login and f"{self.login}@", self.query and f"?{self.query}"
        return f"{self.scheme}://{login}{self.host}{self.path}{query}"


class Url(str):
    """One version of an object. Its text has no password or signature, so it is safe to print."""

    parts: Parts
    status: Status | None = None  # as first seen; later answers must agree


def is_url(path: str) -> bool:
    return path.startswith(_PREFIXES)


def has_urls(text: bytes) -> bool:
    """Return whether a list of names, in UTF-8, may have a URL in it."""
    return b"://" in text and any(prefix.encode() in text for prefix in _PREFIXES)


def parts_of(url: str) -> Parts:
    if isinstance(url, Url):
        return url.parts
    match = (_WEB if url.startswith("http") else _BUCKET).match(url)
    assert match
    return Parts(*match.groups(""))


def shown(path: str) -> str:
    """Return a name as messages may print it."""
    if not is_url(path):
        return path
    parts = parts_of(path)
    return str(parts._replace(login="", query=parts.query and "..."))


def named(path: str) -> str:
    """Return a local path as it is, and a URL as a `Url`."""
    if isinstance(path, Url) or not is_url(path):
        return path
    url = Url(shown(path))
    url.parts = parts_of(path)
    return url


def absolute(path: str) -> str:
    return path if is_url(path) else os.path.abspath(path)


def parent(path: str) -> str:
    if not is_url(path):
        return os.path.dirname(path)
    parts = parts_of(path)
    return str(parts._replace(path=parts.path.rpartition("/")[0]))


def base_name(path: str) -> str:
    if not is_url(path):
        return os.path.basename(path)
    name = (parts := parts_of(path)).path.rpartition("/")[2]
    return unquote(name, errors="surrogateescape") if parts.is_web else name


def join(folder: str, name: str) -> str:
    """A name that is a URL or an absolute path stands for itself."""
    if is_url(name):
        return name
    if not is_url(folder) or (os.path.isabs(name) and name != NAMELESS):
        return os.path.join(folder, name)
    parts = parts_of(folder)
    name = quote(name, errors="surrogateescape") if parts.is_web else name
    return str(parts._replace(path=f"{parts.path.removesuffix('/')}/{name}"))
