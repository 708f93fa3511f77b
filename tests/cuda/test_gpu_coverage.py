"""Each operator on pixels or sound takes a batch on the GPU, and leaves its result there."""

import numpy as np
import pytest
from both import results
from support import photo, pipeline, samples

from feedline import fn, math, types
from feedline._core.graph.device_forms import form_of_operator
from feedline._core.graph.schema import SCHEMAS

RANDOM = np.random.default_rng(0)
IMAGES = [photo(37, 50, 0), photo(18, 3, 1), photo(64, 33, 2)]
ALIKE = [photo(20, 31, seed) for seed in range(3)]
GREY = [np.ascontiguousarray(photo(2 * n, 34 - n, n)[..., :1]) for n in (2, 10, 16)]
CLIPS = [np.stack(ALIKE[:count]) for count in (2, 3, 2)]
LARGE = [photo(160, 150, seed) for seed in range(3)]  # with more than one part of noise
SOUNDS = [(RANDOM.normal(size=n) * np.hanning(n) ** 8).astype("f4") for n in (9000, 700, 5)]
STEREO = [RANDOM.integers(-9000, 9000, (n, 2), np.int16) for n in (900, 0, 41)]
REALS = [np.float32([np.nan, -np.inf, np.inf, 2.5, -2.5, -0.4, 3e9, -1e19, 255.5])] * 3
WHOLE = [np.int32([-(2**31), -70000, -7, -1, 0, 3, 31, 32, 2**31 - 1])] * 3
LABELS = [np.int32([n]) for n in range(3)]

experimental = fn.experimental
CUBIC, LINEAR = types.INTERP_CUBIC, types.INTERP_LINEAR


def labels():
    return fn.external_source([LABELS])


def real(x):
    return fn.cast(x, dtype=types.FLOAT)


def converter(source, target):
    return lambda x: fn.color_space_conversion(x, image_type=source, output_type=target)


def demosaicer(algorithm):
    return lambda x: fn.debayer(x, blue_position=[0, 1], algorithm=algorithm)


def branches(x):
    if fn.random.coin_flip(dtype=types.BOOL):
        x = fn.flip(fn.equalize(x))
    elif fn.random.coin_flip(dtype=types.BOOL):
        x = fn.resize(x, size=(9, 9), interp_type=types.INTERP_NN)
    return x


