"""Files by path or by URL. Formats and readers use only these names, so each is written once.

`names` handles the text of URLs, `stores` opens obstore's clients, `requests` runs and retries
calls on threads, `objects` makes the calls, and `stream` is a file over them.
`file_kernels` read local files with no Python, `stamps` tell whether one has changed, and `cache`
keeps what is worked out from a file. `patterns` expands globs and ranges to names. `unread` leaves
the reading of a file to the task that decodes it.
"""

from feedline._storage.files import (
    entries,
    exists,
    fingerprint,
    identity,
    map_files,
    open_file,
    read_bytes,
    real_path,
    status,
)
from feedline._storage.names import (
    absolute,
    base_name,
    has_urls,
    is_url,
    join,
    named,
    parent,
    shown,
)
from feedline._storage.patterns import expanded, is_folder

__all__ = [
    "absolute",
    "base_name",
    "entries",
    "exists",
    "expanded",
    "fingerprint",
    "has_urls",
    "identity",
    "is_folder",
    "is_url",
    "join",
    "map_files",
    "named",
    "open_file",
    "parent",
    "read_bytes",
    "real_path",
    "shown",
    "status",
]
