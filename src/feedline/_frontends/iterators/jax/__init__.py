"""Hands batches to JAX. On the host an array shares the pipeline's buffer."""
