"""What the formats that pack many records into one file share. In the order of the work:

- `naming` turns a reader's patterns into shards, each with its index.
- `census` counts every shard's samples, by the `manifest` if there is one, and opens few shards.
- `shards` opens one: `indexes` reads its index and checks it, or `scanning` finds its records.
- `held` keeps the indexes that are in use.
- `files` reads the records of a batch, and `protobuf` has the kernels that find their fields.
- `formats` lists the formats for the `feedline` command, and `indexing` writes their indexes.

A format is a folder beside this one, with an `index`, a `parser`, a `reader` and a `format`.
"""
