"""Decodes a window of a progressive JPEG.

- `progression` lists the scans, and checks that together they hold everything.
- `bands` decodes one block's part of a scan, and `passes` moves through a scan's blocks.
- `decode` is the kernel.
"""
