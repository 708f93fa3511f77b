"""Images that are still only bytes. Those are taken at once: a file or an array may not last."""

import io
import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from PIL import Image

from feedline._frontends.torch.deferring.fetch_state import current
from feedline._frontends.torch.deferring.placeholders import PendingImage
from feedline._frontends.torch.deferring.structures import Form

FUSED_MODES = "RGB", "L"

_FORMS = {mode: Form(Image.Image, mode) for mode in FUSED_MODES}

_SIGNATURES = b"\xff\xd8\xff", b"\x89PNG"  # of the formats whose windows we can decode
_SIGNATURE_SIZE = 4
_BYTE = np.dtype(np.uint8)


@dataclass(eq=False)
class ImageFile:
    data: bytes
    name: str
    converted_to: str | None = None
    on_next_use: Callable[[], None] | None = None
    _header: Image.Image | None = None

    def note_use(self) -> None:
        if self.on_next_use:
            self.on_next_use()

    def _opened(self) -> Image.Image:
        try:
            image = Image.open(io.BytesIO(self.data))
        except Image.UnidentifiedImageError:
            message = f"cannot identify image file {self.name!r}"
            raise Image.UnidentifiedImageError(message) from None
        image.filename = self.name
        return image

    @property
    def header(self) -> Image.Image:
        if self._header is None:
            self._header = self._opened()
        return self._header

    @property
    def mode(self) -> str:
        return self.converted_to or self.header.mode

    @property
    def form(self) -> Form:
        return _FORMS.get(self.mode) or Form(Image.Image, self.mode)

    def known_size(self) -> tuple[int, int]:
        return self.header.size

    def converted(self, mode: str) -> PendingImage | None:
        if mode not in FUSED_MODES or self.converted_to not in (None, mode):
            return None
        return _pending(replace(self, converted_to=mode))

    def real(self) -> Image.Image:
        if self.converted_to:  # otherwise, only its header is read
            self.note_use()
        return self._opened().convert(self.converted_to) if self.converted_to else self._opened()

    own_image = real


class Raster:
    """The pixels of an RGB or a grey image, row after row."""

    def __init__(self, data: bytes, mode: str, size: tuple[int, int]) -> None:
        self.data, self.mode, self.size, self.form = data, mode, size, _FORMS[mode]

    def known_size(self) -> tuple[int, int]:
        return self.size

    def converted(self, mode: str) -> PendingImage | None:
        return _pending(self) if mode == self.mode else None

    def real(self) -> Image.Image:
        return Image.frombytes(self.mode, self.size, self.data)

    own_image = real


def _pending(source: ImageFile | Raster) -> PendingImage:
    image = PendingImage(source)
    if current.recorder:
        current.recorder.note_image(image)
    return image


def pending_array(array: Any, mode: str | None) -> PendingImage | None:
    """Stand in for `Image.fromarray`, where that would copy. It views a grey image's array."""
    if type(array) is not np.ndarray or array.dtype != _BYTE or mode not in (None, "RGB"):
        return None
    shape = array.shape
    if len(shape) != 3 or shape[2] != 3 or not array.size:
        return None
    return _pending(Raster(array.tobytes(), "RGB", (shape[1], shape[0])))


def pending_file(data: bytes | None, name: str) -> PendingImage | None:
    if not (data and data.startswith(_SIGNATURES)):
        return None
    current.has_guessed = True
    return _pending(ImageFile(data, name))


def _bytes_of(file: Any) -> bytes | None:
    """Return all of a file that is of a format of ours. Pillow too reads from the very start."""
    file.seek(0)
    if file.read(_SIGNATURE_SIZE).startswith(_SIGNATURES):
        file.seek(0)
        return file.read()
    return None


def open_image(fp: Any, mode: Any = "r", formats: Any = None) -> Image.Image:
    """Open an image, as `PIL.Image.open` does and with the same arguments.

    While `feedline.torch.DataLoader` fetches a sample, a JPEG or a PNG is not decoded until its
    pixels are used, so that the transforms that follow can ask for just the part that they need.
    Anywhere else, this is `PIL.Image.open`.
    """
    is_path = isinstance(fp, str | bytes | os.PathLike)
    name = fp if is_path else getattr(fp, "name", "")
    name = current.file_name = os.fsdecode(name) if is_path or isinstance(name, str) else ""
    data = None
    if current.recorder and mode == "r" and formats is None:
        if is_path:
            with open(fp, "rb", buffering=0) as file:
                data = _bytes_of(file)
        elif isinstance(fp, io.BufferedIOBase) and fp.seekable():
            data = _bytes_of(fp)
    return pending_file(data, name) or Image.open(fp, mode, formats)
