"""What users hold: everything between the public names and the engine.

- `graph` turns operator calls into nodes, and gives batches back as tensors.
- `conditionals` makes `if` on a node into a split and a merge.
- `pipeline` is the `Pipeline` class, which builds a graph and runs it. It leans on `workers` to
  call external sources, `serialization` to store a graph, and `preview` to draw a batch.
- `dynamic` calls operators on data with no pipeline, and has debug mode.
- `iterators` count epochs over pipelines, and hand batches to the training frameworks.
- `loaders` make whole epochs of a pipeline, for any number of ranks.
- `torch` is PyTorch's `DataLoader`, for the user's own datasets and transforms.
"""
