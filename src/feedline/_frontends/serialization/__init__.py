"""Graphs in DALI's serialized form, which Triton loads.

`messages` is the layout of DALI's messages in the Protocol Buffers encoding of `_core.wire`.
`writer` and `loading` turn nodes into messages and back, by their schemas, except for the few
operators that have a rule in `special`. `version1` gives files of the first release their old
defaults.
"""
