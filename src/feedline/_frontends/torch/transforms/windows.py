"""The windows of random crops and erasures. Each function returns their corners and shapes."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from feedline._frontends.torch.transforms import window_kernels
from feedline._frontends.torch.transforms.arguments import require
from feedline._frontends.torch.transforms.draws import Draws
from feedline._imaging.recipes.views import Box
from feedline._operators.random.streams import WORK_SIZE
from feedline._runtime.launch import run_once


def _by_area(
    sizes: np.ndarray, scale: Sequence[float], logs: Sequence[float], rule: tuple, draws: Draws
) -> tuple[Box, int]:
    is_sound = 0 <= scale[0] <= scale[1] < 1e6 and -20 < logs[0] <= logs[1] < 20
    require(is_sound, "has a scale or a ratio that is no range of positive numbers")
    windows, job = (
        np.zeros((len(sizes), 4), np.int64),
        (scale[0], scale[1], logs[0], logs[1], *rule),
    )
    tables = sizes, draws.keys()
    failures = run_once(window_kernels.draw_by_area, job, tables, windows, np.int64, WORK_SIZE)
    return Box(windows[:, :2], windows[:, 2:]), failures


def log_ratios(transform: Any) -> list[float]:
    """Return the logarithms of its `ratio`. torchvision's v2 takes them when it is made."""
    if (taken := vars(transform).get("_log_ratio")) is not None:
        return taken.tolist()
    return [math.log(each) for each in transform.ratio]


def crop_windows(sizes: np.ndarray, transform: Any, draws: Draws) -> Box:
    """Draw by `scale` and `ratio`. If ten attempts fail, take the middle at the nearest ratio."""
    (start, shape), failures = _by_area(
        sizes, transform.scale, log_ratios(transform), (1, 0), draws
    )
    if failures:
        failed, ratio = shape[:, 0] == 0, transform.ratio
        height, width = sizes[failed].T
        shape[failed, 0] = np.minimum(np.rint(width / min(ratio)), height)
        shape[failed, 1] = np.minimum(np.rint(height * max(ratio)), width)
        start[failed] = (sizes[failed] - shape[failed]) // 2
    return Box(start, shape)


def erased_windows(
    sizes: np.ndarray, scale: Sequence[float], logs: Sequence[float], draws: Draws
) -> Box:
    """`logs` bound the ratio of the height to the width. If ten attempts fail, it is empty."""
    return _by_area(sizes, scale, (-logs[1], -logs[0]), (0, 1), draws)[0]


def overlapping_windows(
    sizes: np.ndarray, boxes: np.ndarray, counts: np.ndarray, transform: Any, draws: Draws
) -> Box:
    """Draw as RandomIoUCrop does. An empty window means that the sample is left alone."""
    scales = transform.min_scale, transform.max_scale
    require(0 <= min(scales) <= max(scales) <= 1, "has a scale outside 0 to 1")
    require(options := list(transform.options), "has no sampler_options")
    ratios = transform.min_aspect_ratio, transform.max_aspect_ratio
    job = len(sizes), len(options), transform.trials, *scales, *ratios
    tables = (
        draws.keys().view(np.float64),
        np.column_stack([sizes, counts]),
        np.array(options),
        boxes,
    )
    windows = np.zeros((len(sizes), 4), np.int64)
    gave_up = run_once(window_kernels.draw_by_overlap, job, tables, windows, np.float64, WORK_SIZE)
    require(not gave_up, "finds no window that overlaps a box enough")
    return Box(windows[:, :2], windows[:, 2:])
