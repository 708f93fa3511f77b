"""Colour adjustments, histograms, demosaicing and convolutions."""

from conformance.casekit import LEVEL, Tolerance, TypeName, levels

from draws.dice import IMAGES, Takes, beside, draw, dtype_of, rank_of

COLOUR_TYPES = ("uint8", "uint8", "int16", "int32", "float32")
RGB = Takes(("HWC", "HWC", "FHWC", "DHWC"), COLOUR_TYPES, (3,))  # others can crash DALI
RANGES = {
    "brightness": (0, 2),
    "brightness_shift": (-0.5, 0.5),
    "contrast": (0, 2),
    "contrast_center": (0, 200),
    "hue": (-400, 400),
    "saturation": (0, 2),
    "value": (0, 2),
}
ADJUSTS = {
    "brightness": "brightness brightness_shift",
    "contrast": "contrast contrast_center",
    "brightness_contrast": "brightness brightness_shift contrast contrast_center",
    "color_twist": "brightness contrast hue saturation",
    "hsv": "hue saturation value",
    "hue": "hue",
    "saturation": "saturation",
}


@draw("color_twist hsv hue saturation", RGB)
@draw("brightness contrast brightness_contrast", Takes((*RGB.layouts * 2, "CHW"), COLOUR_TYPES))
def adjust(d, x):
    amounts = {name: d.reals(*RANGES[name], frames=True) for name in ADJUSTS[d.name].split()}
    dtype = d.maybe(d.type(*COLOUR_TYPES), 1 if d.name == "hsv" else 0.4)  # DALI's default is uint8
    return d.call(x, **d.some(**amounts), dtype=dtype, tol=beside(LEVEL, x))


@draw("color_space_conversion", Takes(RGB.layouts, ("uint8",), (1, 3, 3)))
def color_space_conversion(d, x):
    source = "GRAY" if d.channels == 1 else d.pick("RGB", "BGR", "YCbCr")
    target = d.pick(*(name for name in ("RGB", "BGR", "YCbCr", "GRAY") if name != source))
    return d.call(x, image_type=TypeName(source), output_type=TypeName(target), tol=LEVEL)


@draw("equalize", Takes(("HW", "HWC", "CHW", "FHWC", "FCHW", "FHW"), ("uint8",), least=1))
def equalize(d, x):
    return d.call(x, tol=LEVEL)


@draw("clahe", Takes(("HWC",), ("uint8",), (1, 3), least=4))
def clahe(d, x):
    luma_only = d.channels == 3 and d.chance()
    tol = levels(3).with_outliers(0.02) if luma_only else LEVEL
    tiles = {"tiles_x": d.int(1, 4), "tiles_y": d.int(1, 4)}
    return d.call(x, **tiles, clip_limit=d.real(0.5, 9), luma_only=luma_only, tol=tol)


def mosaics(d):
    """DALI refuses odd sides, and returns black for a side of 2."""
    x = Takes(("HW", "HWC", "FHW", "FHWC"), ("uint8", "uint16"), (1,), least=4)(d)
    axis = x.layout.index("H")

    def even(sample):
        height, width = sample.shape[axis : axis + 2]
        return sample[(*[slice(None)] * axis, slice(height // 2 * 2), slice(width // 2 * 2))]

    return x.map(even)


@draw("debayer", mosaics)
def debayer(d, x):
    # "vng_ocv" is left out, since feedline interpolates the border that OpenCV copies.
    algorithm = d.pick(None, "bilinear_ocv", "edgeaware_ocv")
    return d.call(x, blue_position=d.ints(0, 1, 2, frames=True), algorithm=algorithm, tol=LEVEL)


@draw("jpeg_compression_distortion", Takes(("HWC", "FHWC"), ("uint8",), (3,), least=1))
def jpeg_compression_distortion(d, x):
    return d.call(x, quality=d.maybe(d.ints(1, 100)), tol=Tolerance(levels=3, outliers=0.05))


# float16 is left out: DALI's float32 result from it is only as exact as float16.
FILTERED = Takes(
    (*IMAGES, "HW", "1", "2", "3"),
    ("uint8", "uint8", "int8", "int16", "uint16", "int32", "float32"),
    least=1,
)


def for_each_side(d, value_for, dtype):
    """With one value, feedline may take three unnamed axes for HWC."""
    count = d.pick(1, len(d.sides) or rank_of(d.x)) if d.sides or rank_of(d.x) != 3 else 3
    return d.argument(lambda _: [value_for() for _ in range(count)], dtype, frames=True)


@draw("gaussian_blur", FILTERED)
def gaussian_blur(d, x):
    sigma = {"sigma": for_each_side(d, lambda: d.real(0.2, 4), "float32")}
    size = {"window_size": for_each_side(d, lambda: 2 * d.int(0, 7) + 1, "int32")}
    options = d.pick(sigma, size, sigma | size) | d.some(dtype=d.type("float32", dtype_of(x)))
    return d.call(x, **options, tol=beside(LEVEL, x))


@draw("laplacian", FILTERED)
def laplacian(d, x):
    options = d.some(
        window_size=for_each_side(d, lambda: d.pick(3, 3, 5, 7), "int32"),
        smoothing_size=for_each_side(d, lambda: d.pick(1, 3, 5), "int32"),
        dtype=d.type("float32", dtype_of(x)),
    )
    if not d.sides:
        options.setdefault("window_size", [3] * rank_of(x))
    scale = for_each_side(d, lambda: d.real(-2, 2), "float32")
    options |= d.pick({}, {"normalized_kernel": True}, {"scale": scale})
    gain = 1 if "normalized_kernel" in options else 8 ** (len(d.sides) or rank_of(x))
    return d.call(x, **options, tol=beside(LEVEL, x, gain / 10))


@draw(
    "filter",
    Takes(
        ("HW", "HWC", "HWC", "CHW", "FHWC", "FCHW"),
        ("uint8", "int16", "uint16", "float32"),
        (1, 2, 3),
        1,
    ),
)
def filter_(d, x):
    """With four channels, DALI's constant border ignores the fill value in the last."""
    mode = d.pick("same", "same", "valid")
    most = [min(6, *(s[axis] for s in d.shapes)) if mode == "valid" else 6 for axis in d.sides]
    size = [d.int(1, extent) for extent in most]
    spread = d.per_frame if "F" in x.layout and d.chance() else d.tensor
    inputs = [spread(lambda _: d.real(-0.3, 0.5, *size))]
    border = d.pick(None, "reflect_101", "reflect_1001", "wrap", "clamp", "constant")
    if border == "constant" and d.chance():
        inputs.append(d.like(dtype_of(x), lambda _: ()))
    anchor = d.argument(lambda _: [d.int(-1, extent - 1) for extent in size], "int32", frames=True)
    options = d.some(anchor=anchor, dtype=d.type("float32", dtype_of(x)))
    return d.call(x, *inputs, border=border, mode=mode, **options, tol=beside(LEVEL, x))
