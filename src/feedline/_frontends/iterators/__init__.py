"""Hands batches to training frameworks, an epoch at a time. There are two ways.

DALI's iterators run the user's own pipelines:

- `epochs` counts samples, to say where an epoch ends.
- `base` steps through the pipelines by that count, and `named` gives the outputs their names.
- `pytorch`, `paddle` and `jax` make each framework's tensors. `coordinates` is for sparse ones.

The plain loaders run copies, and do the sharding themselves:

- `shards` gives any batch of one rank's share, and `loader` keeps the place among the epochs.
- `torch_loader` is the loader for PyTorch, and `ray` spreads the shards over a cluster.

`tensorflow` needs neither, since `tf.data` does its own counting.
"""
