"""Operators that reshape, join, reorder, convert or create elements."""

import math

import numpy as np

from draws.dice import ALL_TYPES, INTEGERS, TENSORS, Takes, draw, dtype_of, rank_of

ANY = Takes()
SEQUENCES = Takes(("FHWC", "FCHW", "FHW", "FW", "2", "3"), least=1)


def names(count):
    return "ABEGIJKL"[:count]


@draw("copy", ANY)
def copy(d, x):
    return d.call(x)


@draw("cast", ANY)
def cast(d, x):
    return d.call(x, **d.conversion(*ALL_TYPES))


@draw("cast_like", ANY)
def cast_like(d, x):
    dtype = d.pick(*ALL_TYPES)
    return d.call(x, d.like(dtype, lambda _: (2,)), tol=d.conversion(dtype)["tol"])


@draw("shapes", ANY)
def shapes(d, x):
    return d.call(x, dtype=d.maybe(d.type("int32", "uint32", "uint64", "float32", "float64")))


@draw("get_property", Takes(("HW", "HWC", "FCHW")))
def get_property(d, x):
    return d.call(x, key="layout")


@draw("per_frame", Takes(TENSORS))
def per_frame(d, x):
    return d.call(x, replace=x.layout[:1] not in "F" or d.chance())


@draw("reshape", Takes(least=1))
def reshape(d, x):
    rank, new_rank = rank_of(x), d.int(1, 4)

    def factors(shape):
        extents, left = [], math.prod(shape)
        for _ in range(new_rank - 1):
            extents.append(math.gcd(left, d.int(1, 12)))
            left //= extents[-1]
        return d.random.permutation([*extents, d.pick(left, -1)])

    layout = d.maybe(d.pick(names(new_rank), ""))
    order = d.subset(range(rank), rank)
    return d.pick(
        d.call(x, shape=d.tensor(factors, "int32"), layout=layout),
        d.call(x, d.tensor(factors, d.pick("int32", "int64")), layout=layout),
        d.call(x, shape=d.subset([-1, *[1] * (new_rank - 1)], new_rank), layout=layout),
        d.call(x, rel_shape=[*[1.0] * d.int(0, rank - 1), -1.0]),
        d.call(x, src_dims=order, layout=d.maybe(names(rank))),
        d.call(x, src_dims=order, rel_shape=d.argument(lambda _: [*[1] * (rank - 1), -1])),
        d.call(x, src_dims=[*order, -1], layout=names(rank + 1)),
        d.call(x, layout=names(rank)),
    )


@draw("reinterpret", Takes(TENSORS, least=1))
def reinterpret(d, x):
    rows = [shape[-1] * x.samples[0].itemsize for shape in d.shapes]
    fitting = [name for name in INTEGERS if all(row % np.dtype(name).itemsize == 0 for row in rows)]
    shaped = d.pick(
        {},
        {"shape": d.argument(lambda _: [1, -1], "int32"), "layout": d.maybe("AB")},
        {"rel_shape": d.argument(lambda _: [*[1] * (rank_of(x) - 1), -1])},
    )
    return d.call(x, dtype=d.type(*fitting), **shaped)


@draw("expand_dims", ANY)
def expand_dims(d, x):
    count = d.int(1, 2)
    axes = d.subset(range(rank_of(x) + count), count)[:count]
    return d.call(x, axes=axes, new_axis_names=d.maybe("NM"[:count]) if x.layout else None)


def thin(d):
    x = Takes(TENSORS, least=1)(d)
    key = tuple(slice(d.pick(1, 1, None)) for _ in range(rank_of(x) - 1))
    return x.map(lambda sample: sample[(*key, slice(1))])


@draw("squeeze", thin)
def squeeze(d, x):
    axes = d.subset([axis for axis in range(rank_of(x)) if {s[axis] for s in d.shapes} == {1}])
    if x.layout and d.chance():
        return d.call(x, axis_names="".join(x.layout[axis] for axis in axes))
    return d.call(x, axes=axes)  # DALI passes over negative ones, and feedline does not


@draw("transpose", Takes(TENSORS))
def transpose(d, x):
    rank = rank_of(x)
    layout = d.pick({}, {"transpose_layout": False}, {"output_layout": names(rank)})
    return d.call(x, perm=d.maybe(d.subset(range(rank), rank), 0.9), **layout)


