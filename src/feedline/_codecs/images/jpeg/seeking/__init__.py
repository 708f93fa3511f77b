"""The seek index, by which later epochs jump to a window.

- `store` keeps a decoder's indexes, and `repeated_files` numbers the files that no reader has.
- `slots` finds each sample's index, or makes room for it.
- `index` is how tasks claim, build and share one.
"""
