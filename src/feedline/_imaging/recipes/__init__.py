"""Describing pixels, and rendering what is described.

- `views` has the boxes that stages ask for, and says where their elements lie.
- `producers` says what can make a box. `gathered` and `collage` take theirs from several batches.
- `joined` puts samples side by side, `erased` fills boxes, and `by_kernel` wraps a lone kernel.
- `strided` selects channels, takes steps, and drops or reorders any axes.
- `extended` makes a box that sticks out, by repeating or reflecting the sample.
- `summed` adds up the samples of several producers, with `sum_kernel`.
- `recipe` adds crops, borders, flips, an order of axes and an epilogue to a producer.
- `branches` deals samples out to the sides of a condition, and joins them again.
- `drafts` orders a chain's stages, so that a value with several readers is made once.
- `render` runs a recipe into a batch on the CPU's threads, and `gpu` on a GPU.
- `recorded` makes the chain for several batches at once, and runs it for each when it is due.
"""
