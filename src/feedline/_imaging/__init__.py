"""Describes work on pixels without doing it, so that the work of several operators can merge.

Image operators take and return a `Recipe`: a producer of pixels (a batch in memory, a decoder or
a resampler), and what happens as they are stored (crop, pad, flip, transpose, arithmetic). When a
recipe is finally run, each stage asks the one before it for just the box that it needs.

- `recipes` describes and renders.
- `resampling`, `warps`, `filters` and `colour` each have producers, beside their kernels.
- `elements` has those of arithmetic and changes of type.
- `epilogue` changes each pixel as it is stored, and `copying` stores those that need no more.
- `borders` says what shows outside a sample.

In any folder, `gpu` has the device forms and `gpu_kernels` their kernels.
"""
