"""Decodes a window of a baseline or progressive JPEG, to the same pixels as libjpeg-turbo.

A JPEG is a grid of MCUs (minimum coded units). Each MCU holds 8x8 blocks of every component, and
each block is a run of Huffman codes of no fixed length. In the order of the work:

- `header` reads the marker segments, and says whether the file is one that we decode.
- `stream` strips the byte stuffing from the coded data, and reads bits from the result.
- `symbols` reads Huffman symbols one at a time.
- `tables` builds lookup tables for groups of them, and `block` decodes or skips a block with those.
- `scan` moves through the MCUs of a small file in order, and `strands` through several parts of
  any other at once.
- `idct` turns blocks of coefficients into samples, and `reduced` into fewer, rough ones.
- `colour` upsamples the chroma and converts to RGB.
- `window` joins the last two for the MCUs that a window needs.
- `decode` is the kernel for a baseline file, and `seeking` keeps its index between epochs.
- `gpu`, `gpu_huffman` and `gpu_kernels` decode it on a GPU, and `packets` is the CPU's part.

A progressive file has several scans, each with some bits of some coefficients of every block, and
`progressive` has its kernel. Any other file, and one that breaks a rule, goes to the library:

- `codec` calls libjpeg-turbo.
- `repair` drops the spare bytes of a file that has all its blocks, and `walk` finds them.

`requantize` gives pixels a JPEG's losses, with no file.

Section numbers in comments are those of ITU-T T.81, the JPEG standard.
"""
