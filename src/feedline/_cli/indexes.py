"""The commands that write indexes, in DALI's formats: `feedline index`, and DALI's own two."""

import collections
import os
from collections.abc import Sequence
from pathlib import Path

import click

from feedline import _storage as storage
from feedline._cli.errors import plain_errors
from feedline._cli.shards import expand
from feedline._core import cache_folder
from feedline._datasets.records import manifest
from feedline._datasets.records.formats import FORMATS, RecordFormat, format_of, record_files_in
from feedline._datasets.records.indexing import Indexing, write_index
from feedline._datasets.tfrecord.index import index_text as tfrecord_index
from feedline._datasets.webdataset.index import index_text as tar_index

FORMAT_NAMES = " or ".join(kind.name for kind in FORMATS if kind.index_text)


def _record_files(paths: Sequence[str]) -> dict[str, RecordFormat]:
    found: dict[str, RecordFormat] = {}
    for path in paths:
        if os.path.isdir(path) and (inside := record_files_in(Path(path))):
            found |= {str(file): kind for file, kind in inside.items()}
        elif (storage.is_url(path) or os.path.isfile(path)) and (kind := format_of(path)):
            found[path] = kind
        else:
            raise click.ClickException(f"{path} neither is nor holds a {FORMAT_NAMES} file.")
    return found


def _targets(kinds: dict[str, RecordFormat], into: Path | None) -> dict[Path, dict[Path, str]]:
    """Return, for each folder that is written to, its indexes and their shards."""
    folders: dict[Path, dict[Path, str]] = collections.defaultdict(dict)
    for path, kind in kinds.items():
        if not kind.index_text:
            click.echo(f"{path} needs no index.")
            continue
        if storage.is_url(path) and not into:
            raise click.UsageError("Give --into a folder for the indexes of URLs, and upload that.")
        folder = into or Path(path).parent
        target = folder / kind.index_name(path)
        if (owner := folders[folder].setdefault(target, path)) != path:
            raise click.ClickException(f"{owner} and {path} would share {target}.")
    return folders


def _index_folder(
    folder: Path, owners: dict[Path, str], kinds: dict[str, RecordFormat], force: bool
) -> int:
    """Write the indexes, add their shards to the manifest, and return how many failed."""
    place, indexing, failures = folder / manifest.NAME, Indexing(), 0
    folder.mkdir(parents=True, exist_ok=True)
    try:
        entries = manifest.in_folder(str(folder))
    except manifest.Damaged:
        if not force:
            raise
        entries = {}
    if any(os.path.exists(folder / name) for name in entries):  # it is beside the shards
        entries = {name: entry for name, entry in entries.items() if os.path.exists(folder / name)}
    for target, path in owners.items():
        entries.pop(name := storage.base_name(path), None)
        keeps = target.exists() and not force
        try:
            with plain_errors():
                entries[name] = indexing.add(path, kinds[path], target, keeps)
            click.echo(f"{target} exists; --force replaces it." if keeps else target)
        except click.ClickException as error:  # one bad shard should not hold up the others
            error.show()
            failures += 1
    if len(entries) > 1 or place.exists():  # a lone file is opened anyway
        with cache_folder.publishing(place, 0o666) as file:
            file.write(manifest.to_bytes(entries))
        click.echo(place)
    return failures


@click.command(epilog=f"A record file is a {FORMAT_NAMES} file.")
@click.argument("files", nargs=-1, required=True, callback=expand)
@click.option(
    "--into",
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder for the indexes and the manifest. By default they go beside the files.",
)
@click.option("--force", is_flag=True, help="Replace indexes that exist.")
def index(files: Sequence[str], into: Path | None, force: bool) -> None:
    """Write an index for each record file in FILES, and a manifest of their counts.

    FILES may be folders, patterns such as 'train-{000..999}.tar', and URLs.
    """
    with plain_errors():
        kinds = _record_files(files)
        folders = _targets(kinds, into)
        failures = sum(_index_folder(*each, kinds, force) for each in folders.items())
    if failures:
        raise click.exceptions.Exit(1)


@click.command()
@click.argument("tfrecord", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("index", type=click.Path(dir_okay=False, path_type=Path))
def tfrecord2idx(tfrecord: Path, index: Path) -> None:
    """Write the offset and size of each record in TFRECORD to INDEX."""
    if index.exists() and index.samefile(tfrecord):
        raise click.UsageError("INDEX would overwrite TFRECORD.")
    with plain_errors():
        write_index(index, tfrecord_index(str(tfrecord)))


@click.command()
@click.argument("archive", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("index", type=click.Path(dir_okay=False, path_type=Path), required=False)
def wds2idx(archive: Path, index: Path | None) -> None:
    """Write where the samples in ARCHIVE are to INDEX, by default an .idx file beside it."""
    name = archive.name
    index = index or archive.with_name(name[0] + name[1:].partition(".")[0] + ".idx")
    if index.exists() and index.samefile(archive):
        raise click.UsageError("INDEX would overwrite ARCHIVE.")
    with plain_errors():
        write_index(index, tar_index(str(archive)))
