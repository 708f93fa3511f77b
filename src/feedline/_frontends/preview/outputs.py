"""Decides how each output of a batch is shown: as tiles, as boxes on them, or as a caption."""

import os
import textwrap
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image

from feedline._core.data.batch import Batch
from feedline._core.errors import PipelineError
from feedline._core.graph.node import Port
from feedline._frontends.preview import lineage
from feedline._frontends.preview import tiles as pictures
from feedline._frontends.preview.grid import Cell, sheet_of

ClassNames = Sequence[str] | Mapping[int, str]

_SPECTRA = "spectrogram", "mel_filter_bank", "mfcc"
_SOUNDS = "decoders.audio", "readers.nemo_asr", "audio_resample", "preemphasis_filter"
_OF_OBJECTS = ["readers.coco", "readers.yolo", "bbox_crop", "bbox_warp", "random_bbox_crop"]
_OF_OBJECTS += ["keypoint_crop", "keypoint_flip", "keypoint_warp"]
_MOST_VALUES = 8  # that a caption spells out
_SHORTEST_SIGNAL = 1024  # of a float vector whose origin says nothing
_MOST_MASK_VALUES = 32
_TEXT_WIDTH, _TEXT_LINES = 36, 3


class Output(NamedTuple):
    port: Port
    batch: Batch


def _picture_layout(batch: Batch) -> str | None:
    if "H" in batch.layout and "W" in batch.layout:
        return batch.layout
    if batch.ndim == 2 and batch.layout not in ("ft", "tf"):
        return "HW" if batch.shapes.max(axis=0).min() > _MOST_VALUES else None
    if batch.ndim not in (3, 4):
        return None
    frames, extents = "F" * (batch.ndim - 3), batch.shapes.max(axis=0)
    if extents[-1] <= 4:
        return frames + "HWC"
    if extents[-3] <= 4:
        return frames + "CHW"
    return "CFHW" if frames and extents[0] <= 4 else frames + "DHW"


def _black_and_white(samples: Sequence[np.ndarray], dtype: np.dtype) -> tuple[float, float]:
    """Take values as fractions or as bytes if they fit, leaving room for a filter's overshoot."""
    low, high = pictures.value_range(samples)
    if dtype.kind != "f" and high < _MOST_MASK_VALUES and all(s.shape[-1] == 1 for s in samples):
        return low, high
    if dtype != np.uint8 and low > -0.5 and high < 1.5:
        return 0, 1
    return (0, 255) if dtype == np.uint8 or (low > -128 and 16 < high < 512) else (low, high)


def _picture_tiles(output: Output, layout: str) -> list[list[Image.Image]]:
    port, batch = output
    undo, space = lineage.denormalizer(port, batch.dtype.kind == "f"), lineage.colour_space(port)
    clips = {
        index: pictures.denormalized(pictures.as_frames(sample, layout), undo or lineage.Affine())
        for index, sample in enumerate(batch.samples())
        if sample.size
    }
    shown = list(clips.values())
    levels = _black_and_white(shown, batch.dtype) if undo else pictures.value_range(shown)
    return [
        pictures.pictures_of(clips[index], *levels, space) if index in clips else []
        for index in range(len(batch))
    ]


def _signal_tiles(output: Output) -> list[list[Image.Image]] | None:
    port, batch = output
    if batch.volumes.max() <= _MOST_VALUES:  # a length, say, though it came from a sound
        return None
    samples = batch.samples()
    if batch.ndim == 2 and (batch.layout in ("ft", "tf") or lineage.came_through(port, *_SPECTRA)):
        is_power = pictures.value_range(samples)[0] >= 0 and not lineage.came_through(
            port, "to_decibels"
        )
        turned = [sample.T if batch.layout == "tf" else sample for sample in samples]
        return [[pictures.heat_map(sample, is_power)] if sample.size else [] for sample in turned]
    is_sound = batch.layout in ("t", "tc") or lineage.came_through(port, *_SOUNDS)
    is_long = (
        batch.ndim == 1 and batch.dtype.kind == "f" and batch.volumes.max() >= _SHORTEST_SIGNAL
    )
    if batch.dtype.itemsize > 1 and batch.ndim in (1, 2) and (is_sound or is_long):
        peak = max(map(abs, pictures.value_range(samples))) or 1
        turned = [sample.T if sample.shape[0] < sample.shape[-1] else sample for sample in samples]
        return [[pictures.waveform(sample, peak)] if sample.size else [] for sample in turned]
    return None


