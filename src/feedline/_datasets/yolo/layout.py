"""Finds a YOLO dataset's images, and their label files."""

import contextlib
import json
import logging
import os
from collections.abc import Sequence

from feedline import _storage as storage
from feedline._codecs.images.registry import image_extensions
from feedline._core.errors import PipelineError
from feedline._datasets.files import listings

_CLASS_LIST = "classes"  # labelling tools leave classes.txt among the label files
_SPLIT_FOLDERS = {"train", "val", "valid", "test"}


def read_lines(path: str) -> list[str]:
    data = storage.read_bytes(path)
    return data.decode(json.detect_encoding(data), "replace").splitlines()


def _entries(folder: str) -> tuple[list[str], list[str]]:
    with contextlib.suppress(FileNotFoundError, NotADirectoryError):
        return storage.entries(folder)
    return [], []


def splits_in(folder: str) -> list[str]:
    """Return the subfolders with names such as `train` and `val2017`."""
    return [name for name in _entries(folder)[0] if name.rstrip("0123456789") in _SPLIT_FOLDERS]


def images_under(root: str) -> list[str]:
    """Return the images of a folder, or of the `images` folder in it."""
    if "images" in storage.entries(root)[0]:
        return images_under(storage.join(root, "images"))
    if len(splits := splits_in(root)) > 1:
        raise PipelineError(
            f"{storage.shown(root)} holds several splits, {splits}. Name the folder of "
            f"one, such as {storage.shown(storage.join(root, min(splits)))}."
        )
    patterns = [f"*.{extension}" for extension in image_extensions()]
    return listings.list_tree(root, listings.name_filter(patterns, False))


def images_listed(path: str, root: str | None = None) -> list[str]:
    root = storage.absolute(root or storage.parent(path))
    names = filter(None, (line.strip().replace("\\", "/") for line in read_lines(path)))
    return [storage.absolute(storage.join(root, name.removeprefix("./"))) for name in names]


def _stem(name: str) -> str:
    return name.rpartition(".")[0]


def _texts_in(folder: str) -> dict[str, str]:
    names = filter(listings.name_filter(["*.txt"], False), _entries(folder)[1])
    return {_stem(name): storage.join(folder, name) for name in names}


def _label_files_for(folder: str) -> dict[str, str]:
    """Look where the last `images` of the path is `labels`, or else beside the images."""
    before, found, after = (folder.replace(os.sep, "/") + "/").rpartition("/images/")
    return (_texts_in(f"{before}/labels/{after}") if found else {}) or _texts_in(folder)


class LabelFiles:
    """`paths` has each image's label file, or "" for a background."""

    def __init__(self, images: Sequence[str], are_all_there: bool) -> None:
        parts = [(storage.parent(image), _stem(os.path.basename(image))) for image in images]
        folders = list(dict.fromkeys(folder for folder, _ in parts))
        texts = dict(zip(folders, storage.map_files(_label_files_for, folders), strict=True))
        self.paths = [texts[folder].get(stem, "") for folder, stem in parts]
        if not any(self.paths):
            raise PipelineError(
                f"none of {len(images)} images, such as {storage.shown(images[0])}, has a label "
                "file. That of images/a.jpg is labels/a.txt, or else images/a.txt."
            )
        used = set(self.paths)
        self._class_lists = {found.get(_CLASS_LIST, "") for found in texts.values()} - used - {""}
        others = {path for found in texts.values() for path in found.values()}
        if are_all_there and (spare := others - used - self._class_lists):
            message = "feedline: %d label files, such as %s, have no image and are not read."
            logging.getLogger("feedline").warning(message, len(spare), storage.shown(min(spare)))

    def class_names(self) -> list[str] | None:
        lines = read_lines(min(self._class_lists)) if self._class_lists else []
        return list(filter(None, map(str.strip, lines))) or None
