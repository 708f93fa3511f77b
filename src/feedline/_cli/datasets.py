"""Opens a dataset of any format with its own reader, and finds its media and its labels."""

import contextlib
import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from feedline import Pipeline, PipelineError, fn, tfrecord, types
from feedline._cli.containers import Container
from feedline._core.data.batch import Batch
from feedline._datasets.reader import RecordSource
from feedline._datasets.records.indexes import tfrecord_index
from feedline._datasets.webdataset.index import read_archive
from feedline._engine.running.step import Step
from feedline._frontends.serialization.wire import Message, WireError
from feedline._operators.context import Context

SOUND_EXTENSIONS = "wav", "flac", "ogg", "opus", "mp3"
_IMAGE_EXTENSIONS = "jpg jpeg png bmp tif tiff pnm ppm pgm pbm jp2 webp jxl avif"
_RECORDS_TO_GUESS_FROM = 16
_LABEL_KEYS = "label", "image/class/label"


@dataclass(frozen=True)
class Choices:
    """What the user said of the dataset's layout."""

    data: Sequence[str] = ()  # features or extensions
    label: str | None = None
    root: Path | None = None
    num_labels: int = 1
    float_labels: bool = False


class Part(NamedTuple):
    """A folder, a list or a container. Its reader's outputs are the media, then any labels."""

    source: RecordSource
    labels_in: Callable[[Batch], list[Any]] | None
    present: np.ndarray | None = None  # whether each sample has each medium; by default it has
    media: Sequence[str] = ("",)  # their names
    class_names: Sequence[str] = ()


def _source(reader: Callable[..., Any], context: Context, **arguments: Any) -> RecordSource:
    with Pipeline():
        outputs = reader(**arguments)
    if isinstance(outputs, dict):
        outputs = list(outputs.values())
    node = (outputs[0] if isinstance(outputs, list | tuple) else outputs)._port.node
    return Step(node, context).source.source


def _all_numbers(batch: Batch) -> list[Any]:
    return batch.flat().tolist()


def _first_numbers(batch: Batch) -> list[Any]:
    """What follows a RecordIO record's class is boxes or flags."""
    return [sample[0].item() for sample in batch.samples() if len(sample)]


def _texts(batch: Batch) -> list[Any]:
    texts = (sample.tobytes().decode(errors="replace").strip() for sample in batch.samples())
    return [int(text) if text.isdecimal() and len(text) < 20 else text for text in texts if text]


def open_folder(folder: Path, context: Context) -> Part:
    names = sorted(p.name for p in folder.iterdir() if p.is_dir() and not p.name.startswith("."))
    source = _source(fn.readers.file, context, file_root=str(folder))
    has_classes = Path(source.describe(0)).parent.resolve() != folder.resolve()
    return Part(source, _all_numbers, class_names=names) if has_classes else Part(source, None)


def open_list(path: Path, choices: Choices, context: Context) -> Part:
    source = _source(
        fn.readers.file,
        context,
        file_list=str(path),
        file_root=choices.root and str(choices.root),
        num_labels=choices.num_labels,
        label_dtype=types.FLOAT if choices.float_labels else types.INT32,
    )
    return Part(source, _all_numbers)


def _features(path: str, index_path: str | None) -> Iterator[tuple[str, tfrecord.FeatureType, int]]:
    """Yield the key, type and size of each feature in a TFRecord file's first records."""
    index, kinds = (
        tfrecord_index(path, index_path),
        (tfrecord.string, tfrecord.float32, tfrecord.int64),
    )
    with open(index.path, "rb") as file:
        for offset, size in itertools.islice(zip(*index[:2], strict=True), _RECORDS_TO_GUESS_FROM):
            file.seek(offset)
            with contextlib.suppress(WireError):  # the reader will name that record
                for entry in Message(file.read(size)[12:-4]).required(1, Message).all(1, Message):
                    for field, kind in enumerate(kinds, 1):
                        if (values := entry.required(2, Message).get(field, bytes)) is not None:
                            yield entry.required(1, str), kind, len(values)


def _require_known(
    path: str, what: str, wanted: Sequence[str | None], known: Sequence[str]
) -> None:
    if unknown := [name for name in wanted if name and name not in known]:
        raise PipelineError(f"{path} has no {what} {unknown[0]!r}, but {sorted(known)}.")


def _open_tfrecord(path: str, index: str | None, choices: Choices, context: Context) -> Part:
    found = sorted(_features(path, index), key=lambda feature: feature[2])
    kinds = {key: kind for key, kind, _ in found}
    _require_known(path, "feature", [*choices.data, choices.label], list(kinds))
    strings = [key for key, kind, _ in found if kind is tfrecord.string]
    data = list(dict.fromkeys(choices.data or strings[-1:]))
    label = choices.label or next((key for key in _LABEL_KEYS if key in kinds), None)
    # With no strings at all, asking for one still verifies each record.
    features = {key: tfrecord.FixedLenFeature((), tfrecord.string, "") for key in data or ["image"]}
    media, labels_in = list(features), None
    if label and label not in features:
        features[label] = tfrecord.VarLenFeature(kinds[label], 0)
        labels_in = _texts if kinds[label] is tfrecord.string else _all_numbers
    source = _source(fn.readers.tfrecord, context, path=path, index_path=index, features=features)
    return Part(source, labels_in, media=media)


def _open_tar(path: str, index: str | None, choices: Choices, context: Context) -> Part:
    components = read_archive(path, index).components
    known = [name.decode(errors="surrogateescape") for name in np.unique(components["extension"])]
    _require_known(path, "extension", [*choices.data, choices.label], known)
    media = *_IMAGE_EXTENSIONS.split(), *SOUND_EXTENSIONS
    data = choices.data or [name for name in known if name.rpartition(".")[2].lower() in media]
    if not (data := list(data or known)):
        raise PipelineError(f"there are no samples in {path}.")
    label = choices.label or ("cls" if "cls" in known else None)
    extensions = [*data, label] if label else data
    source = _source(fn.readers.webdataset, context, paths=path, index_paths=index, ext=extensions)
    present = np.zeros((len(source), len(data)), bool)
    for column, name in enumerate(data):
        has_it = components["extension"] == name.encode(errors="surrogateescape")
        present[components["sample"][has_it], column] = True
    return Part(source, _texts if label else None, present, data)


def open_container(
    path: Path, kind: Container, index: Path | None, choices: Choices, context: Context
) -> Part:
    files = str(path), str(index) if index else None
    if kind is Container.RecordIO:
        source = _source(fn.readers.mxnet, context, path=files[0], index_path=files[1])
        return Part(source, _first_numbers)
    return (_open_tar if kind is Container.tar else _open_tfrecord)(*files, choices, context)
