"""Draws the reference's pictures: a generated scene, before and after each operator's example."""

import numpy as np
from generating import ROOT
from generating.examples import ON_PICTURES
from PIL import Image, ImageDraw

from feedline import fn, pipeline_def, types

WIDTH, HEIGHT, GAP = 224, 160, 16
FINENESS = 4  # it is drawn larger, for smooth edges


def scene():
    """A house under the sun: it has colours, fine detail, and no symmetry."""
    sky = np.linspace((90, 140, 200), (200, 215, 225), HEIGHT * FINENESS).astype(np.uint8)
    picture = Image.fromarray(sky[:, None].repeat(WIDTH * FINENESS, axis=1))
    draw = ImageDraw.Draw(picture)
    shapes = [
        (draw.ellipse, (170, 14, 204, 48), "#f0d050"),
        (draw.polygon, (90, 112, 150, 52, 215, 112), "#77829a"),
        (draw.rectangle, (0, 110, WIDTH, HEIGHT), "#5c9450"),
        (draw.rectangle, (30, 80, 94, 132), "#e0d0b0"),
        (draw.polygon, (22, 80, 62, 46, 102, 80), "#b84838"),
        (draw.rectangle, (40, 102, 56, 132), "#604030"),
        (draw.rectangle, (68, 92, 86, 108), "#4068a0"),
        (draw.rectangle, (176, 100, 182, 136), "#604030"),
        (draw.ellipse, (160, 72, 198, 112), "#2f6838"),
        *((draw.rectangle, (x, 134, x + 2, 152), "#e8e8e8") for x in range(104, WIDTH, 7)),
    ]
    for shape, points, colour in shapes:
        shape([FINENESS * each for each in points], colour)
    return picture.reduce(FINENESS)


@pipeline_def(batch_size=1, seed=1)
def applying(example, picture):
    images = types.Constant(np.asarray(picture), layout="HWC")
    return eval(example, {"fn": fn, "types": types, "images": images})


if __name__ == "__main__":
    before, folder = scene(), ROOT / "docs" / "operators" / "pictures"
    folder.mkdir(exist_ok=True)
    for name, example in ON_PICTURES.items():
        after = Image.fromarray(applying(example, before).run()[0].at(0).squeeze())
        sheet = Image.new("RGB", (WIDTH + GAP + after.width, max(HEIGHT, after.height)), "white")
        sheet.paste(before)
        sheet.paste(after, (WIDTH + GAP, 0))
        sheet.save(folder / f"{name}.png", optimize=True)
