"""The DataLoader, and the two ways in which it makes batches.

- `loader` is the class, and picks the way at each epoch.
- `threaded` serves the datasets that are `known` whole, from threads and with no Python for each
  sample.
- `fetcher` serves any other, in PyTorch's own workers or in the caller. It ends with `collation`,
  and a worker's batch travels as one of the `parcels`.
- `report` is `explain`, and `accelerate` keeps the speed where Accelerate remakes a loader.
"""
