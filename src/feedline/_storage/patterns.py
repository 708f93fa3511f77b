"""Expands `{000..999}`, `{a,b}`, globs and folders to the files that they stand for."""

import contextlib
import fnmatch
import os
import re
from collections.abc import Iterator, Sequence

from feedline._core.errors import PipelineError
from feedline._storage.files import entries, exists
from feedline._storage.names import absolute, is_url, join, parts_of, shown

_BRACES = re.compile(r"\{(?:(\d+)\.\.(\d+)|([^{}]*,[^{}]*))\}")
_WILD = re.compile(r"[*?[]")
_MOST_NAMES = 10**7


def _without_braces(pattern: str) -> list[str]:
    names, done = [""], 0
    for match in _BRACES.finditer(pattern):
        first, last, listed = match.groups()
        count = listed.count(",") + 1 if listed else abs(int(last) - int(first)) + 1
        if len(names) * count > _MOST_NAMES:
            raise PipelineError(f"{shown(pattern)} stands for over {_MOST_NAMES:,} files.")
        if listed:
            choices = listed.split(",")
        else:
            width = max(len(end) if end.startswith("0") else 0 for end in (first, last))
            step = 1 if int(first) <= int(last) else -1
            choices = [f"{n:0{width}}" for n in range(int(first), int(last) + step, step)]
        between, done = pattern[done : match.start()], match.end()
        names = [name + between + choice for name in names for choice in choices]
    return [name + pattern[done:] for name in names]


def _matching(names: Sequence[str], glob: str) -> list[str]:
    """As in a shell, a wildcard matches no leading dot."""
    shown_names = (name for name in names if glob.startswith(".") or not name.startswith("."))
    return [name for name in shown_names if name == glob or fnmatch.fnmatchcase(name, glob)]


def _search(folder: str, globs: Sequence[str]) -> Iterator[str]:
    glob, rest = globs[0], globs[1:]
    folders, files = entries(folder)
    if glob == "**":
        yield from _search(folder, rest or ["*"])
        inner = (join(folder, name) for name in _matching(folders, "*"))
        for path in (path for path in inner if not os.path.islink(path)):
            yield from _search(path, globs)
    elif rest:
        for name in _matching(folders, glob):
            yield from _search(join(folder, name), rest)
    else:
        yield from (join(folder, name) for name in _matching(files, glob))


def _globbed(pattern: str) -> list[str]:
    steps = pattern.split("/" if is_url(pattern) else os.sep)
    # A folder's own name may have brackets.
    fixed = next(
        count
        for count, step in enumerate(steps)
        if count == len(steps) - 1
        or (_WILD.search(step) and not os.path.isdir(os.sep.join(steps[: count + 1])))
    )
    folder = "/".join(steps[:fixed]) if is_url(pattern) else os.sep.join([*steps[:fixed], ""])
    found = list(_search(folder, steps[fixed:])) if is_url(folder) or exists(folder) else []
    if not found:
        raise PipelineError(f"no file matches {shown(pattern)}.")
    return found


def _is_there(path: str) -> bool:
    """A server may refuse a name with odd characters in any way."""
    with contextlib.suppress(PipelineError):
        return exists(path)
    return False


def is_folder(path: str, ending: str) -> bool:
    if not is_url(path):
        return os.path.isdir(path)
    if parts_of(path).is_web or path.endswith("/"):
        return not parts_of(path).is_web
    with contextlib.suppress(PipelineError):  # reading it as a file will say what is wrong
        return not (re.search(ending, path, re.IGNORECASE) or exists(path)) and any(entries(path))
    return False


def _files_of(name: str, ending: str, is_alone: bool) -> list[str]:
    if is_url(name) and parts_of(name).is_web:
        if "*" in parts_of(name).path and not _is_there(name):
            raise PipelineError(
                f"{shown(name)} cannot be matched, as a web server lists nothing. Give a range, "
                "such as {000..999}."
            )
        return [name]
    if _WILD.search(name) and not _is_there(name):
        return _globbed(name)
    if is_url(name) and not (is_alone or name.endswith("/")):  # asking after each would be slow
        return [name]
    if not is_folder(name, ending):
        return [name]
    files = [n for n in _matching(entries(name)[1], "*") if re.search(ending, n, re.IGNORECASE)]
    if not files:
        raise PipelineError(
            f"there are no files of this kind in {shown(name)}. A pattern with `**` looks in "
            "subfolders too."
        )
    return [join(name, file) for file in files]


def _expanded(pattern: str, ending: str) -> list[str]:
    if not _BRACES.search(pattern) or _is_there(pattern):
        return _files_of(absolute(pattern), ending, True)
    names = map(absolute, _without_braces(pattern))
    paths = [path for name in names for path in _files_of(name, ending, False)]
    if not any(is_url(path) or os.path.exists(path) for path in paths):
        raise PipelineError(f"no file matches {shown(pattern)}.")
    return paths


def expanded(patterns: Sequence[str], ending: str) -> list[str]:
    """Return absolute names, in sorted order for each pattern. A file stands for itself.

    A folder stands for those of its own files in whose names the regex `ending` is found.
    """
    return [path for pattern in patterns for path in _expanded(pattern, ending)]
