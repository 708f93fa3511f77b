"""Operators that turn bytes into tensors."""
