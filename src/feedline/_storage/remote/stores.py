"""Opens obstore's client for a URL, and finds the key to ask it for."""

import base64
import functools
import os
import posixpath
import threading
from datetime import timedelta
from typing import Any
from urllib.parse import unquote, unquote_to_bytes

from feedline._core.errors import PipelineError
from feedline._storage.names import Parts
from feedline._storage.remote import aws, gcs, settings

_LONGEST_TRANSFER = timedelta(hours=1)
_DECIDING_VARIABLES = aws.VARIABLES + gcs.VARIABLES

_opening = threading.Lock()
_process: int | None = None  # the one that started obstore's threads


def login_headers(parts: Parts) -> dict[str, bytes]:
    if not parts.login:
        return {}
    login = unquote_to_bytes(parts.login if ":" in parts.login else f"{parts.login}:")
    return {"Authorization": b"Basic " + base64.b64encode(login)}


@functools.lru_cache(256)
def _open(root: Parts, retries: int, _variables: tuple[str | None, ...]) -> Any:
    from obstore.store import HTTPStore

    silence = timedelta(seconds=settings.timeout())
    client: dict[str, Any] = {
        "allow_http": root.scheme != "https",  # a bucket's endpoint is https unless it is set
        "connect_timeout": silence,
        "read_timeout": silence,
        "timeout": _LONGEST_TRANSFER,
    }
    options = {"client_options": client, "retry_config": {"max_retries": retries}}
    if root.is_web:
        if root.login:
            client["default_headers"] = login_headers(root)
        return HTTPStore(str(root._replace(login="")), **options)
    if root.login:
        raise PipelineError("a bucket's URL takes no credentials: set them in the environment")
    return (gcs if root.scheme == "gs" else aws).open_store(root.host, root.path, options)


def locate(parts: Parts, retries: int = 0) -> tuple[Any, str]:
    """Return the store of a URL, which shares its connections with the host's others, and a key."""
    global _process
    _process = _process or os.getpid()
    if _process != os.getpid():  # a request would wait for ever
        raise PipelineError(
            "this process was forked after its parent had read from a URL. Start it with the "
            '"spawn" method, or fork it earlier'
        )
    # No key of obstore's may have "//", so all up to the last one becomes part of the store.
    cut = parts.path.rfind("//") + 1
    root, key = parts._replace(path=parts.path[:cut]), parts.path[cut:]
    is_escaped = "%2f" in parts.path.lower() or (parts.query and "%" in parts.path)
    if parts.is_web and (is_escaped or cut == 1):
        root, key = parts, ""  # obstore would spell the path another way, which breaks a signature
    elif parts.is_web:
        key = unquote(key)
    variables = tuple(map(os.environ.get, _DECIDING_VARIABLES))
    with _opening:
        return _open(root, retries, variables), posixpath.normpath(f"/{key}").lstrip("/")


def forget_stores() -> None:
    """Have later requests look for credentials anew, as the user may have put them right."""
    _open.cache_clear()
