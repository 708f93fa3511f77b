"""Operators on bounding boxes and segmentation masks. In the order of a training pipeline:

- `boxes` checks a batch's boxes and labels, and holds them as one table.
- `crop` draws a window that keeps enough of them, by the search in `crop_kernel`.
- `motion` says where a warp or a crop takes a point.
- `moves` has boxes follow an image that is changed so, and `keypoints` does it for points.
- `encoder` gives each anchor its target, by the matching in `encoder_kernel`.

For masks:

- `segmentation` picks polygons, pixels and objects; `blobs` finds the objects for it.
"""
