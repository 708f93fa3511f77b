"""Makes a PyTorch that has no CUDA look, to feedline's iterators, as if it had."""

import contextlib
import types
from unittest import mock

import torch
from cupy import cuda

from feedline._frontends.iterators import pytorch


@contextlib.contextmanager
def torch_on_stand_in():
    """Yield its current stream. Its "GPU" tensors are on the host, and zero until that runs."""
    stream, tensors = cuda.Stream(), []

    def empty(shape, dtype, device):
        tensors.append(torch.zeros(shape, dtype=dtype))  # kept, as a real allocator keeps memory
        return tensors[-1]

    current = types.SimpleNamespace(cuda_stream=stream.ptr)
    seen = types.SimpleNamespace(
        **{
            **vars(torch),
            "empty": empty,
            "cuda": types.SimpleNamespace(current_stream=lambda device: current),
        }
    )
    with mock.patch.multiple(pytorch, torch=seen, _has_gpu=lambda: True):
        try:
            yield stream
        finally:
            stream.synchronize()
