"""Writes record files without the library."""

import io
import struct
import tarfile

import google_crc32c


def write_recordio(stem, records):
    """Write (label or labels, payload) pairs, and return the reader's arguments."""
    with open(f"{stem}.rec", "wb") as file, open(f"{stem}.idx", "w") as index:
        for key, (label, payload) in enumerate(records):
            labels = label if isinstance(label, list) else []
            head = struct.pack("<IfQQ", len(labels), 0 if labels else label, key, 0)
            body = head + struct.pack(f"<{len(labels)}f", *labels) + payload
            index.write(f"{key}\t{file.tell()}\n")
            file.write(struct.pack("<II", 0xCED7230A, len(body)) + body + bytes(-len(body) % 4))
    return {"path": f"{stem}.rec", "index_path": f"{stem}.idx"}


def write_tar(path, members, mode="w", **options):
    with tarfile.open(path, mode, **options) as archive:
        for name, data in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return path


def _varint(value):
    value %= 1 << 64
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + _varint(value >> 7)


def _field(number, data):
    return _varint(number << 3 | 2) + _varint(len(data)) + data


def _feature(value):
    if isinstance(value, bytes):
        return _field(1, _field(1, value))
    if value and isinstance(value[0], float):
        return _field(2, _field(1, struct.pack(f"<{len(value)}f", *value)))
    return _field(3, _field(1, b"".join(map(_varint, value))))


def example(features):
    """Return a tf.train.Example of bytes, lists of floats and lists of integers."""
    entries = (_field(1, key.encode()) + _field(2, _feature(v)) for key, v in features.items())
    return _field(1, b"".join(_field(1, entry) for entry in entries))


def _checksum(data):
    crc = google_crc32c.value(data)
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)


def write_tfrecord(stem, bodies):
    """Write serialized examples, and return the reader's arguments."""
    with open(f"{stem}.tfrecord", "wb") as file, open(f"{stem}.idx", "w") as index:
        for body in bodies:
            size = struct.pack("<Q", len(body))
            index.write(f"{file.tell()} {len(body) + 16}\n")
            file.write(size + _checksum(size) + body + _checksum(body))
    return {"path": f"{stem}.tfrecord", "index_path": f"{stem}.idx"}
