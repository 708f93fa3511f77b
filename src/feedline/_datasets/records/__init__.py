"""What the formats that pack many records into one file share. In the order of the work:

- `indexes` reads an index file and checks it, and `scanning` finds the records without one.
- `files` reads the records of a batch, and `protobuf` has the kernels that find their fields.
- `formats` lists the formats for the `feedline` command.

A format is a folder beside this one, with an `index`, a `parser`, a `reader` and a `format`.
"""
