"""Parquet and Arrow files, read with pyarrow, which `library` imports. In the order of the work:

| Module | Job |
|---|---|
| `listing` | Finds the files, and tells the formats apart. |
| `files` | What the two formats share: opening a file, and noticing that it has changed. |
| `parquet`, `arrow` | Count a file's rows by group, and decode a group piece by piece. |
| `pages` | A quicker way through Parquet's large values, with `thrift` and `page_kernel`. |
| `columns` | Finds the wanted columns in a piece, and says where each row's elements are. |
| `features` | Hugging Face's names for classes. |
| `groups` | Decodes groups ahead of need, and keeps each for as long as it is in use. |
| `shelves` | Temporary files, for what does not fit in memory. |
| `reader` | `readers.parquet`, which copies each batch's rows out of the groups. |
| `format` | What `feedline check` needs. |
"""
