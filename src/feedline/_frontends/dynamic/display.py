"""Shows tensors and batches: as text and, in a notebook, as pictures."""

import io
import textwrap

import numpy as np

from feedline._core.data.batch import Batch
from feedline._core.enums import DALIImageType
from feedline._core.graph.node import Port
from feedline._frontends.dynamic.devices import Device
from feedline._frontends.dynamic.dtypes import DType
from feedline._frontends.dynamic.uses import given_port

_EDGE = 2  # samples, or elements along an axis, that are shown at each end of many
_MOST_TILES, _LARGEST_SIDE = 32, 1024


def _abridged(items: list[str], count: int) -> list[str]:
    return items if len(items) == count else [*items[:_EDGE], "...", *items[_EDGE:]]


def as_text(batch: Batch, device: Device, is_batch: bool) -> str:
    count = len(batch)
    shown = range(count) if count <= 2 * _EDGE + 1 else [*range(_EDGE), *range(-_EDGE, 0)]
    arrays = [batch.sample(index) for index in shown]
    texts = [np.array2string(array, threshold=100, edgeitems=_EDGE) for array in arrays]
    shapes = [str(array.shape) for array in arrays]
    lines = [f"dtype={DType.from_fw_type(batch.dtype)}"]
    lines += [f'layout="{batch.layout}"'] * bool(batch.layout) + [f'device="{device}"']
    if is_batch:
        samples = ",\n".join(_abridged(texts, count)).replace("\n", "\n ")
        lines = [f"[{samples}]", *lines, f"num_samples={count}"]
        lines.append(f"shape=[{', '.join(_abridged(shapes, count))}]")
    else:
        lines = [texts[0], *lines, f"shape={shapes[0]}"]
    body = textwrap.indent(",\n".join(lines), "    ")
    return f"{'Batch' if is_batch else 'Tensor'}(\n{body})"


def _are_images(batch: Batch) -> bool:
    """Without a layout, only bytes with an image's channels count."""
    if not len(batch) or not batch.volumes.any():
        return False
    if batch.layout:
        return "H" in batch.layout and "W" in batch.layout
    return batch.dtype == np.uint8 and batch.ndim == 3 and batch.shapes[:, 2].max() <= 4


def as_png(batch: Batch, port: Port | None, is_batch: bool) -> bytes | None:
    """Return a photograph at its own size, and anything else as `Pipeline.preview` draws it."""
    if not _are_images(batch):
        return None
    from PIL import Image

    from feedline._frontends.preview import lineage, outputs

    port, pixels = port or given_port("cpu"), batch.sample(0)
    is_plain = batch.dtype == np.uint8 and batch.layout in ("", "HWC") and pixels.shape[2] == 3
    if is_plain and not is_batch and lineage.colour_space(port) is DALIImageType.RGB:
        picture = Image.fromarray(pixels)
        picture.thumbnail((_LARGEST_SIDE, _LARGEST_SIDE))
    else:
        picture = outputs.preview([outputs.Output(port, batch)], _MOST_TILES, None, None, None)
    picture.save(encoded := io.BytesIO(), "PNG", compress_level=1)
    return encoded.getvalue()
