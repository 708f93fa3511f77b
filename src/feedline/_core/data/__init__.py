"""Data as it moves through a pipeline.

- `sizes` refuses impossible shapes, and `buffers` lends the memory for the others.
- `batch` lays samples out in one buffer, and `tables` answers questions about their shapes.
- `fields` takes apart users' tuples and dicts, and `foreign` copies their arrays into batches.
- `convert` changes element types, `rows` handles lists such as boxes, and `encoded` files' bytes.
- `text` marks bytes that are strings.
- `device` is a buffer on a GPU, and the calls that bring it to the host.
"""
