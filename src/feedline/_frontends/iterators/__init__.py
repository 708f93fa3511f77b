"""DALI's iterators: they hand the batches of a user's pipelines to a framework, an epoch at a time.

- `epochs` counts samples, to say where an epoch ends. `shard_epochs` does so by a reader's shards.
- `base` steps through the pipelines by that count, and `named` gives the outputs their names.
- `pytorch`, `paddle` and `jax` make each framework's tensors. `coordinates` is for sparse ones.

`tensorflow` and `ray` need none of that, since `tf.data` and Ray Data do their own counting.
"""
