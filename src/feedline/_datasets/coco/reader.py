"""The reader of images with COCO annotations."""

import os
from typing import Any

import numpy as np

from feedline._core.data.batch import Batch, starts_of
from feedline._core.data.buffers import address_of
from feedline._core.data.rows import from_rows, owners_of
from feedline._core.errors import PipelineError
from feedline._core.graph.schema import SCHEMAS, Arguments, Role, operator
from feedline._datasets.coco import mask_kernel as painter
from feedline._datasets.coco import preprocessed
from feedline._datasets.coco.tables import Selection, Tables, Wanted
from feedline._datasets.files.reader import Files
from feedline._datasets.order.sampler import Sampling
from feedline._datasets.partners import Partners
from feedline._datasets.reader import Reader
from feedline._operators.context import Context
from feedline._runtime.launch import Chain, Memory


def _painted(tables: Tables, numbers: np.ndarray, labels: Batch, context: Context) -> Batch:
    """Return an image of labels for each sample. Where objects overlap, the higher label shows."""
    assert tables.outlines and tables.runs and tables.sizes is not None
    polygons, vertices = (batch.take(numbers) for batch in tables.outlines)
    masks, sizes = tables.runs.masks.take(numbers), tables.sizes[numbers]
    outlined, encoded = owners_of(polygons.shapes[:, 0]), owners_of(masks.shapes[:, 0])
    owners, firsts, ends = polygons.flat().reshape(-1, 3).T.astype(np.int64)
    other_owners, first_lengths, length_counts = masks.flat().reshape(-1, 3).T
    samples, objects = np.append(outlined, encoded), np.append(owners, other_owners)
    shapes = np.empty(len(samples), painter.SHAPE)
    shapes["label"] = labels.flat()[starts_of(labels.volumes)[samples] + objects]
    shapes["is_polygon"] = np.arange(len(samples)) < len(outlined)
    shapes["address"] = np.append(
        vertices.extents[outlined, 0] + 8 * firsts,
        address_of(tables.runs.lengths) + 4 * first_lengths,
    )
    shapes["size"] = np.append(8 * (ends - firsts), 4 * length_counts)
    counts = polygons.shapes[:, 0] + masks.shapes[:, 0]
    source = from_rows(shapes[np.lexsort([shapes["label"], samples])], counts)
    (widths, heights), units = sizes.T, sizes.T if tables.is_relative else (1, 1)
    extents = np.column_stack([heights, widths, np.ones_like(widths)])
    images, kernel = context.empty(extents, np.dtype(np.int32), "HWC"), painter.paint_masks
    jobs = kernel.jobs(len(sizes), width=widths, height=heights, x_unit=units[0], y_unit=units[1])
    chain, work_size = Chain(images.volumes), int((widths * (heights + 1)).max())
    chain.add(kernel.address(), jobs, Memory(source.extents), Memory(images.extents), work_size)
    chain.run(context.threads)
    return images


class Annotated(Files):
    def __init__(self, paths: list[str], tables: Tables, counts_coordinates: bool) -> None:
        super().__init__(paths, [0] * len(paths))
        self._tables, self._counts_coordinates = tables, counts_coordinates

    def class_names(self) -> list[str] | None:
        return self._tables.class_names

    def read(self, numbers: np.ndarray, context: Context) -> Any:
        tables = self._tables
        boxes, labels = tables.boxes.take(numbers).copy(), tables.labels.take(numbers).copy()
        outputs = [super().read(numbers, context)[0], boxes, labels]
        if tables.runs:
            outputs.append(_painted(tables, numbers, labels, context))
        elif tables.outlines:
            polygons, vertices = (batch.take(numbers).copy() for batch in tables.outlines)
            if self._counts_coordinates:
                polygons.flat().reshape(-1, 3)[:, 1:] *= 2
            outputs += polygons, vertices
        if tables.keypoints is not None:
            outputs.append(tables.keypoints.take(numbers).copy())
        if tables.ids is not None:
            outputs.append(Batch.from_dense(tables.ids[numbers, None]))
        return outputs