@draw("cat", Takes(TENSORS, least=1))  # DALI misshapes a result that is empty
def cat(d, x):
    axis = d.int(0, rank_of(x) - 1)

    def shape_for(shape):
        return *shape[:axis], d.int(0, 4), *shape[axis + 1 :]

    others = [d.like(dtype_of(x), shape_for, x.layout) for _ in range(d.int(0, 3))]
    by_name = x.layout and d.chance()
    named = {"axis_name": x.layout[axis]} if by_name else {"axis": axis - d.pick(0, rank_of(x))}
    return d.call(*d.subset([x, *others], len(others) + 1), **named)


@draw("stack", ANY)
def stack(d, x):
    others = [d.pick(x, d.like(dtype_of(x), layout=x.layout)) for _ in range(d.int(0, 3))]
    axis = d.int(-rank_of(x), rank_of(x))
    return d.call(x, *others, axis=axis, axis_name=d.maybe("N") if x.layout else None)


@draw("permute_batch", ANY)
def permute_batch(d, x):
    last = d.count - 1
    indices = d.pick(d.int(0, last, d.count), d.tensor(lambda _: d.int(0, last), "int32"))
    return d.call(x, indices=indices)


@draw("element_extract", SEQUENCES)
def element_extract(d, x):
    return d.call(x, element_map=d.int(0, min(shape[0] for shape in d.shapes) - 1, d.int(1, 3)))


@draw("sequence_rearrange", SEQUENCES)
def sequence_rearrange(d, x):
    return d.call(x, new_order=d.argument(lambda s: d.int(0, s[0] - 1, d.int(1, 5)), "int32"))


@draw("one_hot", Takes(("0", "1", "2", "HW"), (*INTEGERS, "float32")))
def one_hot(d, x):
    options = d.some(
        axis=d.int(-1, rank_of(x)),
        dtype=d.type("uint8", "int32", "int64", "float32", "float64"),
        on_value=d.real(0, 9),
        off_value=d.real(0, 2),
    )
    name = d.maybe("C") if x.layout else None
    return d.call(x, num_classes=d.int(1, 12), axis_name=name, **options)


@draw("lookup_table", Takes(dtypes=INTEGERS))
def lookup_table(d, x):
    keys = d.pick(d.subset(range(10)), d.subset(range(256)), d.int(0, 65535, 200))
    options = d.some(default_value=d.real(-9, 300)) | d.conversion(*INTEGERS, None, "float16")
    return d.call(x, keys=keys, values=d.real(-9, 300, len(keys)), **options)


@draw("zeros ones")
def filled(d, x):
    rank = d.int(0, 3)
    shaped = {"shape": d.ints(0, 6, rank), "layout": d.maybe(names(rank))} if rank else {}
    return d.call(**shaped, dtype=d.maybe(d.type(*ALL_TYPES)))


@draw("zeros_like ones_like", ANY)
def filled_like(d, x):
    return d.call(x, dtype=d.maybe(d.type(*ALL_TYPES)))


@draw("full", Takes(("0", "1", "2"), least=1))
def full(d, x):
    more = d.int(1, 2)
    shape = d.tensor(lambda shape: [*d.int(0, 4, more), *shape], "int32")
    return d.call(x, shape=shape, layout=d.maybe(names(rank_of(x) + more)))


@draw("full_like", ANY)
def full_like(d, x):
    first, dtype = d.int(0, rank_of(x)), d.pick(*ALL_TYPES)
    fill = d.like(dtype, lambda shape: [d.pick(1, extent) for extent in shape[first:]])
    return d.call(x, fill, tol=d.conversion(dtype_of(x))["tol"])


@draw("constant")
def constant(d, x):
    shape = d.int(1, 4, d.int(1, 3))
    count = d.pick(1, math.prod(shape))
    data = d.one(fdata=d.real(-300, 300, count), idata=d.int(-300, 300, count))
    options = d.some(layout=names(len(shape))) | d.conversion(*ALL_TYPES, None, None)
    return d.call(**data, shape=shape, **options)


@draw("_array")
def array(d, x):
    value = d.elements(d.int(1, 4, d.int(0, 3)), d.pick(*ALL_TYPES))
    options = d.some(layout=names(value.ndim)) | d.conversion(*ALL_TYPES, None, None)
    return d.call(value, function="types.Constant", device="cpu", **options)
