"""Writes PNGs from the specification, with every choice open, and takes them apart."""

import struct
import zlib

import numpy as np

SIGNATURE = b"\x89PNG\r\n\x1a\n"
COLOUR_TYPES = {1: 0, 2: 4, 3: 2, 4: 6}


def joined(chunks):
    """Return the file of these names and bodies, with the right CRCs."""
    return SIGNATURE + b"".join(
        struct.pack(">I", len(body)) + name + body + struct.pack(">I", zlib.crc32(name + body))
        for name, body in chunks
    )


def chunks_of(data):
    chunks, at = [], len(SIGNATURE)
    while at + 12 <= len(data):
        size, name = struct.unpack_from(">I4s", data, at)
        chunks.append((name, data[at + 8 : at + 8 + size]))
        at += 12 + size
    return chunks


def filtered(pixels, filters):
    """Return the rows of 8-bit HWC pixels, each behind its filter's number."""
    padded = np.pad(np.int16(pixels), [(1, 0), (1, 0), (0, 0)])
    left, above, corner = near = np.array([padded[1:, :-1], padded[:-1, 1:], padded[:-1, :-1]])
    paeth = np.choose(np.abs(left + above - corner - near).argmin(axis=0), near)
    filters = np.resize(filters, len(pixels))
    predicted = np.choose(filters[:, None, None], [0, left, above, (left + above) // 2, paeth])
    rows = np.column_stack([filters, (pixels - predicted).reshape(len(pixels), -1)])
    return rows.astype(np.uint8).tobytes()


def deflated(rows, level=6, window=15, memory=8, strategy=0, flush_every=1 << 30):
    stream = zlib.compressobj(level, zlib.DEFLATED, window, memory, strategy)
    parts = (rows[at : at + flush_every] for at in range(0, len(rows), flush_every))
    return (
        b"".join(stream.compress(p) + stream.flush(zlib.Z_SYNC_FLUSH) for p in parts)
        + stream.flush()
    )


def holding(stream, shape, chunk_size=8192, extras=()):
    height, width, channels = shape
    header = struct.pack(">IIBBxxx", width, height, 8, COLOUR_TYPES[channels])
    data = [(b"IDAT", stream[at : at + chunk_size]) for at in range(0, len(stream), chunk_size)]
    return joined([(b"IHDR", header), *extras, *data, (b"IEND", b"")])


def png(pixels, filters=(4, 1, 3, 2, 0, 4, 3), chunk_size=8192, extras=(), **compression):
    stream = deflated(filtered(pixels, filters), **compression)
    return holding(stream, pixels.shape, chunk_size, extras)
