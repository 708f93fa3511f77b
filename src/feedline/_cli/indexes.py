"""The commands that write indexes, in DALI's formats: `feedline index`, and DALI's own two."""

from pathlib import Path

import click

from feedline._cli.errors import plain_errors
from feedline._datasets.records.formats import FORMATS, RecordFormat, format_of, record_files_in
from feedline._datasets.tfrecord.index import index_text as tfrecord_index
from feedline._datasets.webdataset.index import index_text as tar_index

FORMAT_NAMES = " or ".join(kind.name for kind in FORMATS if kind.index_text)


def _record_files(paths: tuple[Path, ...]) -> dict[Path, RecordFormat]:
    found: dict[Path, RecordFormat] = {}
    for path in paths:
        if path.is_dir() and (inside := record_files_in(path)):
            found |= inside
        elif path.is_file() and (kind := format_of(path)):
            found[path] = kind
        else:
            raise click.ClickException(f"{path} neither is nor holds a {FORMAT_NAMES} file.")
    return found


@click.command(epilog=f"A record file is a {FORMAT_NAMES} file.")
@click.argument("files", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option(
    "--into",
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder for the indexes. By default each goes beside its file.",
)
@click.option("--force", is_flag=True, help="Replace indexes that exist.")
def index(files: tuple[Path, ...], into: Path | None, force: bool) -> None:
    """Write an index for each record file in FILES, which may be folders."""
    failures = 0
    with plain_errors():
        kinds = _record_files(files)
        owners: dict[Path, Path] = {}
        for path, kind in kinds.items():
            target = (into or path.parent) / kind.index_name(path)
            if owners.setdefault(target, path) != path:
                raise click.ClickException(f"{owners[target]} and {path} would share {target}.")
        if into:
            into.mkdir(parents=True, exist_ok=True)
    for target, path in owners.items():
        if not (index_text := kinds[path].index_text):
            click.echo(f"{path} needs no index.")
            continue
        if target.exists() and not force:
            click.echo(f"{target} exists; --force replaces it.")
            continue
        try:
            with plain_errors():
                target.write_bytes(index_text(str(path)))
            click.echo(target)
        except click.ClickException as error:  # one bad shard should not hold up the others
            error.show()
            failures += 1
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
        index.write_bytes(tfrecord_index(str(tfrecord)))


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
        index.write_bytes(tar_index(str(archive)))
