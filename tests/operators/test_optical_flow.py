"""`optical_flow`, on frames whose motion is known."""

import numpy as np
import pytest
from PIL import Image
from support import run

from feedline import PipelineError, fn, types


def texture(height, width):
    rng, total = np.random.default_rng(0), 0
    for cell in (4, 12, 40):
        coarse = rng.integers(0, 85, (height // cell + 2, width // cell + 2, 3), np.uint8)
        total += np.array(Image.fromarray(coarse).resize((width, height), Image.BILINEAR))
    return total


def panned(corners, height=120, width=160):
    """Return windows of one scene, which have these (x, y) corners."""
    scene = texture(height + 200, width + 200)
    return np.stack([scene[y : y + height, x : x + width] for x, y in corners])


def flow(*inputs, **arguments):
    return run(lambda *nodes: fn.optical_flow(*nodes, **arguments), *inputs, layout="FHWC")


def error(field, wanted):
    return np.median(np.linalg.norm(field - wanted, axis=-1))


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"output_grid": 1, "preset": 0.5},
        {"output_format": 2, "preset": 1},
        {"enable_temporal_hints": True, "image_type": types.BGR},
    ],
    ids=str,
)
@pytest.mark.filterwarnings("ignore:.*output_format")
def test_vectors_point_to_the_frame_before_in_whole_pixels(arguments):
    corners = np.array([(20, 20), (25, 17), (24, 21)])
    clips = [panned(corners), panned(corners[:2], 101, 203)]
    grid = arguments.get("output_grid", arguments.get("output_format", 4))
    for clip, fields in zip(clips, flow(clips, **arguments), strict=True):
        count, height, width, _ = clip.shape
        assert fields.shape == (count - 1, -(-height // grid), -(-width // grid), 2)
        assert fields.dtype == np.float32
        for field, step in zip(fields, np.diff(corners, axis=0), strict=False):
            assert error(field, step) < 0.3


def test_parts_of_a_frame_move_apart():
    clip = panned([(20, 20), (24, 20)])
    clip[:, 60:] = panned([(90, 90), (87, 92)])[:, 60:]
    ((field,),) = flow([clip[..., :1]], image_type=types.GRAY)
    assert error(field[:12], (4, 0)) < 0.3 and error(field[18:], (-3, 2)) < 0.3


def test_hints_find_a_motion_too_large_to_search_for():
    clip, hints = panned([(0, 0), (90, 0)], 64, 400), np.zeros((2, 8, 50, 2), np.float32)
    hints[1] = 88, 0
    ((hinted,),) = flow([clip], [hints], enable_external_hints=True, hint_grid=8)
    ((alone,),) = flow([clip])
    assert error(hinted[:, :70], (90, 0)) < 0.5 and error(alone[:, :70], (90, 0)) > 20


@pytest.mark.parametrize(("height", "width"), [(1, 1), (5, 900), (900, 9), (33, 47)])
def test_frames_of_any_size(height, width):
    (still,) = flow([panned([(0, 0)] * 2, height, width)], output_grid=1)
    assert still.shape == (1, height, width, 2) and np.abs(still).max() < 0.01


CLIP = np.zeros((2, 8, 8, 3), np.uint8)


@pytest.mark.parametrize(
    ("inputs", "arguments", "fault"),
    [
        ([CLIP[:1]], {}, "fewer than two frames"),
        ([CLIP.astype(np.float32)], {}, "uint8"),
        ([CLIP], {"image_type": types.GRAY}, "1 channels"),
        ([CLIP], {"output_grid": 3}, "one of 1, 2, 4, 8"),
        ([CLIP], {"preset": 2}, "from 0 to 1"),
        ([CLIP], {"enable_external_hints": True}, "second input"),
        ([CLIP, CLIP], {"enable_external_hints": True}, r"shape \(2, 2, 2, 2\)"),
    ],
)
def test_mistakes_name_the_users_line(inputs, arguments, fault):
    with pytest.raises(PipelineError, match=rf"test_optical_flow\.py.*{fault}"):
        flow(*([each] for each in inputs), **arguments)
