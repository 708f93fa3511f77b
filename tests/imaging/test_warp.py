"""Warps and pastes, against SciPy, OpenCV, DALI and the unplanned pipeline."""

import cv2
import numpy as np
import pytest
from scipy import ndimage
from support import assert_same, encode, photo, run

from feedline import fn, types

NN, LINEAR, CUBIC = types.INTERP_NN, types.INTERP_LINEAR, types.INTERP_CUBIC
SIZES = [(23, 37), (1, 19), (18, 1), (1, 1), (9, 300)]


def noise(*shape, dtype="uint8", seed=0):
    return (np.random.default_rng([seed, *shape]).random(shape) * 255).astype(dtype)


def floats(values):
    return list(np.asarray(values, np.float32))


def sampled(image, places, order, fill):
    """Read an image at places in the order of its axes, with pixel centres at halves."""
    mode = "nearest" if fill is None else "grid-constant"
    planes = np.moveaxis(image, -1, 0).astype(np.float64)
    read = [
        ndimage.map_coordinates(plane, places - 0.5, order=order, mode=mode, cval=fill or 0)
        for plane in planes
    ]
    return np.stack(read, axis=-1)


def affine_places(matrix, size):
    centres = np.indices(size)[::-1] + 0.5
    return np.tensordot(matrix, [*centres, np.ones(size)], 1)[::-1]


def assert_near(got, wanted, tolerance, outliers=0.0):
    assert [one.shape for one in got] == [one.shape for one in wanted]
    errors = np.abs(np.concatenate(got, None, dtype=float) - np.concatenate(wanted, None))
    assert (~(errors <= tolerance)).mean() <= outliers


@pytest.mark.parametrize("fill", [None, 40])
@pytest.mark.parametrize("interp", [NN, LINEAR])
@pytest.mark.parametrize(
    ("dtype", "channels"),
    [*(("uint8", count) for count in (1, 2, 3, 4, 6)), ("float32", 3), ("float32", 5)],
)
def test_warp_affine_matches_scipy(dtype, channels, interp, fill):
    images = [noise(*size, channels, dtype=dtype) for size in SIZES]
    matrices = floats(np.eye(2, 3) + np.random.default_rng(1).normal(0, [0.3, 0.3, 2], (5, 2, 3)))
    options = {"interp_type": interp, "fill_value": fill, "size": [21, 270]}
    got = run(lambda x, m: fn.warp_affine(x, m, **options), images, matrices)
    wanted = [
        sampled(image, affine_places(matrix, (21, 270)), int(interp), fill)
        for image, matrix in zip(images, matrices, strict=True)
    ]
    assert got[0].dtype == dtype
    assert_near(got, wanted, 0.52 if dtype == "uint8" else 0.02, 1e-3 * (interp == NN))


@pytest.mark.parametrize("interp", [NN, LINEAR])
def test_volumes_warp_forwards(interp):
    volume = noise(7, 9, 20, 2, dtype="float32")
    matrix = np.float32(np.eye(3, 4) + np.random.default_rng(2).normal(0, 0.2, (3, 4)))
    options = {"interp_type": interp, "fill_value": 3, "inverse_map": False}
    got = run(lambda x: fn.warp_affine(x, matrix=matrix, **options), [volume], layout="DHWC")
    inverse = np.linalg.inv(np.vstack([matrix, [0, 0, 0, 1]]))[:3]
    assert_near(got, [sampled(volume, affine_places(inverse, (7, 9, 20)), int(interp), 3)], 0.02)


@pytest.mark.parametrize("interp", [NN, LINEAR])
def test_right_angles_are_exact(interp):
    images, turns = [noise(*size, 3) for size in SIZES], [1, 2, 3, -1, 4]
    got = run(
        lambda x, a: fn.rotate(x, angle=a, interp_type=interp),
        images,
        floats(np.multiply(turns, 90)),
    )
    assert_same(got, list(map(np.rot90, images, turns)))


def test_nearest_keeps_every_bit_of_a_label():
    labels = [np.random.default_rng(0).integers(0, 1 << 62, (5, 8, 1))]
    assert_same(
        run(lambda x: fn.rotate(x, angle=90, interp_type=NN), labels), [np.rot90(labels[0])]
    )


