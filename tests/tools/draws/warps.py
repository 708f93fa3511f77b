"""Operators that resample: resizing, rotating and warping."""

import functools

import numpy as np
from conformance.casekit import EDGES, GAUSSIAN_KERNEL, LEVEL, WIDE_KERNEL, TypeName

from draws.dice import IMAGES, Takes, beside, draw, dtype_of, rank_of

RESIZABLE = Takes(IMAGES, ("uint8", "uint8", "uint8", "int16", "uint16", "float32"), least=1)
WARPABLE = Takes(
    ("HWC", "HWC", "HWC", "FHWC", "DHWC"), ("uint8", "uint8", "int16", "float32"), least=1
)
FILTERS = {
    "NN": LEVEL.with_outliers(0.01),
    "LINEAR": LEVEL,
    "TRIANGULAR": LEVEL,
    "CUBIC": WIDE_KERNEL,
    "LANCZOS3": WIDE_KERNEL,
    "GAUSSIAN": GAUSSIAN_KERNEL.with_outliers(0.01),
}


def generic(d, low, high, *shape):
    """Round values put whole rows of places on pixel edges, where rounding picks the side."""
    return d.random.uniform(low, high, shape)


def drift(d, steady):
    """DALI works out places in float32, so they drift in rows of over `steady` pixels."""
    return max(1, max(map(max, d.shapes)) / steady)


def region(d, axes, number, may_flip, beyond=0.1):
    relative = d.chance()

    def edge(low, high):
        def value_for(shape):
            return [number(low, high) * (1 if relative else shape[axis]) for axis in axes]

        return d.argument(value_for) if relative else d.tensor(value_for)

    edges = [edge(-beyond, 0.4), edge(0.6, 1 + beyond)][:: d.pick(1, -1) if may_flip else 1]
    return {"roi_start": edges[0], "roi_end": edges[1], "roi_relative": relative}


def resampling(d, axes=None, may_flip=True):
    """Return a resize's filters, type and tolerance; and if `axes` are given, perhaps a region."""
    keys = d.pick([], ["interp_type"], ["interp_type"], d.subset(["min_filter", "mag_filter"]))
    left_out = set()
    if keys != ["interp_type"]:
        left_out |= {"NN"}  # DALI returns garbage if only some axes have it
        left_out |= {"GAUSSIAN"}  # at a scale of 1, rounding decides whether it or the other blurs
    if axes and len(axes) < (len(d.sides) or rank_of(d.x)):
        left_out |= {"GAUSSIAN"}  # with which DALI blurs some axes that were not chosen
    choices = [name for name in FILTERS if name not in left_out]
    names = {key: d.pick(*choices) for key in keys}
    tol = max([*map(FILTERS.get, names.values()), LEVEL], key=lambda each: each.peak)
    # The kit's tolerances suit pictures. On noise, each pass may miss by that share of the range.
    gain = max(len(d.sides), 2) * (1 + any(sample.min() < 0 for sample in d.x.samples))
    options = {key: TypeName(f"INTERP_{name}") for key, name in names.items()}
    options |= d.some(antialias=d.chance(), dtype=d.type("float32", dtype_of(d.x)))
    if axes and "NN" in names.values():  # with which DALI reads on past the end of a row
        options |= region(d, axes, functools.partial(generic, d), may_flip, beyond=0)
        options["subpixel_scale"] = False
    elif axes and "GAUSSIAN" in names.values():  # whose weight also jumps at its edge
        options |= region(d, axes, functools.partial(generic, d), may_flip)
    elif axes and d.chance(0.3):
        options |= region(d, axes, d.real, may_flip)
    return options | {"tol": beside(tol, d.x, gain * drift(d, 5000))}


def is_thin(d):
    """Whether keeping a sample's proportions could make it huge."""
    return any(np.max(sides) > 4 * np.min(sides) for sides in np.take(d.shapes, d.sides, 1))


