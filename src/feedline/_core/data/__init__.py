"""Data as it moves through a pipeline: element types, buffers, batches and errors about them."""
