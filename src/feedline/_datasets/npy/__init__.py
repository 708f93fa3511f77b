"""Datasets of .npy files."""
