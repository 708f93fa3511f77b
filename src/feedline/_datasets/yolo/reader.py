"""The reader of images with YOLO label files."""

import os
from dataclasses import dataclass
from typing import Any

import numpy as np

from feedline import _storage as storage
from feedline._core.data.batch import Origins
from feedline._core.errors import PipelineError
from feedline._core.graph.schema import Arguments, Role, operator
from feedline._datasets.coco.reader import Annotated
from feedline._datasets.coco.tables import BACKGROUND, Tables
from feedline._datasets.order.sampler import Sampling
from feedline._datasets.partners import Partners
from feedline._datasets.reader import Reader
from feedline._datasets.yolo import layout
from feedline._datasets.yolo.rows import Rows
from feedline._operators.context import Context
from feedline._operators.image.decode import peek_image_shape

DESCRIPTION = "data.yaml"
_MOST_KEYPOINTS = 1 << 16


class _Labelled(Annotated):
    def __init__(self, tables: Tables, faults: dict[int, str], in_pixels: bool) -> None:
        super().__init__(tables.names, tables, counts_coordinates=False)
        self._faults, self._in_pixels = faults, in_pixels

    def read(self, numbers: np.ndarray, context: Context) -> Any:
        if self._faults and (bad := self._faults.keys() & numbers.tolist()):
            raise self.unreadable(min(bad), self._faults[min(bad)])
        files, boxes, labels, *others = super().read(numbers, context)
        if self._in_pixels:  # which only the images' headers can tell
            shapes = peek_image_shape(files.with_origins(Origins(self, numbers)), context=context)
            units = np.ones((len(numbers), 3), np.float32)
            units[:, :2] = shapes.dense()[:, 1::-1]
            for batch in (boxes, *others):
                if batch.dtype.kind == "f":
                    width = 3 if batch.ndim == 3 else 2  # keypoints, or pairs of x and y
                    points = batch.flat().reshape(-1, width)
                    points *= units[:, :width].repeat(batch.volumes // width, axis=0)
        return files, boxes, labels, *others


@dataclass(frozen=True)
class Place:
    """file_root
        A folder of images, or the folder that holds `images` and `labels`. With `file_list`, the
        folder that its names are relative to. Any name may be a URL.
    file_list
        A text file with an image's name on each line. By default names are relative to it.
    data_file
        The dataset's YAML file, which names the classes. By default it is any data.yaml in
        `file_root`. Without `file_root` and `file_list`, it also says where the images are.
    split
        Which of that file's sets to read: "train" (the default), "val" or "test".
    """

    file_root: str | None = None
    file_list: str | None = None
    data_file: str | None = None
    split: str | None = None

    @staticmethod
    def check(arguments: Arguments) -> None:
        has_images = arguments["file_root"] is not None or arguments["file_list"] is not None
        if not has_images and arguments["data_file"] is None:
            raise PipelineError("give `file_root`, `file_list` or `data_file`.")
        if has_images and arguments["split"] is not None:
            raise PipelineError("`split` chooses from `data_file`, so give only that beside it.")

    def description(self) -> Any:
        from feedline._datasets.yolo.description import Description  # it loads a YAML library

        if self.data_file is None and self.file_root is not None:
            usual = storage.join(self.file_root, DESCRIPTION)
            return Description(usual) if storage.exists(usual) else None
        return None if self.data_file is None else Description(self.data_file)

    def images(self, description: Any) -> tuple[list[str], bool]:
        """Return the images, and whether they are all those of their folders."""
        if self.file_list is not None:
            return layout.images_listed(self.file_list, self.file_root), False
        if self.file_root is not None:
            return layout.images_under(storage.absolute(self.file_root)), True
        images, are_all = [], True
        for place in description.places(self.split or "train"):
            is_list = os.path.isfile(place) or place.endswith(".txt")
            images += (layout.images_listed if is_list else layout.images_under)(place)
            are_all &= not is_list
        return images, are_all


def _checked_shape(shape: tuple[int, ...] | None) -> tuple[int, int] | None:
    if shape and not (len(shape) == 2 and 0 < shape[0] <= _MOST_KEYPOINTS and shape[1] in (2, 3)):
        raise PipelineError(
            f"the keypoints' shape is their count, and then 2 or 3; got {list(shape)}."
        )
    return (shape[0], shape[1]) if shape else None


def _count_outputs(arguments: Arguments) -> int:
    own = 3 + 2 * arguments["polygon_masks"] + arguments["keypoints"]
    return own * (1 + arguments["partners"])


@operator(
    "readers.yolo", Role.SOURCE, devices=("cpu",), outputs=_count_outputs, class_name="readers.YOLO"
)
def yolo(
    *,
    place: Place,
    ltrb: bool = False,
    ratio: bool = False,
    avoid_class_remapping: bool = False,
    skip_empty: bool = False,
    polygon_masks: bool = False,
    keypoints: bool = False,
    keypoint_shape: tuple[int, ...] | None = None,
    partners: Partners,
    sampling: Sampling,
    context: Context,
) -> Reader:
    """Read a YOLO dataset, returning each image's bytes, boxes and labels as `readers.coco` does.

    The labels of images/a.jpg are in labels/a.txt, or else in images/a.txt. An image whose file is
    missing or empty has no objects.

    Parameters
    ----------
    ltrb
        Whether a box is left, top, right and bottom. Otherwise it is left, top, width and height.
    ratio
        Whether coordinates are fractions of the image, or else in pixels.
    avoid_class_remapping
        Whether a label is the file's class. Otherwise it is one more, as 0 means the background.
    skip_empty
        Whether to leave out images with no objects.
    polygon_masks
        Whether to add polygons and their vertices. An object with only a box is outlined by it.
    keypoints
        Whether to add, after those, a row of x, y and visibility for each keypoint of each object.
    keypoint_shape
        How many keypoints a line has, and whether each has 2 or 3 numbers. By default it is the
        YAML file's `kpt_shape`, or else what the lines show.
    """
    description = place.description()
    images, are_all = place.images(description)
    where = storage.shown(place.file_list or place.file_root or place.data_file or "")
    if not images:
        raise PipelineError(f"there are no images to read in {where}.")
    files = layout.LabelFiles(images, are_all)
    names = (description and description.names) or files.class_names()
    rows = Rows(files.paths)
    pose = _checked_shape(keypoint_shape or (description and description.keypoint_shape))
    if not pose and (keypoints or not polygon_masks):
        pose = rows.pose_shape(keypoints)
    rows.check(pose, len(names) if names else None)
    if rows.faults and not context.skips_errors:
        more = f" {len(rows.faults)} files are bad: `feedline check` lists them."
        raise PipelineError(f"{rows.faults[min(rows.faults)]}.{more * (len(rows.faults) > 1)}")

    counts, is_bad = rows.counts(), np.isin(np.arange(len(images)), list(rows.faults))
    chosen = np.flatnonzero((counts > 0) | is_bad | (not skip_empty))
    if not len(chosen):
        raise PipelineError(f"no image in {where} has an object.")
    tables = rows.tables(
        [images[number] for number in chosen.tolist()],
        counts[chosen],
        pose,
        ltrb=ltrb,
        first_label=int(not avoid_class_remapping),
        keypoints=keypoints,
        outlines=polygon_masks,
    )
    tables.class_names = names and (names if avoid_class_remapping else [BACKGROUND, *names])
    faults = {int(chosen.searchsorted(image)): cause for image, cause in rows.faults.items()}
    return partners.reader(_Labelled(tables, faults, not ratio), sampling, context)
