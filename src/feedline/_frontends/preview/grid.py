"""Lays samples' tiles and captions out on one sheet."""

from collections.abc import Sequence
from typing import NamedTuple

from PIL import Image, ImageDraw

from feedline._frontends.preview.tiles import BACKGROUND, FONT, INK, SIDE

_GAP, _TILE_GAP, _LINE = 10, 2, 15
_SHEET_WIDTH = 1000


class Cell(NamedTuple):
    tiles: list[Image.Image]  # side by side
    lines: list[str]


def _fitted(line: str, width: int) -> str:
    """Cut the middle out of a long line, as both ends of a name tell samples apart."""
    line = line.encode(errors="replace").decode().replace("\n", " ")
    shown, kept = line, min(len(line), width // 2)
    while kept and FONT.getlength(shown) > width:
        kept -= 1
        shown = f"{line[: kept // 2]}...{line[len(line) - kept + kept // 2 :]}"
    return shown


def sheet_of(cells: Sequence[Cell], columns: int | None, legend: Sequence[str] = ()) -> Image.Image:
    width = max(SIDE, *(sum(t.width + _TILE_GAP for t in cell.tiles) - _TILE_GAP for cell in cells))
    tile_height = max((tile.height for cell in cells for tile in cell.tiles), default=0)
    height = tile_height + _LINE * max(len(cell.lines) for cell in cells)
    columns = min(columns or max(_SHEET_WIDTH // (width + _GAP), 1), len(cells))
    rows = -(-len(cells) // columns)
    right, bottom = _GAP + columns * (width + _GAP), _GAP + rows * (height + _GAP)
    right = max([right, *(2 * _GAP + int(FONT.getlength(line)) for line in legend)])
    sheet = Image.new(
        "RGB", (right, bottom + _LINE * len(legend) + _GAP * bool(legend)), BACKGROUND
    )
    draw = ImageDraw.Draw(sheet)
    for count, line in enumerate(legend):
        draw.text((_GAP, bottom + _LINE * count), line, INK, FONT)
    for number, (tiles, lines) in enumerate(cells):
        row, column = divmod(number, columns)
        left, top = _GAP + column * (width + _GAP), _GAP + row * (height + _GAP)
        for count, line in enumerate(lines):
            draw.text((left, top + tile_height + _LINE * count), _fitted(line, width), INK, FONT)
        for tile in tiles:
            sheet.paste(tile, (left, top + tile_height - tile.height))
            left += tile.width + _TILE_GAP
    return sheet
