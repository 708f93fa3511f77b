"""Knows COCO and YOLO datasets by their layout, and opens them for `feedline check`."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from feedline import fn
from feedline._cli.datasets import source_of
from feedline._datasets.contents import Choices, Part, number_labels
from feedline._datasets.yolo.description import Description
from feedline._datasets.yolo.layout import splits_in
from feedline._datasets.yolo.reader import DESCRIPTION
from feedline._operators.context import Context

_LABELS = 2  # the output
_SOME_KEYPOINTS = re.compile(rb'"keypoints"\s*:\s*\[\s*[^\s\]]')


def _open_coco(path: Path, root: Path | None, context: Context) -> Part:
    # The images of annotations/instances_val2017.json are in val2017.
    folder, name = path.absolute().parent, path.stem.rpartition("_")[2]
    places = [folder.parent / name, folder.parent / "images" / name, folder / "images"]
    source = source_of(
        fn.readers.coco,
        context,
        annotations_file=str(path),
        file_root=str(root or next(filter(Path.is_dir, places), folder)),
        polygon_masks=True,
        keypoints=bool(_SOME_KEYPOINTS.search(path.read_bytes())),
    )
    return Part(source, number_labels, labels_at=_LABELS)


def _is_yolo_folder(folder: Path) -> bool:
    """Return whether it holds `images` beside `labels`, or is in such an `images`."""
    roots = [folder, *(folder / split for split in splits_in(str(folder)))]
    roots += [each.parent for each in (folder, *folder.parents) if each.name == "images"]
    return any(
        (root / "images").is_dir() and next((root / "labels").rglob("*.txt"), None)
        for root in roots
    )


def _yolo_sets(path: Path, choices: Choices) -> list[dict[str, Any]]:
    """Return the reader's arguments for each split."""
    described = path / DESCRIPTION if path.is_dir() else path
    if described.suffix.lower() in (".yaml", ".yml") and described.exists():
        splits = Description(str(described)).splits() or ["train"]
        return [{"data_file": str(described), "split": split} for split in splits]
    if not path.is_dir():
        root = choices.root and str(choices.root)
        return [{"file_list": str(path), "file_root": root}] if choices.yolo else []
    if not (choices.yolo or _is_yolo_folder(path.absolute())):
        return []
    top = path / "images" if (path / "images").is_dir() else path
    return [{"file_root": str(top / split)} for split in splits_in(str(top)) or [""]]


def open_parts(path: Path, choices: Choices, context: Context) -> list[Part]:
    """Return nothing if the dataset is of another kind."""
    if path.suffix.lower() == ".json" and path.is_file():
        return [_open_coco(path, choices.root, context)]
    lenient = replace(context, skips_errors=True)  # so that each bad label file is named
    return [
        Part(source_of(fn.readers.yolo, lenient, ratio=True, **where), number_labels)
        for where in _yolo_sets(path, choices)
    ]
