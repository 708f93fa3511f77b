"""Video files, read through FFmpeg (PyAV).

`container` opens a file safely. `index` numbers its frames, `decoder` finds them again, `passes`
shares that work between clips, and `pictures` brings a frame into a form that our kernel reads.
"""
