"""Decodes the files that the kernels do not, one at a time. In the order of the work:

- `choice` tells the format, once `streams` has passed over any tags.
- `wav`, `mp3` and `ogg` check a file of their format, split it into the streams that were joined in
  it, and put each in a form that a library reads to its true end.
- `libsndfile` decodes most formats, and `ffmpeg` the rest. `opus` is a short cut for the first.
- `sound` cuts an excerpt from the pieces that they yield, and puts those together.
"""
