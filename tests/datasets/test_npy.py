"""`readers.numpy`, `decoders.numpy` and `io.file.read`."""

import io
import os
import sys

import numpy as np
import pytest
from support import assert_same, pipeline, run, samples

from feedline import fn, types

IN_STEP = {"exec_async": False, "exec_pipelined": False}


def saved(array, version=None):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, version)
    return file.getvalue()


def as_bytes(data):
    return np.frombuffer(data, np.uint8)


def write(folder, arrays):
    for number, array in enumerate(arrays):
        (folder / f"{number}.npy").write_bytes(array if isinstance(array, bytes) else saved(array))
    return {"file_root": str(folder)}


def storages(arrays):
    """Store four arrays in every order of axes and of bytes."""
    swapped = [array.astype(array.dtype.newbyteorder()) for array in arrays]
    return [arrays[0], arrays[1].copy("F"), swapped[2], swapped[3].copy("F")]


def random_arrays(shape, dtype):
    random = np.random.default_rng(0)
    shapes = [[extent + number * (extent > 0) for extent in shape] for number in range(4)]
    return [np.array(random.integers(0, 100, shape), dtype) for shape in shapes]


@pytest.mark.parametrize("dtype", ["?", "u1", "i2", "f2", "f4", "u8"])
@pytest.mark.parametrize("shape", [(), (5,), (0, 3), (2, 3, 4), (40, 41, 50)])
def test_every_storage_gives_the_same_arrays(tmp_path, shape, dtype):
    arrays = random_arrays(shape, dtype)
    options = write(tmp_path, storages(arrays))
    assert_same(run(lambda: fn.readers.numpy(**options), batch_size=4), arrays)
    files = [as_bytes(saved(array)) for array in storages(arrays)]
    assert_same(run(fn.decoders.numpy, files), arrays)


@pytest.mark.parametrize("policy", ["pad", "trim_to_shape"])
@pytest.mark.parametrize("shape", [(4, 5, 6), (30, 90, 80), (3, 6, 9000), (40000,)])
def test_regions_differ_by_sample(tmp_path, shape, policy):
    arrays, random = random_arrays(shape, "f4"), np.random.default_rng(1)
    options = write(tmp_path, storages(arrays)) | {"out_of_bounds_policy": policy, "fill_value": -1}
    for reach in (0.1, 0.3, 0.6, 1.5):
        starts = (random.uniform(-0.2, 1.1, (4, len(shape))) * shape).astype(int)
        extents = (random.uniform(0, reach, starts.shape) * shape).astype(int) + (reach < 1)
        wanted = []
        for array, start, extent in zip(arrays, starts, extents, strict=True):
            part = array[tuple(map(slice, start.clip(0), (start + extent).clip(0)))]
            if policy == "pad":
                place, padded = (-start).clip(0), np.full(extent, -1, np.float32)
                if part.size:
                    padded[tuple(map(slice, place, place + part.shape))] = part
                part = padded
            wanted.append(part)
        got = run(
            lambda start, extent: fn.readers.numpy(roi_start=start, roi_shape=extent, **options),
            starts,
            extents,
        )
        assert_same(got, wanted)


@pytest.mark.parametrize(
    "region",
    [
        {"rel_roi_start": [0.25, 0.3], "rel_roi_shape": [0.5, 0.45], "roi_axes": [2, 0]},
        {"roi_start": [1, 0, 2], "rel_roi_end": [0.9, 0.5, 0.75]},
        {"rel_roi_start": [0.5], "roi_end": [20], "roi_axes": [-1], "out_of_bounds_policy": "pad"},
        {"roi_end": [2, 2, 2]},
    ],
)
def test_regions_are_those_of_dali(tmp_path, region):
    dali = pytest.importorskip("nvidia.dali")
    arrays = random_arrays((7, 10, 9), "i4")
    options = write(tmp_path, [*arrays[:3], arrays[3].copy("F")]) | region
    theirs = dali.pipeline_def(lambda: dali.fn.readers.numpy(**options))
    (wanted,) = theirs(batch_size=4, num_threads=1, device_id=None).run()
    assert_same(run(lambda: fn.readers.numpy(**options), batch_size=4), samples(wanted))


