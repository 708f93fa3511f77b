"""Graphs in DALI's serialized form, which Triton loads.

`wire` is the Protocol Buffers encoding, and `messages` the layout of DALI's messages in it.
`writer` and `reader` turn nodes into messages and back, by their schemas, except for the few
operators that have a rule in `special`.
"""
