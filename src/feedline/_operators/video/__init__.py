"""Operators on video. Its readers are in `_datasets.video`, and the work in `_codecs.video`.

- `decode` declares the decoders of videos that are in memory.
- `padding` says what stands in for frames outside a video, for the readers too.
- `optical_flow` estimates the motion between frames.
"""
