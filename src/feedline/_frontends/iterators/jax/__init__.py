"""Hands batches to JAX. On the host an array shares the pipeline's buffer.

`arrays` places batches on devices, `iterator` yields them, and `peekable` extends it for CLU.
"""
