"""Fourier spectra."""

from typing import Any, Literal, NamedTuple

import numpy as np

from feedline._compiler.language import LANES
from feedline._core.data.batch import Batch, volumes_of
from feedline._core.data.buffers import address_of
from feedline._core.data.convert import may_overflow
from feedline._core.data.sizes import LONGEST_SIDE, require_within
from feedline._core.data.tables import has_equal_rows
from feedline._core.errors import PipelineError
from feedline._core.graph.device_forms import SAME_CODE, device_form
from feedline._core.graph.schema import Arguments, Role, operator
from feedline._imaging.recipes.by_kernel import ByKernel
from feedline._imaging.recipes.recipe import Recipe
from feedline._operators.audio.signals import (
    FLOAT,
    as_signal,
    as_type,
    checked_axis,
    fill,
    require_one_channel,
    require_positive,
)
from feedline._operators.audio.spectra import kernel as kernels
from feedline._operators.context import Context

_LONGEST_IN_LANES = 4096  # a longer signal is likely alone, and would leave most lanes idle


@may_overflow
def _transform(values: np.ndarray, size: int, power: int, axis: int, out: np.ndarray) -> None:
    # NumPy uses vectors only if it need not pad, and float32 only if it is asked to scale.
    if (missing := size - values.shape[axis]) > 0:
        zeros = np.zeros((*values.shape[:axis], missing, *values.shape[axis:][1:]), values.dtype)
        values = np.concatenate([values, zeros], axis)
    np.abs(np.fft.rfft(values, size, axis, norm="forward"), out=out)
    out *= size
    if power == 2:
        np.square(out, out=out)


def _kernel_fields(size: int, window: np.ndarray, power: int) -> tuple[dict[str, Any], list[Any]]:
    """Return the fields that do not depend on the signals, and the arrays that they point to."""
    (turns, places), padded = kernels.tables(size), np.zeros(size + LANES, FLOAT)
    padded[: len(window)] = window
    tables = {"window": padded, "turns": turns, "places": places}
    fields = {"size": size, "takes_root": power == 1, "work_size": kernels.work_size(size)}
    return fields | {name: address_of(table) for name, table in tables.items()}, [*tables.values()]


def _regrouped(batch: Batch) -> Batch:
    """View a packed batch's equal rows as samples that fill the lanes, however few each one had."""
    length, most = int(batch.shapes[0, -1]), 4 * LANES
    rows = len(batch.flat()) // length
    firsts = np.arange(0, max(rows, 1), most)
    shapes = np.full((len(firsts), 2), length)
    shapes[:, 0] = np.minimum(rows - firsts, most)
    return Batch(batch.buffer, firsts * length * batch.dtype.itemsize, shapes, batch.dtype)


class Framing(NamedTuple):
    size: int  # of the transform
    window: np.ndarray
    step: int
    start: int  # of the first window
    reflects: bool
    power: int


@device_form(".gpu.take_spectra")
def take_spectra(
    input: Recipe, shapes: np.ndarray, layout: str, framing: Framing, context: Context
) -> Recipe | Batch:
    size, window, step, start, reflects, power = framing
    if kernels.supports(size):
        fields, kept = _kernel_fields(size, window, power)
        fields |= {"window_length": len(window), "step": step, "start": start}
        fields |= {"reflects": reflects, "time_major": layout == "tf"}
        made = ByKernel(kernels.take_spectrogram, input, shapes, FLOAT, layout, kept=kept, **fields)
        return made.as_recipe()
    signals, output = context.render(input), context.empty(shapes, FLOAT, layout)

    @may_overflow
    def transform(index: int) -> None:
        signal, out = signals.sample(index).ravel(), output.sample(index)
        signal = np.pad(
            signal, (-start, len(window) + start), "reflect" if reflects else "constant"
        )
        windows = np.lib.stride_tricks.sliding_window_view(signal, len(window))[::step]
        windows = windows[: shapes[index, layout.index("t")]]
        _transform(windows * window, size, power, 1, out if layout == "tf" else out.T)

    context.threads.map(transform, np.flatnonzero(output.volumes).tolist())
    return output


def _check_size(arguments: Arguments) -> None:
    size = max(arguments["nfft"] or 0, arguments.get("window_length", 0))
    require_within("the transform's size", np.array(size), LONGEST_SIDE)


