"""Datasets of video files, cut into clips. In the order of the work:

- `readers` declares the operators, and `options` has the arguments that they share.
- `listing` finds the videos and their labels.
- `dataset` indexes them and numbers their clips, which `_codecs.video` decodes.
- `cutting` chooses each clip's frames.
"""
