"""Numbers a video's frames in the order that they are shown, and finds its key frames.

Nothing is worked out from the frame rate, so it may vary. Where the packets' timestamps are known
to give the order, they are only read. Otherwise the video is decoded once, to see what comes out.
"""

import contextlib
import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np

from feedline._codecs.ffmpeg import ffmpeg, missing_packets
from feedline._codecs.video.container import Container, Encoded, VideoError, as_video_errors
from feedline._codecs.video.display import Tags
from feedline._storage import cache

_VERSION = 1  # of what is cached; raise it if a video would get another index

_MISSING = np.iinfo(np.int64).min
_PACKET = np.dtype(
    [(name, np.int64) for name in ("pts", "dts", "position", "size")]
    + [(name, bool) for name in ("is_key", "is_shown")]
)
KEY = np.dtype([(name, np.int64) for name in ("packet", "frame", "timestamp", "position")])

_KEEP_SHOWING_TIMES = "mov", "matroska", "mpegts", "flv", "nut"
_A_FRAME_TO_A_PACKET = "h264", "hevc", "vp8", "vp9", "av1", "mpeg4", "mpeg2video"
_HAVE_FULL_HEADERS = "mov", "matroska"
_VP8_SHOWN = 0x10
_MPEG4_PLACEHOLDER_SIZE = 19  # a packet this small may stand for no frame
_UNKNOWN_OR_PROGRESSIVE = 0, 1
_DEFAULT_RATE = 25
_TRUSTED_PIXELS = 64  # in a frame, for each byte of the file; a greater claim is checked by a probe


@dataclass(frozen=True, eq=False)
class Video:
    encoded: Encoded
    size: int  # in bytes
    codec: str
    needs_probe: bool  # whether the container's headers are too little to set up a decoder
    reorder_depth: int  # which a probe finds, and without which a decoder may drop frames
    height: int  # as stored
    width: int
    tags: Tags
    seconds: np.ndarray  # when each frame is shown, from the first
    packet_sizes: np.ndarray
    frame_of_packet: np.ndarray  # or -1
    packet_of_frame: np.ndarray
    horizons: np.ndarray  # for each frame, the latest of those that are decoded no later
    keys: np.ndarray  # where decoding can start, with the first frame that it then gives
    left_open: list[Container]  # from indexing a video in memory, until a decoder takes it

    def __len__(self) -> int:
        return len(self.seconds)

    def key_before(self, frames: list[int] | int) -> Any:
        return self.keys["frame"].searchsorted(frames, "right") - 1


def indexer() -> str:
    """Name all that an index depends on, besides its video."""
    return f"{_VERSION} {ffmpeg().library_versions}"


def _read_packets(container: Container) -> np.ndarray:
    rows: list[tuple[int, ...]] = []
    is_vp8 = container.codec.name == "vp8"
    for packet in container.packets():
        if packet.is_corrupt:
            raise VideoError(f"packet {len(rows)} is damaged or cut short")
        places = [packet.pts, packet.dts, packet.pos]
        if None in places:
            places = [_MISSING if value is None else value for value in places]
        hidden = packet.is_discard or (is_vp8 and not memoryview(packet)[0] & _VP8_SHOWN)
        rows.append((*places, packet.size, packet.is_keyframe, not hidden))
    if not rows:
        raise VideoError("it has no frames")
    if fault := missing_packets(container.stream, len(rows)):
        raise VideoError(fault)
    return np.array(rows, _PACKET)


def _are_usable(timestamps: np.ndarray) -> bool:
    distinct = set(timestamps.tolist())
    return _MISSING not in distinct and len(distinct) == len(timestamps)


def _order_by_timestamps(container: Container, packets: np.ndarray) -> np.ndarray | None:
    """Return the packet of each frame, or None if only a decoder can tell."""
    codec, shown = container.codec, packets["is_shown"].nonzero()[0]
    name, times = codec.codec.canonical_name, packets["pts"][shown]
    if codec.codec.intra_only:
        return shown
    if (
        name not in _A_FRAME_TO_A_PACKET
        or not packets["is_key"][0]
        or codec.field_order not in _UNKNOWN_OR_PROGRESSIVE  # each field may have a packet
        or (name == "mpeg4" and packets["size"].min() <= _MPEG4_PLACEHOLDER_SIZE)
    ):
        return None
    in_order = bool((times[1:] >= times[:-1]).all())
    if in_order:  # which is false comfort if the muxer did not know of the reordering
        return None if codec.has_b_frames else shown
    leans_on_a_cut = times.min() < packets["pts"][0]
    if container.format not in _KEEP_SHOWING_TIMES or not _are_usable(times) or leans_on_a_cut:
        return None
    return shown[times.argsort()]


