"""The arguments that every reader takes, to say which samples it reads and in what order."""

from dataclasses import dataclass
from typing import Any

from feedline._core.data.sizes import FARTHEST
from feedline._core.errors import PipelineError
from feedline._core.graph.arguments import Hint
from feedline._core.graph.schema import Arguments
from feedline._datasets.order import weights as weighing
from feedline._datasets.order.selection import indices_or_mask
from feedline._datasets.order.shuffling import BLOCKS_MIXED


@dataclass(frozen=True)
class Sampling:
    """shard_id, num_shards
        Which of how many equal parts of the dataset to start with. Each epoch takes the next.
    stick_to_shard
        Whether to read the same shard in every epoch instead.
    pad_last_batch
        Whether to repeat an epoch's last sample until every shard has the same whole batches.
        Otherwise a batch runs on into the next epoch.
    random_shuffle
        Whether to shuffle the shard anew in each epoch.
    initial_fill
        How many records of a record file are mixed at a time. Separate files are all mixed.
    shuffle_after_epoch
        Whether to shuffle the files before each epoch, alike on all ranks, and then shard them.
    shuffle_after_epoch_seed
        The seed for that and for `weights`, which must be the same on all ranks.
    weights
        A number for each sample, in proportion to which it is read, or "balanced" to read every
        class equally often. An epoch keeps its length, is drawn alike on all ranks and is shuffled.
    subset
        The samples to read, as their numbers or as a mask with a bool for each. It is sharded and
        shuffled as if it were the whole dataset.
    seed
        Fixes `random_shuffle`. By default it is derived from the pipeline's seed.
    lazy_init
        Whether to open the dataset only when a batch or its size is first asked for, not at build.
    """

    shard_id: int = 0
    num_shards: int = 1
    stick_to_shard: bool = False
    pad_last_batch: bool = False
    random_shuffle: bool = False
    initial_fill: int = 1024
    shuffle_after_epoch: bool = False
    shuffle_after_epoch_seed: int | None = None
    weights: Any = None
    subset: Any = None
    seed: int = -1
    lazy_init: bool = False
    dont_use_mmap: Hint[bool] = False
    prefetch_queue_depth: Hint[int] = 1
    read_ahead: Hint[bool] = False
    skip_cached_images: Hint[bool] = False
    tensor_init_bytes: Hint[int] = 1 << 20

    @staticmethod
    def check(arguments: Arguments) -> None:
        shard, shards = arguments["shard_id"], arguments["num_shards"]
        if not 0 <= shard < shards:
            raise PipelineError(f"`shard_id` must be below `num_shards`, {shards}; got {shard}.")
        if arguments["shuffle_after_epoch"] and arguments["stick_to_shard"]:
            raise PipelineError("`shuffle_after_epoch` and `stick_to_shard` exclude each other.")
        weights = arguments["weights"]
        if weights is not None and not (isinstance(weights, str) and weights == weighing.BALANCED):
            weighing.checked(weights)
        if arguments["subset"] is not None:
            indices_or_mask("subset", arguments["subset"])

    @property
    def shared_seed(self) -> int:
        return self.shuffle_after_epoch_seed or 0

    @property
    def mixed_at_once(self) -> int:
        """`initial_fill`, which may be any large number to mix everything."""
        return min(max(self.initial_fill, 1), FARTHEST)

    @property
    def block_size(self) -> int:
        """How many neighbouring records are shuffled, and so read from storage, together."""
        return max(self.initial_fill // BLOCKS_MIXED, 1)
