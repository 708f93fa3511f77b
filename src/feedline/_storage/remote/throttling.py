"""Finds out how long a busy server wants to be left alone.

obstore does not pass on the headers of a failed answer. So one request for each host is made
again, by other means, to read its Retry-After.
"""

import contextlib
import threading
import time
from datetime import UTC, timedelta

from feedline._storage.names import Parts
from feedline._storage.remote import settings
from feedline._storage.remote.stores import locate, login_headers

BUSY = 429, 503

_BETWEEN_QUESTIONS = 2  # seconds, for a server that names no time

_asking = threading.Lock()
_asked: dict[str, float] = {}
_not_before: dict[str, float] = {}


def _seconds_in(header: str) -> float:
    import email.utils

    if header.strip().isdecimal():
        return float(header)
    moment = email.utils.parsedate_to_datetime(header)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() - time.time()


def _retry_after(parts: Parts) -> float:
    import urllib.error
    import urllib.request

    import obstore

    store, key = locate(parts)
    if parts.is_web:
        url = urllib.parse.quote(str(parts._replace(login="")), safe="%/:?&=+@,;~!$'()*[]")
    else:
        url = obstore.sign(store, "GET", key, timedelta(minutes=1))
    request = urllib.request.Request(url, headers={"Range": "bytes=0-0"})
    for name, value in login_headers(parts).items():
        request.add_unredirected_header(name, value.decode())
    try:
        with urllib.request.build_opener().open(request, timeout=settings.timeout()):
            return 0
    except urllib.error.HTTPError as answer:
        with answer:
            return _seconds_in(answer.headers.get("Retry-After", "0"))


def seconds_to_wait(parts: Parts) -> float:
    """Call this when a server has answered that it is busy."""
    host = parts.host
    with _asking:
        now = time.monotonic()
        if now >= max(_not_before.get(host, 0), _asked.get(host, 0) + _BETWEEN_QUESTIONS):
            with contextlib.suppress(Exception):  # the usual pauses then apply
                _not_before[host] = _retry_after(parts) + time.monotonic()
            _asked[host] = time.monotonic()
        return max(_not_before.get(host, 0) - time.monotonic(), 0)
