"""Hands batches to TensorFlow through Python operators, so that there is nothing to compile."""
