"""WebDataset archives: tar files whose members are grouped by name. In the order of the work:

- `tar` walks the headers of an archive.
- `index` says where each sample's components are, by an index or by that walk.
- `reader` is the operator, and `format` tells the `feedline` command of these files.
"""