def _locate(prefix: str, name: str) -> str:
    """A name that starts with a slash may be meant as absolute, or as under the root."""
    is_absolute = os.path.isabs(name) and not os.path.exists(prefix + name)
    return name if is_absolute else prefix + name


def _check_arguments(arguments: Arguments) -> None:
    if arguments["file_root"] is None:
        raise PipelineError("give `file_root`, the folder of the images.")
    if bool(arguments["annotations_file"]) == bool(arguments["preprocessed_annotations"]):
        raise PipelineError("give exactly one of `annotations_file`, `preprocessed_annotations`.")
    if arguments["pixelwise_masks"] and (arguments["polygon_masks"] or arguments["masks"]):
        raise PipelineError("`pixelwise_masks` and `polygon_masks` exclude each other.")
    saves = arguments["save_preprocessed_annotations"]
    if saves and not arguments["save_preprocessed_annotations_dir"]:
        raise PipelineError("`save_preprocessed_annotations` needs the folder to save them in.")
    if arguments["preprocessed_annotations"]:
        for name in Selection.__match_args__:
            if arguments[name] != SCHEMAS["readers.coco"].arguments[name].default:
                raise PipelineError(f"`{name}` was settled when the annotations were preprocessed.")


def _count_outputs(arguments: Arguments) -> int:
    has_polygons = arguments["polygon_masks"] or arguments["masks"]
    others = arguments["pixelwise_masks"] + arguments["keypoints"] + arguments["image_ids"]
    return (3 + 2 * has_polygons + others) * (1 + arguments["partners"])


@operator(
    "readers.coco",
    Role.SOURCE,
    devices=("cpu",),
    outputs=_count_outputs,
    class_name="readers.COCO",
    check=_check_arguments,
)
def coco(
    *,
    file_root: str | None = None,
    annotations_file: str = "",
    preprocessed_annotations: str = "",
    save_preprocessed_annotations: bool = False,
    save_preprocessed_annotations_dir: str = "",
    polygon_masks: bool = False,
    masks: bool = False,
    pixelwise_masks: bool = False,
    keypoints: bool = False,
    image_ids: bool = False,
    selection: Selection,
    partners: Partners,
    sampling: Sampling,
    context: Context,
) -> Reader:
    """Read a COCO dataset, returning each image's bytes, float32 boxes and int32 labels.

    Masks, keypoints and then the id follow, if they are asked for.

    Parameters
    ----------
    file_root
        The folder that the images' names are relative to.
    annotations_file
        The JSON file.
    preprocessed_annotations
        In its place, a folder of annotations that were saved in binary form, here or by DALI.
    save_preprocessed_annotations, save_preprocessed_annotations_dir
        Whether to save them so, and where.
    polygon_masks
        Whether to add two outputs. The first has a row for each polygon: the number of its object,
        and its first and end row in the second. That has a row of x and y for each vertex.
    masks
        The old form of `polygon_masks`, which counts coordinates instead of vertices.
    pixelwise_masks
        Whether to add an int32 image, of one channel, with the label of the object at each pixel.
        Where objects overlap it is the highest.
    keypoints
        Whether to add a row of x, y and visibility for each keypoint of each object. All objects
        have as many rows, and those that are not labelled are zeros.
    image_ids
        Whether to add the image's id. If the ids are not all whole numbers, or strings of digits,
        it is the image's position in the file's list.
    """
    wanted = Wanted(
        image_ids, polygon_masks or masks or pixelwise_masks, pixelwise_masks, keypoints
    )
    if preprocessed_annotations:
        tables = preprocessed.load(preprocessed_annotations, wanted)
    else:
        from feedline._datasets.coco.document import read_document  # it loads a JSON library

        tables = read_document(annotations_file, selection, wanted)
    if not tables.names:
        place = annotations_file or preprocessed_annotations
        raise PipelineError(f"there are no images to read in {place}.")
    if save_preprocessed_annotations:
        preprocessed.save(tables, save_preprocessed_annotations_dir)
    prefix = os.path.join(os.path.abspath(file_root or ""), "")
    paths = [_locate(prefix, name) for name in tables.names]
    return partners.reader(Annotated(paths, tables, masks), sampling, context)
