"""Datasets that have a file for each sample. In the order of the work:

- `listings` finds the files in a folder, without the `litter` that tools leave there.
- `paths` holds their names, and reads a file list with `list_kernels`.
- `labels` numbers the labels that are given as a list.
- `reader` is `readers.file`, and `unlabelled` is the base of the readers of arrays.
- `read_by_name` is `io.file.read`, whose names come from the graph.
"""