def sizes(d):
    count = len(d.sides)
    most = d.pick(12, 60) if count == 2 else 12
    modes = d.some(mode=d.pick("default", "stretch", "not_larger", "not_smaller"))
    letters = d.subset("xyz"[:count])
    signs = [d.pick(1, 1, 1, 1, -1) for _ in range(count)]
    options = d.pick(
        {"size": d.argument(lambda _: np.multiply(d.real(1, most, count), signs))} | modes,
        {"size": [float(n) for n in d.int(1, most, count)]},
        {f"resize_{letter}": d.reals(1, most) for letter in letters} | modes,
        d.one(resize_shorter=d.reals(1, most), resize_longer=d.reals(1, most)),
    )
    if is_thin(d) or d.chance(0.2):
        options["max_size"] = d.real(8, 70, d.pick(1, count))
    return options | d.some(subpixel_scale=d.chance())


@draw("resize " * 3, RESIZABLE)
def resize(d, x):
    options = sizes(d)
    # DALI does not flip a swapped region along an axis whose extent is left to `mode`.
    is_partial = 0 < len(options.keys() & {"resize_x", "resize_y", "resize_z"}) < len(d.sides)
    options |= resampling(d, d.sides, not is_partial)
    return d.call(x, **options, save_attrs=d.maybe(True, 0.1))


@draw("resize", RESIZABLE)
def resize_with_exact_ties(d, x):
    size = d.argument(lambda _: [2 ** d.int(0, 4) * d.pick(1, 1, -1) for _ in d.sides])
    return d.call(x, size=size, interp_type=TypeName("INTERP_NN"))


@draw("random_resized_crop", Takes(("HWC", "CHW", "FHWC"), RESIZABLE.dtypes, least=1))
def random_resized_crop(d, x):
    return d.call(x, size=d.int(1, 60, 2), seed=d.int(0, 999), **resampling(d))


@draw("resize_crop_mirror", RESIZABLE)
def resize_crop_mirror(d, x):
    count = len(d.sides)
    size = d.int(4, 40 if count == 2 else 10, count)
    place = d.some(**{f"crop_pos_{name}": d.reals(0, 1) for name in "zyx"[-count:]})
    options = d.pick({"size": size}, {"resize_shorter": d.reals(max(size), max(size) + 9)})
    if is_thin(d):
        options = {"size": size}
    options |= place | {"crop": d.argument(lambda _: [d.int(1, extent) for extent in size])}
    if x.layout[0] in "DH":  # otherwise DALI mirrors the wrong axis
        options |= d.some(mirror=d.ints(0, 2**count - 1))
    options |= d.some(rounding=d.pick("round", "truncate"))
    return d.call(x, **options, **resampling(d, d.sides))


@draw("tensor_resize", Takes(("2", "3", "HW", "HWC", "CHW", "DHWC"), RESIZABLE.dtypes, least=1))
def tensor_resize(d, x):
    axes = d.subset(d.sides or range(rank_of(x)))
    options = d.one(sizes=d.reals(1, 20, len(axes)), scales=d.reals(1.1, 2.5, len(axes)))
    # The other modes are left out: in them DALI also resizes axes that were not chosen.
    options |= d.some(
        size_rounding=d.pick("round", "truncate", "ceil"),
        alignment=d.reals(0, 1, len(axes)),
        subpixel_scale=d.chance(),
        mode="stretch",
        max_size=d.real(10, 40),
    )
    options |= resampling(d, axes)
    if "roi_start" not in options and min(shape[a] for shape in d.shapes for a in axes) <= 20:
        options["subpixel_scale"] = False  # DALI skips outer axes that round to their old extent
    by_name = x.layout and d.chance()
    named = {"axis_names": "".join(x.layout[a] for a in axes)} if by_name else {"axes": axes}
    return d.call(x, **named, **options)