def _class_name(label: int, names: ClassNames | None) -> str:
    known = names if isinstance(names, Mapping) else range(len(names or ()))
    return str(names[label]) if names and label in known else str(label)


def _caption(output: Output, index: int, names: ClassNames | None) -> str:
    sample = output.batch.sample(index)
    if sample.ndim == 1 and lineage.came_through(output.port, "one_hot", "mixup", "cutmix"):
        likeliest = np.argsort(-sample.astype(float), kind="stable")[:2].tolist()
        return ", ".join(
            f"{_class_name(label, names)} ({sample[label]:.2g})"
            for label in likeliest
            if sample[label] > sample.min()
        )
    if sample.size > _MOST_VALUES or not sample.size:
        return f"{sample.dtype} {list(sample.shape)}"
    values = sample.ravel().tolist()
    if len(values) == 1 and float(values[0]).is_integer():
        return _class_name(int(values[0]), names)
    return " ".join(f"{value:.4g}" if isinstance(value, float) else str(value) for value in values)


def _text_lines(batch: Batch, index: int) -> list[str] | None:
    """Return the start of a string, or of bytes that spell one, perhaps padded with zeros."""
    if batch.dtype != np.uint8 or batch.ndim != 1:
        return None
    start = batch.sample(index)[: 8 * _TEXT_WIDTH * _TEXT_LINES].tobytes().rstrip(b"\0")
    text = " ".join(start.decode(errors="replace").removesuffix("\ufffd").split())
    is_legible = len(text) > 1 and text.isprintable() and "\ufffd" not in text
    if not (batch.is_text or is_legible):
        return None
    return textwrap.wrap(text, _TEXT_WIDTH, max_lines=_TEXT_LINES, placeholder="...")


def _legend(number: int, batch: Batch) -> str:
    """Describe the values as the model gets them, as pictures are drawn with those rescaled."""
    samples = batch.samples()
    low, high = pictures.value_range(samples)
    shape = str(list(samples[0].shape)) if batch.is_uniform else "of several shapes"
    facts = " ".join(filter(None, [f"Output {number}: {batch.dtype}", batch.layout, shape]))
    bad = sum(int(np.count_nonzero(~np.isfinite(sample))) for sample in samples)
    return f"{facts}, from {low:.4g} to {high:.4g}" + f", and {bad} not finite" * bool(bad)


def _are_points(output: Output) -> bool:
    port, batch = output
    if batch.layout or batch.dtype.kind != "f" or batch.ndim not in (2, 3):
        return False
    widths = set(batch.shapes[batch.volumes > 0, -1].tolist())
    if batch.ndim == 2:
        return widths == {2} and not lineage.came_through(port, *_SOUNDS)
    return widths <= {2, 3} and port.node.schema.name in _OF_OBJECTS


def _draw_points(cells: Sequence[Cell], sizes: np.ndarray, points: Batch) -> None:
    objects = [
        each.astype(float).reshape(-1, *each.shape[-2:]) if each.size else each
        for each in points.samples()
    ]
    are_fractions = pictures.value_range([each[..., :2] for each in objects])[1] < 2
    for cell, size, each in zip(cells, sizes, objects, strict=True):
        if cell.tiles and each.size:
            each[..., :2] /= 1 if are_fractions else size
            pictures.draw_points(cell.tiles[0], each)


def _corners(boxes: np.ndarray, layout: str) -> np.ndarray:
    columns = dict(zip(layout, boxes.astype(np.float64).T, strict=True))
    starts, ends = [], []
    for start, centre, end, extent in ("xuXW", "yvYH"):
        starts.append(columns[start] if start in columns else columns[centre] - columns[extent] / 2)
        ends.append(columns[end] if end in columns else starts[-1] + columns[extent])
    return np.stack(starts + ends, axis=1)


def _are_boxes(batch: Batch) -> bool:
    return batch.ndim == 2 and (batch.shapes[batch.volumes > 0, 1] == 4).all().item()


