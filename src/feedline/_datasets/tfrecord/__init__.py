"""TFRecord files of `tf.train.Example` messages. In the order of the work:

- `features` is how a user describes what to read.
- `index` says where the records are, by an index or by a scan.
- `parser` has the kernels that find a record's features, after `crc` has checked it.
- `reader` is the operator, and `format` tells the `feedline` command of these files.
"""
