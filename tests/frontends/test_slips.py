"""A call that is nearly right gets a message that says what to write."""

import re

import numpy as np
import pytest
from support import KIT_DATA, photo, pipeline, run

from feedline import PipelineError, fn, math, ops, types

IMAGE = photo(12, 16)


def image():
    return types.Constant(IMAGE, layout="HWC")


@pytest.mark.parametrize(
    ("call", "advice"),
    [
        (lambda x: fn.resize(x, 224), "`size=224`"),
        (lambda x: fn.resize(x, (224, 200)), "`size=(224, 200)`"),
        (lambda x: fn.resize(x, 224, 200), "`size=(224, 200)`"),
        (lambda x: fn.crop(x, [8, 8]), "`crop=[8, 8]`"),
        (lambda x: fn.rotate(x, 30), "`angle=30`"),
        (lambda x: fn.cast(x, types.FLOAT), "`dtype="),
        (lambda x: fn.random.uniform(0.5, 2), "`range=(0.5, 2)`"),
        (lambda x: ops.Resize(224), "`size=224`"),
        (lambda x: fn.random_resized_crop(x, size=8, scale=(0.2, 1)), "`random_area`"),
        (lambda x: fn.random_resized_crop(x, size=8, ratio=(1, 2)), "`random_aspect_ratio`"),
        (lambda x: fn.resize(x, size=8, interpolation=2), "`interp_type`"),
        (lambda x: fn.rotate(x, degrees=10), "`angle`"),
        (lambda x: fn.crop(x, size=8), "`crop`"),
        (lambda x: fn.gaussian_blur(x, kernel_size=3), "`window_size`"),
        (lambda x: fn.normalize(x, mean=1, std=2), "`stddev`"),
        (lambda x: fn.random.coin_flip(p=0.2), "`probability`"),
        (lambda x: fn.flip(x, p=0.3), "`horizontal=fn.random.coin_flip(probability=0.3)`"),
        (
            lambda x: fn.gaussian_blur(x, sigma=1, p=0.3),
            "`if fn.random.coin_flip(probability=0.3):`",
        ),
        (lambda x: fn.flip(x, sideways=1), "It takes `horizontal`, `vertical`, `depthwise`."),
        (lambda x: fn.flip(x, horizontal=0.5), "`fn.random.coin_flip(probability=0.5)`"),
        (lambda x: fn.crop_mirror_normalize(x, mirror=np.float32(0.5)), "coin_flip"),
        (lambda x: fn.resize(x, size=8, antialias=0.5), "`antialias` takes a bool; got 0.5"),
        (lambda x: fn.jpeg_compression_distortion(x, quality=0.9), "takes a whole number"),
    ],
)
def test_advice(call, advice):
    with pytest.raises((TypeError, PipelineError), match=re.escape(advice)) as raised:
        call(image())
    assert "test_slips.py" in str(raised.value)


def test_a_computed_size_may_have_a_fraction(caplog):
    for _ in range(2):
        node = fn.spectrogram(np.ones(999, np.float32), window_length=20, window_step=0.01 * 22050)
    (message,) = caplog.messages
    assert "test_slips.py" in message and "220.5 counts as 220" in message
    assert run(lambda: node)[0].shape == (11, 5)


def test_whole_floats_are_no_slip(caplog):
    np.testing.assert_array_equal(run(lambda: fn.flip(image(), horizontal=1.0))[0], IMAGE[:, ::-1])
    assert not caplog.messages


def test_a_chance_given_by_position(caplog):
    fn.random.coin_flip(0.2)
    assert "`probability=0.2`" in caplog.text


def test_numbers_as_other_programs_write_them():
    torch = pytest.importorskip("torch")

    def normalized(**arguments):
        return run(lambda: fn.crop_mirror_normalize(image(), **arguments))[0]

    wanted = normalized(mean=[1, 2, 3], scale=1e-2, dtype=types.FLOAT)
    np.testing.assert_array_equal(
        normalized(mean=torch.tensor([1.0, 2, 3]), scale="1e-2", dtype=np.int64(9)), wanted
    )
    assert run(lambda: fn.crop(image(), crop=[2, 2], dtype=types.NO_TYPE))[0].dtype == np.uint8


