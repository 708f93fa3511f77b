import numpy as np
import pytest
from both import assert_agree, decoded, folder_of
from support import encode, photo, pipeline

from feedline import fn, math, pipeline_def, types

CUBIC, NEAREST = types.INTERP_CUBIC, types.INTERP_NN
TILT = np.float32([[1, 0.2, -3], [0.1, 0.9, 2], [0.002, 0.001, 1]])

# Each may differ from the CPU by a level at most, so it comes last.
ROUNDING_STEPS = [
    lambda x: fn.resize(x, size=(13, 41)),
    lambda x: fn.resize(x, size=(-30, 9), interp_type=types.INTERP_LANCZOS3),
    lambda x: fn.random_resized_crop(x, size=(16, 16), dtype=types.FLOAT),
    lambda x: fn.rotate(x, angle=33, fill_value=7),
    lambda x: fn.warp_affine(x, matrix=TILT[:2].ravel().tolist()),
    lambda x: fn.experimental.warp_perspective(x, TILT, border_mode="reflect", interp_type=CUBIC),
    lambda x: fn.gaussian_blur(x, sigma=1.5),
    lambda x: fn.laplacian(x, window_size=5, normalized_kernel=True),
    lambda x: fn.normalize(x, axes=[0, 1], scale=40, shift=100, dtype=types.UINT8),
]
EXACT_STEPS = [
    lambda x: fn.flip(x, horizontal=fn.random.coin_flip(), vertical=1),
    lambda x: fn.crop(x, crop=(25, 22), out_of_bounds_policy="pad", fill_values=9),
    lambda x: fn.paste(x, ratio=1.3, fill_value=[1, 2, 3]),
    lambda x: fn.pad(x, fill_value=5),
    lambda x: fn.hsv(x, hue=fn.random.uniform(range=(-50, 50))),
    lambda x: fn.cast(x * 0.5 + 3, dtype=types.UINT8),
    lambda x: fn.resize(x, size=(28, 31), interp_type=NEAREST),
    lambda x: math.max(x, x[::-1]),
    lambda x: fn.equalize(x),
    lambda x: fn.erase(x, anchor=[1, 2], shape=[5, 6]),
]


@pytest.mark.parametrize("seed", range(45))
def test_random_chains(seed):
    random = np.random.default_rng(seed)
    images = [photo(*random.integers(12, 50, 2), seed) for _ in range(3)]
    steps = [EXACT_STEPS[i] for i in random.integers(len(EXACT_STEPS), size=3)]

    def graph(device):
        image = fn.external_source([images], layout="HWC")
        image = image.gpu() if device == "gpu" else image
        for step in (*steps, ROUNDING_STEPS[seed % len(ROUNDING_STEPS)]):
            image = step(image)
        return fn.crop_mirror_normalize(image, crop=(8, 8), crop_pos_x=0.9, mirror=1)

    assert_agree(graph, 3, allowed=1, optimize=seed % 4 > 0)


def test_the_speech_front_end_brings_down_only_its_statistics(counts):
    random = np.random.default_rng(0)
    signals = [random.normal(size=length).astype(np.float32) for length in (8000, 1, 0, 5003)]

    def graph(device):
        signal = fn.preemphasis_filter(fn.external_source([signals], device=device) * 2)
        power = fn.spectrogram(signal, nfft=512, window_length=320, window_step=160)
        levels = fn.to_decibels(fn.mel_filter_bank(power, nfilter=16, sample_rate=16000))
        return fn.pad(fn.normalize(levels, axes=[1], epsilon=1e-3), axes=[1], align=16)

    assert_agree(graph, 4, allowed=0.02)
    outputs, statistics = 4 * 16 * 64 * 4, 2 * 4 * 16 * 8
    assert counts["device to host"] == outputs + statistics


def noise(*shapes):
    random = np.random.default_rng(1)
    return [random.normal(size=shape).astype(np.float32) for shape in shapes]


EXTREMES = [np.float32([0, -1, np.nan, 1e-42, 1e-39]), np.float32([np.inf, 3]), np.zeros(2, "f4")]


