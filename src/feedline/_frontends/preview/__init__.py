"""Draws a batch for `Pipeline.preview`.

`lineage` reads from the graph what an output's numbers mean, and `outputs` decides from that how to
show it. `tiles` draws each sample, and `grid` lays the tiles out on one sheet.
"""