def test_math_takes_keywords():
    result = run(lambda: math.clamp(hi=90, lo=9, value=image()) + math.pow(exponent=2, base=3))
    np.testing.assert_array_equal(result[0], IMAGE.clip(9, 90) + 9)
    with pytest.raises(TypeError, match=r"math.min\(left, right\)"):
        math.min(image())


def test_what_an_operator_object_says_of_itself():
    assert "decoders__Image" in ops.mixed_ops() - ops.gpu_ops() and "Flip" in ops.cpu_ops()
    assert ops.PythonFunction(print).preserve and not ops.Flip().preserve
    decoder = ops.decoders.Image(device="mixed", preserve=True)
    assert (decoder.device, decoder.preserve) == ("mixed", True)
    assert (decoder.schema_name, ops.ImageDecoder.schema_name) == (
        "decoders__Image",
        "ImageDecoder",
    )


def test_a_filter_drawn_for_each_sample():
    def graph():
        chosen = fn.random.choice([types.INTERP_NN, types.INTERP_CUBIC])
        return chosen, types.Constant(types.GRAY), fn.resize(image(), size=30, interp_type=chosen)

    chosen, grey, resized = pipeline(graph, 8).run()
    assert (chosen.dtype, grey.dtype) == (types.INTERP_TYPE, types.IMAGE_TYPE)
    assert set(chosen.as_array().tolist()) == {0, 2}
    for sample, kind in enumerate(chosen.as_array()):
        wanted = run(lambda kind=kind: fn.resize(image(), size=30, interp_type=kind))[0]
        np.testing.assert_array_equal(resized.at(sample), wanted)


def test_an_enum_is_cast_to_plain_integers_and_back():
    def graph():
        members = types.Constant([types.RGB, types.GRAY])
        numbers = fn.cast(members, dtype=types.INT32)
        return numbers, members + 1, fn.cast(numbers, dtype=types.INTERP_TYPE)

    kinds = [batch.dtype for batch in pipeline(graph).run()]
    assert kinds == [types.INT32, types.INT32, types.INTERP_TYPE]


@pytest.mark.parametrize(
    ("file", "call"),
    [
        ("420.jpg", lambda x: fn.resize(x, size=8)),
        ("420.jpg", fn.crop_mirror_normalize),
        ("420.jpg", lambda x: fn.rotate(x, angle=9)),
        ("420.jpg", lambda x: fn.hsv(x, hue=9)),
        ("420.jpg", lambda x: fn.brightness_contrast(x, brightness=2)),
        ("rgb.png", fn.equalize),
        ("rgb.png", lambda x: fn.gaussian_blur(x, sigma=1)),
        ("mono16.wav", lambda x: fn.audio_resample(x, scale=2)),
        ("mono16.wav", fn.spectrogram),
        ("mono.flac", fn.preemphasis_filter),
        ("mono.ogg", fn.nonsilent_region),
    ],
)
def test_a_forgotten_decoder(file, call):
    decoder = "image" if file.endswith(("jpg", "png")) else "audio"
    with pytest.raises(PipelineError, match=rf"test_slips.py.*`fn.decoders.{decoder}`"):
        run(lambda: call(fn.readers.file(files=[str(KIT_DATA / file)])[0]))


@pytest.mark.parametrize(
    ("call", "warns"),
    [
        (lambda x: fn.crop_mirror_normalize(x, mean=[0.485, 0.456, 0.406], std=0.225), True),
        (lambda x: fn.normalize(x, mean=0.5, stddev=0.5), True),
        (lambda x: fn.crop_mirror_normalize(x, mean=[124, 116, 104], std=58), False),
        (lambda x: fn.crop_mirror_normalize(x, mean=0.5, scale=1 / 255), False),
        (lambda x: fn.crop_mirror_normalize(x / 255, mean=0.5, std=0.5), False),
        (lambda x: fn.crop_mirror_normalize(x, std=255), False),
    ],
)
def test_a_mean_for_pixels_from_0_to_1(call, warns, caplog):
    pipe = pipeline(lambda: call(fn.external_source(lambda: IMAGE, batch=False, layout="HWC")))
    for _ in range(3):
        pipe.run()
    assert len(caplog.messages) == warns
    assert all("test_slips.py" in text and "by 255" in text for text in caplog.messages)
