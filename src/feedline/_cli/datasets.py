"""Opens a folder or a file list for `feedline check`, as the readers do."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from feedline import Pipeline, PipelineError, fn, types
from feedline._cli import videos
from feedline._datasets.contents import Choices, Part, number_labels
from feedline._datasets.reader import RecordSource
from feedline._engine.running.step import Step
from feedline._operators.context import Context


def source_of(reader: Callable[..., Any], context: Context, **arguments: Any) -> RecordSource:
    with Pipeline():
        node = reader(**arguments)[0]._port.node
    return Step(node, context).source.source


def open_folder(folder: Path, context: Context) -> list[Part]:
    filmed, filters = videos.open_folder(folder)
    parts = [filmed] if filmed else []
    try:
        source = source_of(fn.readers.file, context, file_root=str(folder), file_filters=filters)
    except PipelineError:  # it has no images or sounds
        if not parts:
            raise
        return parts
    return [*parts, Part(source, number_labels if source.class_names() else None)]


def open_list(path: Path, choices: Choices, context: Context) -> Part:
    if filmed := videos.open_list(path, choices):
        return filmed
    source = source_of(
        fn.readers.file,
        context,
        file_list=str(path),
        file_root=choices.root and str(choices.root),
        num_labels=choices.num_labels,
        label_dtype=types.FLOAT if choices.float_labels else types.INT32,
    )
    return Part(source, number_labels)
