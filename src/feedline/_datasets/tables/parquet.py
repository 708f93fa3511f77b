"""Parquet files, whose footers count the rows in each group."""

import contextlib
import functools
import itertools
import operator
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from feedline import _storage as storage
from feedline._datasets.tables import pages
from feedline._datasets.tables.columns import Column
from feedline._datasets.tables.files import PIECE, Outline, Pieces, TableFile, opened
from feedline._datasets.tables.library import pyarrow

MAGIC = b"PAR1"

_FIRST_ROWS, _MOST_GROWTH = 16, 64  # of a group's pieces, while its rows' size is found out
_LOCAL_BUFFER, _REMOTE_BUFFER = 1 << 16, 1 << 24  # for each column
_counts_of = operator.attrgetter("num_rows", "total_byte_size")


@functools.lru_cache(64)
def _footer(path: str, _version: object) -> Any:
    with opened(path) as file:
        return pyarrow().parquet.read_metadata(file)


def _prefix_of(path: Sequence[str], schema: Any) -> str:
    """Return what pyarrow calls the smallest part of a file that holds a field."""
    kind, count = schema.field(path[0]).type, 1
    while count < len(path) and pyarrow().types.is_struct(kind):
        kind, count = kind.field(path[count]).type, count + 1
    return ".".join(path[:count])


class ParquetFile(TableFile):
    def _footer(self) -> Any:
        path = self.path
        return _footer(path, storage.identity(path) if storage.is_url(path) else self._stamp)

    def _open(self, file: Any) -> Any:
        return pyarrow().parquet.ParquetFile(
            file,
            metadata=self._footer(),
            buffer_size=_REMOTE_BUFFER if storage.is_url(self.path) else _LOCAL_BUFFER,
            pre_buffer=False,
            page_checksum_verification=True,
        )

    def _survey(self) -> tuple[Any, Outline]:
        footer = self._footer()
        counts = map(_counts_of, map(footer.row_group, range(footer.num_row_groups)))
        rows, sizes = np.fromiter(itertools.chain(*counts), np.int64).reshape(-1, 2).T
        if (rows < 0).any() or rows.sum() != footer.num_rows:
            raise ValueError("the counts of rows in its footer disagree")
        return footer.schema.to_arrow_schema(), Outline(rows, sizes)

    def _leaf_for_pages(self, group: int, column: Column) -> tuple[int, Any] | None:
        """Return the place and the description of a column that may have large values."""
        is_small = self.outline.sizes[group] < pages.LARGE_VALUE * self.outline.rows[group]
        if is_small or column.kind[:2] != (np.uint8, 1) or storage.is_url(self.path):
            return None
        path = ".".join(column.path + ["bytes"] * column.kind.has_files)
        found = [each for each in enumerate(self._footer().schema) if each[1].path == path]
        return found[0] if len(found) == 1 else None

    def _batches(self, file: Any, group: int, columns: Sequence[Column]) -> Iterator[Any]:
        table, rows = self._open(file), _FIRST_ROWS
        schema = table.schema_arrow
        prefixes = list(dict.fromkeys(_prefix_of(column.path, schema) for column in columns))
        for piece in table.iter_batches(rows, [group], prefixes, use_threads=False):
            # The footer's sizes are no guide: a value that repeats is stored only once.
            fitting = rows * PIECE // max(piece.get_total_buffer_size(), 1)
            rows = max(min(fitting, rows * _MOST_GROWTH), 1)
            table.reader.set_batch_size(rows)
            yield piece

    def _decode(self, group: int, columns: Sequence[Column]) -> Pieces:
        done = dict.fromkeys(range(len(columns)), 0)  # rows, of the columns that are not finished
        with opened(self.path) as file:
            for place, column in enumerate(columns):
                if leaf := self._leaf_for_pages(group, column):
                    with contextlib.suppress(
                        ValueError, LookupError, TypeError, AttributeError, OSError
                    ):
                        for cells in pages.cells_in(file, self.path, self._stamp, group, *leaf):
                            done[place] += len(cells.table)
                            yield place, cells
                        del done[place]
            for piece in self._batches(file, group, [columns[p] for p in done]) if done else ():
                for place, count in done.items():
                    done[place] = max(count - len(piece), 0)
                    if count < len(piece):
                        yield place, columns[place].cells(piece.slice(count))
