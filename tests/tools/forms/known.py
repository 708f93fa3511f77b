"""The forms on which feedline differs from DALI on purpose. docs/differences.md has each one."""

import re

_OUT_OF_RANGE = (
    "must be positive|cannot be negative|must not be zero|cannot (be|hold a) zero|must be from"
    "|positive (extents|height)|a least and a greatest|negative extent|not all zero|occurs twice"
    "|ha(s|ve) no axis|do not have the axes \\[|takes the letters of|at least one axis"
    "|1 or 3 values|`start_frame` is -1|no images to read"
)

# Operators, and a pattern for the report: the form's label, the whole call, and what went wrong.
_KNOWN = {
    "values that mean nothing": [
        (".*", rf"^(\w+=|layout).*refuses it.*({_OUT_OF_RANGE})"),
        (r".*video|decoders\.image", r"^\w+='(|[Mm]ixed|False|True)':.*takes one of"),
        ("bbox_paste", r"^(ratio=0.5|paste_.=3.0)"),
        ("box_encoder|random_bbox_crop", "boxes, but labels of the shape"),
        ("crop_mirror_normalize|paste", "values, for an image with|channels, not"),
        ("filter|multi_paste", "values for each frame need"),
        ("reshape|reinterpret", "one of `shape`, `src_dims`|either as an input or as an"),
        ("paste", "^n_channels=0"),
        ("reductions.(variance|std_dev)", "but its mean has"),
        ("warp_affine|experimental.warp_perspective", r"`matrix` takes .*got (\d\.|shapes)"),
        ("readers.webdataset", "^ext=''"),
        ("resize_crop_mirror", "^an empty sample"),
        ("expand_dims", "^new_axis_names=''"),
    ],
    "pipelines": [(".*", "is empty for only some of the samples")],
    "images": [
        (r"decoders\.image.*", "^use_fast_idct=True"),
        ("crop_mirror_normalize", "^scale=0.0"),
        ("hsv", "^(?!dtype=[A-Z]+\\d*:).*expected .*'uint8'"),
        ("gaussian_blur|laplacian|filter", "^no layout"),
        ("debayer", "vng_ocv"),
        ("grid_mask", "^layout (?!HWC)"),
        ("paste", r"HWC \[\(\d+, \d+, 4\).*fill_value=(-?\d+|\S*\[\S*\d+\)?\])[,)].*differ"),
        ("resize.*|tensor_resize", "INTERP_NN.*differ; at"),
        ("resize.*|tensor_resize", r"^(size|resize_\w+)=\[?0.0.*(roi_start|mirror)=.*differ; at"),
        ("tensor_resize", r"^(axes=\[\]|axis_names='')"),
        ("resize.*|tensor_resize", r"^(size|sizes|scales|resize_\w+)=.*max_size=.*got \[\("),
        ("resize_crop_mirror", r"<\w+ [FC]\w+ .*mirror=.*differ"),
        ("rotate|.*warp_.*", "^an empty sample"),
        ("tensor_resize", "INTERP_GAUSSIAN|mode='not_"),
        ("transforms.crop", "must differ on every axis"),
        ("water|sphere", "^mask=0"),
        ("coord_transform", r"^MT=<\w+  \[[^\[]"),
    ],
    "tensors": [
        ("cat|stack", "^no layout"),
        ("erase|squeeze", r"^axes=.*-1"),
        ("full|full_like", "does not broadcast"),
        (".*", "the fill value .* does not fit"),
        ("one_hot", "`num_classes`"),
        ("reductions.(variance|std_dev)", "differ; at"),
        ("reshape|reinterpret", "^src_dims=(<|array)"),
    ],
    "detection": [("segmentation.random_mask_pixel", "no elements to draw from")],
    "audio": [("audio_resample", "(?i)uint.*differ; at")],
}


def is_known(name, report):
    return any(
        re.fullmatch(operators, name) and re.search(pattern, report, re.DOTALL)
        for rows in _KNOWN.values()
        for operators, pattern in rows
    )
