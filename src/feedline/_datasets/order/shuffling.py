"""Shuffles that mix a sorted dataset, and still let every rank read its files in long runs.

Picture an epoch as a table with a row for each step. Ranks split the rows, so each has some of the
columns, however many ranks there are. What should be read by one rank is therefore laid down the
columns, and what should be mixed lies side by side.
"""

import functools

import numpy as np

from feedline._datasets.order.orders import Order, Wrapper
from feedline._datasets.order.permutation import (
    below,
    divided,
    hashed,
    key_of,
    permutation,
    permuted,
)

BLOCKS_MIXED = 64
_WIDEST_BLOCK = 4  # so many of a block's records may share a step
_WIDEST_FILE = 32  # and so many of a file's, when ranks dwell on files
_BLOCKS, _START, _FILES, _ROWS = range(4)


def _by_blocks(
    positions: np.ndarray, sizes: np.ndarray | int, block: int, keys: np.ndarray | int
) -> np.ndarray:
    """Permute whole blocks. A short one stays at the end."""
    if block == 1:
        return permuted(positions, sizes, keys)
    blocks, whole = positions // block, sizes // block
    is_whole = blocks < whole
    moved = permuted(blocks * is_whole, whole + (whole == 0), keys)
    return positions + (moved - blocks) * block * is_whole


class Shuffled(Wrapper):
    """Blocks of neighbours, or single records, in a new order in each epoch or in a fixed one."""

    def __init__(self, inner: Order, seed: int, block: int = 1, is_fixed: bool = False) -> None:
        super().__init__(inner)
        self._seed, self._block, self._is_fixed = seed, block, is_fixed

    def inner_positions(self, epoch: int, positions: np.ndarray) -> np.ndarray:
        size, turn = self.size(epoch), -1 if self._is_fixed else epoch
        if size % self._block:  # or the short block would be last, and dropped, in every epoch
            skipped = key_of(self._seed, turn, _START) % size // self._block * self._block
            positions = divided(positions + skipped, size)[1]
        return _by_blocks(positions, size, self._block, key_of(self._seed, turn, _BLOCKS))


class ByFile(Wrapper):
    """One file after another, in a shuffled order. With `block`, each is shuffled inside too."""

    def __init__(
        self, inner: Order, seed: int, block: int | None = None, is_fixed: bool = False
    ) -> None:
        super().__init__(inner)
        self._seed, self._block, self._is_fixed = seed, block, is_fixed
        self._files = functools.lru_cache(2)(functools.partial(self._lay_out, inner, seed))

    @staticmethod
    def _lay_out(inner: Order, seed: int, epoch: int) -> tuple[np.ndarray, np.ndarray]:
        """Return where the files start here, and where they do in the inner order."""
        starts = inner.file_starts(epoch)
        files = permutation(len(starts) - 1, key_of(seed, epoch, _FILES))
        return np.append(0, np.diff(starts)[files].cumsum()), starts[files]

    def file_starts(self, epoch: int) -> np.ndarray:
        return self._files(0 if self._is_fixed else epoch)[0]

    def inner_positions(self, epoch: int, positions: np.ndarray) -> np.ndarray:
        epoch = 0 if self._is_fixed else epoch
        starts, inner_starts = self._files(epoch)
        files = starts.searchsorted(positions, "right") - 1
        within = positions - starts[files]
        if self._block:
            keys = hashed(files, key_of(self._seed, epoch, _BLOCKS))
            within = _by_blocks(within, starts[files + 1] - starts[files], self._block, keys)
        return inner_starts[files] + within


class Dealt(Wrapper):
    """Cuts an order into long stretches, and takes `run` positions from each in turn.

    A round over all of them has `length` positions, so the last stretch may give fewer.
    """

    def __init__(self, inner: Order, length: int, run: int) -> None:
        super().__init__(inner)
        self._length, self._run = length, run

    def inner_positions(self, epoch: int, positions: np.ndarray) -> np.ndarray:
        whole_rounds, left = divmod(self.size(epoch), self._length)
        rounds, offsets = divided(positions, self._length)
        within = divided(offsets, self._run)[1]
        before = offsets - within
        stretch_starts = whole_rounds * before + np.minimum(before, left)
        return stretch_starts + rounds * np.minimum(self._length - before, self._run) + within


class Columns(Wrapper):
    """Lays neighbours down the columns of one table after another, each from a random row on."""

    def __init__(self, inner: Order, seed: int, height: int, width: int) -> None:
        super().__init__(inner)
        self._seed, self._height, self._width = seed, height, width

    def inner_positions(self, epoch: int, positions: np.ndarray) -> np.ndarray:
        area, size = self._height * self._width, self.size(epoch)
        tables = positions // area * area
        rows, columns = divided(positions - tables, self._width)
        heights: np.ndarray | int = self._height
        if positions.max(initial=0) < size - size % area:
            tops = tables + columns * heights
        else:  # the last table is lower, and its last row is short
            whole_rows, longer = divided(np.minimum(size - tables, area), self._width)
            tops = tables + columns * whole_rows + np.minimum(columns, longer)
            heights = whole_rows + (columns < longer)
        rows += below(heights, tops, key_of(self._seed, epoch, _ROWS))
        return tops + divided(rows, heights)[1]


def shuffled(order: Order, seed: int, step_size: int) -> Order:
    """Return an order shuffled anew in each epoch, to be read `step_size` records at a time."""
    if order.packing is None:
        return Shuffled(order, seed)
    block, files_at_once = order.packing
    if not files_at_once and order.size(0) <= block * BLOCKS_MIXED:
        return Shuffled(order, seed)
    mixed = files_at_once or BLOCKS_MIXED
    width = -(-mixed // step_size) * step_size  # small steps share a row
    height = max(block // min(width // mixed, _WIDEST_BLOCK), 1)
    if files_at_once:
        columns_of_file = min(width // mixed, _WIDEST_FILE)
        order = Dealt(ByFile(order, seed, block), height * width, height * columns_of_file)
    else:
        order = Shuffled(order, seed, block)
    return Columns(order, seed, height, width) if height > 1 else order
