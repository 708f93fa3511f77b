"""Stream order, memory and hand-off. The stand-in puts off all work that nothing waits for."""

import collections
import gc

import cupy
import numpy as np
import pytest
import torch
from cupy import cuda
from pretend_torch import torch_on_stand_in
from support import pipeline, samples

from feedline import fn
from feedline._core.errors import PipelineError
from feedline._cuda import backend, driver, memory, submissions
from feedline.plugin.pytorch import DALIGenericIterator, DALIRaggedIterator, feed_ndarray

SHAPE = 2, 40, 50, 3


def values(step):
    return np.random.default_rng(step).integers(0, 256, SHAPE, np.uint8)


def wanted(step):
    return values(step)[:, :, ::-1]


def flipping(**settings):
    def graph():
        return fn.flip(fn.external_source(values, layout="HWC").gpu())

    return pipeline(graph, **{"exec_async": False, **settings})


def queue_read(address, stream):
    """Return an array that gets the batch at an address once the stream runs."""
    copy = np.zeros(SHAPE, np.uint8)
    cuda.runtime.memcpyAsync(copy.ctypes.data, address, copy.nbytes, 4, stream.ptr)
    return copy


def by_copy(batch, stream):
    copy = np.zeros(SHAPE, np.uint8)
    batch.copy_to_external(copy.ctypes.data, stream, non_blocking=True)
    return copy


def by_dlpack(batch, stream):
    batch.as_tensor().__dlpack__(stream=stream.ptr)
    return queue_read(batch.data_ptr(), stream)


def by_array_interface(batch, stream):
    return queue_read(batch.__cuda_array_interface__["data"][0], stream)


def consume(read, is_late=True):
    """Let go of each batch as soon as its read is queued, on a stream that is prompt or late."""
    pipe, stream, copies = flipping(), cuda.Stream(), []
    for _ in range(20):
        copies.append(read(pipe.run()[0], stream))
        if not is_late:
            stream.synchronize()
    stream.synchronize()
    for step, copy in enumerate(copies):
        np.testing.assert_array_equal(copy, wanted(step))


@pytest.mark.parametrize("read", [by_copy, by_dlpack, by_array_interface])
@pytest.mark.parametrize("is_late", [False, True])
def test_a_consumer_gets_its_own_batch(read, is_late):
    consume(read, is_late)


def nothing(*_):
    pass


def forgetful_loan(self, block, pool, original=memory.Loan.__init__):
    original(self, block, pool)
    self.consumers, self.reads = set(), []


@pytest.mark.parametrize(
    ("owner", "name", "fault", "read", "is_late"),
    [
        (driver.Driver, "follow", nothing, by_copy, False),  # kernels, for their uploads
        (backend._Completion, "wait", nothing, by_copy, False),  # the consumer, for the kernels
        (submissions.Gpu, "hold", nothing, by_copy, False),  # memory's next use, for our own work
        (memory.Loan, "__init__", forgetful_loan, by_copy, True),  # and for the consumer's
        (memory.Loan, "__init__", forgetful_loan, by_dlpack, True),
        (driver.Driver, "wait_for_everything", nothing, by_array_interface, True),
    ],
)
def test_the_stand_in_notices_a_missing_wait(monkeypatch, owner, name, fault, read, is_late):
    monkeypatch.setattr(cuda, "_synchronize_device", nothing)  # abandoned work is never run
    monkeypatch.setattr(cuda, "_queues", {})
    monkeypatch.setattr(driver, "_spares", collections.defaultdict(collections.deque))
    monkeypatch.setattr(submissions.Gpu, "close", nothing)
    consume(read, is_late)
    monkeypatch.setattr(owner, name, fault)
    with pytest.raises((AssertionError, RuntimeError), match=r"not equal|illegal access"):
        consume(read, is_late)
    gc.collect()


