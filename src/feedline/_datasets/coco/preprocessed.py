"""Saves and loads annotation tables as a folder of binary files, which DALI reads and writes too.

A file is a little-endian uint32 count, and that many items. Each table of rows comes with a file
of every image's first row, and one of its count of rows. DALI ignores our file of keypoints, whose
count is that of one object's.
"""

import os
import uuid
from pathlib import Path
from typing import NamedTuple

import numpy as np

from feedline._core.data.batch import Batch, starts_of
from feedline._core.data.rows import from_rows, numbers_in_runs
from feedline._core.errors import PipelineError
from feedline._datasets.coco.tables import FARTHEST_VERTEX, Outlines, RunMasks, Tables, Wanted


class _Files(NamedTuple):
    rows: str
    offsets: str
    counts: str
    index_type: str = "<i8"


_LABELS = _Files("labels", "offsets", "counts", "<i4")
_POLYGONS = _Files("polygon_data", "polygon_offset", "polygons_count")
_VERTICES = _Files("vertices", "vertices_offset", "vertices_count")
_MASKS = _Files("masks_rles_idx", "masks_offset", "mask_count")
_MASK_HEADER = 6  # words: a height, a width and a count of lengths, each of 64 bits


class _Folder:
    def __init__(self, path: str) -> None:
        self._path = Path(path)

    def path_of(self, name: str) -> Path:
        return self._path / f"{name}.dat"

    def require(self, holds: object, name: str) -> None:
        if not holds:
            raise PipelineError(f"{self.path_of(name)} is damaged, or is of other annotations.")

    def write_bytes(self, name: str, *parts: bytes) -> None:
        """Several ranks may save at once, so a file appears whole or not at all."""
        draft = self._path / f".{name}.{uuid.uuid4().hex}"
        with open(draft, "wb") as file:
            file.writelines(parts)
        os.replace(draft, self.path_of(name))

    def write(self, name: str, items: np.ndarray, dtype: str, count: int | None = None) -> None:
        header = (len(items) if count is None else count).to_bytes(4, "little")
        self.write_bytes(name, header, items.astype(dtype, copy=False).tobytes())

    def write_rows(self, files: _Files, rows: np.ndarray, dtype: str, batch: Batch) -> None:
        self.write(files.rows, rows, dtype)
        self.write(files.offsets, starts_of(batch.shapes[:, 0]), files.index_type)
        self.write(files.counts, batch.shapes[:, 0], files.index_type)

    def read_words(self, name: str) -> tuple[int, np.ndarray]:
        """Return a file's count, and the 32-bit words after it."""
        data = self.path_of(name).read_bytes()
        self.require(len(data) >= 4 and len(data) % 4 == 0, name)
        return int.from_bytes(data[:4], "little"), np.frombuffer(data, "<u4", offset=4)

    def read(self, name: str, dtype: str, count: int | None = None) -> np.ndarray:
        stated, words = self.read_words(name)
        fits = words.nbytes == stated * np.dtype(dtype).itemsize
        self.require(fits and count in (None, stated), name)
        return np.frombuffer(words, dtype)

    def read_runs(self, files: _Files, images: int, total: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the numbers of the images' rows among `total`, and how many each image has."""
        starts, counts = (
            self.read(name, files.index_type, images).astype(np.int64)
            for name in (files.offsets, files.counts)
        )
        self.require(((starts >= 0) & (starts <= total)).all(), files.offsets)
        self.require(((counts >= 0) & (counts <= total - starts)).all(), files.counts)
        return numbers_in_runs(starts, counts), counts

    def read_rows(self, files: _Files, dtype: str, images: int) -> Batch:
        rows = self.read(files.rows, dtype)
        numbers, counts = self.read_runs(files, images, len(rows))
        return from_rows(rows[numbers], counts)


def save(tables: Tables, path: str) -> None:
    if broken := [name for name in tables.names if "\n" in name or "\r" in name]:
        raise PipelineError(f"a file name with a line break cannot be saved: {broken[0]!r}.")
    os.makedirs(path, exist_ok=True)
    folder = _Folder(path)
    folder.write_bytes("filenames", "".join(f"{name}\n" for name in tables.names).encode())
    folder.write("boxes", tables.boxes.flat(), "<f4")
    folder.write_rows(_LABELS, tables.labels.flat(), "<i4", tables.labels)
    if tables.ids is not None:
        folder.write("original_ids", tables.ids, f"<i{tables.ids.itemsize}")
    if tables.keypoints is None:
        folder.path_of("keypoints").unlink(missing_ok=True)  # they would be of other objects
    else:
        count = int(tables.keypoints.shapes[0, 1])
        folder.write("keypoints", tables.keypoints.flat(), "<f4", count)
    if tables.outlines:
        polygons, vertices = tables.outlines
        folder.write_rows(_POLYGONS, polygons.flat().reshape(-1, 3), "<i4", polygons)
        folder.write_rows(_VERTICES, vertices.flat().reshape(-1, 2), "<f4", vertices)
    if tables.runs and tables.sizes is not None:
        masks, lengths = tables.runs
        folder.write("widths", tables.sizes[:, 0], "<i4")
        folder.write("heights", tables.sizes[:, 1], "<i4")
        owners, firsts, counts = masks.flat().reshape(-1, 3).T
        folder.write_rows(_MASKS, owners, "<i4", masks)
        headers = np.zeros((len(owners), _MASK_HEADER), np.uint32)
        headers[:, 2], headers[:, 0] = tables.sizes.repeat(masks.shapes[:, 0], axis=0).T
        headers[:, 4] = counts
        words = np.insert(lengths, firsts.repeat(_MASK_HEADER), headers.ravel())
        folder.write("masks_rles", words, "<u4", len(owners))


def _are_objects(owners: np.ndarray, counts: np.ndarray, labels: Batch) -> bool:
    return bool(((owners >= 0) & (owners < labels.volumes.repeat(counts))).all())


def _load_outlines(folder: _Folder, labels: Batch) -> Outlines:
    polygons = folder.read_rows(_POLYGONS, "(3,)<i4", len(labels))
    vertices = folder.read_rows(_VERTICES, "(2,)<f4", len(labels))
    (owners, firsts, ends), counts = polygons.flat().reshape(-1, 3).T, polygons.shapes[:, 0]
    inside = (firsts >= 0) & (firsts <= ends) & (ends <= vertices.shapes[:, 0].repeat(counts))
    folder.require(inside.all() and _are_objects(owners, counts, labels), _POLYGONS.rows)
    folder.require((np.abs(vertices.flat()) <= FARTHEST_VERTEX).all(), _VERTICES.rows)
    return Outlines(polygons, vertices)


def _load_runs(folder: _Folder, labels: Batch, sizes: np.ndarray) -> RunMasks:
    total, words = folder.read_words("masks_rles")
    owners = folder.read(_MASKS.rows, "<i4", total)
    found, end = np.empty((total, 4), np.int64), 0
    for row in found:
        folder.require(end + _MASK_HEADER <= len(words), "masks_rles")
        height, width, count = words[end : end + _MASK_HEADER : 2].tolist()
        first, end = end + _MASK_HEADER, end + _MASK_HEADER + count
        fits = end <= len(words) and words[first:end].sum(dtype=np.int64) <= width * height
        folder.require(fits, "masks_rles")
        row[:] = first, count, width, height
    numbers, counts = folder.read_runs(_MASKS, len(labels), total)
    folder.require(_are_objects(owners[numbers], counts, labels), _MASKS.rows)
    folder.require((found[numbers, 2:] == sizes.repeat(counts, axis=0)).all(), "masks_rles")
    return RunMasks(from_rows(np.column_stack([owners, found[:, :2]])[numbers], counts), words)


def load(path: str, wanted: Wanted) -> Tables:
    folder = _Folder(path)
    text = folder.path_of("filenames").read_text("utf-8-sig", "surrogateescape")
    names = list(filter(None, text.split("\n")))
    labels = folder.read(_LABELS.rows, "<i4")
    boxes = folder.read("boxes", "<f4", 4 * len(labels)).reshape(-1, 4)
    numbers, counts = folder.read_runs(_LABELS, len(names), len(labels))
    tables = Tables(names, from_rows(boxes[numbers], counts), from_rows(labels[numbers], counts))
    if wanted.ids:
        is_wide = len(folder.read_words("original_ids")[1]) > len(names)
        tables.ids = folder.read("original_ids", "<i8" if is_wide else "<i4", len(names))
    if wanted.keypoints:
        if not folder.path_of("keypoints").exists():
            raise PipelineError(f"{path} has no keypoints: save it again with `keypoints=True`.")
        count, words = folder.read_words("keypoints")
        folder.require(count and len(words) == 3 * count * len(labels), "keypoints")
        points = words.view("<f4").reshape(len(labels), count, 3)
        tables.keypoints = from_rows(points[numbers], counts)
    if wanted.outlines:
        tables.outlines = _load_outlines(folder, tables.labels)
        # The files do not say, but no dataset has all its objects within two pixels of a corner.
        tables.is_relative = bool((np.abs(tables.outlines.vertices.flat()) <= 2).all())
    if wanted.runs:
        sides = {name: folder.read(name, "<i4", len(names)) for name in ("widths", "heights")}
        for name, values in sides.items():
            folder.require((values > 0).all(), name)
        tables.sizes = np.array(list(sides.values()), np.int64).T
        tables.runs = _load_runs(folder, tables.labels, tables.sizes)
    return tables
