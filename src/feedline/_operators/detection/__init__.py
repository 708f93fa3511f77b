"""Operators on bounding boxes and segmentation masks. In the order of a training pipeline:

- `boxes` checks a batch's boxes and labels, and holds them as one table.
- `crop` draws a window that keeps enough of them, by the search in `crop_kernel`.
- `moves` follows an image that is flipped, pasted or turned.
- `encoder` gives each anchor its target, by the matching in `encoder_kernel`.

For masks:

- `segmentation` picks polygons, pixels and objects; `blobs` finds the objects for it.
"""
