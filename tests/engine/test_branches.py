"""Graphs with conditions and shared values give the same samples in one chain as step by step."""

import numpy as np
import pytest
from support import assert_same, encode, photo, pipeline, samples

from feedline import fn, math, types
from feedline._codecs.images.decoded import Decoded
from feedline._core.data.batch import Batch
from feedline._frontends.conditionals.branches import Fork
from feedline.auto_aug import augmentations, rand_augment

FILES = [np.frombuffer(encode(photo(60 + 7 * n, 110 - 5 * n, n)), np.uint8) for n in range(7)]


def as_bytes(values):
    return fn.cast(values, dtype=types.UINT8)


def greyed(image):
    grey = fn.color_space_conversion(image, image_type=types.RGB, output_type=types.GRAY)
    return fn.cat(grey, grey, grey, axis=2)


STEPS = [
    fn.flip,
    fn.equalize,
    fn.copy,
    greyed,
    lambda x: fn.resize(x, size=(50, 70)),
    lambda x: fn.crop(x, crop=(40, 48), crop_pos_x=0.2, out_of_bounds_policy="pad"),
    lambda x: fn.rotate(x, angle=fn.random.uniform(range=(-30, 30)), keep_size=True),
    lambda x: fn.gaussian_blur(x, sigma=1.0),
    lambda x: fn.hsv(x, hue=fn.random.uniform(range=(0, 90))),
    lambda x: x[:, :, ::-1],
    lambda x: fn.stack(*[x[-2::-2, 1:, channel] for channel in (2, 0, 0)], axis=2, axis_name="C"),
    lambda x: as_bytes(x * 0.5 + fn.flip(x) * 0.5),
    lambda x: as_bytes(math.sqrt(x) * 16),
    lambda x: as_bytes(x - fn.reductions.mean(x) + 128),
    lambda x: fn.erase(x, anchor=[5, 9, 30, 2], shape=[20, 30, 9, 90], fill_value=[1, 2, 3]),
    fn.noise.salt_and_pepper,
    lambda x: as_bytes(x / fn.reductions.std_dev(x, fn.reductions.mean(x)) * 30),
    lambda x: fn.normalize(x, axes=[0, 1], scale=40, shift=128, dtype=types.UINT8),
    lambda x: fn.reductions.max(fn.stack(x, fn.flip(x), axis_name="F"), axes=[0]),
    lambda x: fn.cat(x, fn.flip(x, vertical=1), axis=0),
    lambda x: augmentations.solarize.op(x, fn.random.uniform(range=(0, 255))),
    lambda x: augmentations.contrast.op(x, fn.random.uniform(range=(0, 2))),
    lambda x: augmentations.auto_contrast.op(x, None),
]


def grown(image, random, depth):
    """Add a few steps, some of them under conditions."""
    for _ in range(random.integers(4)):
        if depth and random.random() < 0.5:
            fork, sides = Fork(fn.random.coin_flip(), "`if`"), []
            for holds in True, False:
                with fork.side(holds):
                    sides.append(grown(image, random, depth - 1))
            image = fork.merge("the image", *sides)
        else:
            image = STEPS[random.integers(len(STEPS))](image)
    return image


def batches_of(graph, **settings):
    def define():
        return graph(fn.decoders.image(fn.external_source([FILES], cycle=True)))

    pipe = pipeline(define, len(FILES), enable_conditionals=True, **settings)
    return [sample for _ in range(2) for batch in pipe.run() for sample in samples(batch)]


@pytest.mark.parametrize("seed", range(60))
def test_random_graphs_do_not_depend_on_the_plan(seed):
    def graph(image):
        random = np.random.default_rng(seed)
        trunk = grown(image, random, 2)
        ends = [grown(trunk, random, 1) for _ in range(1 + seed % 3)]
        crop = {"crop": (30, 30), "out_of_bounds_policy": "pad"}
        return [fn.crop_mirror_normalize(end, std=3, **crop) if seed % 2 else end for end in ends]

    threads = 16 if seed % 5 == 0 else 2
    assert_same(batches_of(graph, num_threads=threads), batches_of(graph, optimize=False))


def views(image):
    outputs = []
    for size in 32, 16, 16:
        view = fn.random_resized_crop(image, size=size)
        if fn.random.coin_flip():
            view = fn.gaussian_blur(view, sigma=1.0)
        outputs.append(fn.crop_mirror_normalize(view))
    return outputs


def augmented(image):
    suite = [augmentations.contrast, augmentations.auto_contrast, augmentations.solarize]
    return rand_augment.apply_rand_augment([*suite, augmentations.equalize], image, n=3, m=9)


def noisy(image):
    image = greyed(fn.noise.gaussian(image, stddev=9.0)) + fn.random.normal(image)
    limits = fn.reductions.min(image), fn.reductions.max(image)
    return fn.cast(math.clamp(image * 1.1, *limits), dtype=types.FLOAT64)


@pytest.mark.parametrize(("graph", "count"), [(views, 3), (augmented, 1), (noisy, 1)])
def test_only_the_outputs_get_buffers(graph, count, monkeypatch):
    wanted, images, empty = batches_of(graph, optimize=False), [], Batch.empty

    def recorded(shapes, *arguments):
        if shapes.shape[1] == 3 and len(shapes) and shapes[0].prod() > 3 * 256 - 1:
            images.append(shapes)
        return empty(shapes, *arguments)

    monkeypatch.setattr(Batch, "empty", recorded)
    got = batches_of(graph, exec_async=False, exec_pipelined=False, prefetch_queue_depth=1)
    assert_same(got, wanted)
    assert len(images) == 2 * count


def test_features_of_sound_are_one_chain():
    random = np.random.default_rng(0)
    sounds = [random.normal(size=length).astype(np.float32) for length in (30_000, 700, 21_001)]

    def graph():
        sound = fn.audio_resample(fn.external_source([sounds]), scale=1.1)
        sound = sound / fn.reductions.rms(sound)
        sound = fn.preemphasis_filter(sound + fn.random.normal(sound) * 1e-3)[5:]
        bands = fn.mel_filter_bank(fn.spectrogram(sound, nfft=256, window_length=200), nfilter=20)
        features = fn.normalize(fn.mfcc(fn.to_decibels(bands), n_mfcc=9), axes=[1])
        return fn.transpose(fn.pad(features, axes=[1], align=16, fill_value=7))

    fused, apart = (pipeline(graph, 3, optimize=optimize) for optimize in (True, False))
    assert_same(samples(fused.run()[0]), samples(apart.run()[0]))
    assert "\n3. " not in fused.explain()


def test_shared_pixels_are_made_only_where_some_consumer_asks():
    def graph(image):
        crops = [fn.slice(image, start=at, shape=[9, 9], axes=[0, 1]) for at in ([2, 30], [20, 5])]
        return crops[0] + crops[1]

    boxes, write = [], Decoded.write

    def noted(decoder, tasks, box, *rest):
        boxes.append(np.hstack(box).tolist())
        write(decoder, tasks, box, *rest)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Decoded, "write", noted)
        got = batches_of(graph)
    assert boxes[0] == [[2, 5, 0, 27, 34, 3]] * len(FILES)
    assert_same(got, batches_of(graph, optimize=False))


def test_a_damaged_file_in_a_branch_is_named():
    def graph():
        image = fn.decoders.image(fn.external_source([[*FILES, FILES[0][:900]]]))
        return rand_augment.rand_augment(image, n=1, m=5)

    with pytest.raises(RuntimeError, match="sample 7 of the batch"):
        pipeline(graph, 8, enable_conditionals=True).run()
