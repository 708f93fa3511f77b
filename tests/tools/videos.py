"""Writes videos for the tests, and decodes them in the plainest way as a reference."""

from fractions import Fraction

import numpy as np
import pytest
from scipy import ndimage
from support import photo, pipeline, samples

from feedline._codecs.video.decoder import Decoder

av = pytest.importorskip("av")

RATE = 10


def scenes(count, height=48, width=64):
    wide = photo(height, width + 2 * count)
    return [np.ascontiguousarray(wide[:, 2 * n : 2 * n + width]) for n in range(count)]


def write(path, count, codec="libx264", options=None, *, times=None, size=(48, 64), **settings):
    """Write a moving picture. `times` are in frames, and `muxer` has the container's options."""
    path.parent.mkdir(exist_ok=True)
    with av.open(str(path), "w", options=settings.pop("muxer", None)) as container:
        stream = container.add_stream(codec, settings.pop("rate", RATE), options or {"g": "5"})
        encoder = stream.codec_context
        encoder.height, encoder.width = size
        for name, value in {"pix_fmt": "yuv420p", "thread_count": 1, **settings}.items():
            setattr(encoder, name, value)
        for number, scene in enumerate(scenes(count, *size)):
            frame = av.VideoFrame.from_ndarray(scene, format="rgb24")
            frame.pts = number if times is None else times[number]
            frame.time_base = 1 / Fraction(encoder.framerate.numerator)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return str(path)


def remux(source, path, change):
    """Copy the packets that `change` makes of a video's."""
    with av.open(source) as old, av.open(str(path), "w") as new:
        stream = new.add_stream_from_template(old.streams.video[0])
        for packet in change([packet for packet in old.demux(video=0) if packet.size]):
            packet.stream = stream
            new.mux(packet)
    return str(path)


def _full_size(plane, height, width):
    values = np.frombuffer(plane, np.uint8).reshape(-1, plane.line_size)[:, : plane.width]
    factors = 1 + (plane.height < height), 1 + (plane.width < width)
    full = ndimage.zoom(values.astype(float), factors, order=1, mode="nearest", grid_mode=True)
    return full[:height, :width]


def reference(path, as_ycbcr=False):
    """Decode an 8-bit YCbCr video from its start to its end, and return unrounded pixels."""
    with av.open(path) as container:
        frames = list(container.decode(video=0))
    pixels = np.array([[_full_size(p, f.height, f.width) for p in f.planes] for f in frames])
    if as_ycbcr:
        return np.moveaxis(pixels, 1, -1)
    y, blue, red = pixels[:, 0], pixels[:, 1] - 128, pixels[:, 2] - 128
    if frames[0].color_range != 2:
        y, blue, red = (y - 16) * 255 / 219, blue * 255 / 224, red * 255 / 224
    rgb = y + 1.402 * red, y - 0.344136 * blue - 0.714136 * red, y + 1.772 * blue
    return np.stack(rgb, axis=-1).clip(0, 255)


def assert_shows(clip, wanted):
    assert clip.shape == wanted.shape
    assert np.abs(clip - wanted).max(initial=0) < 0.51


def epoch(reader, batch_size=1, settings=None, **arguments):
    """Return a list of an epoch's samples for each of a reader's outputs."""

    def graph():
        outputs = reader(name="reader", **arguments)
        return tuple(outputs) if isinstance(outputs, list) else outputs

    pipe = pipeline(graph, batch_size, **settings or {})
    size = pipe.epoch_size("reader")
    steps = [list(map(samples, pipe.run())) for _ in range(0, size, batch_size)]
    return [[one for part in parts for one in part][:size] for parts in zip(*steps, strict=True)]


def noting_packets(monkeypatch):
    """Return a list that gets the number of each packet that is decoded."""
    numbers, feed = [], Decoder._feed

    def noting(decoder, wish):
        first = decoder._next_packet
        feed(decoder, wish)
        numbers.extend(range(first, min(decoder._next_packet, wish.end)))

    monkeypatch.setattr(Decoder, "_feed", noting)
    return numbers
