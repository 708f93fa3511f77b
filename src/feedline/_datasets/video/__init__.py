"""Datasets of video files, cut into clips."""
