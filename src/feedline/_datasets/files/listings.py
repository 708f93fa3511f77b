"""Finds a dataset's files and their labels, in a folder."""

import fnmatch
import logging
import re
from collections.abc import Callable, Iterator, Sequence

from feedline import _storage as storage

Listing = tuple[list[str], list[int]]


def name_filter(patterns: Sequence[str] | None, case_sensitive: bool) -> Callable[[str], object]:
    """Return a test for names that match a glob. As in a shell, `*` matches no leading dot."""
    choices = (
        ("" if glob.startswith(".") else r"(?!\.)") + fnmatch.translate(glob)
        for glob in patterns or "*"
    )
    return re.compile("|".join(choices), 0 if case_sensitive else re.IGNORECASE).match


def _walk(folder: str, wanted: Callable[[str], object], parents: tuple[str, ...]) -> Iterator[str]:
    real = storage.real_path(folder)
    if real in parents:  # a link back up the tree
        return
    folders, files = storage.entries(folder)
    prefix = storage.join(folder, "")
    yield from (prefix + name for name in files if wanted(name))
    for name in folders:
        if not name.startswith("."):
            yield from _walk(prefix + name, wanted, (*parents, real))


def list_tree(root: str, wanted: Callable[[str], object]) -> list[str]:
    """Return a folder's own files, and then those of each subfolder, in sorted order."""
    return list(_walk(root, wanted, ()))


def list_folder(
    root: str, wanted: Callable[[str], object], wanted_class: Callable[[str], object]
) -> Listing:
    """Each subfolder is a class, numbered in sorted order. Without any, the root is class 0."""
    folders, files = storage.entries(root)
    paths: list[str] = []
    labels: list[int] = []
    classes = [storage.join(root, name) for name in folders if wanted_class(name)]
    parents = (storage.real_path(root),)
    listed = storage.map_files(lambda folder: list(_walk(folder, wanted, parents)), classes)
    for label, members in enumerate(listed):
        paths += members
        labels += [label] * len(members)
    loose = [storage.join(root, name) for name in files if wanted(name)]
    if not paths:
        return loose, [0] * len(loose)
    if loose:
        message = "feedline: %d files in %s, such as %s, are in no class folder and are not read."
        logging.getLogger("feedline").warning(message, len(loose), root, loose[0])
    return paths, labels
