"""Operators that copy a region: crops, slices, padding, erasing and pasting."""

from dataclasses import replace

import numpy as np
from conformance.casekit import FLOAT

from draws.dice import ALL_TYPES, IMAGES, TENSORS, Takes, beside, draw, dtype_of, peak_of, rank_of

NOT_BOOL = tuple(name for name in ALL_TYPES if name != "bool")
COMMON = ("uint8", "uint8", "int16", "uint16", "int32", "float32", "float16")


def policy(d):
    """Return what to do out of bounds, and how far out a window may go."""
    name = d.pick(None, "error", "pad", "pad", "trim_to_shape")
    if d.name == "crop" or (d.name == "slice" and d.least_volume):  # an empty one crashes DALI
        name = d.pick(name, name, d.pick("edge", "reflect", "reflect_101", "wrap"))
    if d.name == "crop_mirror_normalize" and d.channels > 4:  # which DALI pads with garbage
        name = "trim_to_shape"
    fill = d.real(0, 120, d.pick(1, d.channels)) if name == "pad" and d.chance(0.8) else None
    return {"out_of_bounds_policy": name, "fill_values": fill}, 6 * (name not in (None, "error"))


def window(d, sides, beyond=0):
    """Return the arguments of a crop, along two or three axes."""

    def extent(axis):
        return lambda shape: d.pick(d.int, d.int, d.real)(1, shape[axis] + beyond)

    letters = "dhw"[-len(sides) :]
    apart = {f"crop_{n}": d.argument(extent(axis)) for n, axis in zip(letters, sides, strict=True)}
    together = {"crop": d.argument(lambda shape: [extent(axis)(shape) for axis in sides])}
    places = d.some(**{f"crop_pos_{name}": d.reals(0, 1) for name in "zyx"[-len(sides) :]})
    return d.pick(apart, together) | places | d.some(rounding=d.pick("round", "truncate"))


def conversion(d, bounds):
    """DALI saturates float16 here, unlike in `cast`; and when it pads, it wraps uint8."""
    half = "float16" if peak_of(d.x) < 65504 else None
    byte = None if bounds["out_of_bounds_policy"] == "pad" else "uint8"
    return d.conversion(*[None] * 9, "float32", half, byte)


@draw("crop", Takes(IMAGES[:-1], NOT_BOOL, least=1))
def crop(d, x):
    bounds, beyond = policy(d)
    return d.call(
        x, **window(d, d.sides[-d.pick(2, 3, 3) :], beyond), **bounds, **conversion(d, bounds)
    )


@draw("crop_mirror_normalize " * 2, Takes(IMAGES, COMMON, least=1))
def crop_mirror_normalize(d, x):
    bounds, beyond = policy(d)
    others = x.layout.replace("C", "")
    places = [others + "C", "C" + others, "FC" + others[1:] if "F" in others else ""]
    options = d.some(
        mean=d.reals(0, 130, d.pick(1, d.channels)),
        std=d.reals(1, 70, d.pick(1, d.channels)),
        scale=d.real(-3, 3) or 1.0,  # DALI makes NaN of a zero
        shift=d.real(-9, 99),
        mirror=d.ints(0, 1),
        pad_output=d.chance(),
        dtype=d.type("float32", "float16", "uint8", "int8"),
    )
    options |= window(d, d.sides, beyond) | bounds if d.chance(0.7) else {}
    if len(options.get("fill_values") or ()) > 1:  # with a single mean, DALI zeroes other channels
        options["mean"] = d.reals(0, 130, d.channels)
    tol = replace(beside(FLOAT, x, 3), levels=1)
    return d.call(x, output_layout=d.pick(*places), **options, tol=tol)


@draw("flip", Takes(IMAGES, NOT_BOOL))
def flip(d, x):
    flags = d.some(horizontal=d.ints(0, 1), vertical=d.ints(0, 1), depthwise=d.ints(0, 1))
    return d.call(x, **flags)