def _check_spectrogram(arguments: Arguments) -> None:
    require_positive(arguments, "window_length", "window_step", "nfft")
    require_within("`window_step`", np.array(arguments["window_step"]))
    _check_size(arguments)
    length, size, window = arguments["window_length"], arguments["nfft"], arguments["window_fn"]
    if size and size < length:
        raise PipelineError(f"`nfft` ({size}) must be at least `window_length` ({length}).")
    if window and len(window) != length:
        raise PipelineError(f"`window_fn` has {len(window)} values; `window_length` is {length}.")


@operator("spectrogram", Role.PRODUCER, check=_check_spectrogram)
@device_form(SAME_CODE, self_test="arrays")
def spectrogram(
    input: Recipe,
    /,
    *,
    nfft: int | None = None,
    window_length: int = 512,
    window_step: int = 256,
    window_fn: tuple[float, ...] | None = None,
    power: Literal[1, 2] = 2,
    center_windows: bool = True,
    reflect_padding: bool = True,
    layout: Literal["ft", "tf"] = "ft",
    context: Context,
) -> Recipe | Batch:
    """Return the float32 spectra of overlapping windows of a signal with one channel.

    Parameters
    ----------
    nfft
        The size of the transform, which gives `nfft // 2 + 1` bins. The default is
        `window_length`. Powers of two are fastest.
    window_length, window_step
        How many values a window has, and how far apart windows start.
    window_fn
        The weight of each value in a window. The default is a Hann window, taken at the middle
        of each of `window_length` equal steps.
    power
        1 for magnitudes, or 2 for their squares.
    center_windows
        Whether windows are centred on the multiples of `window_step`, which needs values beyond
        the signal's ends. Otherwise they start there, and only whole windows are taken.
    reflect_padding
        Whether those values mirror the signal, or are zero.
    layout
        The order of the frequency and time axes.
    """
    require_one_channel(input)
    input, lengths = as_signal(input, FLOAT, context), volumes_of(input.shapes)
    size = nfft or window_length
    start = -(window_length // 2) if center_windows else 0
    frames = (lengths - (0 if center_windows else window_length)) // window_step + 1
    if (short := (frames < 1) & (lengths > 0)).any():
        index = int(short.argmax())
        raise PipelineError(
            f"{input.name_of(index)} has {lengths[index]} values, too few for a window of "
            f"{window_length}. Pad it, or set `center_windows`."
        )
    frames[lengths == 0] = 0
    shapes = np.full((len(input), 2), size // 2 + 1)
    shapes[:, layout.index("t")] = frames
    hann = np.sin(np.pi * (np.arange(window_length) + 0.5) / window_length) ** 2
    window = np.array(window_fn or hann, FLOAT)
    framing = Framing(size, window, window_step, start, reflect_padding, power)
    return take_spectra(input, shapes, layout, framing, context)


@operator("power_spectrum", devices=("cpu",), check=_check_size)
def power_spectrum(
    input: Batch,
    /,
    *,
    nfft: int | None = None,
    axis: int = -1,
    power: Literal[1, 2] = 2,
    context: Context,
) -> Batch:
    """Replace one axis with the float32 spectrum along it, with no window.

    Parameters
    ----------
    nfft
        The size of the transform, which gives `nfft // 2 + 1` bins. The signal is cut or filled
        up with zeros to that size. The default, and 0 or less, is each sample's own length.
    axis
        The axis to transform. A negative one counts from the last.
    power
        1 for magnitudes, or 2 for their squares.
    """
    input, axis = as_type(input, FLOAT, context), checked_axis(input, axis)
    sizes = np.full(len(input), nfft) if nfft and nfft > 0 else input.shapes[:, axis]
    shapes = input.shapes.copy()
    shapes[:, axis] = sizes // 2 + (sizes > 0)
    output, size = context.empty(shapes, FLOAT, input.layout), int(sizes[0])
    is_short = size <= _LONGEST_IN_LANES and (sizes == size).all()
    if is_short and kernels.supports(size) and axis == input.ndim - 1:
        signals, spectra, lengths = input, output, input.shapes[:, axis]
        if input.is_packed and has_equal_rows(lengths) and lengths[0]:
            signals, spectra = _regrouped(input), _regrouped(output)
            lengths = signals.shapes[:, 1]
        rows = {"window_length": np.minimum(lengths, size), "step": lengths, "time_major": True}
        fields, _kept = _kernel_fields(size, np.ones(size), power)
        fill(spectra, kernels.take_spectrogram, signals, context, spectra.volumes, **fields, **rows)
        return output

    def transform(index: int) -> None:
        _transform(input.sample(index), sizes[index], power, axis, output.sample(index))

    context.threads.map(transform, np.flatnonzero(output.volumes).tolist())
    return output
