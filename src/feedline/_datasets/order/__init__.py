"""Which samples make each batch. An order is a function from an epoch and positions to records.

Orders, most of which wrap another:

- `orders` says what one is. `permutation` is the arithmetic behind every shuffle.
- `selection` starts from a dataset's subset and `weights`, and `sampler` has a reader's arguments.
- `mixing` joins several datasets.
- `shuffling` mixes an order while its files are still read in runs, and `buckets` sorts it.

Two ways to share an order among ranks:

- `split` is the loaders': a step is a run of positions, and each rank takes a part of it.
- `dali_view` is that of `shard_id`: each rank has one run of the epoch.

`courses` turns either into the records of each iteration, which is all that the engine sees.
`version1` keeps the order of old checkpoints, until their epochs end, and `relisted` goes on from
there if the dataset is now listed with other samples.
"""
