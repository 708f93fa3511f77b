"""Puts off the image work of a dataset's own `__getitem__`, so that a batch's is done at once.

- `images` has `open_image`, whose image is only its bytes until something looks at it.
- `interception` passes the calls of known transforms to a `recorder` while a batch is fetched. That
  notes each as one of the `calls`, whose arguments and results have `structures`, and returns
  `placeholders`. A `snapshot` shows whether a transform has been changed since.
- `rehearsal` runs Albumentations without pixels, and makes a call of what it would do to them.
- `fetch_state` is what each thread knows of its sample.
- `filling` makes the results of all the calls of a batch.
"""
