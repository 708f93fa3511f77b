"""Motion between frames, by OpenCV's dense inverse search."""

from typing import Any, Literal

import numpy as np

from feedline._core.data.batch import Batch
from feedline._core.enums import DALIImageType
from feedline._core.errors import PipelineError
from feedline._core.extras import import_extra
from feedline._core.graph.schema import Arguments, operator
from feedline._operators.context import Context

Grid = Literal[1, 2, 4, 8]

_CHANNELS = {DALIImageType.RGB: 3, DALIImageType.BGR: 3, DALIImageType.GRAY: 1}
_SHORTEST_SIDE = 64  # the search refuses frames that are too small for its pyramid


def _check(arguments: Arguments) -> None:
    if not 0 <= arguments["preset"] <= 1:
        raise PipelineError(f"`preset` must be from 0 to 1; got {arguments['preset']}.")
    if arguments["image_type"] not in _CHANNELS:
        raise PipelineError(f"frames must be RGB, BGR or GRAY; got {arguments['image_type']}.")


def _cells(sizes: np.ndarray, grid: int) -> np.ndarray:
    return -(-sizes // grid)


def _require_clips(clips: Batch, channels: int) -> None:
    if clips.ndim != 4 or clips.dtype != np.uint8 or (clips.shapes[:, 3] != channels).any():
        raise PipelineError(
            f"the input must be uint8 frames as FHWC, with the {channels} channels of `image_type`."
        )
    if (wrong := (clips.shapes[:, :3] < (2, 1, 1)).any(axis=1)).any():
        raise PipelineError(f"{clips.name_of(int(wrong.argmax()))} has fewer than two frames.")


def _require_hints(hints: Batch, clips: Batch, grid: int) -> None:
    for index, shape in enumerate(clips.shapes):
        wanted = shape.item(0), *_cells(shape[1:3], grid).tolist(), 2
        if (found := tuple(hints.shapes[index].tolist())) != wanted:
            raise PipelineError(
                f"the hints of {clips.name_of(index)} must have the shape {wanted}; got {found}."
            )


def _padded(image: np.ndarray, size: np.ndarray) -> np.ndarray:
    margins = [(0, max(side - own, 0)) for side, own in zip(size, image.shape, strict=False)]
    return np.pad(image, margins + [(0, 0)] * (image.ndim - 2), "edge")


def _grey(cv2: Any, frame: np.ndarray, image_type: DALIImageType) -> np.ndarray:
    if image_type is DALIImageType.GRAY:
        return frame[..., 0]
    return cv2.cvtColor(frame, getattr(cv2, f"COLOR_{image_type.name}2GRAY"))


@operator("optical_flow", check=_check)
def optical_flow(
    input: Batch,
    hints: Batch | None = None,
    /,
    *,
    preset: float = 0.0,
    output_grid: Grid = 4,
    hint_grid: Grid = 4,
    enable_temporal_hints: bool = False,
    enable_external_hints: bool = False,
    image_type: DALIImageType = DALIImageType.RGB,
    context: Context,
) -> Batch:
    """Estimate the motion between the frames of each clip. It needs the `flow` extra.

    The result is float32 FHWC, with one frame fewer. Each cell of a later frame has an (x, y)
    vector, in the input's pixels, that points to where its content was in the frame before.

    Parameters
    ----------
    preset
        From 0 for the best quality to 1 for the most speed, in three steps.
    output_grid, hint_grid
        The side, in pixels, of the cell that has one vector of the result, and of the hints.
    enable_temporal_hints
        Whether each search starts from the previous pair's flow.
    enable_external_hints
        Whether each search starts from the second input, which has vectors for every frame. The
        first frame's are not used.
    image_type
        The frames' colour space.
    """
    cv2 = import_extra("cv2", "flow")
    _require_clips(input, _CHANNELS[image_type])
    if enable_external_hints != (hints is not None):
        raise PipelineError("hints need both a second input and `enable_external_hints=True`.")
    if hints is not None:
        _require_hints(hints, input, hint_grid)
    quality = getattr(
        cv2, "DISOPTICAL_FLOW_PRESET_" + ("MEDIUM", "FAST", "ULTRAFAST")[round(2 * preset)]
    )
    shapes = input.shapes.copy()
    shapes[:, 0], shapes[:, 1:3], shapes[:, 3] = (
        shapes[:, 0] - 1,
        _cells(shapes[:, 1:3], output_grid),
        2,
    )
    flows = context.empty(shapes, np.dtype(np.float32), "FHWC")

    def estimate(index: int) -> None:
        covered = shapes[index, 1:3] * output_grid
        size = np.maximum(covered, _SHORTEST_SIDE)
        frames = [_padded(_grey(cv2, frame, image_type), size) for frame in input.sample(index)]
        search, flow = cv2.DISOpticalFlow_create(quality), None
        for later, cells in enumerate(flows.sample(index), 1):
            start = flow if enable_temporal_hints else None
            if hints is not None:
                hint = hints.sample(index)[later].astype(np.float32)
                hint = np.nan_to_num(hint).clip(-size.max(), size.max(), dtype=np.float32)
                hint = _padded(hint.repeat(hint_grid, 0).repeat(hint_grid, 1), size)
                start = np.ascontiguousarray(hint[: size[0], : size[1]])
            flow = search.calc(frames[later], frames[later - 1], start)
            whole = flow[: covered[0], : covered[1]]
            cells[...] = cv2.resize(whole, cells.shape[1::-1], interpolation=cv2.INTER_AREA)

    context.threads.map(estimate, range(len(input)))
    return flows
