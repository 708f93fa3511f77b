"""Dynamic mode on the stand-in: placement, moves between the devices, and loops."""

import cupy
import numpy as np
from support import encode, photo

from feedline._core.data.device import DeviceBuffer
from feedline.experimental import dynamic as ndd


def is_on_gpu(value):
    return isinstance(value._stored().buffer, DeviceBuffer)


def test_a_loop_gives_the_cpus_batches(tmp_path):
    for number in range(12):
        (tmp_path / f"{number}.jpg").write_bytes(encode(photo(40, 48, number)))

    def epoch(device):
        rng = ndd.random.RNG(1)
        for files, _ in ndd.readers.File(file_root=tmp_path).next_epoch(2):
            images = ndd.decoders.image(files, device=device)
            mirror = ndd.random.coin_flip(batch_size=2, rng=rng)
            images = ndd.crop_mirror_normalize(images, crop=(16, 16), mirror=mirror, std=[2.0])
            assert images.shape == [(3, 16, 16)] * 2
            assert is_on_gpu(images) == (device == "gpu") == (images.device.device_type == "gpu")
            yield np.asarray(images.cpu())

    np.testing.assert_array_equal(list(epoch("gpu")), list(epoch("cpu")))


def test_values_move_where_they_are_needed():
    pixels = photo(8, 9)
    uploaded = ndd.tensor(pixels, layout="HWC", device="gpu")
    assert uploaded.__dlpack_device__() == (2, 0)
    assert uploaded.__cuda_array_interface__["shape"] == pixels.shape
    flipped = ndd.flip(uploaded).evaluate()
    twice = ndd.flip(flipped, batch_size=2)
    assert is_on_gpu(flipped) and is_on_gpu(twice) and not is_on_gpu(ndd.flip(flipped.cpu()))
    np.testing.assert_array_equal(np.asarray(flipped), pixels[:, ::-1])
    np.testing.assert_array_equal(np.asarray(twice.select(1)), pixels)
    np.testing.assert_array_equal(np.asarray(ndd.tensor(twice)), [pixels, pixels])


def test_other_libraries_arrays_stay_on_the_gpu(counts):
    pixels = photo(8, 9)
    results = [
        ndd.flip(cupy.Foreign(pixels)),
        ndd.flip(ndd.tensor(cupy.Foreign(pixels), layout="HWC")),
        ndd.flip(ndd.batch([cupy.Foreign(pixels)])),
        ndd.flip(ndd.as_batch(cupy.Foreign(pixels[None]), layout="HWC")),
    ]
    assert all(map(is_on_gpu, results)) and counts["device to host"] == 0
    for result in results:
        np.testing.assert_array_equal(np.squeeze(np.asarray(result)), pixels[:, ::-1])


def test_streams():
    own, foreign = ndd.stream(), cupy.cuda.Stream()
    own.synchronize()
    ndd.set_current_stream(foreign)
    try:
        assert ndd.EvalContext.current().cuda_stream.handle == foreign.ptr != own.handle
        assert ndd.EvalContext(cuda_stream=own).cuda_stream == own
    finally:
        ndd.set_current_stream(None)
