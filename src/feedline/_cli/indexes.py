"""The commands that write indexes, in DALI's formats: `feedline index`, and DALI's own two."""

from pathlib import Path

import click

from feedline._cli.containers import Container, container_of, containers_in, index_name
from feedline._cli.errors import plain_errors
from feedline._datasets.records import framing
from feedline._datasets.records.indexes import tfrecord_index
from feedline._datasets.webdataset.index import index_text, read_archive


def _write(path: Path, kind: Container, target: Path) -> None:
    if kind is Container.RecordIO:
        offsets = framing.scan(str(path), framing.RECORDIO, str(path))[:-1].tolist()
        target.write_text("".join(f"{key}\t{at}\n" for key, at in enumerate(offsets)), newline="\n")
    elif kind is Container.TFRecord:
        records = zip(*tfrecord_index(str(path))[:2], strict=True)
        target.write_text("".join(f"{offset} {size}\n" for offset, size in records), newline="\n")
    else:
        target.write_bytes(index_text(read_archive(str(path)).components))


def _containers(paths: tuple[Path, ...]) -> dict[Path, Container]:
    found: dict[Path, Container] = {}
    for path in paths:
        if path.is_dir() and (inside := containers_in(path)):
            found |= inside
        elif path.is_file() and (kind := container_of(path)):
            found[path] = kind
        else:
            raise click.ClickException(
                f"{path} neither is nor holds a RecordIO, TFRecord or tar file."
            )
    return found


@click.command()
@click.argument("files", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option(
    "--into",
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder for the indexes. By default each goes beside its file.",
)
@click.option("--force", is_flag=True, help="Replace indexes that exist.")
def index(files: tuple[Path, ...], into: Path | None, force: bool) -> None:
    """Write an index for each RecordIO, TFRecord or tar file in FILES, which may be folders."""
    failures = 0
    with plain_errors():
        containers = _containers(files)
        owners: dict[Path, Path] = {}
        for path, kind in containers.items():
            target = (into or path.parent) / index_name(path, kind)
            if owners.setdefault(target, path) != path:
                raise click.ClickException(f"{owners[target]} and {path} would share {target}.")
        if into:
            into.mkdir(parents=True, exist_ok=True)
    for target, path in owners.items():
        if target.exists() and not force:
            click.echo(f"{target} exists; --force replaces it.")
            continue
        try:
            with plain_errors():
                _write(path, containers[path], target)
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
        _write(tfrecord, Container.TFRecord, index)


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
        _write(archive, Container.tar, index)
