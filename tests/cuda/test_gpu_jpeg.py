import io
import os
from pathlib import Path

import cv2
import numpy as np
import pytest
from both import assert_agree, decoded, folder_of, results
from cupy import cuda
from cupy.host_kernels import WATCHED
from PIL import Image
from support import KIT_DATA, encode, photo, pipeline

from feedline import fn, types
from feedline._codecs.images.jpeg import gpu
from feedline._core.errors import PipelineError
from feedline._cuda.submissions import Submission

WINDOWS = {"decoder": fn.decoders.image_random_crop, "random_area": [0.01, 1.0]}


def assorted_files():
    files = []
    for seed, (height, width) in enumerate([(1, 9), (17, 33), (64, 48), (200, 301), (259, 150)]):
        pixels = photo(height, width, seed)
        for subsampling in (0, 1, 2):
            options = [{"optimize": True}, {"restart_marker_blocks": 3}, {"quality": 100}]
            files.append(
                encode(pixels, subsampling=subsampling, **options[(seed + subsampling) % 3])
            )
        tall = [cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_440]
        files += [cv2.imencode(".jpg", pixels, tall)[1].tobytes(), encode(pixels[..., 0])]
    return files + [(KIT_DATA / f"exif{number}.jpg").read_bytes() for number in range(2, 9)]


@pytest.mark.parametrize("space", ["RGB", "BGR", "GRAY", "ANY_DATA"])
def test_windows_equal_the_cpus_in_every_epoch(tmp_path, counts, space):
    root = folder_of(tmp_path, files := assorted_files())
    options = {"output_type": getattr(types, space)}

    def graph(device):
        return decoded(root, device, **options), decoded(root, device, **WINDOWS, **options)

    assert_agree(graph, len(files), runs=4)
    assert counts["decode_chunks"] >= 8


def test_restart_intervals_shorter_and_longer_than_a_chunk(tmp_path, counts):
    options = [{}, {"restart_marker_rows": 9}, {"restart_marker_blocks": 1}]
    root = folder_of(tmp_path, [encode(photo(600, 90), subsampling=0, **o) for o in options])
    assert_agree(lambda device: decoded(root, device, **WINDOWS), 3, runs=8)
    assert not counts["copy_region"]  # which would bring the CPU's pixels


def test_other_formats_share_a_batch(tmp_path):
    pixels = photo(60, 70)
    files = [
        encode(pixels),
        encode(pixels, "PNG"),
        encode(pixels, progressive=True),
        encode(pixels),
    ]
    root = folder_of(tmp_path, files)

    def graph(device):
        window = decoded(root, device, **WINDOWS)
        return fn.crop_mirror_normalize(window, mirror=1, std=3, pad_output=True)

    assert_agree(graph, 4, runs=2)


def in_step(graph, batch_size):
    return pipeline(graph, batch_size, exec_async=False, exec_pipelined=False)


def photographs():
    """Real ones if there are any, with made-up ones that are large, dense or mostly plain."""
    plain = np.full((1200, 1600, 3), 255, np.uint8)
    plain[500:700, 600:900] = photo(200, 300)
    files = [encode(plain), encode(plain, optimize=True), encode(photo(1100, 900), quality=90)]
    files += [encode(photo(150 + 40 * n, 300, n), quality=100, subsampling=n) for n in range(3)]
    real = Path(os.environ.get("FEEDLINE_TEST_DATA", "none"), "imagenet").rglob("*.JPEG")
    return files + [path.read_bytes() for path in sorted(real)[:40]]


def test_blocks_have_work_and_no_huffman_thread_reads_far(tmp_path, counts, monkeypatch):
    launch, root = Submission.launch, folder_of(tmp_path, files := photographs())

    def watching(self, kernel, jobs, *more):
        if "bits" in jobs.dtype.names:
            WATCHED[:] = jobs["bits"]["address"][0], sum(jobs["bits"][-1].tolist())
        launch(self, kernel, jobs, *more)

    def graph():
        return fn.resize(decoded(root, "gpu", fn.decoders.image_random_crop), size=(224, 224))

    monkeypatch.setattr(Submission, "launch", watching)
    in_step(graph, len(files)).run()
    WATCHED[:] = 0
    assert counts["decode_chunks"] == counts["convert_pixels"] == 1 and not counts["copy_region"]
    assert counts["device to host"] == 2 * len(files)
    assert 256 < max(use.reach for _, use in cuda.USES) <= 512
    # A block of these two has work only if it reads codes.
    huffman = "find_starts", "decode_chunks"
    busy = sum(u.watching_blocks if name in huffman else u.busy_blocks for name, u in cuda.USES)
    assert busy >= 0.9 * sum(use.blocks for _, use in cuda.USES)


