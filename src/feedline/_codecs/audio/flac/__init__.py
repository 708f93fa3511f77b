"""Decodes FLAC streams (RFC 9639) of up to 24 bits.

`subframes` reads one channel of one block, `prediction` finishes several of those at once, and
`decode` walks the stream and checks it.
"""
