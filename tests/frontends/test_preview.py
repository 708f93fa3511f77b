"""Previews: the pixels on the sheet, and the captions that are sent to it."""

import numpy as np
import pytest
from PIL import Image
from support import encode, photo, pipeline

from feedline import PipelineError, fn, types
from feedline._frontends.preview import outputs as preview

MARGIN, SIDE = 10, 224
PICTURE = photo(SIDE, SIDE) // 2 + 40  # stretching it would show
MEAN, STD = np.float32([120, 110, 100]), np.float32([60, 50, 40])


def given(sample, layout=None):
    return fn.external_source([[np.asarray(sample)] * 2], cycle=True, layout=layout)


def tile(sheet, number=0, width=SIDE, height=SIDE):
    left = MARGIN + number * (width + 2)
    return np.asarray(sheet)[MARGIN : MARGIN + height, left : left + width].astype(int)


@pytest.fixture
def captions(monkeypatch):
    lines, draw = [], preview.sheet_of

    def sheet_of(cells, *more):
        lines[:] = [cell.lines for cell in cells]
        return draw(cells, *more)

    monkeypatch.setattr(preview, "sheet_of", sheet_of)
    return lines


def normalized(image, **options):
    return fn.crop_mirror_normalize(image, mean=MEAN.tolist(), std=STD.tolist(), **options)


@pytest.mark.parametrize(
    "graph",
    [
        lambda image: image,
        normalized,
        lambda image: normalized(image, dtype=types.FLOAT16, output_layout="HWC", pad_output=True),
        lambda image: normalized(image, dtype=types.INT8, scale=50, shift=3),
        lambda image: fn.transpose(normalized(image), perm=[2, 0, 1]),
        lambda image: fn.reshape(normalized(image), shape=[3, SIDE, SIDE], layout=""),
        lambda image: fn.crop_mirror_normalize(image / 255, mean=[0.5], std=[0.25]),
        lambda image: (image / 255 - MEAN / 255) / (STD / 255),
        lambda image: 1 - image * (2 / 255),
        lambda image: fn.normalize(image, mean=100, stddev=30),
        lambda image: fn.color_space_conversion(image, image_type=types.RGB, output_type=types.BGR),
    ],
)
def test_normalization_and_layouts_are_undone(graph):
    sheet = pipeline(lambda: graph(given(PICTURE, "HWC"))).preview()
    assert np.abs(tile(sheet) - PICTURE).max() <= 1


def test_ycbcr_is_converted_from_the_studio_range():
    spaces = {"image_type": types.RGB, "output_type": types.YCbCr}
    sheet = pipeline(lambda: fn.color_space_conversion(given(PICTURE, "HWC"), **spaces)).preview()
    assert np.abs(tile(sheet) - PICTURE).max() <= 4  # it is rounded three times


def test_augmentations_stay_and_unknown_statistics_are_stretched():
    darkened = pipeline(lambda: normalized(given(PICTURE, "HWC") * 0.5)).preview()
    assert np.abs(tile(darkened) - PICTURE / 2).max() <= 1
    measured = pipeline(lambda: fn.normalize(given(PICTURE, "HWC"))).preview()
    stretched = (PICTURE - PICTURE.min()) / np.ptp(PICTURE) * 255
    assert np.abs(tile(measured) - stretched).max() <= 1


def test_frames_masks_and_values_that_are_not_finite():
    clip = np.stack([PICTURE, PICTURE[::-1]]).astype(np.float32)
    clip[1, 5, 7] = np.nan
    mask = np.uint8(PICTURE[..., 0] > 100)
    sheet = pipeline(lambda: (given(clip.transpose(3, 0, 1, 2), "CFHW"), given(mask))).preview()
    clip[1, 5, 7] = 255, 0, 255
    np.testing.assert_array_equal([tile(sheet, 0), tile(sheet, 1)], clip)
    np.testing.assert_array_equal(tile(sheet, 2)[..., 1], mask * 255)


