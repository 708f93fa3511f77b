"""The blocking calls that a `Request` runs. Each checks that it got what it asked for."""

import math
import os
from typing import Any, NamedTuple

from feedline._storage.names import Status, Url, is_url, parts_of
from feedline._storage.remote import settings
from feedline._storage.remote.faults import Fault, fault_of
from feedline._storage.remote.stores import locate

_HEAD_REFUSED = 400, 401, 403, 405, 501
_NO_SUCH_RANGE = 416


class Contents(NamedTuple):
    data: memoryview
    file_size: int


def _status_of(meta: dict[str, Any]) -> Status:
    modified = meta["last_modified"].timestamp()
    # A server may mark a tag as weak in some answers only.
    version = (meta["e_tag"] or "").removeprefix("W/") or (str(modified) if modified else "")
    return Status(meta["size"], modified or math.nan, version)


def head(url: str) -> Status:
    parts = parts_of(url)
    store, key = locate(parts)
    try:
        return _status_of(store.head(key))
    except Exception as error:
        if fault_of(error).status not in _HEAD_REFUSED:
            raise
    # A signed URL is good for GET alone. Also, only the answer to GET says why it is refused.
    return _status_of(store.get(key, options={"range": (0, 1)}).meta)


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
    store, key = locate(parts_of(path))
    try:
        answer = store.get(key, options={} if stop is None else {"range": (start, stop)})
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


def entries(url: str) -> tuple[list[str], list[str]]:
    """Return the names of the folders and of the objects directly under a prefix."""
    parts = parts_of(url)
    if parts.is_web:
        raise Fault("a web server's folders cannot be listed, so give `file_list` or `files`")
    # obstore follows the pages, and only it can repeat one without starting again.
    store, key = locate(parts, settings.attempts() - 1)
    listed = store.list_with_delimiter(key or None)
    # A console makes a folder by storing an empty object under the folder's own name.
    files = [meta["path"] for meta in listed["objects"] if meta["path"] != key]
    skip = len(key) + bool(key)
    return [name[skip:] for name in listed["common_prefixes"]], [name[skip:] for name in files]
