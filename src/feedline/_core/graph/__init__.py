"""Operator declarations, and the immutable graphs that are built from them.

- `schema` reads a declaration, and `arguments` the annotations of its keywords.
- `device_forms` declares what can run on a GPU.
- `node` is one use of an operator.
"""
