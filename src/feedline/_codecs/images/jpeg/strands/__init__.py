"""Reads the Huffman codes of a scan in several places at once, on one core.

Each code's place depends on the one before, so a lone reader mostly waits: for a lookup, or after
guessing wrong where a block ends. A strand is a reader that never branches on the data, and the
processor overlaps the waits of several.

- `states` tabulates all that a strand's place in an MCU decides.
- `steps` moves the strands on.
- `survey` reads a whole file that has no seek index, and makes its marks.
- `rows` decodes a window's rows of MCUs, each from a mark.
"""
