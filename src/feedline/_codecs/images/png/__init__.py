"""Decodes a window of a PNG of up to 8 bits a sample, if it is not interlaced.

A PNG is a list of chunks. Its IDAT chunks together hold one zlib stream, which inflates to rows of
differences from predicted samples. In the order of the work:

- `chunks` reads the header, says whether the file is one that we decode, and joins the stream.
- `checksums` has the CRC-32 of chunks and the Adler-32 of the stream.
- `codes` builds Huffman lookup tables, and `inflate` decompresses with them.
- `filters` undoes the predictions.
- `colours` turns a row of samples into the pixels that were asked for.
- `decode` is the kernel that joins these for one window.
- `codec` declares it, and has libpng decode the other files.

The formats are those of the W3C's PNG specification, RFC 1950 (zlib) and RFC 1951 (deflate).
"""
