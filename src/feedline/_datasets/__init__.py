"""The readers: operators that read a dataset. In the order of the work:

- A format's folder opens a dataset as a `RecordSource`, whose samples can be read by number.
- `order` decides which numbers make each batch, and `reader` joins the two.
- `mix` reads several datasets as one, and `pairs` checks readers that should go in step.
- `lazy` puts both off until the first batch, if the user asks.
- `read_ahead` fetches remote samples before they are due.
- `partners` draws more samples to go with each, as for a mosaic.
- `skipping` chooses substitutes for the samples that turn out to be bad.

The formats:

- A file for each sample: `files`, and on top of it `npy`, `fits`, `coco`, `yolo`, `nemo` and
  `sequence`.
- Many records in a file: `recordio`, `tfrecord` and `webdataset`, which share `records`.
- Rows and columns: `tables`, for Parquet and Arrow. `objects` reads what Python can index.
- `caffe` has the LMDB databases, and `video` cuts clips from video files.

`contents` describes a dataset to `feedline check`.
"""
