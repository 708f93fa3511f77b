"""Finds a dataset's files and their labels, in a folder."""

import contextlib
import contextvars
import fnmatch
import logging
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from feedline import _storage as storage
from feedline._codecs.audio import extensions as sounds
from feedline._codecs.images.registry import image_extensions
from feedline._datasets.files.litter import FILE_ENDINGS, LITTER

NameTest = Callable[[str], object]

_IS_VERSION_1 = contextvars.ContextVar("is_version_1", default=False)
EXTENSIONS_IN_VERSION_1 = (
    "jpg", "jpeg", "png", "bmp", "tif", "tiff", "pnm", "ppm", "pgm", "pbm", "jp2", "webp",
    "flac", "ogg", "wav",
)  # fmt: skip


@contextlib.contextmanager
def as_in_version_1() -> Iterator[None]:
    """Have this thread list datasets as old checkpoints did: with litter, in fewer formats."""
    token = _IS_VERSION_1.set(True)
    try:
        yield
    finally:
        _IS_VERSION_1.reset(token)


def keeps_litter() -> bool:
    return _IS_VERSION_1.get()


class Listing(NamedTuple):
    paths: list[str]
    labels: list[int]
    class_names: list[str] | None


def media_extensions() -> tuple[str, ...]:
    """Return the extensions of the images and sounds that we decode."""
    if _IS_VERSION_1.get():
        return EXTENSIONS_IN_VERSION_1
    return *image_extensions(), *sounds.EXTENSIONS


def name_filter(patterns: Sequence[str] | None, case_sensitive: bool) -> NameTest:
    """Return a test for names that match a glob.

    As in a shell, `*` matches no leading dot. Litter matches only a pattern that is its own name.
    """
    endings, globs, names = [], [], []
    for glob in patterns or "*":
        if re.fullmatch(r"\*\.\w+", glob) and not glob.encode().endswith(FILE_ENDINGS):
            endings.append(glob[2:])
        elif glob.startswith(".") or not re.search(r"[*?[]", glob):
            names.append(fnmatch.translate(glob))
        else:
            globs.append(fnmatch.translate(glob))
    # One pass over a name serves all the plain endings.
    names += [rf"(?!\.)(?>(?s:.*)\.)(?:{'|'.join(endings)})\Z"] if endings else []
    hidden = r"\." if keeps_litter() else rf"\.|{LITTER}\Z"
    names += [rf"(?!{hidden})(?:{'|'.join(globs)})"] if globs else []
    return re.compile("|".join(names), 0 if case_sensitive else re.IGNORECASE).match


def visible() -> NameTest:
    return name_filter(None, True)


def _walk(
    folder: str, wanted: NameTest, is_visible: NameTest, parents: tuple[str, ...]
) -> Iterator[str]:
    real = storage.real_path(folder)
    if real in parents:  # a link back up the tree
        return
    folders, files = storage.entries(folder)
    prefix = storage.join(folder, "")
    yield from (prefix + name for name in files if wanted(name))
    for name in folders:
        if is_visible(name):
            yield from _walk(prefix + name, wanted, is_visible, (*parents, real))


def list_tree(root: str, wanted: NameTest) -> list[str]:
    """Return a folder's own files, and then those of each subfolder, in sorted order."""
    return list(_walk(root, wanted, visible(), ()))


def _note_litter(root: str, folders: Sequence[str], last_class: str) -> None:
    """A model that was trained with such a folder as a class has other labels, so say it."""
    is_visible = visible()
    if litter := [
        n for n in folders if n < last_class and not n.startswith(".") and not is_visible(n)
    ]:
        message = "feedline: %s is not a class, so the labels of %s are numbered without it."
        logging.getLogger("feedline").warning(message, " or ".join(litter), storage.shown(root))


def list_folder(root: str, wanted: NameTest, wanted_class: NameTest) -> Listing:
    """Each subfolder is a class, numbered in sorted order. Without any, the root is class 0."""
    folders, files = storage.entries(root)
    paths: list[str] = []
    labels: list[int] = []
    names = [name for name in folders if wanted_class(name)]
    _note_litter(root, [name for name in folders if not wanted_class(name)], max(names, default=""))
    classes = [storage.join(root, name) for name in names]
    parents, is_visible = (storage.real_path(root),), visible()
    listed = storage.map_files(lambda top: list(_walk(top, wanted, is_visible, parents)), classes)
    for label, members in enumerate(listed):
        paths += members
        labels += [label] * len(members)
    loose = [storage.join(root, name) for name in files if wanted(name)]
    if not paths:
        return Listing(loose, [0] * len(loose), None)
    if loose:
        message = "feedline: %d files in %s, such as %s, are in no class folder and are not read."
        logging.getLogger("feedline").warning(message, len(loose), root, loose[0])
    return Listing(paths, labels, names)
