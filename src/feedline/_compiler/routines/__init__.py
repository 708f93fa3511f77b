"""Routines in the kernel language that several subjects share.

- `columns` and `pair_shuffles` move elements between lanes.
- `logarithm` takes that of a vector, and `fingerprint` hashes bytes.
"""
