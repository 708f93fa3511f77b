"""`experimental.readers.fits`."""

import numpy as np
import pytest
from support import assert_same, run

from feedline import fn, types

fits = pytest.importorskip("astropy.io.fits")

VALUES = np.arange(24).reshape(4, 6) * 5


def write(path, *units):
    fits.HDUList([fits.PrimaryHDU(), *units]).writeto(path)
    return str(path)


@pytest.mark.parametrize("dtype", ["u1", "i1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8"])
def test_images_keep_their_types(tmp_path, dtype):
    images = [VALUES.astype(dtype), VALUES[1:, 2:].astype(dtype)]
    write(tmp_path / "a.fits", fits.ImageHDU(images[0]))
    write(tmp_path / "b.fits.gz", fits.ImageHDU(images[1]))
    got = run(lambda: fn.experimental.readers.fits(file_root=tmp_path, file_filter="*.fits*"))
    assert_same(got, images)


def test_compressed_and_scaled_units_are_converted(tmp_path):
    scaled = fits.ImageHDU(VALUES.astype(np.int16))
    scaled.header["BSCALE"], scaled.header["BZERO"] = 0.5, 3
    path = write(tmp_path / "a.fits", scaled, fits.CompImageHDU(VALUES.astype(np.int32) * 3))
    options = {"hdu_indices": [3, 2], "dtypes": [types.UINT8, types.FLOAT]}
    first, second = run(lambda: tuple(fn.experimental.readers.fits(files=path, **options)))
    assert_same(first, [(VALUES * 3).clip(0, 255).astype(np.uint8)] * 2)
    assert_same(second, [np.float32(VALUES / 2 + 3)] * 2)


@pytest.mark.filterwarnings("ignore::astropy.utils.exceptions.AstropyWarning")
@pytest.mark.parametrize("size", [0, 100, 2880, 5800])
def test_a_short_file_is_named_or_skipped(tmp_path, size):
    for name in "abcd":
        write(tmp_path / f"{name}.fits", fits.ImageHDU(VALUES))
    (tmp_path / "b.fits").write_bytes((tmp_path / "a.fits").read_bytes()[:size])

    def graph():
        return fn.experimental.readers.fits(file_root=tmp_path)

    with pytest.raises(RuntimeError, match=r"cannot read .*b\.fits"):
        run(graph)
    assert_same(run(graph, on_error="skip"), [VALUES] * 2)


@pytest.mark.parametrize(("index", "cause"), [(0, "from 1 up"), (1, "no image"), (2, "no HDU 2")])
def test_a_unit_without_an_image(tmp_path, index, cause):
    path = write(tmp_path / "a.fits")
    with pytest.raises(RuntimeError, match=cause):
        run(lambda: fn.experimental.readers.fits(files=path, hdu_indices=index))
