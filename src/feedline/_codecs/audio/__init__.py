"""Decodes sound files. `decoder` takes a batch through these, in the order of the work:

- `header` reads the headers of plain WAV and FLAC files, and declines all others.
- `pcm` and `flac` are the kernels for those two.
- `libraries` decodes the rest, and anything irregular, with libsndfile or FFmpeg.
- `resampling` gives the wanted rate, channels and element type.

`extensions` lists the names that such files go by.
"""
