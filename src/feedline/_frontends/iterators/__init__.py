"""Iterators that hand batches to training frameworks, over one shared epoch logic."""
