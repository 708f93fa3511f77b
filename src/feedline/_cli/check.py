"""`feedline check`."""

import collections
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import click
import numpy as np
from tqdm import tqdm

from feedline import Pipeline, PipelineError
from feedline import _storage as storage
from feedline._cli import datasets, detection
from feedline._cli.errors import plain_errors
from feedline._cli.shards import expand
from feedline._cli.survey import Survey
from feedline._core.data.buffers import BufferPool
from feedline._datasets.coco.tables import BACKGROUND
from feedline._datasets.contents import Choices, Part
from feedline._datasets.records.formats import FORMATS, RecordFormat, format_of, record_files_in
from feedline._operators.context import Context
from feedline._runtime.threads import ThreadPool

_SAMPLES_PER_THREAD = 16  # at a time, whose whole images are in memory together
_MOST_LISTED = 10


def _say(line: str) -> None:
    """Print above the progress bar, whatever bytes a name holds."""
    encoding = sys.stdout.encoding or "utf-8"
    tqdm.write(line.encode(encoding, "backslashreplace").decode(encoding))


def _record_parts(
    path: str, kind: RecordFormat, choices: Choices, faults: list[str]
) -> Iterator[Part]:
    """A record file or an index that cannot be used is only a fault."""
    beside = storage.named(storage.join(storage.parent(path), kind.index_name(path)))
    for index in [beside, None] if storage.exists(beside) else [None]:
        try:
            yield kind.open_part(path, index, choices)
            return
        except PipelineError as error:
            faults.append(error.args[0])


def _parts(name: str, choices: Choices, context: Context, faults: list[str]) -> Iterator[Part]:
    """Open what a path holds."""
    path, is_url = Path(name), storage.is_url(name)
    if not is_url and (annotated := detection.open_parts(path, choices, context)):
        yield from annotated
    elif not is_url and path.is_dir():
        try:
            yield from datasets.open_folder(path, context)
        except PipelineError:
            if not (files := record_files_in(path)):
                raise
            for file, inside in files.items():
                yield from _record_parts(str(file), inside, choices, faults)
    elif kind := format_of(name):
        yield from _record_parts(name, kind, choices, faults)
    elif is_url:
        raise PipelineError(f"{name} is not a record file, and only those are checked at a URL.")
    else:
        yield datasets.open_list(path, choices, context)


def _go_through(parts: Sequence[Part], survey: Survey, step: int) -> None:
    total = sum(len(part.source) for part in parts)
    with tqdm(total=total, unit=" samples", leave=False, disable=None) as bar:
        for part in parts:
            for first in range(0, count := len(part.source), step):
                numbers = np.arange(first, min(first + step, count))
                for line in survey.add(part, numbers):
                    _say(line)
                bar.update(len(numbers))


def _spread(values: np.ndarray, form: str = ",.0f") -> str:
    least, median, most = (format(value, form) for value in np.quantile(values, [0, 0.5, 1]))
    return least if least == most else f"{least} to {most}, median {median}"


def _tally(counts: Sequence[tuple[Any, int]]) -> str:
    entries = [f"{f'{key:g}' if isinstance(key, float) else key} ({n:,})" for key, n in counts]
    if len(entries) > _MOST_LISTED:
        entries[_MOST_LISTED // 2 : -_MOST_LISTED // 2] = ["..."]
    return ", ".join(entries)


def _values(column: np.ndarray) -> str:
    return _tally(collections.Counter(column.astype(int).tolist()).most_common())


def _summary(survey: Survey, class_names: Sequence[str] | None) -> Iterator[tuple[str, str]]:
    yield "Samples", f"{survey.samples:,} in {tqdm.format_sizeof(survey.size, 'B')}"
    classes = survey.labels.most_common()
    if class_names:
        counts = {name: survey.labels[label] for label, name in enumerate(class_names)}
        if class_names[0] == BACKGROUND and not counts[BACKGROUND]:  # objects count from 1
            del counts[BACKGROUND]
        classes = collections.Counter(counts).most_common()
    if classes:
        yield "Classes", f"{len(classes):,}: {_tally(classes)}"
    if survey.images:
        heights, widths, channels = np.concatenate(survey.images).T
        yield "Images", f"{len(heights):,}"
        yield from [("  Width", _spread(widths)), ("  Height", _spread(heights))]
        yield "  Channels", _values(channels)
    if survey.sounds:
        frames, channels, rates = np.concatenate(survey.sounds).T
        yield "Sounds", f"{len(frames):,}, {(frames / rates).sum() / 3600:,.2f} hours"
        yield "  Seconds", _spread(frames / rates, ",.1f")
        yield from [("  Hertz", _values(rates)), ("  Channels", _values(channels))]
    if survey.videos:
        *measures, codecs, _ = zip(*survey.videos, strict=True)
        heights, widths, frames, seconds = np.array(measures)
        yield "Videos", f"{len(frames):,}, {seconds.sum() / 3600:,.2f} hours"
        yield from [("  Width", _spread(widths)), ("  Height", _spread(heights))]
        yield from [("  Frames", _spread(frames)), ("  Seconds", _spread(seconds, ",.1f"))]
        yield "  Codecs", _tally(collections.Counter(codecs).most_common())
    if survey.suspect:
        yield "Suspect", f"{survey.suspect:,}"


@click.command(epilog=f"A record file is a {' or '.join(kind.name for kind in FORMATS)} file.")
@click.argument("dataset", nargs=-1, required=True, callback=expand)
@click.option("--data", multiple=True, help="A feature, tar extension or column to decode.")
@click.option("--label", help="The feature, tar extension or column that holds the class.")
@click.option(
    "--root",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The folder that the names in a list or a COCO file are relative to.",
)
@click.option("--num-labels", default=1, help="How many end a file list's lines; -1 for any.")
@click.option("--float-labels", is_flag=True, help="A file list's labels are floats.")
@click.option("--yolo", is_flag=True, help="A folder or list of images has YOLO label files.")
@click.option("--no-decode", is_flag=True, help="Only read, for data that no decoder takes.")
@click.option("--threads", type=click.IntRange(1), help="By default, one for each core.")
def check(dataset: Sequence[str], no_decode: bool, threads: int | None, **layout: Any) -> None:
    """Decode all of DATASET, name the damaged samples, and exit with 1 if there are any.

    Suspect samples, which decode, are named too, but do not change the exit status.

    DATASET is a folder of class folders, a file list, or record files, or a folder of those; or
    a COCO annotation file, or a YOLO dataset's folder or YAML file.
    """
    threads = Pipeline(num_threads=threads).num_threads
    step = threads * _SAMPLES_PER_THREAD
    context = Context("feedline check", ThreadPool(threads), BufferPool(), 0, step)
    survey, choices = Survey(context, not no_decode), Choices(**layout)
    faults: list[str] = []
    try:
        with plain_errors():
            parts = [part for path in dataset for part in _parts(path, choices, context, faults)]
            for fault in faults:
                _say(fault)
            _go_through(parts, survey, step)
    finally:
        context.threads.close(0)
    unusable = f", and faults of whole files: {len(faults):,}" if faults else ""
    listed = [part.source.class_names() for part in parts]
    names = listed[0] if listed and listed.count(listed[0]) == len(listed) else None
    for title, text in (*_summary(survey, names), ("Damaged", f"{survey.damaged:,}{unusable}")):
        _say(f"{title:12}{text}")
    sys.exit(1 if survey.damaged or faults else 0)
