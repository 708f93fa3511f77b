"""Several batches that are planned as one, and made on the GPU together."""

import numpy as np
import pytest
from both import folder_of
from cupy import cuda
from support import encode, photo, pipeline, samples

from feedline import fn
from feedline._core.errors import PipelineError

RUNS = 60


@pytest.fixture
def files():
    return [encode(photo(20 + n, 40 - n, n)) for n in range(7)]


def flipping(root, device, **settings):
    def graph():
        jpeg, label = fn.readers.file(file_root=root, random_shuffle=True)
        image = fn.decoders.image_random_crop(jpeg, device=device)
        if fn.random.coin_flip():
            image = fn.flip(image)
        return image, fn.pad(image), label

    return pipeline(graph, 3, enable_conditionals=True, **settings)


def assert_same_batches(root, **settings):
    gpu, cpu = (flipping(root, device, **settings) for device in ("mixed", "cpu"))
    for outputs in [gpu.run() for _ in range(RUNS)]:
        assert outputs[0].data_ptr() % 256 == 0 and cuda.is_device_address(outputs[0].data_ptr())
        for ours, theirs in zip(outputs, cpu.run(), strict=True):
            for found, wanted in zip(samples(ours), samples(theirs), strict=True):
                np.testing.assert_array_equal(found, wanted)


def test_batches_share_their_launches_and_are_the_same(tmp_path, files, counts):
    assert_same_batches(folder_of(tmp_path, files))
    assert counts["decode_chunks"] < RUNS


def test_a_gpu_with_little_memory_to_spare_makes_one_at_a_time(
    tmp_path, files, counts, monkeypatch
):
    monkeypatch.setattr(cuda.runtime, "memGetInfo", lambda: (0, 1 << 33))
    gpu = flipping(folder_of(tmp_path, files), "mixed")
    for _ in range(RUNS):
        gpu.run()
    assert counts["decode_chunks"] >= RUNS


def test_a_damaged_file_in_a_pass_is_an_error_in_its_own_batch(tmp_path, files):
    files = [files[n % 7] for n in range(120)]
    files[95] = files[95][:-60] + files[95][-2:]
    root = folder_of(tmp_path, files)

    def failures(device):
        pipe = pipeline(
            lambda: fn.decoders.image(fn.readers.file(file_root=root)[0], device=device)
        )
        for number in range(RUNS):
            try:
                pipe.run()
            except PipelineError as error:
                yield number, "95.jpg" in str(error)

    assert list(failures("mixed")) == list(failures("cpu")) != []
