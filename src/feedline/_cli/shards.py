"""Lets a command take patterns and URLs where it takes files."""

import os
from collections.abc import Sequence

import click

from feedline import _storage as storage
from feedline._cli.errors import plain_errors
from feedline._datasets.records.formats import FORMATS
from feedline._datasets.records.naming import shard_paths


def expand(_context: click.Context, _argument: click.Parameter, given: Sequence[str]) -> list[str]:
    """A local folder is left whole, as commands know its files by their contents."""
    ending = "|".join(kind.ending for kind in FORMATS) + r"|-\d+-of-\d+$"
    paths: list[str] = []
    with plain_errors():
        for name in given:
            paths += [name] if os.path.exists(name) else shard_paths([name], ending)
    for path in paths:
        if not storage.is_url(path) and not os.path.exists(path):
            raise click.BadParameter(f"{path} does not exist.")
    return paths
