"""Declaring a device form, and the explicit ways by which batches come down from the GPU."""

import importlib
import subprocess
import sys

import numpy as np
import pytest
import thresholding.operators  # noqa: F401  (it declares the operator)
from both import assert_agree
from cupy import cuda
from support import photo, pipeline, samples

from feedline import fn, types
from feedline._core.graph.device_forms import SAME_CODE, device_form
from feedline._core.graph.schema import SCHEMAS
from feedline._cuda import binaries
from feedline._frontends.graph.nodes import invoke

IMAGES = [photo(9, 12, 0), photo(7, 8, 1)]
LEVELS = [np.array(100), np.array(30)]


def thresholded(device, dtype=np.uint8):
    image = fn.external_source([[image.astype(dtype) for image in IMAGES]], device=device)
    level = fn.external_source([LEVELS], device=device)
    return invoke(SCHEMAS["_threshold"], "fn.threshold", [image, level], {})


@pytest.mark.parametrize(
    ("device", "dtype", "launches"), [("cpu", "u1", 0), ("gpu", "u1", 1), ("gpu", "i2", 0)]
)
def test_an_operator_and_its_device_form_need_only_their_folder(device, dtype, launches, counts):
    pipe = pipeline(lambda: thresholded(device, dtype))
    (line,) = (line for line in pipe.explain().splitlines() if "fn.threshold" in line)
    assert ("runs on GPU" in line) == (device == "gpu")
    (batch,) = pipe.run()
    assert cuda.is_device_address(batch.data_ptr()) == (device == "gpu")
    for found, image, level in zip(samples(batch), IMAGES, LEVELS, strict=True):
        np.testing.assert_array_equal(found, image * (image >= level))
    assert counts["zero_under_level"] == launches


def test_a_form_must_be_declared_before_its_operator():
    with pytest.raises(TypeError, match="goes under"):
        device_form(SAME_CODE)(SCHEMAS["_threshold"].body)


def test_a_kernel_is_built_again_when_what_it_imports_changes(tmp_path, monkeypatch):
    kernel = importlib.import_module("thresholding.gpu_kernels").zero_under_level
    imported = sys.modules["feedline._compiler.kernel"].__file__
    before, read = binaries.cache_path(kernel, "cubin"), type(tmp_path).read_bytes
    monkeypatch.setattr(
        type(tmp_path), "read_bytes", lambda path: read(path) + b"#" * (str(path) == imported)
    )
    assert binaries.cache_path(kernel, "cubin") != before


def test_a_pipeline_for_the_cpu_imports_no_device_form():
    code = """
import sys, numpy as np, feedline
from feedline import fn
def graph():
    image = fn.external_source([np.ones((1, 9, 9, 3), np.uint8)], layout="HWC")
    return fn.normalize(fn.rotate(fn.resize(image, size=5), angle=9)) + image[0, 0, 0]
feedline.pipeline_def(graph)(batch_size=1).run()
print([name for name in sys.modules if any(word in name for word in ("gpu", "cuda", "cupy"))])
"""
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert result.stdout == "[]\n", result.stderr


def on_gpu():
    """Return a batch in the GPU's memory, which is IMAGES mirrored."""
    pipe = pipeline(lambda: fn.flip(fn.external_source([IMAGES], layout="HWC").gpu()))
    return pipe, pipe.run()[0]


def test_a_batch_does_not_come_down_by_accident(counts):
    batch = on_gpu()[1]._batch
    for read in (batch.flat, batch.copy, batch.samples):
        with pytest.raises((AttributeError, TypeError)):
            read()
    assert not counts["device to host"]


def test_two_steps_on_the_cpu_share_one_download(counts):
    def graph():
        image = fn.flip(fn.external_source([IMAGES], layout="HWC", device="gpu"))
        image = fn.resize(image, size=(4, 5)).cpu()
        return fn.equalize(image), fn.erase(image, anchor=[0, 0], shape=[1, 1]), fn.shapes(image)

    pipeline(graph, exec_async=False, exec_pipelined=False).run()
    assert counts["device to host"] == 2 * 4 * 5 * 3


def test_a_batch_on_the_gpu_feeds_a_pipeline_on_the_cpu():
    batch = on_gpu()[1]
    (fed,) = pipeline(lambda: fn.external_source([batch])).run()
    for found, image in zip(samples(fed), IMAGES, strict=True):
        np.testing.assert_array_equal(found, image[:, ::-1])


def test_a_preview_is_the_same_from_the_gpu():
    def drawn(device):
        image = fn.external_source([IMAGES], layout="HWC", device=device)
        return fn.flip(image)

    found, wanted = (pipeline(lambda d=d: drawn(d)).preview() for d in ("gpu", "cpu"))
    np.testing.assert_array_equal(found, wanted)


def wide(image):
    return fn.cast(image, dtype=types.INT32)


def real(image):
    return fn.cast(image, dtype=types.FLOAT)


# Each is placed on the GPU, is given a batch that is there, and reads some of it on the host.
HOST_WORK = {
    "a step in a slice": lambda x: x[::2, ::3],
    "truncation": lambda x: fn.crop(real(x) * 0.7, crop=(4, 4), dtype=types.UINT8),
    "a wide cast": lambda x: fn.cast(wide(x), dtype=types.FLOAT64),
    "a wide warp": lambda x: fn.rotate(wide(x), angle=90),
    "a wide filter": lambda x: fn.gaussian_blur(wide(x), sigma=1),
    "a factor": lambda x: real(x) * (real(x[0, 0]) + 1),
    "uint64": lambda x: fn.cast(x, dtype=types.UINT64) > wide(x),
    "a filter's weights": lambda x: fn.filter(real(x), real(x[:2, :2, 0])),
    "a given mean": lambda x: fn.reductions.variance(x, fn.reductions.mean(x)),
    "an argument": lambda x: fn.flip(x, horizontal=x[0, 0, 0].cpu()),
    "fills by channel": lambda x: fn.slice(
        fn.reshape(x, layout="ABC"),
        start=[-1],
        shape=[4],
        axes=[0],
        out_of_bounds_policy="pad",
        fill_values=[1, 2, 3],
    ),
    "integer sound": lambda x: fn.to_decibels(fn.preemphasis_filter(x[:, 0, 0]), reference=1),
    "integer spectra": lambda x: fn.mfcc(x[:, :, 0], n_mfcc=3),
}


@pytest.mark.parametrize("step", HOST_WORK.values(), ids=HOST_WORK)
def test_what_a_device_form_leaves_to_the_host(step):
    def graph(device):
        image = fn.flip(fn.external_source([IMAGES], layout="HWC", device=device))
        return step(image), image  # as an output too, it is stored

    assert_agree(graph, 2, allowed=0.05)
