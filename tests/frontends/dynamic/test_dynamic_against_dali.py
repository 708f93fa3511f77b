"""Dynamic mode's names, values and operators, compared with an installed DALI's."""

import contextlib
import functools
import importlib
import inspect
import itertools
import warnings

import differential
import numpy as np
import pytest
from support import encode, photo

with warnings.catch_warnings(action="ignore"):
    theirs = pytest.importorskip("nvidia.dali.experimental.dynamic")

from feedline._frontends.dynamic.surface import MATH, operators
from feedline._frontends.graph.aliases import ARGUMENTS
from feedline.experimental import dynamic as ours

pytestmark = pytest.mark.filterwarnings("ignore")

EXPRESSIONS = """
T(1), T(1.5), T(True), T([1.0, 2]), T([]), T([], dtype=ndd.int8), T(np.float64(2)), T([t, t])
T(np.array([300.7, -2.5, 1.5]), dtype=ndd.uint8), T(t, dtype=ndd.float32), T(t, layout="XY")
T(b, pad=True), T(B([t, t])), ndd.as_tensor(B([t, t]), layout="AHW"), ndd.as_batch(b) is b
t.size, t.nbytes, t.itemsize, t.ndim, t.shape, t.layout, b.layout, b.ndim, b.shape, T([3]).item()
t[1], t[:, 1], t[..., ::-1], t[T(1)], t[T(0) : T(1)], t[-1, -2:], repr(t)
b.slice[B([0, 1])], b.slice[B([0, 1]) :], b.slice[T(1) : 3], b.select(-1), b.tensors[0], list(b)
B([1, 2]), B([[1, 2], [3]]), B(np.zeros((2, 1)), ndd.int8, layout="C"), B(x for x in [1, 2])
ndd.Batch.broadcast(t, 2), ndd.Batch.broadcast(1, 2, dtype=ndd.float16), ndd.Batch([1, 2])
t + b.select(0), b + T(1), t + [1, 2, 3], t + np.array([1, 2, 3]), b + [1], 2 - t, -t // 2, t == 1
byte + 100, byte + np.uint8(100), byte * np.float64(2), byte / 3, t % 2, t**2, ~t, t << 1
ndd.math.clamp(t, 1, 3), ndd.math.sqrt(4), ndd.math.max(1, 2.5)
ndd.flip(image, horizontal=B([0, 1])), ndd.flip(image, vertical=T(1)), ndd.flip(np.asarray(image))
ndd.cast([1, 2], dtype=ndd.float32), ndd.cat(b, T(np.arange(1))), ndd.zeros(batch_size=2)
ndd.zeros(shape=B([[1], [2]])), ndd.zeros(shape=T([1.0]) * 2)
ndd.permute_batch(b, indices=B([1, 0])), ndd.reductions.max(b), ndd.random.choice(B([[4], [5]]))
ndd.imread(files[0]), ndd.imread(files[:2]), ndd.imread(files[0], output_type=types.BGR)
[(x.name, x.bits, x.bytes, x.kind.name, repr(x)) for x in (ndd.int8, ndd.bool, ndd.float16)]
[str(ndd.dtype(x)) for x in ("f32", np.dtype("uint8"), types.FLOAT64, float, "bfloat16")]
list(R().next_epoch(3)), list(R().next_epoch()), R()(), R().get_metadata()
list(R(pad_last_batch=True, num_shards=2).next_epoch(3)), list(R(max_batch_size=4).next_epoch())
[list(r.next_epoch()) for r in [R(num_shards=2)] * 3]
S([[1, 2]])(), S([[1, 2]], 2, dtype=[ndd.float32, ndd.int8])(), S(lambda: 3)(batch_size=2)
[s() for s in [S([b, b + 1], cycle=True)] * 3], list(S([1, 2]).captured(2))
""".strip().splitlines()


def plain(value, ndd):
    if isinstance(value, ndd.Tensor):
        value.evaluate()  # until then, DALI may not know its layout
        return str(value.dtype), value.layout, value.shape, np.asarray(value).tolist()
    if isinstance(value, ndd.Batch | list | tuple):
        return isinstance(value, ndd.Batch), [plain(item, ndd) for item in value]
    return value


@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_expressions(tmp_path, expression):
    files = [str(tmp_path / f"{number}.png") for number in range(7)]
    for number, path in enumerate(files):
        with open(path, "wb") as file:
            file.write(encode(photo(2, 2 + number, number), "PNG"))

    def on(ndd):
        names = {"ndd": ndd, "np": np, "files": files, "T": ndd.tensor, "B": ndd.batch}
        names["types"] = importlib.import_module(
            ndd.__name__.replace("experimental.dynamic", "types")
        )
        names["S"], names["R"] = (
            ndd.ExternalSource,
            functools.partial(ndd.readers.File, files=files),
        )
        names["t"] = ndd.tensor(np.int32([[0, 1, 2], [3, 4, 5]]), layout="HW")
        names["b"] = ndd.batch([np.arange(3), np.arange(5)])
        names["byte"], names["image"] = (
            ndd.tensor(np.uint8([200])),
            ndd.tensor(photo(2, 3), layout="HWC"),
        )
        return plain(eval(expression, names), ndd)

    assert on(ours) == on(theirs)


def test_operators_take_dalis_arguments():
    def parameters(root, name):
        found = functools.reduce(lambda at, part: getattr(at, part, None), name.split("."), root)
        listed = inspect.signature(found).parameters.values() if found else ()
        return {each.name for each in listed if each.kind >= each.POSITIONAL_OR_KEYWORD} - {
            "inputs"
        }

    missing, compared = {}, 0
    for name, schema in [*operators(), *((f"math.{name}", None) for name in MATH)]:
        compared += bool(wanted := parameters(theirs, name))
        old = {written for operator, written in ARGUMENTS if schema and operator == schema.name}
        if lacked := wanted - parameters(ours, name) - old - {"_backend", "num_inputs"}:
            missing[name] = lacked
    assert missing == {} and compared > 150


def test_random_calls():
    """`python tests/tools/differential.py 3000 --dynamic` makes more."""
    with contextlib.closing(differential.compare(seed=1, is_dynamic=True)) as results:
        calls = list(itertools.islice(results, 200))
    assert [report for _, verdict, report in calls if verdict == differential.DIFFER] == []
    assert sum(verdict == differential.AGREE for _, verdict, _ in calls) > 0.8 * len(calls)