def test_frames_turn_by_their_own_angles_on_one_canvas():
    clip = noise(3, 6, 10, 3)
    (got,) = run(
        lambda x, a: fn.rotate(x, angle=fn.per_frame(a), fill_value=0),
        [clip],
        floats([[0, 90, 180]]),
        layout="FHWC",
    )
    wanted = np.zeros((3, 10, 10, 3), np.uint8)
    wanted[0, 2:8], wanted[1, :, 2:8], wanted[2, 2:8] = map(np.rot90, clip, range(3))
    assert_same([got], [wanted])


def test_canvases_have_dalis_sizes():
    dali = pytest.importorskip("nvidia.dali")
    sizes = np.random.default_rng(3).integers(1, 40, (48, 2))
    images, angles = [noise(*size, 1) for size in sizes], floats(np.arange(-24, 24) * 15)

    @dali.pipeline_def(batch_size=48, num_threads=1, device_id=None, prefetch_queue_depth=1)
    def theirs():
        image, angle = (dali.fn.external_source([data]) for data in (images, angles))
        return dali.fn.rotate(image, angle=angle, fill_value=9)

    wanted = [np.array(sample) for sample in theirs().run()[0]]
    assert_near(run(lambda x, a: fn.rotate(x, angle=a, fill_value=9), images, angles), wanted, 1)


HOMOGRAPHY = np.float32([[1.21, 0.33, -14.3], [-0.24, 1.43, -7.7], [0.003, -0.002, 1]])


@pytest.mark.parametrize("interp", [NN, LINEAR, CUBIC])
@pytest.mark.parametrize("border", ["constant", "replicate", "reflect", "reflect_101", "wrap"])
def test_perspective_matches_opencv(border, interp):
    image, fill = photo(30, 41), [5, 90, 200]
    options = {"border_mode": border, "interp_type": interp, "fill_value": fill, "size": [60, 70]}
    got = run(
        lambda x: fn.experimental.warp_perspective(
            x, matrix=HOMOGRAPHY, pixel_origin="center", **options
        ),
        [np.ascontiguousarray(image.transpose(2, 0, 1))],
        layout="CHW",
    )
    # OpenCV's own cubic warp strays from its repeating borders, so it gets a padded image.
    mode = getattr(cv2, f"BORDER_{border.upper()}")
    padded = cv2.copyMakeBorder(image, *[150] * 4, mode, value=fill)
    matrix = [[1, 0, 150], [0, 1, 150], [0, 0, 1]] @ HOMOGRAPHY
    wanted = cv2.warpPerspective(padded, matrix, (70, 60), flags=int(interp) | cv2.WARP_INVERSE_MAP)
    # OpenCV may round places to a 32nd of a pixel.
    assert_near([got[0].transpose(1, 2, 0)], [wanted], 4 * (interp != NN), 0.003)


@pytest.mark.parametrize(("origin", "shift"), [("corner", 0), ("center", 0.5)])
def test_remap_reads_where_the_maps_say(origin, shift):
    images = [noise(20, 30, 3)] * 3
    maps = [noise(2, *size, dtype="float32") / 7 - 3 for size in [(9, 40), (1, 5), (6, 1)]]
    mapy, mapx = zip(*maps, strict=True)
    got = run(lambda *a: fn.experimental.remap(*a, pixel_origin=origin), images, mapx, mapy)
    assert_near(got, [sampled(images[0], places + shift, 1, 0) for places in maps], 0.52)


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
@pytest.mark.parametrize("interp", [NN, LINEAR, CUBIC])
def test_wild_places_show_the_fill(interp, dtype):
    wild = [np.float32([[np.nan, np.inf, -np.inf, 3e38, -3e38, 2**31]])]
    images = [np.full((4, 4, 3), 255 if dtype == "uint8" else np.nan, dtype)]
    got = run(lambda *a: fn.experimental.remap(*a, interp=interp), images, wild, wild)
    assert_same(got, [np.zeros((1, 6, 3), dtype)])