def _order_by_decoding(encoded: Encoded, packets: np.ndarray) -> np.ndarray:
    # A recording that was cut at an open group is sound, though it breaks rules at first.
    container, order = Container(encoded, strict=False), []
    first = int(packets["is_key"].argmax())
    for number, packet in itertools.islice(enumerate(container.packets()), first, None):
        packet.pts = packet.dts = number  # the decoder hands this on to the frame
        try:
            order += [frame.pts for frame in container.codec.decode(packet)]
        except ffmpeg().FFmpegError as error:
            raise VideoError(f"packet {number} is damaged") from error
    order += [frame.pts for frame in container.codec.decode(None)]
    if None in order or len(set(order)) < len(order):
        raise VideoError("its frames cannot be told apart by their packets")
    return np.array(order, np.int64)


def _order_by_decoding_once(encoded: Encoded, packets: np.ndarray) -> np.ndarray:
    """A file's whole index is cached. For bytes, only this part is worth the hashing."""
    if isinstance(encoded, str):
        return _order_by_decoding(encoded, packets)
    kind = f"order of frames by {indexer()}"
    return cache.cached_scan_of_bytes(
        encoded, kind, lambda: (_order_by_decoding(encoded, packets), "")
    )[0]


def _seconds(container: Container, shown: np.ndarray) -> np.ndarray:
    base = container.stream.time_base
    for timestamps in shown["pts"], shown["dts"]:
        if _are_usable(timestamps):
            ticks = np.sort(timestamps)
            return (ticks - ticks[0]).astype(np.float64) * base.numerator / base.denominator
    return np.arange(len(shown)) / float(container.stream.guessed_rate or _DEFAULT_RATE)


def _keys(packets: np.ndarray, frame_of_packet: np.ndarray) -> np.ndarray:
    is_chosen = packets["is_key"] & (frame_of_packet > 0)
    is_chosen[packets["is_key"].argmax()] = True
    chosen = is_chosen.nonzero()[0]
    keys, found, frames = np.empty(len(chosen), KEY), packets.take(chosen), frame_of_packet[chosen]
    frames[0] = 0
    keys["packet"], keys["position"] = chosen, found["position"]
    keys["frame"] = np.maximum.accumulate(frames)
    keys["timestamp"] = np.where(found["pts"] == _MISSING, found["dts"], found["pts"])
    return keys


def _open(encoded: Encoded) -> tuple[Container, bool]:
    """Open a video, probing only if its headers may be too little. Say if decoders must, too."""
    with contextlib.suppress(VideoError):
        container = Container(encoded, probe=False)
        name = container.codec.codec.canonical_name
        if container.format in _HAVE_FULL_HEADERS:
            pixels = container.codec.width * container.codec.height
            if name in ("vp8", "vp9", "av1") and 0 < pixels <= _TRUSTED_PIXELS * container.size:
                return container, False
            if name in ("h264", "hevc"):  # of which we want the cropped size and the reordering
                return Container(encoded), False
    return Container(encoded), True


def index_video(encoded: Encoded) -> Video:
    with as_video_errors():
        container, needs_probe = _open(encoded)
        height, width, tags = (
            container.codec.height,
            container.codec.width,
            Tags.of(container.codec),
        )
        if height * width > container.most_pixels:
            raise VideoError(
                f"it claims frames of {width} x {height}, too large for a real file of its size"
            )
        packets = _read_packets(container)
        if not height * width:  # which is also what a probe leaves of a size over the limit
            raise VideoError("its frames are damaged, or too large for a real file of its size")
        order = _order_by_timestamps(container, packets)
        if order is None:
            order = _order_by_decoding_once(encoded, packets)
        if not len(order):
            raise VideoError("it has no frame that can be decoded")
        frame_of_packet = np.full(len(packets), -1, np.int32)
        frame_of_packet[order] = np.arange(len(order))
        return Video(
            encoded,
            container.size,
            container.codec.name,
            needs_probe,
            container.codec.reorder_depth,
            height,
            width,
            tags,
            _seconds(container, packets.take(order)),
            packets["size"].astype(np.int32),
            frame_of_packet,
            order.astype(np.int32),
            np.maximum.accumulate(frame_of_packet)[order],
            _keys(packets, frame_of_packet),
            [container] if isinstance(encoded, bytes) else [],
        )
