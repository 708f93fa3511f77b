"""Parses label files. A line is a class, and then fractions of the image in one of three forms:

- a box: its centre's x and y, its width and its height;
- a pose: a box, and for each keypoint x, y and perhaps a visibility;
- a polygon: x and y for each of three or more vertices.
"""

from array import array
from collections.abc import Sequence

import numpy as np

from feedline import _storage as storage
from feedline._core.data.batch import starts_of
from feedline._core.data.rows import from_rows, numbers_in_runs, owners_of, places_of
from feedline._core.errors import PipelineError
from feedline._datasets.coco.tables import Outlines, Tables
from feedline._datasets.yolo.layout import read_lines

_BOX, _TRIANGLE = 5, 7  # numbers in a line
_FILES_AT_ONCE = 4096
_MOST_CLASSES = 1 << 24  # float32 counts no further
_BOX_CORNERS = np.array([[0, 1], [2, 1], [2, 3], [0, 3]])


def _lines_of(path: str) -> list[str] | OSError:
    try:
        return read_lines(path) if path else []
    except OSError as error:
        return error


class Rows:
    """The lines of all the files. A file with a bad one has no rows, but an entry in `faults`."""

    def __init__(self, paths: Sequence[str]) -> None:
        self._paths = paths
        self.faults: dict[int, str] = {}
        values, found = array("f"), array("q")
        for first in range(0, len(paths), _FILES_AT_ONCE):
            files = storage.map_files(_lines_of, paths[first : first + _FILES_AT_ONCE])
            for image, lines in enumerate(files, first):
                if isinstance(lines, OSError):
                    self.faults[image] = f"{storage.shown(paths[image])}: {lines.strerror}"
                    continue
                for line, words in enumerate(map(str.split, lines)):
                    try:
                        values.fromlist(list(map(float, words)))
                    except ValueError:
                        self._blame(image, line, "is not numbers with spaces between them")
                        break
                    if words:
                        found.extend((image, line, len(words)))
        self._values = np.frombuffer(values, np.float32)
        self._images, self._lines, self._sizes = np.array(found, np.int64).reshape(-1, 3).T
        self._starts = starts_of(self._sizes)

    def _blame(self, image: int, line: int, fault: str) -> None:
        if image not in self.faults:
            path = self._paths[image]
            text = " ".join(read_lines(path)[line : line + 1])
            self.faults[image] = f"line {line + 1} of {storage.shown(path)} {fault}: {text!r:.200}"

    def _require(self, holds: np.ndarray, fault: str) -> None:
        """Leave out every file that has a row for which a test fails."""
        bad = np.flatnonzero(~holds)
        for row in bad[np.unique(self._images[bad], return_index=True)[1]].tolist():
            self._blame(int(self._images[row]), int(self._lines[row]), fault)
        kept = ~np.isin(self._images, list(self.faults))
        self._images, self._lines = self._images[kept], self._lines[kept]
        self._starts, self._sizes = self._starts[kept], self._sizes[kept]

    def _columns(self, chosen: np.ndarray, first: int, count: int) -> np.ndarray:
        return self._values[self._starts[chosen, None] + np.arange(first, first + count)]

    def pose_shape(self, is_expected: bool) -> tuple[int, int] | None:
        """Return the keypoints' count and columns, if the lines show them.

        Without visibilities a pose looks like a polygon, and is taken for one unless `is_expected`.
        """
        if not len(longer := self._sizes[self._sizes > _BOX]):
            return None
        size = int(np.bincount(longer).argmax())
        usual, extra = self._sizes == size, size - _BOX
        if extra % 3 == 0:
            are_flags = np.isin(self._columns(usual, _BOX, extra)[:, 2::3], [0, 1, 2]).all()
            are_pairs = size % 2 == 1
            if is_expected and (are_flags or not are_pairs):
                return extra // 3, 3
            if are_flags and (not are_pairs or (longer == size).all()):
                return extra // 3, 3
        return (extra // 2, 2) if is_expected and extra % 2 == 0 else None

    def check(self, pose: tuple[int, int] | None, classes: int | None) -> None:
        sizes = self._sizes
        if pose:
            fault = f"is not a class, a box and {pose[0]} keypoints of {pose[1]} numbers"
            self._require((sizes == _BOX) | (sizes == _BOX + pose[0] * pose[1]), fault)
        else:
            fault = "is not a class with the 4 numbers of a box, or with a polygon's pairs"
            self._require((sizes >= _BOX) & (sizes % 2 == 1), fault)
        kinds, end = self._values[self._starts], classes or _MOST_CLASSES
        is_class = (kinds >= 0) & (kinds < end) & (kinds == np.floor(kinds))
        self._require(is_class, f"does not start with a class from 0 to {end - 1}")
        # Objects may overhang the image, but not so far. Visibilities pass this test too.
        far = np.flatnonzero(~((self._values >= -1) & (self._values <= 2)))
        are_near = far.searchsorted(self._starts + self._sizes) == far.searchsorted(
            self._starts + 1
        )
        self._require(are_near, "has numbers that are not fractions of the image")
        extents = self._columns(self._sizes > 0, 3, 2)
        is_fine = (extents >= 0).all(axis=1) | self._are_polygons(pose)
        self._require(is_fine, "has a box of negative size")

    def _are_polygons(self, pose: tuple[int, int] | None) -> np.ndarray:
        return (self._sizes >= _TRIANGLE) & (pose is None)

    def _vertices(self, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        sizes = self._sizes[chosen] - 1
        values = self._values[numbers_in_runs(self._starts[chosen] + 1, sizes)]
        return values.reshape(-1, 2), sizes // 2

    def _edges(self, are_polygons: np.ndarray) -> np.ndarray:
        centres, extents = np.hsplit(self._columns(self._sizes > 0, 1, 4), 2)
        edges = np.hstack([centres - extents / 2, centres + extents / 2])
        vertices, corners = self._vertices(are_polygons)
        bounds = [pick.reduceat(vertices, starts_of(corners)) for pick in (np.minimum, np.maximum)]
        edges[are_polygons] = np.hstack(bounds)
        return edges

    def _keypoints(self, count: int, columns: int) -> np.ndarray:
        points, posed = np.zeros((len(self._sizes), count, 3), np.float32), self._sizes > _BOX
        given = self._columns(posed, _BOX, count * columns).reshape(-1, count, columns)
        points[posed, :, :columns] = given
        if columns == 2:
            points[..., 2] = 2 * ((points >= 0).all(axis=2) & points.any(axis=2))
            points[points[..., 2] == 0] = 0
        return points

    def _outlines(
        self, are_polygons: np.ndarray, edges: np.ndarray, counts: np.ndarray
    ) -> Outlines:
        """An object that has only a box is outlined by it."""
        corners = np.full(len(edges), len(_BOX_CORNERS))
        given, corners[are_polygons] = self._vertices(are_polygons)
        vertices, is_given = np.empty((corners.sum(), 2), np.float32), are_polygons.repeat(corners)
        vertices[is_given] = given
        vertices[~is_given] = edges[~are_polygons][:, _BOX_CORNERS].reshape(-1, 2)
        owners = owners_of(counts)
        totals = np.bincount(owners, corners, len(counts)).astype(np.int64)
        firsts = starts_of(corners) - starts_of(totals)[owners]
        rows = np.array([places_of(counts), firsts, firsts + corners], np.int32).T
        return Outlines(from_rows(rows, counts), from_rows(vertices, totals))

    def counts(self) -> np.ndarray:
        return np.bincount(self._images, minlength=len(self._paths))

    def tables(
        self,
        names: list[str],
        counts: np.ndarray,
        pose: tuple[int, int] | None,
        *,
        ltrb: bool,
        first_label: int,
        keypoints: bool,
        outlines: bool,
    ) -> Tables:
        """Return the tables, in fractions, of images that have `counts` rows each."""
        are_polygons = self._are_polygons(pose)
        boxes = edges = self._edges(are_polygons)
        if not ltrb:
            boxes = np.hstack([edges[:, :2], edges[:, 2:] - edges[:, :2]])
        labels = self._values[self._starts].astype(np.int32) + first_label
        tables = Tables(names, from_rows(boxes, counts), from_rows(labels, counts))
        if outlines:
            tables.outlines = self._outlines(are_polygons, edges, counts)
        if keypoints:
            if not pose:
                raise PipelineError("the label files have no keypoints.")
            tables.keypoints = from_rows(self._keypoints(*pose), counts)
        return tables
