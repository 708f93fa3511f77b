"""The parts of a COCO file that are read. The decoder skips all others without building them."""

import codecs
import json
from pathlib import Path
from typing import Any, Generic, TypeVar

import msgspec

from feedline._core.errors import PipelineError

Id = int | float | str

_ABSENT = msgspec.Raw(b"null")


class Image(msgspec.Struct, gc=False):
    id: Id
    file_name: str
    width: float | None = None
    height: float | None = None


class Category(msgspec.Struct, gc=False):
    id: Id
    name: Any = None
    keypoints: Any = None  # their names


class Object(msgspec.Struct, gc=False):
    image_id: Id
    category_id: Id
    bbox: tuple[float, ...] | None = None
    iscrowd: bool | None = None


class DetailedObject(Object, gc=False):
    segmentation: msgspec.Raw = _ABSENT  # decoded a few at a time, to save memory
    keypoints: msgspec.Raw = _ABSENT


class RunLengths(msgspec.Struct, gc=False):
    size: tuple[int, int]  # height and width
    counts: str | list[int]


Kind = TypeVar("Kind", bound=Object)


class Document(msgspec.Struct, Generic[Kind]):
    images: list[Image]
    annotations: list[Kind] = []
    categories: list[Category] = []


decode_segmentation = msgspec.json.Decoder(
    list[list[float]] | RunLengths | None, strict=False
).decode
decode_keypoints = msgspec.json.Decoder(list[float] | None, strict=False).decode


def read_records(path: str, kind: type[Kind]) -> Document[Kind]:
    text = Path(path).read_bytes()
    decode = msgspec.json.Decoder(Document[kind], strict=False).decode  # type: ignore[valid-type]
    try:
        try:
            return decode(memoryview(text)[3:] if text.startswith(codecs.BOM_UTF8) else text)
        except msgspec.ValidationError:
            raise
        except msgspec.DecodeError:
            # Python's own module also reads UTF-16, and the NaN that it writes.
            return decode(msgspec.json.encode(json.loads(text)))
    except (ValueError, RecursionError, msgspec.MsgspecError) as error:
        raise PipelineError(f"{path} is not a COCO annotation file: {error}.") from None
