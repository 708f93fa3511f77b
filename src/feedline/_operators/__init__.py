"""The declarations of the operators, by family. Readers are declared in `_datasets`.

Every module here is imported when feedline is, so declaring an operator is all that it takes. A
module named `gpu` holds the device forms of its package, and is imported only if a GPU is used.

- `context` is what a body is lent: buffers, threads, random numbers and its node's state.

From bytes to samples:

- `image`, `audio` and `video` each start with their decoders, and go on to what changes the result.
- `unpacking` turns other bytes into tensors.

For tensors of any kind:

- `tensors` has shapes, types and constants, and the helpers that the other families build on.
- `rearranging` moves elements, `arithmetic` combines them, and `statistics` reduces them.
- `random` draws numbers and noise.

For what goes with an image:

- `geometry` has points, matrices and random windows; `detection` has boxes and masks.

`flow` brings Python into a graph: its data, its functions and its `if`.
"""
