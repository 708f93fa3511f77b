"""Refuses a small file that would decode to gigabytes."""

from feedline._core.data.sizes import LARGEST_SAMPLE, TOO_LARGE

ALWAYS_ALLOWED = min(1 << 29, LARGEST_SAMPLE)
"""Bytes that any file may decode to. Silence and blank frames take almost no room."""

_LIKELY_RATIO = 1024  # twice that of stereo Opus at its lowest bit rate


def excess(wanted: float, file_size: int) -> str | None:
    """Return why a file may not have so many bytes of memory, or None if it may."""
    if wanted > LARGEST_SAMPLE:
        return f"once decoded {TOO_LARGE}"
    if wanted > max(ALWAYS_ALLOWED, _LIKELY_RATIO * file_size):
        return f"its {file_size} bytes would decode to {wanted:.0f}, too many for a real file"
    return None
