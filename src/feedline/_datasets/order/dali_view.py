"""What DALI's arguments of a reader mean, as an order and a course through it."""

from typing import Any

from feedline._core.errors import PipelineError
from feedline._datasets.order.courses import Stream
from feedline._datasets.order.orders import Order, Sharded, Shards
from feedline._datasets.order.sampler import Sampling
from feedline._datasets.order.selection import Pool
from feedline._datasets.order.shuffling import ByFile, Shuffled, shuffled


def _to_be_cut(pool: Pool, options: Sampling) -> Order:
    """Return the order that the shards are runs of, on which all ranks agree."""
    is_shuffled = pool.is_mixed or options.shuffle_after_epoch
    seed = options.shared_seed
    order = pool.order(seed, is_shuffled or options.random_shuffle)
    if order.packing is None:
        if is_shuffled:
            return Shuffled(order, seed)
        if options.random_shuffle and options.num_shards > 1:
            # Folders list class after class, and a shard must not hold only a few of them.
            return Shuffled(order, 0, is_fixed=True)
    elif pool.is_mixed and not order.packing.files_at_once:
        return Shuffled(order, seed, order.packing.block)
    elif is_shuffled:
        return ByFile(order, seed)
    return order


def stream_of(pool: Pool, options: Sampling, batch_size: int, seed: int) -> Stream:
    """`seed` is the reader's own, which may differ from rank to rank."""
    if pool.size < options.num_shards:
        raise PipelineError(f"{pool.size} samples are too few for {options.num_shards} shards.")
    sticks = options.stick_to_shard or options.shuffle_after_epoch
    shards = Shards(pool.size, options.num_shards, options.shard_id, sticks)
    order: Order = Sharded(_to_be_cut(pool, options), shards)
    if options.random_shuffle or (pool.is_mixed and order.packing):
        own_seed = seed if options.random_shuffle else options.shared_seed
        order = shuffled(order, own_seed + 1, batch_size)  # not the same permutation once more
    return Stream(order, shards, batch_size, options.pad_last_batch)


def meta_of(stream: Stream) -> dict[str, Any]:
    shards = stream.shards
    return {
        "epoch_size": shards.samples,
        "epoch_size_padded": shards.largest * shards.shards if stream.pads else shards.samples,
        "number_of_shards": shards.shards,
        "shard_id": shards.first,
        "pad_last_batch": stream.pads,
        "stick_to_shard": shards.sticks,
    }