@pytest.mark.parametrize("dtype", ["u1", "i2", "f4", "f8"])
@pytest.mark.parametrize("shape", [(2, 30, 90, 80), (3, 2, 6, 9000), (1, 1, 1, 300000)])
def test_windows_that_follow_the_reader(tmp_path, shape, dtype):
    arrays = random_arrays(shape, dtype)
    options = write(tmp_path, storages(arrays))
    size = [shape[1], shape[2] // 2 + 1, shape[3] // 3]

    def graph():
        def read():
            return fn.readers.numpy(**options)

        corner = dict.fromkeys(["crop_pos_x", "crop_pos_y", "crop_pos_z"], 0.0)
        shared, sticking_out = read(), {"start": [-1, 5], "shape": [3, 70], "axes": [0, 3]}
        return (
            fn.flip(fn.crop(fn.reshape(read(), layout="CDHW"), crop=size, **corner), vertical=1),
            fn.slice(read(), out_of_bounds_policy="pad", fill_values=7, **sticking_out),
            fn.reshape(read(), layout="CDHW")[:1, :, :, 7:-9] * np.float32(2),
            fn.transpose(shared[:, :, :, 1:30], perm=[3, 0, 2, 1]),
            shared[0, :, :, 20:40],
            fn.reshape(read(), shape=[-1])[5:99],
        )

    def padded(array):
        return np.pad(array, [(1, 2), (0, 0), (0, 0), (0, 0)], constant_values=7)[:3, ..., 5:75]

    references = [
        lambda array: array[:, : size[0], : size[1], : size[2]][:, :, ::-1, ::-1],
        padded,
        lambda array: array[:1, :, :, 7:-9] * np.float32(2),
        lambda array: array[..., 1:30].transpose(3, 0, 2, 1),
        lambda array: array[0, ..., 20:40],
        lambda array: array.ravel()[5:99],
    ]
    for got, reference in zip(run(graph, batch_size=4), references, strict=True):
        assert_same(got, list(map(reference, arrays)))


def test_large_arrays_of_many_axes(tmp_path):
    arrays = [np.arange(4**9, dtype="i4").reshape([4] * 9)] * 2
    assert_same(run(lambda: fn.readers.numpy(**write(tmp_path, arrays))), arrays)


@pytest.mark.skipif(sys.platform != "linux", reason="it reads Linux's count of bytes")
@pytest.mark.parametrize("layout", [None, "CDHW"])
def test_only_the_window_is_read(tmp_path, layout):
    def bytes_read():
        with open("/proc/self/io") as file:
            return int(file.readline().split()[1])

    def graph():
        volume = fn.readers.numpy(file_root=tmp_path)
        return (fn.reshape(volume, layout=layout) if layout else volume)[:, 9:25, 9:25, 9:25]

    np.lib.format.open_memmap(tmp_path / "a.npy", "w+", np.float32, (1, 256, 256, 256))
    pipe = pipeline(graph, 1, **IN_STEP)
    pipe.run()  # which loads the kernels
    before = bytes_read()
    pipe.run()
    assert bytes_read() - before < 1 << 19


CHANGES = {
    "shrinks": lambda path: os.truncate(path, 200),
    "loses its end": lambda path: os.truncate(path, path.stat().st_size - 1),
    "goes": lambda path: path.unlink(),
    "gets another shape": lambda path: np.save(path, np.ones((400, 100))),
}


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("on_error", ["raise", "skip"])
def test_a_file_that_changes_once_its_header_is_read(tmp_path, change, on_error):
    options = write(tmp_path, [np.zeros((100, 400))] * 2)

    def start_after_the_change():
        if (tmp_path / "1.npy").exists():
            CHANGES[change](tmp_path / "1.npy")
        return np.int32([1])

    def graph():
        array = fn.readers.numpy(**options)
        return fn.slice(array, start=fn.python_function(function=start_after_the_change), axes=[1])

    if on_error == "skip":
        got = run(graph, on_error="skip", **IN_STEP)
        assert_same(got, [np.zeros((100, 399))] * 2)
    else:
        with pytest.raises(RuntimeError, match=r"(?s)test_npy\.py.*1\.npy: the file has gone"):
            run(graph, **IN_STEP)


def test_a_region_outside_names_its_file(tmp_path):
    options = write(tmp_path, [np.zeros(9), np.zeros(3)])
    with pytest.raises(RuntimeError, match=r"does not fit in .*1\.npy"):
        run(lambda: fn.readers.numpy(roi_shape=[5], **options))


def test_files_by_folder_and_by_list(tmp_path):
    (tmp_path / "a b").mkdir()
    for number, name in enumerate(["z_x.npy", "a b/a_x.npy", "a_y.npy"]):
        np.save(tmp_path / name, number)
    (tmp_path / "list").write_bytes(b"\xef\xbb\xbfa b/a_x.npy\r\n\r\na_y.npy \r\n")
    assert run(lambda: fn.readers.numpy(file_root=tmp_path, file_filter="*_x.npy")) == [0, 1]
    assert run(lambda: fn.readers.numpy(file_list=tmp_path / "list")) == [1, 2]
    with pytest.raises(RuntimeError, match="no files"):
        run(lambda: fn.readers.numpy(file_root=tmp_path, file_filter="*.npz"))


GOOD = saved(np.arange(4))
DAMAGED = {
    "pickled": saved(np.array([{}])),
    "type '<c16'": saved(np.zeros(4, "<c16")),
    r"type \[\('a'": saved(np.zeros(4, [("a", "i4")])),
    "cut short, at": GOOD[:-1],
    "cut short, at 80128": saved(np.zeros(20000))[:80128],
    "its 8000000128": saved(np.zeros(1)).replace(b"(1,), }" + b" " * 9, b"(1000000000,), }"),
    "header is cut short": GOOD[:40],
    "header is damaged": GOOD.replace(b"(4,)", b"(-4)"),
    "impossible": GOOD.replace(b"(4,), }" + b" " * 30, b"(0," + b"9" * 31 + b"),}"),
    "not a .npy": b"PK" + GOOD,
    "empty": b"",
    "2 axes": saved(np.zeros((2, 2), int)),
    "float64": saved(np.zeros(4)),
}


@pytest.mark.parametrize("cause", DAMAGED)
def test_a_bad_file_is_named_or_skipped(tmp_path, cause):
    options = write(tmp_path, [GOOD, DAMAGED[cause], GOOD, GOOD])
    for graph in (
        lambda: fn.readers.numpy(**options),
        lambda: fn.decoders.numpy(fn.readers.file(file_filters="*.npy", **options)[0]),
    ):
        with pytest.raises(RuntimeError, match=rf"1\.npy: .*{cause}"):
            run(graph, batch_size=4)
        assert_same(run(graph, batch_size=4, on_error="skip"), [np.arange(4)] * 4)


def test_the_decoder_converts_mixed_types_and_versions():
    arrays = [np.array([1.5, 300], ">f4"), np.array([-4, 7, 8]), np.array([9], "u1")]
    files = [as_bytes(saved(array, (n + 1, 0)) + bytes(n)) for n, array in enumerate(arrays)]
    got = run(lambda x: fn.decoders.numpy(x, dtype=types.UINT8), files)
    assert_same(got, [np.uint8([2, 255]), np.uint8([0, 7, 8]), np.uint8([9])])


def test_files_named_by_the_graph(tmp_path):
    contents = {"é": b"abc", "empty": b"", "large": bytes(range(256)) * 999}
    for name, data in contents.items():
        (tmp_path / name).write_bytes(data)
    names = [as_bytes(bytes(tmp_path / name) + b"\0") for name in contents]
    wanted = list(map(as_bytes, contents.values()))
    assert_same(run(fn.io.file.read, names), wanted)
    names[1] = as_bytes(bytes(tmp_path / "absent"))
    with pytest.raises(RuntimeError, match="absent"):
        run(fn.io.file.read, names)
    got = run(fn.io.file.read, names, on_error="skip")
    assert_same(got[::2], wanted[::2])
    assert len(got[1])


def test_a_file_with_a_constant_name_is_read_anew(tmp_path):
    name = as_bytes(bytes(tmp_path / "a"))
    pipe = pipeline(
        lambda: fn.io.file.read(types.Constant(name)), exec_async=False, exec_pipelined=False
    )
    for data in (b"first", b"second"):
        (tmp_path / "a").write_bytes(data)
        assert samples(pipe.run()[0])[0].tobytes() == data
