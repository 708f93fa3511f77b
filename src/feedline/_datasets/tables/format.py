"""What `feedline check` needs to know of Parquet and Arrow files."""

from collections.abc import Iterator
from typing import Any

from feedline._core.data.text import texts_of
from feedline._core.errors import PipelineError
from feedline._datasets.contents import Choices, Part, number_labels
from feedline._datasets.records.formats import RecordFormat, declare
from feedline._datasets.tables import arrow, parquet
from feedline._datasets.tables.columns import Column
from feedline._datasets.tables.features import class_names_of
from feedline._datasets.tables.listing import ENDING, surveyed
from feedline._datasets.tables.reader import Tables
from feedline._runtime.threads import ThreadPool


def _recognizes(head: bytes) -> bool:
    return head.startswith((parquet.MAGIC + b"\x15", arrow.FILE_MAGIC + b"\0"))  # no list's text


def _readable(schema: Any) -> Iterator[Column]:
    for name in schema.names:
        try:
            yield Column(name, schema)
        except PipelineError:
            continue


def _open_part(path: str, _index_path: str | None, choices: Choices) -> Part:
    if isinstance(found := surveyed(path), str):
        raise PipelineError(f"{path}: {found}.")
    schema = found[1]
    columns = list(_readable(schema))
    named = [column.name for column in columns if class_names_of(schema, column.path)]
    usual = [column.name for column in columns if column.name == "label"]
    label = choices.label or next(iter(named + usual), None)
    files = [column.name for column in columns if column.kind.has_files]
    binary = [c.name for c in columns if "binary" in str(schema.field(c.name).type)]
    media = list(choices.data or files or binary)
    others = [] if media else [column.name for column in columns]
    if not (wanted := [*media, *others, *filter(None, [label])]):
        raise PipelineError(f"{path} has no column that makes a tensor: name one with --data.")
    source = Tables([path], wanted, {}, ThreadPool(1))
    return Part(source, (lambda b: texts_of(b) or number_labels(b)) if label else None, None, media)


TABLE = declare(RecordFormat("Parquet or Arrow", ENDING, _recognizes, None, _open_part))