def sampling(d, nearest=0.3):
    if d.chance(nearest):
        return {"interp_type": TypeName("INTERP_NN"), "tol": EDGES}
    return {"interp_type": TypeName("INTERP_LINEAR"), "tol": beside(LEVEL, d.x, drift(d, 20))}


def canvas(d):
    size = d.argument(lambda _: d.int(1, 40 if len(d.sides) == 2 else 9, len(d.sides)))
    return d.some(size=size, fill_value=d.real(0, 200), dtype=d.type("float32", dtype_of(d.x)))


@draw("rotate", WARPABLE)
def rotate(d, x):
    options = canvas(d) | sampling(d)
    round_angles = [0, 45, 90, -90, 180, 270] * (options["tol"] != EDGES)
    angle = d.argument(lambda _: d.pick(*generic(d, -400, 400, 9), *round_angles), frames=True)
    axis = d.argument(lambda _: generic(d, -1, 1, 3)) if "D" in x.layout else None
    keep_size = "size" not in options and d.chance(0.4)
    return d.call(x, angle=angle, axis=axis, keep_size=keep_size, **options)


@draw("warp_affine", WARPABLE)
def warp_affine(d, x):
    count = len(d.sides)

    def matrix(_):
        linear = np.eye(count) * d.pick(0.6, 1, 1, 2, -1) + generic(d, -0.2, 0.2, count, count)
        return np.hstack([linear, generic(d, -4, 8, count, 1)])

    options = canvas(d) | sampling(d) | d.some(inverse_map=d.chance())
    if d.chance(0.3):
        return d.call(x, d.tensor(matrix), **options)
    return d.call(x, matrix=d.argument(matrix, frames=True), **options)


@draw(
    "experimental.warp_perspective",
    Takes(("HWC", "FHWC"), ("uint8", "uint16", "float32"), (1, 3, 4), 3),
)
def warp_perspective(d, x):
    def matrix(_):
        return np.eye(3) + generic(d, -1, 1, 3, 3) * [[0.2, 0.2, 4], [0.2, 0.2, 4], [1e-3, 1e-3, 0]]

    # Left out: cubic, which DALI gets wrong at borders; tiny images, on which it can hang; and
    # int16, for which it rounds places to 1/32 of a pixel.
    options = sampling(d) | d.some(
        border_mode=d.pick("constant", "replicate", "reflect", "reflect_101", "wrap"),
        fill_value=d.real(0, 200, d.pick(1, d.channels)),
        inverse_map=d.chance(),
        pixel_origin=d.pick("corner", "center"),
        size=d.argument(lambda _: d.int(1, 40, 2)),
    )
    if d.chance():
        return d.call(x, d.tensor(matrix), **options)
    return d.call(x, matrix=d.argument(matrix, frames=True), **options)


@draw("water sphere", Takes(("HWC",), ("uint8", "float32"), (1, 3), least=1))
def displace(d, x):
    mask = d.tensor(lambda _: d.int(0, 1), "int32")  # DALI ignores a constant one
    options = sampling(d, 0.5) | d.some(mask=mask, fill_value=float(d.int(0, 200)))
    if d.name == "water":
        ranges = {"ampl": (0, 9), "freq": (0, 0.5), "phase": (-3, 3)}
        waves = {f"{n}_{axis}": float(generic(d, *ranges[n])) for n in ranges for axis in "xy"}
        options |= d.some(**waves)
    else:
        options["tol"] = options["tol"].with_outliers(0.01)
    return d.call(x, **options)


@draw("grid_mask", Takes(("HWC",), ("uint8", "int16", "int32", "float32")))  # DALI's 2-D is wrong
def grid_mask(d, x):
    def between(low, high):
        return d.argument(lambda _: generic(d, low, high))

    place = {"ratio": between(0, 1), "shift_x": between(-9, 9), "shift_y": between(-9, 9)}
    return d.call(x, **place, **d.some(tile=d.ints(1, 20), angle=between(-4, 4)), tol=EDGES)
