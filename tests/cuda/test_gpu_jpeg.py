import io

import cv2
import numpy as np
import pytest
from both import assert_agree, decoded, folder_of, results
from PIL import Image
from support import KIT_DATA, encode, photo, pipeline

from feedline import fn, types
from feedline._codecs.images.jpeg.seeking import store as seek_index
from feedline._core.errors import PipelineError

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
    assert counts["decode_segments"] >= 8


def test_marks_that_are_rows_apart(tmp_path, monkeypatch):
    monkeypatch.setattr(seek_index, "BUDGET", 800)
    options = [{}, {"restart_marker_rows": 1}, {"restart_marker_blocks": 7}]
    root = folder_of(tmp_path, [encode(photo(600, 90), subsampling=0, **o) for o in options])
    assert_agree(lambda device: decoded(root, device, **WINDOWS), 3, runs=8)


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


def test_only_the_windows_bytes_go_up_and_launches_are_for_the_batch(tmp_path, counts):
    root = folder_of(tmp_path, files := [encode(photo(640, 640, s), quality=95) for s in range(6)])
    pipe = pipeline(
        lambda: fn.crop(decoded(root, "gpu"), crop=(96, 96)),
        6,
        exec_async=False,
        exec_pipelined=False,
    )
    for _ in range(2):
        counts.clear()
        pipe.run()
        assert counts["host to device"] < sum(map(len, files)) / 8
        assert counts["device to host"] == 4
        assert counts["decode_segments"] == counts["convert_pixels"] == 1


def test_a_changed_file_is_not_read_with_its_old_index(tmp_path):
    root = folder_of(tmp_path, [encode(photo(300, 300, 1), quality=95)])
    pipe = pipeline(lambda: decoded(root, "gpu"), 1, exec_async=False, exec_pipelined=False)
    for seed in (1, 1, 2, 2, 2):
        (path := tmp_path / "a" / "00.jpg").write_bytes(encode(photo(300, 300, seed), quality=95))
        np.testing.assert_array_equal(pipe.run()[0].as_cpu().at(0), Image.open(path))


def test_a_suspect_file_is_logged_by_the_cpu_and_then_left_to_the_gpu(tmp_path, counts, caplog):
    clean = encode(photo(300, 300), quality=95)
    root = folder_of(tmp_path, [clean[:-2] + b"spare bytes" + clean[-2:]])
    pipe = pipeline(lambda: decoded(root, "gpu"), 1, exec_async=False, exec_pipelined=False)
    for _ in range(3):
        np.testing.assert_array_equal(pipe.run()[0].as_cpu().at(0), Image.open(io.BytesIO(clean)))
    assert counts["decode_segments"] == 2
    assert caplog.text.count("00.jpg is decoded, but suspect") == 1


def outcome(data, device):
    def graph(device):
        file = fn.external_source([[np.frombuffer(data, np.uint8)]])
        return fn.decoders.image(file, device="mixed" if device == "gpu" else "cpu")

    try:
        return results(graph, device, 1)[0].tobytes()
    except PipelineError as error:
        return str(error)


def test_damaged_files_end_as_on_the_cpu():
    random, refused = np.random.default_rng(0), 0
    for trial in range(150):
        data = bytearray(
            encode(photo(40, 56), subsampling=trial % 3, restart_marker_blocks=trial % 4)
        )
        for place in random.integers(20, len(data), 2):
            data[place] = random.integers(256)
        found = outcome(bytes(data), "gpu")
        assert found == outcome(bytes(data), "cpu")
        refused += isinstance(found, str)
    assert 10 < refused < 140


def test_coefficients_that_overflow_send_the_batch_to_the_cpu(counts):
    data = bytearray(encode(photo(32, 32), quality=100))
    table = data.index(b"\xff\xdb") + 5
    data[table : table + 64] = b"\xff" * 64
    assert outcome(bytes(data), "gpu") == outcome(bytes(data), "cpu")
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
