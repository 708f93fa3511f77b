"""Boxes, points, affine transforms and polygons."""

import numpy as np
from conformance.casekit import LEVEL, Batch, Tolerance

from draws.dice import Takes, beside, draw, dtype_of

# As in the kit's cases of these: coordinates can cancel to zero, so there is an absolute floor.
COORDINATES = Tolerance(rel=1e-4, peak=1e-5, absolute=1e-5)


def corners(d, count):
    """Return boxes that lie in the unit square as corners, and also as a corner and a size."""
    low = d.random.uniform(0, 0.3, (count, 2))
    return np.float32(np.hstack([low, low + d.random.uniform(0.05, 0.39, (count, 2))]))


def boxes(d):
    return Batch(tuple(corners(d, d.pick(0, 1, d.int(1, 20))) for _ in range(d.count)))


def labels(d):
    return d.tensor(lambda shape: d.int(1, 80, shape[0]), "int32")


@draw("bb_flip", boxes)
def bb_flip(d, x):
    options = d.some(ltrb=d.chance(), horizontal=d.ints(0, 1), vertical=d.ints(0, 1))
    return d.call(x, **options, tol=COORDINATES)


@draw("bbox_paste", boxes)
def bbox_paste(d, x):
    options = d.some(ltrb=d.chance(), paste_x=d.reals(0, 1), paste_y=d.reals(0, 1))
    return d.call(x, ratio=d.reals(1, 4), **options, tol=COORDINATES)


@draw("bbox_rotate", boxes)
def bbox_rotate(d, x):
    options = d.pick({}, {"keep_size": True}, {"size": d.argument(lambda _: d.int(20, 90, 2))})
    options |= d.some(
        bbox_layout=d.pick("xyXY", "xyWH"),
        mode=d.pick("expand", "fixed", "halfway"),
        remove_threshold=d.real(0, 0.95),
        shape_layout=d.pick("HW", "WH"),
        bbox_normalized=d.chance(0.8),
    )
    inputs = [x, labels(d)][: d.int(1, 2)]
    shape = d.argument(lambda _: d.int(20, 90, 2), "int64")
    return d.call(*inputs, angle=d.reals(-200, 200), input_shape=shape, **options, tol=COORDINATES)


@draw("box_encoder", boxes)
def box_encoder(d, x):
    options = d.some(
        criteria=d.real(0.1, 0.9),
        offset=d.chance(0.8),
        scale=d.real(1, 300),
        means=d.real(-0.2, 0.2, 4),
        stds=d.real(0.1, 1, 4),
    )
    anchors = corners(d, d.int(1, 70)).ravel().tolist()
    return d.call(x, labels(d), anchors=anchors, **options, tol=COORDINATES)


def points(d):
    width = d.int(1, 3)
    return Batch(tuple(d.elements((d.int(0, 30), width), "float32") for _ in range(d.count)))


@draw("coord_flip", points)
def coord_flip(d, x):
    width = d.shapes[0][1]
    options = d.some(layout="".join(d.subset("xyz"[:width], width)))
    for axis in "xyz":
        options |= d.some(**{f"flip_{axis}": d.ints(0, 1), f"center_{axis}": d.reals(-2, 2)})
    return d.call(x, **options, tol=COORDINATES)


@draw("coord_transform", Takes(("NC",), ("float32",), least=1))  # DALI misshapes an empty result
@draw("coord_transform", Takes(("HWC", "FHWC"), ("uint8", "int16", "int32", "float32"), least=1))
def coord_transform(d, x):
    columns, rows = d.shapes[0][-1], d.int(1, 4)
    options = d.pick(
        {"MT": d.reals(-2, 2, rows, columns + 1, frames=True)},
        {"M": d.reals(-2, 2, rows, columns, frames=True)}
        | d.some(T=d.reals(-9, 9, rows, frames=True)),
        d.some(M=d.reals(-2, 2), T=d.reals(-9, 9, *d.pick((), (columns,)))),
    )
    return d.call(x, **options, dtype=d.maybe(d.type(dtype_of(x))), tol=beside(LEVEL, x))


def matrices(d):
    rank = d.pick(2, 2, 3)
    frames = [d.int(1, 4) for _ in range(d.count)] if d.chance(0.25) else None
    shapes = [(n, rank, rank + 1) for n in frames] if frames else [(rank, rank + 1)] * d.count
    return Batch(tuple(np.float32(d.real(-2, 2, *shape)) for shape in shapes), "F**" * bool(frames))


@draw("transforms.combine", matrices)
def combine(d, x):
    others = [d.like("float32", layout=x.layout) for _ in range(d.int(1, 3))]
    return d.call(x, *others, reverse_order=d.maybe(d.chance()), tol=COORDINATES)


@draw("transforms.translation transforms.scale transforms.rotation", matrices)
@draw("transforms.shear transforms.crop", matrices)
def transform(d, x):
    rank = d.shapes[0][-2]

    def vector(low, high, *shape):
        return d.reals(low, high, *(shape or [rank]), frames=True)

    centre = d.some(center=vector(-9, 9))
    pairs = (2,) if rank == 2 else (3, 2)
    ends = {"from_end": vector(2, 9), "to_end": vector(-9, 9)}  # an empty `from` is an error here
    options = {
        "translation": {"offset": vector(-9, 9)},
        "scale": d.pick({"scale": vector(-3, 3)}, {"scale": vector(-3, 3, 1), "ndim": rank})
        | centre,
        "rotation": {
            "angle": d.reals(-400, 400, frames=True),
            "axis": vector(0.1, 2) if rank == 3 else None,
        }
        | centre,
        "shear": d.one(shear=vector(-2, 2, *pairs), angles=vector(-70, 70, *pairs)) | centre,
        "crop": ends | d.some(from_start=vector(-4, 1), to_start=vector(-9, 9), absolute=True),
    }[d.name.removeprefix("transforms.")]
    options |= d.some(reverse_order=d.chance())
    return d.call(*[x][: d.int(0, 1)], **options, tol=COORDINATES)


def polygons(d):
    """Each object has one polygon: DALI loses all but the last of several, and fails on none."""

    def sample():
        ends = np.cumsum(d.int(3, 7, d.int(1, 6)))
        return np.int32([np.arange(len(ends)), [0, *ends[:-1]], ends]).T.copy()

    return Batch(tuple(sample() for _ in range(d.count)))


@draw("segmentation.select_masks", polygons)
def select_masks(d, x):
    dtype, width = d.pick("float32", "int32", "float64", "int16"), d.int(2, 3)
    vertices = x.map(lambda rows: d.elements((rows[-1, 2], width), dtype))
    chosen = d.tensor(lambda shape: d.subset(range(shape[0]), 0), "int32")
    return d.call(chosen, x, vertices, reindex_masks=d.maybe(d.chance()))
