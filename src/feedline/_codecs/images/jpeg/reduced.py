"""Makes samples at a quarter or an eighth of the scale, from each block's lowest frequencies."""

from feedline._codecs.images.jpeg.idct import WIDTH
from feedline._codecs.images.jpeg.planes import MARGIN, plane_row
from feedline._codecs.images.jpeg.window import Window, coefficients_of
from feedline._compiler.language import Record, clear, inline, subroutine

# The mean of the first cosine over half a block, against the constant term's 256.
_WHOLE, _HALF = 256, 232


@inline
def _slope(place: int, cells_log: int) -> int:
    """Return the first cosine's weight in one of the cells that a block is divided into."""
    if cells_log == 0:
        return 0
    return -_HALF if place >> cells_log - 1 & 1 else _HALF


@subroutine
def reduce_row(job: Record, window: Window, row: int) -> None:
    """Turn the coefficients of one row of MCUs into samples, with no chroma left to upsample."""
    header, luma_log = job.header, 1 if job.reduction == 4 else 0
    coefficients = window.coefficients[coefficients_of(window, row) :]
    pitch, section = window.pitch, window.section
    height, width = (
        header.blocks_down << luma_log,
        window.columns * header.blocks_across << luma_log,
    )
    for component in range(header.components if job.pixel_size > 1 else 1):
        down_log = luma_log + (header.blocks_down - 1 if component else 0)
        across_log = luma_log + (header.blocks_across - 1 if component else 0)
        factors = window.quantizers[component * 8 * WIDTH :]
        for y in range(height):
            part = header.blocks_down + component - 1 if component else y >> down_log
            upper, lower = (
                coefficients[pitch + part * section :],
                coefficients[2 * pitch + part * section :],
            )
            samples, slope = (
                plane_row(window.planes, component, row * height + y)[MARGIN:],
                _slope(y, down_log),
            )
            for x in range(width):
                at = 8 * (x >> across_log)
                level = _WHOLE * upper[at] * factors[0] + slope * lower[at] * factors[WIDTH]
                tilt = (
                    _WHOLE * upper[at + 1] * factors[1] + slope * lower[at + 1] * factors[WIDTH + 1]
                )
                eighths = _WHOLE * level + _slope(x, across_log) * tilt
                samples[x] = min(max((eighths + (1 << 18) >> 19) + 128, 0), 255)
    clear(coefficients[pitch:], 2 * pitch)  # no others are read