def _labels_for(boxes: Batch, outputs: Sequence[Output]) -> Output | None:
    for output in outputs:
        batch = output.batch
        if batch.dtype.kind in "iu" and batch.ndim and (batch.volumes == boxes.shapes[:, 0]).all():
            return output
    return None


def _draw_boxes(
    cells: Sequence[Cell],
    sizes: np.ndarray,
    boxes: Batch,
    labels: Batch | None,
    layout: str,
    names: ClassNames | None,
) -> None:
    corners = [_corners(sample.reshape(-1, 4), layout) for sample in boxes.samples()]
    are_fractions = pictures.value_range(corners)[1] < 2
    for index, (cell, rows) in enumerate(zip(cells, corners, strict=True)):
        classes = np.zeros(len(rows), int) if labels is None else labels.sample(index).ravel()
        # Rows of padding have no area, and anchors that match no box have the label 0.
        kept = (rows[:, :2] != rows[:, 2:]).any(axis=1) & (classes >= 0)
        kept &= classes > 0 if layout == "uvWH" and labels is not None else True
        _, firsts = np.unique(
            np.column_stack([rows, classes])[kept].round(4), axis=0, return_index=True
        )
        rows, shown = rows[kept][firsts], classes[kept][firsts].tolist()
        texts = ["" if labels is None else _class_name(label, names) for label in shown]
        if cell.tiles:
            fractions = rows if are_fractions else rows / np.tile(sizes[index], 2)
            pictures.draw_boxes(cell.tiles[0], fractions, shown, texts)


def _check_box_layout(layout: str | None) -> None:
    if layout is not None and sorted(layout) not in map(sorted, ("xyXY", "xyWH", "uvWH")):
        raise PipelineError(
            f"`box_layout` takes the letters of 'xyXY', 'xyWH' or 'uvWH'; got {layout!r}."
        )


def preview(
    outputs: Sequence[Output],
    count: int,
    columns: int | None,
    names: ClassNames | None,
    box_layout: str | None,
) -> Image.Image:
    _check_box_layout(box_layout)
    if count < 1 or (columns is not None and columns < 1):
        raise PipelineError("`samples` and `columns` must be positive.")
    count = min(count, *(len(batch) for _, batch in outputs))
    outputs = [Output(port, batch.take(np.arange(count))) for port, batch in outputs]
    cells = [Cell([], []) for _ in range(count)]
    rest, sizes = [], None
    for output in outputs:
        if output.batch.is_text or _are_points(output):
            rest.append(output)
            continue
        tiles = _signal_tiles(output)
        if tiles is None and (layout := _picture_layout(output.batch)):
            tiles = _picture_tiles(output, layout)
            if sizes is None:
                sizes = output.batch.shapes[:, [layout.index("W"), layout.index("H")]]
        if tiles is None:
            rest.append(output)
        for cell, own in zip(cells, tiles or (), strict=False):
            cell.tiles.extend(own)
    for boxes in [output for output in rest if _are_boxes(output.batch)]:
        if sizes is not None and (layout := box_layout or lineage.box_layout(boxes.port)):
            rest.remove(boxes)
            if labels := _labels_for(boxes.batch, rest):
                rest.remove(labels)
            _draw_boxes(cells, sizes, boxes.batch, labels and labels.batch, layout, names)
            names = None if labels else names
    for points in list(filter(_are_points, rest)):
        if sizes is not None:
            rest.remove(points)
            _draw_points(cells, sizes, points.batch)
    for index, cell in enumerate(cells):
        written = [_text_lines(output.batch, index) for output in rest]
        cell.lines.extend(line for lines in written for line in lines or ())
        others = [output for output, lines in zip(rest, written, strict=True) if lines is None]
        # Later outputs are lengths or ids, which have no class names.
        if texts := [_caption(o, index, names if o is others[0] else None) for o in others]:
            cell.lines.append(" | ".join(texts))
        if source := next(filter(None, (batch.source_info(index) for _, batch in outputs)), ""):
            cell.lines.append(os.path.basename(source).partition(" at byte ")[0])
    return sheet_of(cells, columns, [_legend(n, batch) for n, (_, batch) in enumerate(outputs)])
