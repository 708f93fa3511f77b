"""Decodes clips of video, with FFmpeg (PyAV) and a kernel for colour. In the order of the work:

- `container` opens a file safely, and `index` numbers its frames. `cached` keeps a file's index.
- `display` reads its tags for orientation and colour.
- `clips` is the producer of a batch's pixels, and drives the rest.
- `passes` shares the decoding between clips, and `decoder` finds frames by their numbers.
- `frame_planes` brings a frame into a form that `interleave` reads, which converts a window of it.
"""
