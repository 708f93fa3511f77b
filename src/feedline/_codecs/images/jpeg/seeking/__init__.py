"""The seek index, by which later epochs jump to a window.

- `index` is how a task finds a file's, or keeps the one that it has made.
- `store` opens the ledger that they are kept in.
"""
