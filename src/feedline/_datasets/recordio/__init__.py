"""MXNet's RecordIO files. In the order of the work:

- `index` says where the records are, by an index or by a scan.
- `parser` is the kernel that finds a record's labels and payload.
- `reader` is the operator, and `format` tells the `feedline` command of these files.
"""