@pytest.mark.parametrize(
    ("boxes", "options"),
    [
        (lambda: given(np.float32([[0.25, 0.5, 0.75, 0.875], [0, 0, 0, 0]])), {}),
        (lambda: given(np.float32([[28, 56, 84, 98]])), {}),
        (lambda: fn.bb_flip(given(np.float32([[0.25, 0.5, 0.5, 0.375]]))), {}),
        (lambda: given(np.float32([[0.5, 0.6875, 0.5, 0.375]])), {"box_layout": "uvWH"}),
    ],
)
def test_boxes(boxes, options):
    black = np.zeros((SIDE // 2, SIDE // 2, 3), np.uint8)
    drawn = tile(pipeline(lambda: (given(black), boxes())).preview(**options)).any(axis=2)
    wanted = np.zeros_like(drawn)
    wanted[112:196, 56:168] = True
    wanted[114:194, 58:166] = False
    np.testing.assert_array_equal(drawn, wanted)


def test_only_matched_anchors_are_drawn(captions):
    def graph():
        boxes, labels = given(np.float32([[0.5, 0.5, 1, 1]])), given(np.int32([3]))
        anchors = [0, 0, 0.4, 0.4, 0.45, 0.45, 1, 1]
        return given(0 * PICTURE), *fn.box_encoder(boxes, labels, anchors=anchors)

    rows, columns = tile(pipeline(graph).preview()).any(axis=2).nonzero()
    assert (rows.min(), columns.min(), rows.max(), columns.max()) == (112, 112, 223, 223)
    assert captions == [[], []]


def test_a_tone_is_a_line_at_its_frequency_and_a_waveform_has_its_envelope():
    tone = np.sin(np.arange(8000) * 2 * np.pi / 8).astype(np.float32)  # a quarter of the way up
    for layout in ("ft", "tf"):
        sheet = pipeline(lambda layout=layout: fn.spectrogram(given(tone), layout=layout)).preview()
        assert abs(tile(sheet, 0, 448, 128).sum(axis=(1, 2)).argmax() - 96) <= 1
    sheet = pipeline(lambda: given(tone * np.float32([1, 0.5]).repeat(4000))).preview()
    heights = tile(sheet, 0, 448, 128).any(axis=2).sum(axis=0)
    assert (heights[100], heights[350]) == (128, 65)


def test_captions_and_the_saved_file(tmp_path, captions):
    for name in ("cat/a.jpg", "dog/b.jpg"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_bytes(encode(photo(30, 40)))

    def graph():
        jpeg, label = fn.readers.file(file_root=str(tmp_path))
        return fn.decoders.image(jpeg), label, fn.one_hot(label, num_classes=20), jpeg[:12]

    sheet = pipeline(graph).preview(tmp_path / "out.png", class_names=["cat", "dog"], columns=1)
    assert captions == [
        ["cat | 0 (1) | uint8 [12]", "a.jpg"],
        ["dog | 1 (1) | uint8 [12]", "b.jpg"],
    ]
    legend = 4 * 15 + MARGIN
    assert sheet.height == 2 * (168 + 30) + 3 * MARGIN + legend and sheet.width < 2 * SIDE
    assert sheet._repr_png_().startswith(b"\x89PNG")
    with Image.open(tmp_path / "out.png") as saved:
        np.testing.assert_array_equal(saved, sheet)


def test_the_previewed_batch_is_the_next_one(captions):
    pipe = pipeline(lambda: fn.external_source(iter(np.arange(6).reshape(3, 2))))
    for first in (0, 2, 4):
        pipe.preview(), pipe.preview()
        assert captions == [[str(first)], [str(first + 1)]]
        assert pipe.run()[0].as_array().tolist() == [first, first + 1]
    with pytest.raises(PipelineError, match="epoch is over"):
        pipe.preview()


def test_an_error_is_left_for_the_run_too():
    pipe = pipeline(lambda: fn.external_source(lambda step: np.int32([6 // step] * 2)))
    for call in (pipe.preview, pipe.run):
        with pytest.raises(ZeroDivisionError):
            call()


def test_empty_samples_and_bad_options():
    pipe = pipeline(lambda: (given(PICTURE[:0], "HWC"), given(np.zeros((0, 4), np.float32))))
    assert pipe.preview().width == 2 * SIDE + 3 * MARGIN
    with pytest.raises(PipelineError, match="box_layout"):
        pipe.preview(box_layout="ltrb")
    with pytest.raises(PipelineError, match="positive"):
        pipe.preview(samples=0)


def test_the_legend_has_each_outputs_range_as_the_model_gets_it(monkeypatch):
    monkeypatch.setattr(preview, "sheet_of", lambda _cells, _columns, legend: legend)
    picture = np.uint8([[[0], [200]]])
    legend = pipeline(
        lambda: (
            fn.crop_mirror_normalize(given(picture, "HWC"), mean=100, std=50),
            given(np.float32([3, np.nan, 7])),
        )
    ).preview()
    assert legend == [
        "Output 0: float32 CHW [1, 1, 2], from -2 to 2",
        "Output 1: float32 [3], from 3 to 7, and 2 not finite",
    ]


@pytest.mark.parametrize("scale", [1, SIDE], ids=["fractions", "pixels"])
def test_visible_keypoints_are_drawn_on_the_picture(scale):
    points = np.float32([[[0.25, 0.5, 2], [0.75, 0.5, 0]]]) * np.float32([scale, scale, 1])
    black = np.zeros((SIDE, SIDE, 3), np.uint8)
    options = {"horizontal": 0} | (
        {"input_shape": [SIDE, SIDE], "normalized": False} if scale > 1 else {}
    )
    pipe = pipeline(lambda: (given(black, "HWC"), fn.keypoint_flip(given(points), **options)))
    rows, columns = tile(pipe.preview()).any(axis=2).nonzero()
    assert abs(rows.mean() - SIDE / 2) < 1 and abs(columns.mean() - SIDE / 4) < 1


def test_strings_and_padded_text_are_written_out(captions):
    padded = np.frombuffer("un chat noir à l'ombre".encode().ljust(77, b"\0"), np.uint8)
    strings = [["a dog " * 99] * 2]
    pipeline(
        lambda: (given(PICTURE), given(padded), fn.external_source(strings), given(3))
    ).preview()
    first, *long, label = captions[0]
    assert (first, label) == ("un chat noir à l'ombre", "3")
    assert len(long) == 3 and long[0].startswith("a dog a") and long[2].endswith("...")
