"""Datasets of video files, cut into clips. In the order of the work:

- `readers` declares the operators.
- `listing` finds the videos and their labels.
- `dataset` indexes them and cuts them into clips, which `_codecs.video` decodes.
"""