@pytest.mark.parametrize(
    ("operator", "options", "data"),
    [
        *(
            (fn.preemphasis_filter, {"border": border}, noise(100, 1, 0, 2))
            for border in ("zero", "clamp", "reflect")
        ),
        (fn.to_decibels, {}, noise((70, 900), (1, 1), (0, 4), (33, 32))),
        (fn.to_decibels, {"cutoff_db": -500}, EXTREMES),
        (fn.to_decibels, {"reference": 0.3, "multiplier": 20}, EXTREMES),
        (fn.mel_filter_bank, {"nfilter": 6}, noise((33, 5), (65, 2), (33, 0), (0, 3))),
        (fn.mfcc, {"n_mfcc": 5, "axis": 1}, noise((2, 8, 3), (4, 3, 1))),
    ],
)
def test_audio_kernels_have_exactly_the_cpus_arithmetic(operator, options, data):
    assert_agree(lambda d: operator(fn.external_source([data], device=d), **options), len(data))


@pytest.mark.parametrize("reflects", [False, True])
def test_frames_that_reach_far_outside_a_signal(reflects):
    def graph(device):
        signal = fn.external_source([noise(1, 2, 5, 0, 90)], device=device)
        return fn.spectrogram(
            signal, window_length=32, window_step=7, power=1, reflect_padding=reflects
        )

    assert_agree(graph, 5, allowed=1e-4)


def test_empty_samples():
    images = [np.zeros((0, 5, 3), np.uint8), photo(9, 9), np.zeros((4, 0, 3), np.uint8)]

    def graph(device):
        image = fn.external_source([images, images[::2] + images[:1]], layout="HWC", device=device)
        return (
            fn.flip(image),
            fn.gaussian_blur(image, sigma=1),
            image + image,
            fn.reductions.sum(image),
        )

    assert_agree(graph, 3, runs=2, allowed=1)


def places(graph):
    """Return the names of the operators that the plan says run on the GPU."""
    pipe = pipeline(graph, device_id=1)
    lines = pipe.explain().splitlines()
    return [line.split("fn.")[1].split()[0] for line in lines if "runs on GPU 1" in line]


def on_cpu(image):
    """It takes the placement, but has no device form."""
    return fn.python_function(image, function=np.invert, output_layouts="HWC")


def test_data_comes_down_once_and_goes_up_once(tmp_path, counts):
    root = folder_of(tmp_path, [encode(photo(200, 200, seed)) for seed in range(2)])

    def graph(device):
        image = fn.resize(decoded(root, device), size=(40, 40), interp_type=NEAREST)
        image = on_cpu(fn.flip(on_cpu(image)))
        return fn.crop_mirror_normalize(image, crop=(30, 30)).cpu()

    assert places(lambda: graph("gpu")) == ["decoders.image", "resize", "crop_mirror_normalize"]
    assert_agree(graph, 2, exec_async=False, exec_pipelined=False)
    assert counts["device to host"] == 4 + 2 * 40 * 40 * 3 + 2 * 30 * 30 * 3 * 4


def test_steps_placed_on_the_cpu_stay_there(tmp_path, counts):
    root = folder_of(tmp_path, [encode(photo(200, 200, seed)) for seed in range(2)])

    def graph(device):
        image = decoded(root, "cpu")
        return fn.crop_mirror_normalize(image.gpu() if device == "gpu" else image, crop=(20, 20))

    assert_agree(graph, 2, exec_async=False, exec_pipelined=False)
    assert not counts["decode_chunks"] and counts["transfer"] == 1
    assert counts["host to device"] < 2 * (20 * 20 * 3 + 1000)


def test_branches_and_frames():
    clips = [np.stack([photo(20, 24, s + t) for t in range(s + 1)]) for s in range(4)]

    def graph(device):
        clip = fn.external_source([clips], layout="FHWC", device=device)
        clip = fn.rotate(clip, angle=fn.per_frame(fn.zeros(shape=[1], dtype=types.FLOAT) + 90))
        if fn.random.coin_flip():  # noqa: SIM108
            clip = fn.flip(clip)
        else:
            clip = fn.brightness(clip, brightness=0.5)
        return fn.transpose(clip, perm=[0, 3, 1, 2])

    def batch_of(device):
        pipe = pipeline_def(enable_conditionals=True)(graph)(device, batch_size=4, seed=3)
        return pipe.run()[0].as_cpu()

    for found, wanted in zip(batch_of("gpu"), batch_of("cpu"), strict=True):
        np.testing.assert_allclose(np.array(found, int), np.array(wanted, int), atol=1)
