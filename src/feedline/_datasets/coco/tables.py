"""The annotations of a whole dataset, as batches with a sample for each image."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from feedline._core.data.batch import Batch

BACKGROUND = "background"
"""The name of label 0, where objects count from 1."""

FARTHEST_VERTEX = 1e6
"""In pixels. Drawing an edge takes time in proportion to its length."""


class Outlines(NamedTuple):
    polygons: Batch  # int32 rows of an object's number, and its first and end vertex in the image
    vertices: Batch  # float32 rows of x and y


class RunMasks(NamedTuple):
    """Masks that are lengths of background and foreground in turn, column after column."""

    masks: Batch  # int64 rows of an object's number, its first length, and its count of them
    lengths: np.ndarray  # uint32, of all images


@dataclass
class Tables:
    names: list[str]
    boxes: Batch
    labels: Batch
    ids: np.ndarray | None = None
    sizes: np.ndarray | None = None  # width and height
    outlines: Outlines | None = None
    runs: RunMasks | None = None
    keypoints: Batch | None = None  # float32 rows of x, y and visibility for each object
    class_names: list[str] | None = None  # of each label
    is_relative: bool = False  # whether coordinates are fractions of the image


class Wanted(NamedTuple):
    """Which of the optional tables to make. `sizes` comes with `runs`."""

    ids: bool
    outlines: bool
    runs: bool
    keypoints: bool


@dataclass(frozen=True)
class Selection:
    """images
        The file names of the images to read, in order and with any repeats. By default all are
        read, in the order of their ids.
    skip_empty
        Whether to leave out images with no objects.
    size_threshold
        The least width and height, in pixels, of an object that is kept.
    include_iscrowd
        Whether to keep the objects that are marked as crowds.
    avoid_class_remapping
        Whether a label is the category's id. Otherwise it is its place in the list, from 1.
    ltrb
        Whether a box is left, top, right and bottom. Otherwise it is left, top, width and height.
    ratio
        Whether boxes, vertices and keypoints are fractions of the image, or else in pixels.
    """

    images: tuple[str, ...] | None = None
    skip_empty: bool = False
    size_threshold: float = 0.1
    include_iscrowd: bool = True
    avoid_class_remapping: bool = False
    ltrb: bool = False
    ratio: bool = False
