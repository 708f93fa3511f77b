"""Operators that bring Python and its conditions into a graph.

- `external` is where data from Python enters, and `functions` calls Python on batches.
- `conditional` splits a batch at an `if`, and merges the branches.
- `per_frame` marks an argument as having a value for each frame.
- `inspection` tells where samples came from, and writes them to files.
"""