def test_water_and_sphere_follow_their_formulas_unless_masked():
    image = noise(21, 28, 3)
    y, x = np.indices((21, 28))
    waves = np.array([y + 3 * np.cos(0.25 * x), x + 2 * np.sin(0.5 * y + 1)])
    offsets = np.array([y - 10, x - 13.5])
    bulge = offsets * np.hypot(*offsets) / 14 + np.reshape([10.5, 14], (2, 1, 1))

    def graph(image, mask):
        options = {"mask": mask, "interp_type": LINEAR, "fill_value": 7}
        wave = {"ampl_x": 2, "ampl_y": 3, "freq_x": 0.5, "freq_y": 0.25, "phase_x": 1}
        return fn.water(image, **wave, **options), fn.sphere(image, **options)

    for got, places in zip(run(graph, [image] * 2, np.int32([1, 0])), (waves, bulge), strict=True):
        assert_near(got[:1], [sampled(image, places, 1, 7)], 0.52)
        assert_same(got[1:], [image])


def test_jitter_moves_each_pixel_a_little():
    ruler = np.dstack(np.indices((60, 60), np.uint8))
    first, second, masked = run(
        lambda x, m: fn.jitter(x, nDegree=5, mask=m), [ruler] * 3, np.int32([1, 1, 0])
    )
    moves = (first.astype(int) - ruler)[2:-2, 2:-2].reshape(-1, 2)
    pairs, counts = np.unique(moves, axis=0, return_counts=True)
    assert pairs.tolist() == [[y, x] for y in range(-2, 3) for x in range(-2, 3)]
    assert counts.max() < 2 * counts.min()
    assert (first != second).any()
    assert_same([masked], [ruler])


def test_grid_mask_hides_whole_squares():
    image = noise(200, 310, 3) | 1
    y, x = np.indices((200, 310, 1))[:2]
    hidden = ((x - 3) % 10 < 4) & ((y + 2) % 10 < 4)
    got = run(lambda x: fn.grid_mask(x, tile=10, ratio=0.4, shift_x=3, shift_y=-2), [image])
    assert_same(got, [image * ~hidden])


def test_paste_places_the_image():
    image, wanted = noise(10, 20, 3), np.full((16, 30, 3), [1, 2, 3], np.uint8)
    wanted[6:, 2:22] = image
    options = {"ratio": 1.5, "min_canvas_size": 16, "paste_x": 0.25, "paste_y": 1}
    assert_same(run(lambda x: fn.paste(x, fill_value=[1, 2, 3], **options), [image]), [wanted])


def test_multi_paste_layers_regions_frame_by_frame():
    clips = [noise(2, 6, 7, 3), noise(2, 9, 5, 3), noise(2, 1, 1, 3)]
    ids = [np.int32([1, 0]), np.int32([1]), np.int32([])]
    corners = [np.int32([[0, 0], [3, 2]]), np.int32([[1, 4]]), np.zeros((0, 2), np.int32)]
    got = run(
        lambda x, i, c: fn.multi_paste(x, in_ids=i, out_anchors=c, output_size=[10, 9]),
        clips,
        ids,
        corners,
        layout="FHWC",
    )
    wanted = np.zeros((3, 2, 10, 9, 3), np.uint8)
    wanted[0, :, :9, :5] = wanted[1, :, 1:, 4:] = clips[1]
    wanted[0, :, 3:9, 2:] = clips[0]
    assert_same(got, list(wanted))


@pytest.mark.parametrize("second", [[0, 50], [0, 20]], ids=["tiling", "overlapping"])
def test_multi_paste_blacks_out_only_what_no_region_covers(second):
    """In both cases the regions' areas add up to the canvas's."""
    halves, corners = [noise(120, 50, 3) | 1, noise(120, 50, 3) | 2], np.int32([[0, 0], second])
    got = run(
        lambda a, b, at: fn.multi_paste(a, b, out_anchors=at, output_size=[120, 100]),
        *([each] for each in (*halves, corners)),
    )
    wanted = np.zeros((120, 100, 3), np.uint8)
    wanted[:, :50], wanted[:, second[1] : second[1] + 50] = halves
    assert_same(got, [wanted])


def perspective(x, matrix=HOMOGRAPHY, **options):
    return fn.experimental.warp_perspective(x, matrix=matrix, **options)


