"""From a file's bytes to its values. Each codec has our kernels beside the library that backs them.

- `images`, `audio` and `video` are the media, and `npy` is NumPy's arrays.

They share:

- `claims`, which refuses a small file that would decode to gigabytes.
- `suspects`, which reports files that decode but may not be whole.
- `ffmpeg`, which confines that library to the file in hand.
"""
