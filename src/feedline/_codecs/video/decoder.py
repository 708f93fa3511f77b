"""Decodes frames by number, seeking only when going on would take longer."""

import collections
import contextlib
import sys
from collections.abc import Iterator, Sequence
from typing import Any

from feedline._codecs.ffmpeg import ffmpeg
from feedline._codecs.video.container import Container, VideoError
from feedline._codecs.video.index import Video

_CHANGED = "it has changed since it was indexed"
_INTRA = 1  # FFmpeg's type of picture


class Decoder:
    """A place in an open video. A packet is known by its place in the index, not by its time."""

    def __init__(self, video: Video) -> None:
        self.video = video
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
        self._upcoming: Any = None
        self._has_started = False

    def is_on_the_way_to(self, frame: int) -> bool:
        if not self._has_started or frame <= self.next_frame:
            return self._has_started and frame == self.next_frame
        return self.video.keys["packet"][self.video.key_before(frame)] <= self._next_packet

    def _take_packet(self) -> Any:
        packet, self._upcoming = self._upcoming or next(self._packets, None), None
        if packet is None or packet.size != self.video.packet_sizes.item(self._next_packet):
            raise VideoError(_CHANGED)
        self._next_packet += 1
        return packet

    def _seek(self, key: Any, timestamp: int) -> bool:
        """Seek to a time, and read on to the key's packet. Return whether it turned up."""
        with contextlib.suppress(ffmpeg().FFmpegError):
            self._container.seek(timestamp)
            self._packets = self._container.packets()
            size = self.video.packet_sizes[key["packet"]]
            for packet in self._packets:
                if packet.pos == key["position"] and packet.size == size:
                    self._upcoming, self._next_packet = packet, int(key["packet"])
                    return True
                if (packet.pos or 0) > key["position"]:
                    break
        return False

    def _start_at(self, number: int) -> None:
        keys = self.video.keys
        key, is_there = keys[number], number == self._next_packet == 0
        aims = keys["timestamp"][max(number - 2, 0) : number + 1][::-1].tolist()
        if not is_there and (key["position"] < 0 or not any(self._seek(key, aim) for aim in aims)):
            self._open()  # counting packets from the start is slow, but always right
        while self._next_packet < key["packet"]:
            self._take_packet()
        self._container.codec.flush_buffers()
        self._ready.clear()
        self.next_frame = self._first_frame = int(key["frame"])
        self._newest_frame, self._first_bad_packet = self.next_frame - 1, sys.maxsize
        self._has_started = True

    @property
    def _has_ended(self) -> bool:
        return self._next_packet > len(self.video.packet_sizes)

    def _note_damage(self, packet: int) -> None:
        """Any later packet may depend on it, unless it only lacks frames that the seek passed."""
        if not 0 <= self.video.frame_of_packet[packet] < self._first_frame:
            self._first_bad_packet = min(self._first_bad_packet, packet)

    def _inspect(self, picture: Any, packet: int) -> int:
        """Note what a picture reveals of damage, and return its frame's number."""
        frame = self.video.frame_of_packet.item(packet)
        if picture.is_corrupt:
            self._note_damage(packet)
        is_first = self._newest_frame < self._first_frame <= frame and self._first_frame > 0
        if is_first and (frame != self._first_frame or picture.pict_type != _INTRA):
            self._first_bad_packet = 0  # the key frame is not a whole picture
        if not self._may_skip and self._newest_frame >= self._first_frame:
            for missing in range(self._newest_frame + 1, frame):
                self._note_damage(int(self.video.packet_of_frame[missing]))
        return frame

    def _feed(self, wanted: set[int], last: int) -> None:
        """Decode another packet, or what the decoder holds back at the end."""
        number, codec, packet = self._next_packet, self._container.codec, None
        if number == len(self.video.packet_sizes):
            number, self._next_packet = number - 1, number + 1
        else:
            packet, frame = self._take_packet(), self.video.frame_of_packet.item(number)
            packet.pts = packet.dts = number  # the decoder hands this on to the frame
            if self._may_skip:
                is_unused = 0 <= frame < last and frame not in wanted
                codec.skip_frame = "NONREF" if is_unused else "DEFAULT"
        try:
            pictures = codec.decode(packet)
        except ffmpeg().FFmpegError:
            self._note_damage(number)
            return
        for picture in pictures:
            frame = self._inspect(picture, number if picture.pts is None else picture.pts)
            if frame > self._newest_frame:
                self._newest_frame = frame
                if frame in wanted or frame > last:
                    self._ready.append((frame, picture))

    def _go_on_to(self, target: int, wanted: set[int], last: int) -> Any:
        """Return a frame's picture, or None if it is missing or unsound."""
        # A frame may lean on some that are shown later. Damage to those shows only when they are.
        packet, horizon = self.video.packet_of_frame.item(target), self.video.horizons.item(target)
        while self._newest_frame < horizon and packet < self._first_bad_packet:
            if self._has_ended:
                break
            self._feed(wanted, last)
        self.next_frame = target + 1
        while self._ready and self._ready[0][0] <= target and packet < self._first_bad_packet:
            frame, picture = self._ready.popleft()
            if frame == target:
                return picture
        return None

    def _starts(self, frame: int) -> Iterator[int]:
        """Yield the keys from which a frame might be reached, the nearest first."""
        key = int(self.video.key_before(frame))
        yield key
        if self._may_skip and key:
            # After a seek into an open group, H.264 may tell the decoder to forget frames that it
            # never had. A lenient one shows real damage as missing frames, so it may skip none.
            self._is_strict = self._may_skip = False
            self._open()
            yield key
        # A key frame may only begin a gradual refresh, and some files mark every frame as one.
        yield from sorted({max(key - 1, 0), 0} - {key}, reverse=True)

    def _find(self, frame: int, wanted: set[int], last: int) -> Any:
        if self.is_on_the_way_to(frame) and (picture := self._go_on_to(frame, wanted, last)):
            return picture
        for key in self._starts(frame):
            self._start_at(key)
            if picture := self._go_on_to(frame, wanted, last):
                return picture
        raise VideoError(f"frame {frame}, or one that it depends on, is damaged")

    def pictures(self, frames: Sequence[int]) -> Iterator[Any]:
        """Yield PyAV's frame for each of some ascending numbers."""
        wanted = set(frames)
        for frame in frames:
            yield self._find(frame, wanted, frames[-1])