def test_no_stalls_and_no_growth_however_late_the_consumer_is(counts):
    pipe, stream, sizes = flipping(exec_async=True), cuda.Stream(), []
    copies = []
    for step in range(60):
        copies.append((by_copy, by_dlpack)[step % 2](pipe.run()[0], stream))
        sizes.append(pipe._runtime.executor.backend.gpu.memory.size)
    assert counts["stalls"] == 0
    assert sizes[-1] < 4 << 20
    stream.synchronize()


def test_memory_goes_with_the_pipeline_and_its_last_batch(counts):
    before, pipe = cuda.bytes_in_use(), flipping(exec_async=True)
    (batch,) = pipe.run()
    capsule = batch[1].__dlpack__(stream=1)
    del pipe
    gc.collect()
    assert cuda.bytes_in_use() - before == 1 << 16
    np.testing.assert_array_equal(batch.as_cpu().as_array(), wanted(0))
    del batch
    np.testing.assert_array_equal(torch.from_dlpack(capsule), wanted(0)[1])
    gc.collect()
    assert cuda.bytes_in_use() == before


@pytest.mark.parametrize("by_limit", [False, True])
def test_out_of_memory_is_an_error_that_passes(monkeypatch, counts, by_limit):
    if by_limit:
        monkeypatch.setenv("FEEDLINE_CUDA_MEMORY_MB", "3")
    else:
        monkeypatch.setitem(cuda.LIMITS, "bytes", cuda.bytes_in_use() + (3 << 20))

    def graph():
        image = fn.external_source(values, layout="HWC").gpu()
        side = fn.external_source([np.float32([n, n]) for n in (8, 2000, 9)])
        return fn.resize(image, resize_x=side, resize_y=side)

    pipe = pipeline(graph)
    pipe.run()
    with pytest.raises(PipelineError, match=r"fn\.resize at .* out of memory on GPU 0.*batch_size"):
        pipe.run()
    assert pipe.run()[0].shape() == [(9, 9, 3)] * 2


def test_pipelines_on_several_gpus():
    pipes = [flipping(device_id=number, exec_async=True) for number in (1, 0, 1)]
    for step in range(4):
        for pipe in pipes:
            (batch,) = pipe.run()
            assert batch.__dlpack_device__() == (2, batch.device_id()) == (2, pipe.device_id)
            np.testing.assert_array_equal(samples(batch), wanted(step))
    assert cuda.runtime.getDevice() == 0
    with pytest.raises(PipelineError, match="numbered 0 to 1"):
        flipping(device_id=2).build()


def test_tensors():
    def graph():
        image = fn.external_source(values, layout="HWC").gpu()
        return image, (flipped := fn.flip(image)), flipped, flipped.cpu()

    same, one, other, back = pipeline(graph).run()
    assert one.data_ptr() != other.data_ptr() and cuda.is_device_address(same.data_ptr())
    assert one[1].data_ptr() - one.data_ptr() == 40 * 50 * 3
    facts = one.as_tensor().__cuda_array_interface__
    assert (facts["shape"], facts["typestr"], facts["version"]) == (SHAPE, "|u1", 3)
    assert one.as_reshaped_tensor([2, -1]).shape() == [2, 6000] and "uint8" in repr(one[0]).lower()
    one.as_cpu().as_array()[:] = 0
    np.testing.assert_array_equal(one[1].as_cpu(), wanted(0)[1])
    np.testing.assert_array_equal(back.as_array(), wanted(0))
    np.testing.assert_array_equal(samples(same), values(0))
    other.copy_to_external((copy := np.zeros(SHAPE, np.uint8)).ctypes.data, other.stream)
    np.testing.assert_array_equal(copy, wanted(0))


