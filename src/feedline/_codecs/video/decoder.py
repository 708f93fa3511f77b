"""Decodes frames by number, seeking only when going on would take longer."""

import bisect
import collections
import itertools
import sys
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from feedline._codecs.ffmpeg import ffmpeg
from feedline._codecs.video.container import Container, VideoError
from feedline._codecs.video.index import Video

_CHANGED = "it has changed since it was indexed"
_INTRA = 1  # FFmpeg's type of picture
_PACKETS_AT_ONCE = 32
_PIXELS_AT_ONCE = 1 << 21  # of wanted frames, which wait in memory until they are taken


class _Wish(NamedTuple):
    frames: set[int]
    last: int  # of those
    aim: int  # the packet up to which to decode without a pause
    end: int  # the first packet that is not to be decoded


class Decoder:
    """A place in an open video. A packet is known by its place in the index, not by its time."""

    def __init__(self, video: Video) -> None:
        self.video = video
        # Decoding drives Python out of the processor's caches, and NumPy would add much to reload.
        self._sizes, self._horizons = video.packet_sizes.data, video.horizons.data
        self._frame_of, self._packet_of = video.frame_of_packet.data, video.packet_of_frame.data
        self._key_packets, self._key_frames, self._key_times, self._key_positions = (
            video.keys[name].data for name in ("packet", "frame", "timestamp", "position")
        )
        self.next_frame = 0
        self._ready: collections.deque[tuple[int, Any]] = collections.deque()
        self._newest_frame, self._first_bad_packet = -1, 0
        self._first_frame = 0  # of the key that decoding started at; those before it are unsound
        self._is_strict = True
        self._may_skip = video.codec == "h264"  # which marks the frames that no other depends on
        try:
            self._use(video.left_open.pop(), len(video.packet_sizes))
        except IndexError:
            self._open()

    def _open(self) -> None:
        self._use(Container(self.video.encoded, self.video.needs_probe, self._is_strict), 0)

    def _use(self, container: Container, next_packet: int) -> None:
        if container.size != self.video.size:
            raise VideoError(_CHANGED)
        container.codec.reorder_depth = self.video.reorder_depth
        self._container, self._next_packet = container, next_packet
        self._packets = container.packets()
        self._upcoming: list[Any] = []
        self._has_started = False

    def _key_before(self, frame: int) -> int:
        return bisect.bisect(self._key_frames, frame) - 1

    def is_on_the_way_to(self, frame: int) -> bool:
        if not self._has_started or frame <= self.next_frame:
            return self._has_started and frame == self.next_frame
        return self._key_packets[self._key_before(frame)] <= self._next_packet

    def _take_packets(self, end: int) -> list[Any]:
        """Return the packets before this one, each with its number for a time."""
        first = self._next_packet
        packets, self._upcoming = self._upcoming[: end - first], self._upcoming[end - first :]
        packets += itertools.islice(self._packets, end - first - len(packets))
        if [packet.size for packet in packets] != self._sizes[first:end].tolist():
            raise VideoError(_CHANGED)
        for number, packet in enumerate(packets, first):
            packet.pts = packet.dts = number  # the decoder hands this on to the frame
        self._next_packet = end
        return packets

    def _seek(self, key: int, timestamp: int) -> bool:
        """Seek to a time, and read on to the key's packet. Return whether it turned up."""
        number, position = self._key_packets[key], self._key_positions[key]
        try:
            self._container.seek(timestamp)
            self._packets = self._container.packets()
            for packet in self._packets:
                if packet.pos == position and packet.size == self._sizes[number]:
                    self._upcoming, self._next_packet = [packet], number
                    return True
                if (packet.pos or 0) > position:
                    break
        except ffmpeg().FFmpegError:
            pass
        return False

    def _start_at(self, key: int) -> None:
        if not key == self._next_packet == 0:
            aims = self._key_times[max(key - 2, 0) : key + 1].tolist()
            for aim in reversed(aims if self._key_positions[key] >= 0 else ()):
                if self._seek(key, aim):
                    break
            else:
                self._open()  # counting packets from the start is slow, but always right
        while self._next_packet < self._key_packets[key]:
            self._take_packets(min(self._key_packets[key], self._next_packet + _PACKETS_AT_ONCE))
        self._container.codec.flush_buffers()
        self._ready.clear()
        self.next_frame = self._first_frame = self._key_frames[key]
        self._newest_frame, self._first_bad_packet = self.next_frame - 1, sys.maxsize
        self._has_started = True

    @property
    def _has_ended(self) -> bool:
        return self._next_packet > len(self._sizes)

    def _note_damage(self, packet: int) -> None:
        """Any later packet may depend on it, unless it only lacks frames that the seek passed."""
        if not 0 <= self._frame_of[packet] < self._first_frame:
            self._first_bad_packet = min(self._first_bad_packet, packet)

    def _inspect(self, picture: Any, packet: int, frame: int) -> None:
        """Note what a picture reveals of damage."""
        if picture.is_corrupt:
            self._note_damage(packet)
        is_first = self._newest_frame < self._first_frame <= frame and self._first_frame > 0
        if is_first and (frame != self._first_frame or picture.pict_type != _INTRA):
            self._first_bad_packet = 0  # the key frame is not a whole picture
        if not self._may_skip and self._newest_frame >= self._first_frame:
            for missing in range(self._newest_frame + 1, frame):
                self._note_damage(self._packet_of[missing])

    def _feed(self, wish: _Wish) -> None:
        """Decode some more packets, or what the decoder holds back at the end."""
        first, codec, (wanted, last, aim, end) = self._next_packet, self._container.codec, wish
        packets: list[Any] = [None]
        if first >= end:
            first, self._next_packet = first - 1, len(self._sizes) + 1
        else:
            packets = self._take_packets(min(max(aim, first) + 1, first + _PACKETS_AT_ONCE))
        frame_of, decode = self._frame_of, codec.decode
        for number, packet in enumerate(packets, first):
            if self._may_skip and packet is not None:
                is_unused = 0 <= frame_of[number] < last and frame_of[number] not in wanted
                codec.skip_frame = "NONREF" if is_unused else "DEFAULT"
            try:
                pictures = decode(packet)
            except ffmpeg().FFmpegError:
                self._note_damage(number)
                pictures = ()
            for picture in pictures:
                source = picture.pts
                frame = frame_of[source := number if source is None else source]
                if picture.is_corrupt or not self._first_frame <= self._newest_frame == frame - 1:
                    self._inspect(picture, source, frame)
                if frame > self._newest_frame:
                    self._newest_frame = frame
                    if frame in wanted or frame > last:
                        self._ready.append((frame, picture))
            if self._first_bad_packet <= number and packet is not None:  # the rest may be in vain
                self._upcoming[:0], self._next_packet = packets[number + 1 - first :], number + 1
                return

    def _go_on_to(self, target: int, wish: _Wish) -> Any:
        """Return a frame's picture, or None if it is missing or unsound."""
        # A frame may lean on some that are shown later. Damage to those shows only when they are.
        packet, horizon = self._packet_of[target], self._horizons[target]
        while self._newest_frame < horizon and packet < self._first_bad_packet:
            if self._has_ended:
                break
            self._feed(wish)
        self.next_frame = target + 1
        while self._ready and self._ready[0][0] <= target and packet < self._first_bad_packet:
            frame, picture = self._ready.popleft()
            if frame == target:
                return picture
        return None

    def _starts(self, frame: int) -> Iterator[int]:
        """Yield the keys from which a frame might be reached, the nearest first."""
        key = self._key_before(frame)
        yield key
        if self._may_skip and key:
            # After a seek into an open group, H.264 may tell the decoder to forget frames that it
            # never had. A lenient one shows real damage as missing frames, so it may skip none.
            self._is_strict = self._may_skip = False
            self._open()
            yield key
        # A key frame may only begin a gradual refresh, and some files mark every frame as one.
        yield from sorted({max(key - 1, 0), 0} - {key}, reverse=True)

    def _find(self, frame: int, wish: _Wish) -> Any:
        if self.is_on_the_way_to(frame) and (picture := self._go_on_to(frame, wish)):
            return picture
        for key in self._starts(frame):
            self._start_at(key)
            if picture := self._go_on_to(frame, wish):
                return picture
        raise VideoError(f"frame {frame}, or one that it depends on, is damaged")

    def pictures(self, frames: Sequence[int], may_go_on: bool = True) -> Iterator[tuple[int, Any]]:
        """Yield each of some ascending numbers, with PyAV's frame.

        A decoder that reorders frames holds the last ones until it gets further packets. Telling it
        that the video has ended saves decoding those, but it then cannot go on without a seek.
        """
        wanted, video, end = set(frames), self.video, len(self._sizes)
        stops_early = not may_go_on and video.reorder_depth > 0 and len(video) == end
        if stops_early:
            end = max(map(self._packet_of.__getitem__, frames)) + 1
        at_once = max(_PIXELS_AT_ONCE // (video.height * video.width), 1)
        for start in range(0, len(frames), at_once):
            some = frames[start : start + at_once]
            wish = _Wish(wanted, frames[-1], self._packet_of[some[-1]], end)
            for frame in some:
                yield frame, self._find(frame, wish)
        self._has_started = not stops_early