def coordinates(d, axes, beyond=0):
    """Return the inputs and the arguments that give a slice its place."""

    def absolute(low, high):
        def value_for(shape):
            reach = [(shape[axis] * low, shape[axis] * high) for axis in axes]
            return [
                d.int(int(first) - beyond * (not low), int(last) + beyond * bool(low))
                for first, last in reach
            ]

        return value_for

    def relative(low, high):
        return lambda _: d.real(
            low - beyond / 20 * (not low), high + beyond / 20 * bool(low), len(axes)
        )

    if d.chance(0.3):
        if d.chance():
            dtype = d.pick("int32", "int64")
            return (d.tensor(absolute(0, 0.4), dtype), d.tensor(absolute(0.2, 0.6), dtype)), {}
        flags = {"normalized_anchor": d.chance(), "normalized_shape": d.chance()}
        anchor = (relative if flags["normalized_anchor"] else absolute)(0, 0.4)
        extent = (relative if flags["normalized_shape"] else absolute)(0.2, 0.6)
        return (d.tensor(anchor), d.tensor(extent)), flags
    start = d.one(
        start=d.argument(absolute(0, 0.4), "int32"), rel_start=d.argument(relative(0, 0.4))
    )
    end = d.one(
        end=d.tensor(absolute(0.6, 1), "int32"),
        rel_end=d.argument(relative(0.6, 1)),
        shape=d.argument(absolute(0.2, 0.6), "int32"),
        rel_shape=d.argument(relative(0.2, 0.6)),
    )
    return (), d.pick(start | end, start | end, start | end, start, end)


@draw("slice " * 2, Takes(TENSORS, NOT_BOOL))
def slice_(d, x):
    (axes, named), (bounds, beyond) = d.axes(per_sample=True), policy(d)
    if "C" in x.layout and x.layout.index("C") in axes and bounds["fill_values"]:
        bounds["fill_values"] = bounds["fill_values"][:1]
    inputs, place = coordinates(d, axes, beyond)
    return d.call(x, *inputs, **named, **place, **bounds, **conversion(d, bounds))


@draw("pad", Takes(TENSORS, tuple(name for name in NOT_BOOL if name != "float64")))
def pad(d, x):
    axes, named = d.axes(per_sample=True) if d.chance(0.7) else (range(rank_of(x)), {})
    options = d.some(
        align=d.pick(d.int(1, 8), d.ints(1, 8, len(axes))),
        shape=d.argument(lambda s: [d.pick(-1, d.int(1, s[axis] + 5)) for axis in axes], "int32"),
        fill_value=d.reals(0, 120),
    )
    return d.call(x, **named, **options)


@draw("erase", Takes(TENSORS, NOT_BOOL))
def erase(d, x):
    (axes, named), count = d.axes(negative=False), d.int(1, 3)
    flags = d.pick(d.some(normalized=True), d.some(normalized_anchor=True, normalized_shape=True))

    def values(name, low, high):
        relative = "normalized" in flags or f"normalized_{name}" in flags
        return d.argument(
            lambda shape: [
                d.real(*np.multiply((low, high), 1 if relative else shape[axis]))
                for axis in axes * count
            ]
        )

    options = d.some(centered_anchor=True, fill_value=d.reals(0, 120, d.pick(1, d.channels)))
    place = {"anchor": values("anchor", -0.2, 1.1), "shape": values("shape", 0, 0.9)}
    return d.call(x, **named, **place, **flags, **options)


@draw("paste", Takes(("HWC",), ("uint8",), (1, 3, 3, 4), least=1))
def paste(d, x):
    options = d.some(paste_x=d.reals(0, 1), paste_y=d.reals(0, 1), min_canvas_size=d.reals(0, 50))
    fill = d.int(0, 255, d.pick(1, d.channels))
    return d.call(x, ratio=d.reals(1, 3), fill_value=fill, n_channels=d.channels, **options)


@draw("multi_paste", Takes(("HWC", "HWC", "FHWC"), ("uint8", "int16", "int32", "float32"), least=1))
def multi_paste(d, x):
    least, most = np.min(d.shapes, 0)[d.sides], np.max(d.shapes, 0)[d.sides]
    count, canvas = d.int(1, 4), d.argument(lambda _: 2 * most + d.int(0, 9, 2), "int32")
    is_sequence = "F" in x.layout

    def regions(value_for, dtype):
        return (d.per_frame if is_sequence and d.chance() else d.tensor)(value_for, dtype)

    def rows(limits):
        return regions(lambda _: d.random.integers(0, limits + 1, (count, 2)), "int32")

    def shares(most):
        return regions(lambda _: d.real(0, most, count, 2), "float32")

    options = d.pick({}, {"out_anchors": rows(most)}, {"out_anchors_rel": shares(0.5)})
    options |= d.pick({}, {"in_anchors": rows(least // 2)}, {"in_anchors_rel": shares(0.5)})
    options |= d.pick({}, {"shapes": rows(least // 2)}, {"shapes_rel": shares(0.5)})
    options |= {"output_size": canvas} | d.some(dtype=d.type("uint8", "int16", "float32"))
    if not is_sequence and d.chance():
        return d.call(
            x, in_ids=d.tensor(lambda _: d.int(0, d.count - 1, count), "int32"), **options
        )
    return d.call(x, *[d.like(dtype_of(x), layout=x.layout) for _ in range(count - 1)], **options)