@pytest.mark.parametrize("form", ["array", "list", "batch"])
def test_inputs_stay_on_the_gpu_and_may_be_overwritten(counts, form):
    pipe = pipeline(lambda: fn.flip(fn.external_source(name="x", device="gpu", layout="HWC")))
    earlier, whole = flipping(), cupy.Foreign(values(0))
    for step in range(3):
        whole.fill(wanted(step))
        parts = list(map(cupy.Foreign, wanted(step)))
        pipe.feed_input("x", {"array": whole, "list": parts, "batch": earlier.run()[0]}[form])
        whole.stream.synchronize()
    assert counts["device to host"] == 0
    for step in range(3):
        np.testing.assert_array_equal(samples(pipe.run()[0]), values(step))


def test_an_input_that_is_made_on_a_stream_that_its_library_does_not_name():
    pipe = pipeline(lambda: fn.external_source(name="x", device="gpu"))
    data, stream = cupy.Foreign(values(0)), cuda.Stream()
    data.stream.synchronize()
    cuda.runtime.memcpyAsync(
        data.data.ptr, (late := values(1)).ctypes.data, late.nbytes, 4, stream.ptr
    )
    pipe.feed_input("x", data, cuda_stream=stream)
    np.testing.assert_array_equal(samples(pipe.run()[0]), late)


def test_a_source_of_gpu_arrays(counts):
    def graph():
        return fn.flip(fn.external_source(lambda i: cupy.Foreign(values(i)), device="gpu"))

    (batch,) = pipeline(graph).run()
    assert counts["device to host"] == 0
    np.testing.assert_array_equal(samples(batch), wanted(0))


def test_pytorch_copies_on_its_own_stream(counts):
    with torch_on_stand_in() as stream:
        iterator = DALIGenericIterator(flipping(), ["x"])
        tensors = [next(iterator)[0]["x"] for _ in range(3)]
        assert not tensors[0].any()  # the host did not wait for that stream
        tensors += [next(iterator)[0]["x"] for _ in range(12)]
        ragged = DALIRaggedIterator(flipping(), ["x"], output_types=["sparse_list"])
        listed = next(ragged)[0]["x"]
        assert counts["stalls"] == 0
        stream.synchronize()
    np.testing.assert_array_equal(tensors, [wanted(step) for step in range(15)])
    np.testing.assert_array_equal(listed, wanted(0))


def test_a_pytorch_with_no_cuda_gets_host_tensors():
    np.testing.assert_array_equal(next(DALIGenericIterator(flipping(), ["x"]))[0]["x"], wanted(0))
    target = torch.zeros(SHAPE, dtype=torch.uint8)
    np.testing.assert_array_equal(feed_ndarray(flipping().run()[0], target), wanted(0))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("shares_gpu", [False, True])
def test_jax_gets_arrays_of_its_own(monkeypatch, counts, shares_gpu):
    jax = pytest.importorskip("jax")
    from feedline._frontends.iterators.jax import arrays
    from feedline.plugin.jax import DALIGenericIterator

    if shares_gpu:  # the stand-in's capsules are of host memory, which this JAX takes
        monkeypatch.setattr(arrays, "_gpu_numbers", lambda: [0])
        monkeypatch.setattr("feedline._core.data.device.DLPACK_CUDA", 1)
    iterator = DALIGenericIterator(flipping(), ["x"])
    batches = [next(iterator)["x"] for _ in range(12)]
    assert isinstance(batches[0], jax.Array) and (counts["device to host"] == 0) == shares_gpu
    np.testing.assert_array_equal(batches, [wanted(step) for step in range(12)])


@pytest.mark.filterwarnings("ignore")
def test_tensorflow():
    tf = pytest.importorskip("tensorflow")
    from feedline.plugin.tf import DALIDataset

    def graph():
        return fn.flip(fn.constant(idata=values(0)[0].ravel().tolist(), shape=SHAPE[1:]).gpu())

    dataset = DALIDataset(pipeline(graph), output_dtypes=(tf.int32,), batch_size=2)
    np.testing.assert_array_equal(next(iter(dataset))[0][1], wanted(0)[0])
    pipe = flipping()
    np.testing.assert_array_equal(
        tf.experimental.dlpack.from_dlpack(pipe.run()[0].__dlpack__()), wanted(0)
    )
