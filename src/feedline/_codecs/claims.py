"""Refuses a small file that would decode to gigabytes."""

from feedline._core.data.sizes import LARGEST_SAMPLE, TOO_LARGE

_SMALL = 1 << 29  # silence takes almost no room, so up to this the file's size says nothing
_LIKELY_RATIO = 1024  # twice that of stereo Opus at its lowest bit rate

ALWAYS_ALLOWED = min(_SMALL, LARGEST_SAMPLE)


def likely_size(file_size: int) -> int:
    """Return the most bytes that a real file of this size decodes to."""
    return max(_SMALL, _LIKELY_RATIO * file_size)


def excess(wanted: float, file_size: int) -> str | None:
    """Return why a file may not have so many bytes of memory, or None if it may."""
    if wanted > LARGEST_SAMPLE:
        return f"once decoded {TOO_LARGE}"
    if wanted > likely_size(file_size):
        return f"its {file_size} bytes would decode to {wanted:.0f}, too many for a real file"
    return None
