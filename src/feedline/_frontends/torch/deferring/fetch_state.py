"""What a thread knows of the sample that it is fetching."""

import threading
from typing import Any


class _FetchState(threading.local):
    recorder: Any = None  # the `Recorder`, while work may be put off
    has_guessed = False  # whether any has been, so that an error may not be the plain way's
    file_name = ""  # of the image that was opened last


current = _FetchState()
