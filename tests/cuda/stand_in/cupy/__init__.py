"""A stand-in for the parts of CuPy that feedline uses, so that its back end runs with no GPU.

`cuda` has the streams and the memory, and `host_kernels` runs the kernels. Array code is NumPy's,
after the current stream, and nothing else, has caught up. So it proves nothing of CuPy's own.
"""

import ctypes
import math
import types
from typing import NamedTuple

import numpy as np

from cupy import cuda

__version__ = "stand-in"

fft = types.SimpleNamespace(rfft=np.fft.rfft)

FUNCTIONS = """absolute add arange arccos arccosh arcsin arcsinh arctan arctan2 arctanh
bitwise_and bitwise_or bitwise_xor cbrt ceil copysign cos cosh divide equal exp fabs
floor floor_divide fmax fmin fmod greater greater_equal invert left_shift less
less_equal log log10 log2 max maximum min minimum multiply negative not_equal positive
power reciprocal right_shift sin sinh sqrt square subtract sum tan tanh trunc where""".split()  # noqa: SIM905
"""The only ones that array code may use. A test checks that the real CuPy has them."""

globals().update({name: getattr(np, name) for name in FUNCTIONS})


class _Array(np.ndarray):
    def __dlpack__(self, *, stream=None, **options):
        assert stream == -1
        return super().__dlpack__(**options)  # as host memory, so that tests can read it


def ndarray(shape, dtype, memptr):
    cuda.current_queue().run()
    size = math.prod(shape) * dtype.itemsize
    memory = (ctypes.c_uint8 * size).from_address(cuda.on_host(memptr.mem.ptr, size))
    memory.owner = memptr
    return np.ndarray(shape, dtype, memory).view(_Array)


_pending = []  # the sources of copies, which may run long after their arrays have died


class Foreign:
    """Another library's array on the GPU, which a stream of its own has yet to fill."""

    def __init__(self, values):
        self.shape, self.dtype, self.flags = values.shape, values.dtype, values.copy().flags
        self.data, self.stream = cuda.Memory(values.nbytes), self._stream()
        self._gpu = cuda.current.gpu
        self.fill(values)

    def _stream(self):
        return getattr(self, "stream", None) or cuda.Stream()

    def fill(self, values):
        _pending.append(values := values.copy())
        stream = self._stream().ptr
        cuda.runtime.memcpyAsync(self.data.ptr, values.ctypes.data, values.nbytes, 4, stream)

    def __dlpack_device__(self):
        return 2, self._gpu

    def __dlpack__(self, *, stream):
        cuda.order_after(stream, self._stream().ptr)
        return _Capsule(self)


class Native(Foreign):
    """CuPy's own array. It knows no stream: each call takes the one that is current then."""

    def _stream(self):
        return cuda.get_current_stream()


class _Capsule(NamedTuple):
    array: Foreign


def from_dlpack(value):
    if not isinstance(value, _Capsule):
        value = value.__dlpack__(stream=cuda.get_current_stream().ptr or 1)
    return value.array


def asarray(values):
    return values if isinstance(values, Foreign) else Native(values)


def copyto(target, source):
    size, stream = math.prod(source.shape) * source.dtype.itemsize, cuda.get_current_stream()
    cuda.runtime.memcpyAsync(target.data.ptr, source.data.ptr, size, 4, stream.ptr)