# The data, the step, and by how much the two devices may differ.
CASES = {
    "if": (IMAGES, branches, 0),
    "grey": (IMAGES, converter(types.RGB, types.GRAY), 0),
    "bgr": (IMAGES, converter(types.RGB, types.BGR), 0),
    "from grey": (GREY, converter(types.GRAY, types.YCbCr), 0),
    "lookup_table": (WHOLE, lambda x: fn.lookup_table(x, keys=[0, 3], values=[5, 6]), 0),
    "equalize": (IMAGES, fn.equalize, 0),
    "equalize frames": (CLIPS, fn.equalize, 0),
    "clahe": (IMAGES, lambda x: fn.clahe(x, tiles_x=3, tiles_y=2, clip_limit=2), 0),
    "clahe of grey": (GREY, lambda x: fn.clahe(x, tiles_x=2, tiles_y=4, clip_limit=0), 0),
    "jpeg": (IMAGES, lambda x: fn.jpeg_compression_distortion(x, quality=30), 0),
    "jpeg of frames": (CLIPS, fn.jpeg_compression_distortion, 0),
    **{
        name: (GREY, demosaicer(name), 0)
        for name in ("bilinear_ocv", "gray_ocv", "edgeaware_ocv", "default_npp", "vng_ocv")
    },
    "median": (IMAGES, lambda x: experimental.median_blur(x, window_size=[5, 3]), 0),
    "dilate": (CLIPS, lambda x: experimental.dilate(real(x), border_mode="wrap"), 0),
    "erode": (IMAGES, lambda x: experimental.erode(x, mask_size=[2, 4]), 0),
    "water": (IMAGES, lambda x: fn.water(x, interp_type=LINEAR), 1),
    "sphere": (IMAGES, lambda x: fn.sphere(x, interp_type=CUBIC), 1),
    "jitter": (IMAGES, lambda x: fn.jitter(x, nDegree=4), 0),
    "grid_mask": (IMAGES, lambda x: fn.grid_mask(x, tile=7, angle=0.3), 0),
    "remap": (IMAGES, lambda x: experimental.remap(x, x[:, :, 0] / 7, x[:, :, 1] / 9), 1),
    "mixup": (ALIKE, lambda x: fn.mixup(x, labels(), num_classes=3)[0], 0),
    "cutmix": (ALIKE, lambda x: fn.cutmix(real(x), labels(), num_classes=3)[0], 0),
    "multi_paste": (IMAGES, lambda x: fn.multi_paste(x, fn.flip(x), output_size=[70, 60]), 0),
    "erase": (IMAGES, lambda x: fn.erase(x, anchor=[1, 2], shape=[5, 6], fill_value=[1, 2, 3]), 0),
    "cat": (IMAGES, lambda x: fn.cat(x, fn.flip(x), axis=1), 0),
    "stack": (IMAGES, lambda x: fn.stack(x, x, axis=2), 0),
    "steps": (IMAGES, lambda x: x[::2, ::-3], 0),
    "element_extract": (CLIPS, lambda x: fn.element_extract(x, element_map=[1]), 0),
    "sequence_rearrange": (CLIPS, lambda x: fn.sequence_rearrange(x, new_order=[1, 1, 0]), 0),
    "one_hot": (GREY, lambda x: fn.one_hot(x[:, :, 0] // 64, num_classes=3, axis=1), 0),
    "normal": (LARGE, lambda x: x + fn.random.normal(x), 0),
    "gaussian": (LARGE, lambda x: fn.noise.gaussian(x, stddev=9), 0),
    "wide gaussian": (LARGE, lambda x: fn.noise.gaussian(fn.cast(x, dtype=types.INT32)), 0),
    "shot": (LARGE, fn.noise.shot, 0),
    "salt_and_pepper": (IMAGES, fn.noise.salt_and_pepper, 0),
    **{
        f"{data[0].dtype} to {name}": (
            data,
            lambda x, t=name: fn.cast(x, dtype=getattr(types, t)),
            0,
        )
        for data in (REALS, WHOLE)
        for name in ("BOOL", "UINT8", "UINT32", "INT64", "FLOAT16", "FLOAT64")
    },
    "truncation": (IMAGES, lambda x: fn.crop(x * -0.3, crop=(4, 3), dtype=types.INT8), 0),
    "division": (WHOLE, lambda x: x // 7 + x % 5, 0),
    "power": (WHOLE, lambda x: math.clamp(x, -3, 4) ** x[::-1], 0),
    "shifts": (WHOLE, lambda x: (x << x[::-1]) ^ (x >> x[::-1]), 0),
    "resample": (SOUNDS, lambda x: fn.audio_resample(x, scale=1.37), 1e-5),
    "resample far": (SOUNDS, lambda x: fn.audio_resample(x, scale=0.02), 1e-5),
    "resample stereo": (STEREO, lambda x: fn.audio_resample(x, scale=0.6), 1),
    "integer sound": (STEREO, fn.preemphasis_filter, 0),
    "silence": (
        SOUNDS,
        lambda x: fn.slice(x, *fn.nonsilent_region(x, window_length=99), axes=[0]),
        0,
    ),
}
LAYOUTS = {3: "HWC", 4: "FHWC"}


@pytest.mark.parametrize(("data", "step", "allowed"), CASES.values(), ids=CASES)
def test_it_stays_on_the_gpu_and_matches_the_cpu(counts, data, step, allowed):
    def graph(device):
        source = fn.external_source([data], layout=LAYOUTS.get(data[0].ndim), device=device)
        return step(fn.copy(source[::-1])[::-1])  # made on the GPU, and so not on the host too

    settings = {"enable_conditionals": step is branches}
    pipe = pipeline(lambda: graph("gpu"), 3, exec_async=False, exec_pipelined=False, **settings)
    (batch,) = pipe.run()
    assert counts["device to host"] <= 3 * 8  # the ends of the sounds
    for found, wanted in zip(samples(batch), results(graph, "cpu", 3, **settings), strict=True):
        assert (found.shape, found.dtype) == (wanted.shape, wanted.dtype)
        np.testing.assert_allclose(found.astype(float), wanted.astype(float), 0, allowed)


# They make or describe small values, work on boxes or points, or call Python or a CPU library.
ON_THE_CPU = """_array constant random.uniform random.coin_flip shapes get_property dump_image
_conditional.not_ _conditional.validate_logical bb_flip box_encoder coord_flip coord_transform
python_function dl_tensor_python_function decoders.inflate decoders.video optical_flow"""


def test_no_other_operator_lacks_a_device_form():
    lacking = {
        name
        for name, schema in SCHEMAS.items()
        if schema.body.__module__.startswith("feedline._operators")
        if schema.devices != ("cpu",) and schema.role.name != "SOURCE"
        if not form_of_operator(schema)
    }
    assert lacking == set(ON_THE_CPU.split())