WARPS = {
    "rotate": lambda x: fn.rotate(x, angle=fn.random.uniform(range=(-180, 180)), fill_value=9),
    "nearest": lambda x: fn.rotate(x, angle=fn.random.uniform(range=(-40, 40)), interp_type=NN),
    "cubic": lambda x: fn.warp_affine(x, matrix=HOMOGRAPHY[:2], interp_type=CUBIC),
    "far_away": lambda x: fn.warp_affine(x, matrix=[1, 0, 900, 0, 1, -900]),
    "reflect": lambda x: perspective(x, border_mode="reflect"),
    "horizon": lambda x: perspective(x, [1, 0, -30, 0, 1, -30, 0.02, 0.02, -1]),
    "water": lambda x: fn.water(x, interp_type=LINEAR),
    "sphere": fn.sphere,
    "jitter": lambda x: fn.jitter(x, nDegree=7, interp_type=LINEAR),
    "grid_mask": lambda x: fn.grid_mask(x, tile=9, angle=0.4),
    "paste": lambda x: fn.rotate(fn.paste(x, ratio=1.3, fill_value=77), angle=20),
    "multi_paste": lambda x: fn.multi_paste(x, fn.flip(x), output_size=[700, 800]),
}


@pytest.mark.parametrize("sizes", [[(64, 90), (75, 50), (48, 48)] * 2, [(600, 700)]])
@pytest.mark.parametrize("name", WARPS)
def test_windows_and_bands_change_nothing(name, sizes):
    files = [np.frombuffer(encode(photo(*size)), np.uint8) for size in sizes]

    def graph(file):
        image = WARPS[name](fn.decoders.image(file))
        x, y = (fn.random.uniform(range=(0, 1)) for _ in "xy")
        window = {"crop": [0.7 * sizes[-1][0], 21 * 12 ** (len(sizes) == 1)]}
        return fn.crop_mirror_normalize(image, crop_pos_x=x, crop_pos_y=y, mirror=1, **window)

    assert_same(run(graph, files, num_threads=4), run(graph, files, optimize=False, num_threads=1))


def test_empty_images_stay_empty():
    images = [np.zeros((0, 5, 3), np.uint8), noise(4, 4, 3)]
    for warp in (fn.water, fn.sphere, fn.jitter, fn.grid_mask, lambda x: fn.rotate(x, angle=90)):
        assert [sample.size for sample in run(warp, images)] == [0, 48]
        assert run(warp, images[:1])[0].size == 0
    with pytest.raises(RuntimeError, match="sample 0 of the batch has no pixels"):
        run(lambda x: fn.rotate(x, angle=3, size=[2, 2]), images)


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (fn.warp_affine, "needs a `matrix`"),
        (lambda x: fn.warp_affine(x, matrix=[1, 0, 0, 1]), "takes 6 numbers"),
        (lambda x: fn.warp_affine(x, matrix=[0.5] * 12), "a 2 x 3 matrix"),
        (lambda x: fn.warp_affine(x, matrix=[np.nan] * 6), "must be finite"),
        (lambda x: fn.warp_affine(x, matrix=[1] * 6, inverse_map=False), "needs an inverse"),
        (lambda x: fn.rotate(x, angle=np.inf), "must be finite"),
        (lambda x: fn.rotate(x, angle=1, size=[0, 4]), "2 positive extents"),
        (lambda x: fn.rotate(x, angle=1, interp_type=types.INTERP_LANCZOS3), "INTERP_LANCZOS3"),
        (lambda x: fn.rotate(x, angle=1, dtype=types.INT64), "uint8 to int64"),
        (lambda x: perspective(x, fill_value=[1, 2]), "2 values, for 3 channels"),
        (lambda x: fn.experimental.remap(x, x, x), "one float32 for each pixel"),
        (lambda x: fn.grid_mask(x, tile=0), "`tile` must be positive"),
        (lambda x: fn.paste(x, ratio=0.5, fill_value=0), "`ratio` must be from 1"),
        (lambda x: fn.paste(x, ratio=2, fill_value=[1, 2], n_channels=2), "3 channels, not 2"),
        (lambda x: fn.multi_paste(x, in_ids=[1]), "integers from 0 to 0"),
        (lambda x: fn.multi_paste(x, output_size=[3, 9]), "does not fit in output 0"),
        (lambda x: fn.multi_paste(x, shapes=[5, 1]), "does not fit in a source"),
        (lambda x: fn.multi_paste(x, x, shapes=[1, 1]), "each of 2 regions"),
    ],
)
def test_bad_arguments_are_named(graph, message):
    with pytest.raises(RuntimeError, match=message):
        run(graph, [noise(4, 4, 3)])
