"""The blocking calls that a `Request` runs. Each checks that it got what it asked for."""

import math
import os
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from feedline._storage.names import NAMELESS, Parts, Status, Url, is_url, parts_of
from feedline._storage.remote import aws, settings, throttling
from feedline._storage.remote.faults import Fault, fault_of
from feedline._storage.remote.stores import locate

ABSENT = 404, 403  # S3 gives the second to those who may not list the bucket

_HEAD_REFUSED = 400, 401, 403, 405, 501
_NO_SUCH_RANGE = 416

_misspelt_folders: set[Parts] = set()  # whose "//" turned out to stand for "/"


class Contents(NamedTuple):
    data: memoryview
    file_size: int


def _status_of(meta: dict[str, Any]) -> Status:
    modified = meta["last_modified"].timestamp()
    # A server may mark a tag as weak in some answers only.
    version = (meta["e_tag"] or "").removeprefix("W/") or (str(modified) if modified else "")
    return Status(meta["size"], modified or math.nan, version)


def _tidied(parts: Parts) -> Parts:
    return parts._replace(path=re.sub("//+", "/", parts.path))


def _call(parts: Parts, call: Callable[[Any, str], Any]) -> Any:
    try:
        return call(*locate(parts))
    except Exception as error:
        if (fault := fault_of(error)).status not in throttling.BUSY:
            raise
    raise Fault(str(fault), fault.may_pass, fault.status, throttling.seconds_to_wait(parts))


def _ask(url: str, call: Callable[[Any, str], Any]) -> Any:
    """A "//" is part of the key if there is such an object, and else a slip in joining names."""
    parts = parts_of(url)
    if "//" not in parts.path:
        return _call(parts, call)
    folder = parts._replace(path=parts.path.rpartition("//")[0], query="")
    first, second = parts, _tidied(parts)
    if folder in _misspelt_folders:  # so as not to make two requests for each of its files
        first, second = second, first
    try:
        return _call(first, call)
    except Exception as error:
        if fault_of(error).status not in ABSENT:
            raise
    answer = _call(second, call)
    if first is parts:
        _misspelt_folders.add(folder)
    return answer


def _head(store: Any, key: str) -> Status:
    try:
        return _status_of(store.head(key))
    except Exception as error:
        if fault_of(error).status not in _HEAD_REFUSED:
            raise
    # A signed URL is good for GET alone. Also, only the answer to GET says why it is refused.
    return _status_of(store.get(key, options={"range": (0, 1)}).meta)


def head(url: str) -> Status:
    return _ask(url, _head)


def _require_within(size: int, largest: int | None) -> None:
    if largest is not None and size > largest:
        raise Fault(f"it has over {largest} bytes (the limit set by FEEDLINE_MAX_SAMPLE_BYTES)")


def _read_local(path: str, start: int, stop: int | None, largest: int | None) -> Contents:
    with open(path, "rb") as file:
        size = file.seek(0, os.SEEK_END)
        count = max(min(size, size if stop is None else stop) - file.seek(start), 0)
        _require_within(count, largest)
        return Contents(memoryview(file.read(count)), size)


def _require_unchanged(url: Url, found: Status) -> None:
    known = url.status = url.status or found
    if known.size != found.size or (found.version and known.version not in ("", found.version)):
        raise Fault("it has changed since it was opened")


def read(
    path: str, start: int = 0, stop: int | None = None, largest: int | None = None
) -> Contents:
    """Return a file or a range of it, which is shorter only if the file ends first.

    The path may be local, for datasets that mix both kinds.
    """
    if not is_url(path):
        return _read_local(path, start, stop, largest)
    options = {} if stop is None else {"range": (start, stop)}
    try:
        answer = _ask(path, lambda store, key: store.get(key, options=options))
    except Exception as error:
        if fault_of(error).status != _NO_SUCH_RANGE:
            raise
        answer = None
    found = _status_of(answer.meta) if answer else head(path)
    if isinstance(path, Url):
        _require_unchanged(path, found)
    count = max(min(found.size, found.size if stop is None else stop) - start, 0)
    _require_within(count, largest)
    data = memoryview(answer.bytes() if answer else b"")
    if len(data) != count:
        raise Fault(f"the server sent {len(data)} bytes in place of {count}", may_pass=True)
    return Contents(data, found.size)


def _entries_by_boto3(parts: Parts) -> tuple[list[str], list[str]]:
    prefix = (parts.path.removesuffix("/") + "/")[1:]
    folders, files = aws.listed(parts.host, prefix)
    return (
        [name[len(prefix) : -1] or NAMELESS for name in folders],
        [name[len(prefix) :] for name in files if name != prefix],
    )


def _entries_by_obstore(parts: Parts) -> tuple[list[str], list[str]]:
    # obstore follows the pages, and only it can repeat one without starting again.
    store, key = locate(parts, settings.attempts() - 1)
    listed = store.list_with_delimiter(key or None)
    # A console makes a folder by storing an empty object under the folder's own name.
    files = [meta["path"] for meta in listed["objects"] if meta["path"] != key]
    skip = len(key) + bool(key)
    return [name[skip:] for name in listed["common_prefixes"]], [name[skip:] for name in files]


def entries(url: str) -> tuple[list[str], list[str]]:
    """Return the names of the folders and of the objects directly under a prefix."""
    parts = parts_of(url)
    if parts.is_web:
        raise Fault("a web server's folders cannot be listed, so give `file_list` or `files`")
    if parts.scheme == "s3" and "//" in parts.path and any(found := _entries_by_boto3(parts)):
        return found
    try:
        return _entries_by_obstore(_tidied(parts))
    except Exception as error:
        if type(error).__name__ != "InvalidPathError":
            raise
        if parts.scheme != "s3":
            raise Fault('it has names with "//", so give `file_list` or `files`') from None
    return _entries_by_boto3(parts)