def test_starts_that_have_not_settled_leave_only_that_file_to_the_cpu(
    tmp_path, counts, monkeypatch
):
    find_starts = gpu._find_starts
    monkeypatch.setattr(gpu, "_find_starts", lambda *a: find_starts(*a[:2], np.minimum(a[2], 1)))
    root = folder_of(tmp_path, files := [encode(photo(200, 200)), encode(photo(16, 16))])
    pipe = in_step(lambda: decoded(root, "gpu"), 2)
    for _ in range(3):
        for found, data in zip(pipe.run()[0].as_cpu(), files, strict=True):
            np.testing.assert_array_equal(found, Image.open(io.BytesIO(data)))
    assert counts["decode_chunks"] == 4 and counts["copy_region"] == 3  # only the first runs again


@pytest.mark.parametrize(
    "ending", [b"spare bytes\xff\xd9", bytes(range(1, 200)) * 9 + b"\xff\xd9", b""], ids=len
)
def test_a_suspect_file_is_logged_once_and_stays_on_the_gpu(tmp_path, counts, caplog, ending):
    clean = encode(photo(300, 300), quality=95)
    root = folder_of(tmp_path, [clean[:-2] + ending])
    pipe = in_step(lambda: decoded(root, "gpu"), 1)
    for _ in range(3):
        np.testing.assert_array_equal(pipe.run()[0].as_cpu().at(0), Image.open(io.BytesIO(clean)))
    assert counts["decode_chunks"] == 3 and not counts["copy_region"]
    assert caplog.text.count("00.jpg is decoded, but suspect") == 1


def test_python_never_sees_the_pixels_of_a_file_that_is_then_refused(tmp_path):
    data, seen = encode(photo(200, 200)), []
    root = folder_of(tmp_path, [data[:-900] + data[-2:], data])

    def graph():
        return fn.python_function(
            decoded(root, "gpu").cpu(), function=lambda x: seen.append(x.copy()) or x
        )

    pipeline(graph, 2, on_error="skip").run()
    assert seen and all(np.array_equal(x, Image.open(io.BytesIO(data))) for x in seen)


def outcome(data, device, caplog):
    """Return a corner's pixels or the error, and what was logged."""

    def graph(device):
        file = fn.external_source([[np.frombuffer(data, np.uint8)]])
        image = fn.decoders.image(file, device="mixed" if device == "gpu" else "cpu")
        return fn.crop(image, crop=(30, 30), crop_pos_y=0, out_of_bounds_policy="trim_to_shape")

    caplog.clear()
    try:
        return results(graph, device, 1)[0].tobytes(), caplog.messages
    except PipelineError as error:
        return str(error)


def test_damaged_files_end_as_on_the_cpu(caplog):
    random, refused = np.random.default_rng(0), 0
    for trial in range(int(os.environ.get("FEEDLINE_TRIALS", 200))):
        options = {"subsampling": trial % 3, "restart_marker_blocks": (0, 0, 1, 30)[trial % 4]}
        data = bytearray(encode(photo(80, 104), quality=90, **options))
        place = random.integers(20, len(data))
        if trial % 5 < 3:
            data[place] = random.integers(256)
        else:  # bytes are lost, or wiped
            data[place : place + 40] = bytes(40 * (trial % 5 - 3))
        found = outcome(bytes(data), "gpu", caplog)
        assert found == outcome(bytes(data), "cpu", caplog), trial
        refused += isinstance(found, str)
    assert 20 < refused < 0.9 * trial


def test_coefficients_that_overflow_send_the_file_to_the_cpu(counts, caplog):
    data = bytearray(encode(photo(32, 32), quality=100))
    table = data.index(b"\xff\xdb") + 5
    data[table : table + 64] = b"\xff" * 64
    assert outcome(bytes(data), "gpu", caplog) == outcome(bytes(data), "cpu", caplog)
    assert counts["transform_blocks"] == counts["copy_region"] == 1


def test_bad_files_are_named_or_skipped(tmp_path):
    files = [encode(photo(120, 130, seed)) for seed in range(6)]
    files[2] = files[2][: len(files[2]) // 2]
    root = folder_of(tmp_path, files)

    def graph(device):
        return fn.resize(decoded(root, device), size=(20, 20))

    with pytest.raises(PipelineError, match=r"decoders\.image at .*cannot decode .*02\.jpg"):
        results(graph, "gpu", 3)
    assert_agree(graph, 3, runs=4, allowed=1, on_error="skip")


@pytest.mark.parametrize(
    "option", [{"reduced_scale": True}, {"cache_size": 1, "cache_type": "threshold"}]
)
def test_the_cpus_short_cuts_still_apply(tmp_path, option):
    root = folder_of(tmp_path, [encode(photo(side, side)) for side in (400, 40, 700)])

    def graph(device):
        return fn.resize(decoded(root, device, **option), size=(30, 30))

    assert_agree(graph, 3, runs=3, allowed=1)
