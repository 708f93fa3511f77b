"""Changes one thing in a call. DALI refuses many of the results, and those are passed over."""

from dataclasses import replace

import numpy as np
from conformance.casekit import Batch, TypeName
from draws.chains import Listed, show
from draws.dice import ALL_TYPES, EXACT, Call, type_named

from forms.bases import COUNT

_FILTERS = "NN", "LINEAR", "CUBIC", "LANCZOS3", "TRIANGULAR", "GAUSSIAN"
_MEMBERS = {
    "DATA_TYPE": [type_named(name) for name in (*dict.fromkeys(ALL_TYPES), "no_type")],
    "IMAGE_TYPE": [TypeName(name) for name in ("RGB", "BGR", "GRAY", "YCbCr", "ANY_DATA")],
    "INTERP_TYPE": [TypeName(f"INTERP_{name}") for name in _FILTERS],
}
_NUMBERS = {"BOOL": [False, True], "FLOAT": [0.0, 0.5, 1.0, 3.0, -1.0]}
_WHOLE_NUMBERS = [0, 1, 2, 3, -1]
_LAYOUTS = "HW", "HWC", "CHW", "FHWC", "DHWC", "FHW", "FC"
_UNDOCUMENTED = (
    "const",
    "replicate",
    "mirror",
    "reflect101",
    "reflect1001",
    "fill",
    "nearest",
    "edge",
)


def _is_text(argument):
    return argument.kind in ("STRING", "TENSOR_LAYOUT")


def _items(argument, base):
    if argument.kind in _MEMBERS:
        return _MEMBERS[argument.kind]
    if not _is_text(argument):
        return _NUMBERS.get(argument.kind, _WHOLE_NUMBERS)
    if argument.kind == "TENSOR_LAYOUT" or "axis" in argument.name:
        own = next((each.layout for each in base.inputs if isinstance(each, Batch)), "")
        return list(dict.fromkeys(["", *argument.words, own, own[::-1], own[:1], own[1:], "HW"]))
    is_border = {"wrap", "edge"} & set(argument.words)
    words = ["", *argument.words, *(_UNDOCUMENTED if is_border else ())]
    default = argument.default if isinstance(argument.default, str) else ""
    return list(dict.fromkeys([*words, default.upper(), *(w.title() for w in words[1:3])]))


def _constants(argument, base):
    """Yield the default written out, and values of the argument's type."""
    if argument.default is not None and argument.kind not in _MEMBERS:
        yield argument.default
    yield from _items(argument, base)
    if argument.is_list:
        yield []
        if not _is_text(argument) and argument.kind not in _MEMBERS:
            kind = float if argument.kind == "FLOAT" else int
            for values in ([1], [0, 1], [2, 3], [1, -1], [0, 1, 2], [2, 2, 3], [1, 2, 3, 4]):
                yield list(map(kind, values))


def _in_other_types(value):
    """Yield a working constant as programs also write it."""
    yield np.array(value)[()]
    if isinstance(value, list):
        yield tuple(value)
        yield list(np.array(value))
    elif np.isscalar(value):
        if value and not isinstance(value, bool):  # to DALI, a flag of [0] is true
            yield [value]
        yield float(value)
        yield Call("types.Constant", (value,), {}, EXACT)


def _tensors(argument, value, base):
    """Yield a value as a tensor for each sample, in each type and shape that could stand for it."""
    if isinstance(value, TypeName):
        yield Call("types.Constant", (value,), {"device": "cpu"}, EXACT)
        value = _MEMBERS[argument.kind].index(value)
    if isinstance(value, str):
        yield Batch((np.frombuffer(value.encode(), np.uint8),) * COUNT)
        return
    own = {"FLOAT": "float32", "BOOL": "bool", "INT64": "int64"}.get(argument.kind, "int32")
    given = value if isinstance(value, Batch) else Batch((np.array(value, own),) * COUNT)
    for dtype in dict.fromkeys([own, "int32", "int64", "uint8", "float32", "float64", "bool"]):
        yield given.map(lambda sample, dtype=dtype: sample.astype(dtype))
    if given.framewise:
        return
    first, *others = given.samples
    yield given.map(lambda sample: sample[None])
    yield given.map(lambda sample: sample[..., None])
    if first.ndim:
        yield given.map(np.ravel)
        yield given.map(lambda sample: sample[:0])
    if first.size:
        yield given.map(lambda sample: sample.flat[0])
    if first.ndim and len(first) > 1:
        yield Batch((first[:1], *others))
        yield Batch((first[:0], *others))
    x = next(iter(base.inputs), None)
    if argument.per_frame and isinstance(x, Batch) and x.layout.startswith("F"):
        pairs = zip(given.samples, x.samples, strict=True)
        yield Batch(tuple(np.stack([s] * len(frames)) for s, frames in pairs)).per_frame()
        yield given.map(lambda sample: sample[None]).per_frame()


def _with(base, name, value):
    return f"{name}={show(value)}", replace(base, arguments={**base.arguments, name: value})


def of_argument(argument, base, works):
    """Yield a label and a call for each form. `works` says whether DALI takes a call."""
    if argument.kind in ("PYTHON_OBJECT", "FEATURE_DICT"):
        return
    value = base.arguments.get(argument.name)
    for constant in _constants(argument, base):
        label, call = _with(base, argument.name, constant)
        yield label, call
        if value is None and constant not in ([], "") and works(call):
            value = constant
    if argument.name in base.arguments:
        yield _with(base, argument.name, None)
    if isinstance(value, Call | None):
        return
    if not (isinstance(value, Batch | TypeName) or _is_text(argument)):
        yield from (_with(base, argument.name, form) for form in _in_other_types(value))
    if argument.per_sample:
        yield from (_with(base, argument.name, form) for form in _tensors(argument, value, base))


def _relaid(x, layout):
    """Return a batch with axes added at the front or dropped, to suit a layout."""
    extra = len(layout) - x.samples[0].ndim
    changed = x.map(lambda s: np.tile(s, (2,) * extra + (1,) * s.ndim) if extra > 0 else s)
    return changed.map(lambda s: s[(0,) * max(-extra, 0)]).with_layout(layout)


def of_inputs(operator, base):
    """Yield a label and a call for each layout and type of the first input, and for a list."""
    x = next(iter(base.inputs), None)
    if not isinstance(x, Batch):
        return
    forms = {"a list of inputs": Listed((x, replace(x)))}
    if "decoders." not in operator.name and not operator.name.startswith("peek"):
        forms["no layout"] = x.with_layout("")
        forms |= {f"layout {name}": _relaid(x, name) for name in operator.layouts or _LAYOUTS}
        tame = x.map(lambda sample: np.minimum(np.abs(sample), 100))
        forms |= {f"input {t}": tame.map(lambda s, t=t: s.astype(t)) for t in ALL_TYPES}
        if x.samples[0].ndim:
            sides = [axis for axis, name in enumerate(x.layout) if name in "HW"] or [0]
            first = x.samples[0]
            none = first[tuple(slice(0 if a in sides else None) for a in range(first.ndim))]
            forms["an empty sample"] = replace(x, samples=(none.copy(), *x.samples[1:]))
    for label, form in forms.items():
        yield label, replace(base, inputs=(form, *base.inputs[1:]))
