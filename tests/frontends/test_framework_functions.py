"""Users' functions in PyTorch, JAX and Numba, as operators."""

import importlib

import numpy as np
import pytest
from numba import cuda
from numba.core.errors import TypingError
from support import assert_same, pipeline, run, samples

from feedline import PipelineError, fn, types
from feedline.plugin.numba import NumbaFunction
from feedline.plugin.numba.fn.experimental import numba_function

DATA = [np.arange(n * 3, dtype=np.int16).reshape(n, 3) for n in (2, 0, 5, 1, 7)]
MATRIX = {"in_types": [types.INT16], "ins_ndim": [2], "out_types": [types.INT16], "outs_ndim": [2]}


def plugin(framework, name):
    pytest.importorskip(framework)
    return importlib.import_module(f"feedline.plugin.{name}")


def test_torch_functions_get_tensors_of_their_own():
    pytorch = plugin("torch", "pytorch")

    def graph(data):
        doubled = pytorch.fn.torch_python_function(data, function=lambda tensor: tensor.mul_(2).T)
        summed = pytorch.TorchPythonFunction(
            lambda ts: [t.sum() for t in ts], batch_processing=True
        )
        return doubled, summed(data)

    doubled, sums = run(graph, DATA)
    assert_same(doubled, [2 * array.T for array in DATA])
    assert sums == [array.sum() for array in DATA]


@pytest.mark.parametrize("sharded", [False, True])
def test_jax_functions_get_whole_batches(sharded):
    jax, decorate = pytest.importorskip("jax"), plugin("jax", "jax.fn").jax_function
    mesh = jax.sharding.Mesh(jax.devices()[:1], "batch")
    sharding = jax.NamedSharding(mesh, jax.sharding.PartitionSpec("batch")) if sharded else None

    @decorate(num_outputs=2, sharding=sharding)
    @jax.jit
    @jax.vmap
    def flip_and_sum(image, other):
        return image[:, ::-1], other.sum(axis=0)

    def graph():
        data = fn.external_source(lambda: [DATA[0], -DATA[0]], layout="HW")
        return flip_and_sum(data, data.gpu())

    flipped, sums = pipeline(graph).run()
    assert (flipped.layout(), sums.layout()) == ("HW", "")
    assert_same(samples(flipped), [DATA[0][:, ::-1], -DATA[0][:, ::-1]])
    assert sums.as_cpu().as_array().tolist() == [[3, 5, 7], [-3, -5, -7]]
    with pytest.raises(PipelineError, match=r"jax_function at .*one dense tensor"):
        run(decorate(lambda batch: batch), DATA)


def test_numba_with_setup_and_several_operands():
    def setup(outs, ins):
        for sample in range(len(ins[0])):
            outs[0][sample][0], outs[0][sample][1] = ins[0][sample][1], ins[0][sample][0]

    def turn(turned, total, matrix, offset):
        if offset[()] < 0:
            raise KeyError("negative")
        total[()] = matrix.size
        for row in range(matrix.shape[0]):
            for column in range(matrix.shape[1]):
                turned[column, row] = matrix[row, column] + offset[()]

    outputs, inputs = [types.FLOAT, types.INT64], [types.INT16, types.FLOAT]
    operator = NumbaFunction(turn, outputs, inputs, [2, 0], [2, 0], setup)
    turned, totals = run(lambda data: operator(data, 0.5), DATA)
    assert_same(turned, [array.T + np.float32(0.5) for array in DATA])
    assert totals == [array.size for array in DATA]
    with pytest.raises(KeyError, match="negative"):
        run(lambda data: operator(data, -1.0), DATA)
    with pytest.raises(PipelineError, match="input 1 is 0-D int32"):
        run(lambda data: operator(data, 1), DATA)


def test_numba_on_whole_batches():
    def number(outs, ins):
        for sample in range(len(ins)):
            outs[sample].fill(len(ins[-1 - sample]))

    got = run(lambda x: numba_function(x, run_fn=number, batch_processing=True, **MATRIX), DATA)
    assert_same(got, [np.full_like(a, len(b)) for a, b in zip(DATA, DATA[::-1], strict=True)])


def test_a_cuda_kernel_runs_on_the_cpu():
    scale = 10

    def kernel(out, matrix):
        x, y = cuda.grid(2)
        for row in range(y, len(matrix), cuda.gridsize(2)[1]):
            if x < matrix.shape[1]:
                out[row, x] = matrix[row, x] * scale + cuda.blockIdx.x

    def with_barrier(out, matrix):
        cuda.syncthreads()

    grid = {"blocks": [2, 2, 1], "threads_per_block": [2, 1, 1], **MATRIX}
    got = run(lambda data: numba_function(data.gpu(), run_fn=kernel, **grid), DATA)
    assert_same(got, [array * 10 + np.int16([0, 0, 1]) for array in DATA])
    with pytest.raises(TypingError, match="syncthreads"):
        NumbaFunction(with_barrier, device="gpu", **grid)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"outs_ndim": [1]}, "without `setup_fn`"),
        ({"ins_ndim": [2, 2]}, "an entry for each input"),
        ({"out_types": [types.FLOAT16]}, "float16"),
        ({"device": "gpu"}, "3 positive ints"),
    ],
)
def test_bad_numba_arguments(arguments, message):
    with pytest.raises(PipelineError, match=rf"test_framework_functions.py.*{message}"):
        NumbaFunction(lambda out, matrix: None, **MATRIX | arguments)
