"""Image files to pixels: just a window where a kernel or a library can, else the whole.

In the order of the work:

- `encoded` reads a batch's headers, and finds which kernel, if any, takes each file. `peeking` does
  so for files that have yet to be read.
- `decoded` is the producer. It turns the boxes that are asked for into the kernels' jobs, which
  `window_job` describes, and `orientation` maps those boxes to the image as it is stored.
- `whole_images` holds the images that no kernel takes, and `image_cache` keeps some for later.
- `image_areas` puts off those of which a library can decode just a window, as of a tiled TIFF.
- `libraries` decodes one of those with its codec, once `limits` has passed the size that it claims,
  and `colours` converts what that gives.

Each folder is a codec. Its `codec.py` declares a `CODEC`, which `registry` defines and finds.
`header` has the types that all codecs share, and `boxes` the container that three of them do.
"""
