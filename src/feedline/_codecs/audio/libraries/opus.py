"""Decodes Ogg Opus (RFC 7845) with the libopus that comes with PyAV, if that is installed.

libsndfile uses the same library, and so gives the same values, but its wheels have a build that
takes two and a half times as long. FFmpeg's own decoder is as quick, and gives other values.
"""

import ctypes
import functools
from pathlib import Path

import numpy as np

from feedline._codecs.audio.libraries.sound import room_for
from feedline._codecs.ffmpeg import ffmpeg
from feedline._compiler.kernel import DONE, kernel, record
from feedline._compiler.language import Record, Span, address_of, call, copy, inline, reinterpret
from feedline._core.data import buffers
from feedline._core.data.batch import Allocator
from feedline._core.extras import MissingExtra
from feedline._runtime.threads import entry_of

_CALLS = record(decoder_get_size=np.int64, decoder_init=np.int64, decode_float=np.int64)

_JOB = record(
    opus=_CALLS,
    rate=np.int64,
    channels=np.int64,
    wanted=np.int64,  # frames, after which it stops
    made=np.int64,
)

_IRREGULAR = 1
_PAGE_HEADER, _SERIAL, _SEQUENCE = 27, 14, 18
_CONTINUES, _GOES_ON = 1, 255  # a page's flag, and the size of a segment that ends no packet
_HEADER_PACKETS = 2
_LARGEST_PACKET, _LARGEST_STATE = 1 << 16, 1 << 18
_CLOCK, _LONGEST_PACKET = 48000, 5760  # ticks in a second, and in 120 ms
_HEAD = _PAGE_HEADER + 1  # where OpusHead is, as the first page has just that


@functools.cache
def _calls() -> tuple[int, ...] | None:
    """A search of PyAV's compiled module covers the libraries that it needs, except on Windows."""
    try:
        folder = Path(ffmpeg().__file__).parent
        library = ctypes.CDLL(str(min(folder.glob("_*.so"))))
        functions = [getattr(library, f"opus_{name}") for name in _CALLS.names or ()]
    except (MissingExtra, OSError, ValueError, AttributeError):
        return None
    return tuple(ctypes.cast(function, ctypes.c_void_p).value or 0 for function in functions)


@inline
def _word(data: Span, place: int) -> int:
    return data[place] | data[place + 1] << 8 | data[place + 2] << 16 | data[place + 3] << 24


@inline
def _decode_packet(job: Record, state: Span, packet: Span, values: Span) -> bool:
    rest = values[job.made * job.channels :]
    room, to = min(len(rest) // job.channels, _LONGEST_PACKET), address_of(rest)
    count = np.int32(
        call(job.opus.decode_float, address_of(state), address_of(packet), len(packet), to, room, 0)
    )
    job.made += count
    return len(packet) > 0 and bool(count > 0)


@kernel(_JOB)
def decode_pages(job: Record, stream: Span, target: Span, work: Span) -> int:
    """The pages' checksums must have been compared."""
    packet, state = work[:_LARGEST_PACKET], work[_LARGEST_PACKET:]
    values = reinterpret(target, np.float32)
    if np.int32(call(job.opus.decoder_get_size, job.channels)) > len(state):
        return _IRREGULAR
    if np.int32(call(job.opus.decoder_init, address_of(state), job.rate, job.channels)):
        return _IRREGULAR
    page, pages, packets, held, is_open = stream, 0, 0, 0, False
    while len(page) >= _PAGE_HEADER and job.made < job.wanted:
        sizes, body = page[_PAGE_HEADER:], _PAGE_HEADER + page[_PAGE_HEADER - 1]
        is_next = _word(page, _SEQUENCE) == _word(stream, _SEQUENCE) + pages
        is_next &= _word(page, _SERIAL) == _word(stream, _SERIAL)
        if body > len(page) or not is_next or (page[5] & _CONTINUES != 0) != is_open:
            return _IRREGULAR
        for segment in range(body - _PAGE_HEADER):
            size = sizes[segment]
            if body + size > len(page) or held + size > len(packet):
                return _IRREGULAR
            is_sound, is_open = packets >= _HEADER_PACKETS, size == _GOES_ON
            if is_sound:
                copy(packet[held:], page[body:], size)
                held += size
            is_due = is_sound and not is_open and job.made < job.wanted
            if is_due and not _decode_packet(job, state, packet[:held], values):
                return _IRREGULAR
            if not is_open:
                packets, held = packets + 1, 0
            body += size
        page, pages = page[body:], pages + 1
    return DONE


def decode(stream: bytes, rate: int, frames: int, allocate: Allocator) -> np.ndarray | None:
    """Return the first frames of a stream. None leaves it to libsndfile, as for any fault."""
    head = stream[_HEAD:][:19]
    channels, lead, gain_and_mapping = head[9], int.from_bytes(head[10:12], "little"), head[16:]
    if any(gain_and_mapping) or not head.startswith(b"OpusHead") or not (calls := _calls()):
        return None
    first = lead * rate // _CLOCK
    job = np.array((calls, rate, channels, first + frames, 0), _JOB)
    values = room_for(first + frames + _LONGEST_PACKET, channels, np.dtype(np.float32), allocate)
    work = allocate(_LARGEST_PACKET + _LARGEST_STATE)
    spans = np.frombuffer(stream, np.uint8), values, work
    extents = [part for span in spans for part in (buffers.address_of(span), span.nbytes)]
    status = entry_of(decode_pages, True)(buffers.address_of(job), *extents)
    return values[first:][:frames] if status == DONE and job["made"] >= job["wanted"] else None
