"""What the graph tells of an output before any batch has run, so that its form never varies."""

import enum
from collections.abc import Iterator

from feedline._core.graph.node import Port

_KEEP_SHAPES = {"_arithmetic", "_conditional.merge", "cast", "cat", "copy", "lookup_table"}
_KEEP_FIRST_SHAPE = {"_conditional.split", "cast_like", "permute_batch"}
_KEEP_ROWS = {"bb_flip", "bbox_paste", "coord_flip", "coord_transform"}
_KEEP_ROWS |= {"keypoint_crop", "keypoint_flip", "keypoint_warp"}
_RESHAPE = {"_subscript_dim_check", "_tensor_subscript", "reshape", "squeeze"}
_FIRST_ROWS_OUTPUT = {  # of the operators that drop objects
    "bbox_crop": 0,
    "bbox_rotate": 0,
    "bbox_warp": 0,
    "random_bbox_crop": 2,
    "segmentation.select_masks": 0,
    "ssd_random_crop": 1,
}
_OF_ARRAYS = ".dataset", ".fits", ".numpy", ".parquet"  # readers whose shapes are the data's own


class Meaning(enum.Enum):
    OTHER = enum.auto()
    ROWS = enum.auto()  # each sample has its own number of them, as of boxes
    LABEL = enum.auto()  # a class number, if it is one integer
    SCALAR_LABEL = enum.auto()  # the same, but only if it has no axes


def _origins(port: Port, through: set[str], seen: set[Port]) -> Iterator[Port]:
    if port in seen:
        return
    seen.add(port)
    node = port.node
    if node.schema.name in _KEEP_SHAPES or node.schema.name in through | _KEEP_FIRST_SHAPE:
        for earlier in node.inputs if node.schema.name in _KEEP_SHAPES else node.inputs[:1]:
            yield from _origins(earlier, through, seen)
    else:
        yield port


def _has_rows(port: Port) -> bool:
    name, arguments, output = port.node.schema.name, port.node.constants, port.output
    if name in ("readers.coco", "readers.yolo"):
        own = port.node.output_count // (1 + arguments["partners"])
        mask = 3 if arguments.get("pixelwise_masks") else None
        ids = own - 1 if arguments.get("image_ids") else None
        return output % own not in (0, mask, ids)
    if name == "readers.tfrecord":
        return not list(arguments["features"].values())[output].is_fixed
    if name == "readers.file":
        return output == 1 and arguments["num_labels"] == -1
    return output >= _FIRST_ROWS_OUTPUT.get(name, port.node.output_count)


def meaning_of(port: Port) -> Meaning:
    if any(map(_has_rows, _origins(port, _KEEP_ROWS, set()))):
        return Meaning.ROWS
    origins = list(_origins(port, _RESHAPE, set()))
    names = [origin.node.schema.name for origin in origins]
    read = [name for name in names if "readers." in name or name == "decoders.number"]
    if not read:
        return Meaning.OTHER
    is_free = any(map(_has_rows, origins)) or any(name.endswith(_OF_ARRAYS) for name in read)
    return Meaning.SCALAR_LABEL if is_free else Meaning.LABEL
