"""A typical call of each operator. A case's name is the operator's, and then perhaps a label.

A case is a function of the operator, as the library has it under `fn`, and of a `Scene`.
"""

import numpy as np

from operator_cases import files

NEEDS_GPU = "DALI runs it only on a GPU"
ONLY_OURS = """cutmix mixup _mix bbox_crop bbox_warp keypoint_crop keypoint_flip keypoint_warp
    decoders.number decoders.text readers.dataset readers.parquet readers.yolo"""
NOT_TIMED = {
    "decoders.inflate": NEEDS_GPU,
    "experimental.dilate": NEEDS_GPU,
    "experimental.erode": NEEDS_GPU,
    "experimental.median_blur": NEEDS_GPU,
    "experimental.remap": NEEDS_GPU,
    "jitter": NEEDS_GPU,
    "optical_flow": NEEDS_GPU,
    "readers.video": NEEDS_GPU,
    "readers.video_resize": NEEDS_GPU,
    "experimental.inputs.video": "it must be fed as it runs; decoders.video has the same decoder",
    "experimental.readers.fits": "DALI's needs a GPU driver, even on the CPU",
    **dict.fromkeys(ONLY_OURS.split(), "DALI has no such operator"),
    "dump_image": "it writes files for debugging, and DALI's are text",
    "_conditional.merge": "timed with _conditional.split",
    "_conditional.validate_logical": "timed with _conditional.not_",
    "_subscript_dim_check": "timed with _tensor_subscript",
    "_held": "it gives the other cases their inputs",
}

IMAGENET = {"mean": [123.7, 116.3, 103.5], "std": [58.4, 57.1, 57.4]}
SKEW = [0.9, 0.23, -1.7, -0.17, 1.1, 2.3]
HOMOGRAPHY = [[1.05, 0.11, -1.3], [0.04, 0.93, 0.7], [3e-4, -2e-4, 1]]
SPEECH = {"nfft": 512, "window_length": 400, "window_step": 160}


def on_image(**arguments):
    return lambda op, s: op(s.image(), **arguments)


def relabelling(case):
    """Output only the shape, since DALI would copy a view of a held input to hand it out."""
    return lambda op, s: case(op, s).shape()


def on_sound(**arguments):
    return lambda op, s: op(s.sound(), **arguments)


def on_jpeg(**arguments):
    return lambda op, s: op(s.encoded(files.pictures), **arguments)


def image_shaped(**arguments):
    return lambda op, s: op(shape=[s.height, s.width, 3], **arguments)


def spread(op, s):
    return op(s.image(), s.same([[[120, 110, 100]]]), axes=[0, 1], keep_dims=True)


def branches(op, s):
    image = s.image()
    if s.uniform(0, 2, dtype="int32"):
        image = s.fn.flip(image)
    return image


def logic(op, s):
    return not s.uniform(0, 2, dtype="int32") and s.uniform(0, 1) > 0.5


def mosaic(op, s):
    corners = [[y * s.half[0], x * s.half[1]] for y in (0, 1) for x in (0, 1)]
    return op(
        s.image(),
        in_ids=s.uniform(0, s.size.batch, 4, dtype="int32"),
        shapes=s.same([s.half] * 4, "int32"),
        out_anchors=s.same(corners, "int32"),
        output_size=[s.height, s.width],
    )


def encode_boxes(op, s):
    side = s.width // 8
    low = np.indices((side, side)).reshape(2, -1).T / side * 0.8
    anchors = np.hstack([low, low + 0.2]).ravel().tolist()
    return op(s.boxes(), s.labels(), anchors=anchors, offset=True)


def select_masks(op, s):
    polygons = [[number, 10 * number, 10 * number + 10] for number in range(s.size.rows)]
    chosen = s.same(range(0, s.size.rows, 2), "int32")
    return op(chosen, s.same(polygons, "int32"), s.uniform(0, 1, 10 * s.size.rows, 2))


def read_tfrecord(op, s):
    spec = s.dali.tfrecord
    features = {
        "image": spec.FixedLenFeature((), spec.string, ""),
        "label": spec.FixedLenFeature([1], spec.int64, -1),
    }
    return list(op(**s.data(files.tfrecord), features=features).values())


def feed_images(op, s):
    images = [pixels.astype(s.dtype) for pixels in files.photos(s.size)]
    return s.fn.external_source(lambda: images, layout="HWC")


def to_other_type(op, s):
    return op(s.image(), dtype=s.types.FLOAT if s.dtype == "uint8" else s.types.UINT8)


BOTH_TYPES = {
    "_arithmetic add": lambda op, s: s.image() + s.image(),
    "_arithmetic scale": lambda op, s: s.image() * 0.5 + 3,
    "_arithmetic broadcast": lambda op, s: s.image() - s.same([1, 2, 3]),
    "_arithmetic compare": lambda op, s: s.image() > 100,
    "_arithmetic clamp": lambda op, s: s.dali.math.clamp(s.image(), 50, 200),
    "_arithmetic sqrt": lambda op, s: s.dali.math.sqrt(s.image()),
    "_conditional.split": branches,
    "_external_source": feed_images,
    "_tensor_subscript window": lambda op, s: s.image()[4:-4, 4:-4],
    "_tensor_subscript channel": lambda op, s: s.image()[:, :, 1],
    "brightness": on_image(brightness=1.2),
    "brightness_contrast": on_image(brightness=1.2, contrast=0.8),
    "cast": to_other_type,
    "cast_like": lambda op, s: op(s.image(), s.same(0, "int16")),
    "cat": lambda op, s: op(s.image(), s.image()),
    "cat channels": lambda op, s: op(s.image(), s.grey(), axis=2),
    "color_twist": on_image(brightness=1.1, contrast=0.9, saturation=1.2, hue=20.0),
    "contrast": on_image(contrast=0.8),
    "coord_transform colours": on_image(M=[0.4, 0.8, 0.2, 0.3, 0.7, 0.2, 0.3, 0.5, 0.1]),
    "copy": on_image(),
    "crop": lambda op, s: op(s.image(), crop=s.half, crop_pos_x=s.uniform(0, 1)),
    "crop_mirror_normalize": lambda op, s: op(
        s.image(), crop=s.half, mirror=s.uniform(0, 2, dtype="int32"), **IMAGENET
    ),
    "decoders.numpy": lambda op, s: op(s.encoded(files.arrays, s.dtype)),
    "dl_tensor_python_function": on_image(function=lambda tensor: tensor, batch_processing=False),
    "element_extract": lambda op, s: op(s.clip(), element_map=[0, 5]),
    "erase": lambda op, s: op(s.image(), anchor=[4, 4], shape=s.half),
    "expand_dims": relabelling(on_image(axes=[0], new_axis_names="F")),
    "experimental.warp_perspective": lambda op, s: op(s.image(), s.same(HOMOGRAPHY)),
    "filter": lambda op, s: op(s.image(), s.uniform(0, 0.2, 3, 3)),
    "flip": on_image(),
    "full_like": lambda op, s: op(s.image(), s.same(7, s.dtype)),
    "gaussian_blur": on_image(sigma=1.5),
    "grid_mask": on_image(tile=12, angle=0.3),
    "hsv": on_image(hue=20.0, saturation=1.2, value=0.9),
    "hue": on_image(hue=20.0),
    "laplacian": on_image(),
    "multi_paste": mosaic,
    "noise.gaussian": on_image(stddev=10.0),
    "noise.salt_and_pepper": on_image(),
    "noise.shot": on_image(),
    "normalize": on_image(axes=[0, 1]),
    "normalize given": on_image(mean=128.0, stddev=64.0),
    "ones_like": on_image(),
    "pad": lambda op, s: op(s.ragged()),
    "per_frame": relabelling(on_image(replace=True)),
    "permute_batch": lambda op, s: op(s.image(), indices=list(range(s.size.batch))[::-1]),
    "python_function": on_image(function=np.negative),
    "random_resized_crop": lambda op, s: op(s.image(), size=s.half),
    "readers.numpy": lambda op, s: op(files=s.data(files.array_paths, s.dtype)),
    "reductions.max": on_image(),
    "reductions.mean": on_image(axes=[0, 1]),
    "reductions.mean_square": on_image(),
    "reductions.min": on_image(axes=[2]),
    "reductions.rms": on_image(axes=[0]),
    "reductions.std_dev": spread,
    "reductions.sum": on_image(),
    "reductions.variance": spread,
    "reinterpret": relabelling(lambda op, s: op(s.image(), dtype=s.types.INT8)),
    "reshape": relabelling(on_image(shape=[-1, 3])),
    "resize down": lambda op, s: op(s.image(), size=[s.height * 0.4, s.width * 0.4]),
    "resize up": lambda op, s: op(s.image(), size=[s.height * 1.25, s.width * 1.25]),
    "resize nearest": lambda op, s: op(s.image(), size=s.half, interp_type=s.types.INTERP_NN),
    "resize_crop_mirror": lambda op, s: op(
        s.image(), resize_shorter=s.height * 0.6, crop=s.half, mirror=1
    ),
    "rotate": lambda op, s: op(s.image(), angle=s.uniform(-30, 30), fill_value=0),
    "saturation": on_image(saturation=1.2),
    "sequence_rearrange": lambda op, s: op(s.clip(), new_order=[7, 5, 3, 1]),
    "slice": on_image(rel_start=[0.1, 0.2], rel_shape=[0.7, 0.7]),
    "sphere": on_image(),
    "squeeze": relabelling(lambda op, s: op(s.grey(), axes=[2])),
    "stack": lambda op, s: op(s.image(), s.image()),
    "tensor_resize": on_image(scales=[0.6, 0.6], axes=[0, 1]),
    "transpose": on_image(perm=[2, 0, 1]),
    "transpose sides": on_image(perm=[1, 0, 2]),
    "warp_affine": on_image(matrix=SKEW, fill_value=0),
    "water": on_image(),
    "zeros_like": on_image(),
}

UINT8 = {
    "clahe": lambda op, s: op(s.grey(), tiles_x=4, tiles_y=4, clip_limit=2.0),
    "clahe colour": on_image(tiles_x=4, tiles_y=4, clip_limit=2.0),
    "color_space_conversion": lambda op, s: op(
        s.image(), image_type=s.types.RGB, output_type=s.types.YCbCr
    ),
    "color_space_conversion grey": lambda op, s: op(
        s.image(), image_type=s.types.RGB, output_type=s.types.GRAY
    ),
    "debayer": lambda op, s: op(s.grey(), blue_position=[0, 0]),
    "decoders.image": on_jpeg(),
    "decoders.image png": lambda op, s: op(s.encoded(files.pictures, "PNG")),
    "decoders.image_crop": lambda op, s: op(s.encoded(files.pictures), crop=s.half),
    "decoders.image_random_crop": on_jpeg(),
    "decoders.image_slice": on_jpeg(rel_start=[0.1, 0.2], rel_shape=[0.7, 0.7]),
    "decoders.video": lambda op, s: op(s.encoded(files.clips), sequence_length=4),
    "equalize": on_image(),
    "experimental.readers.video": lambda op, s: op(
        filenames=[s.data(files.video_path)] * s.size.batch, sequence_length=4
    ),
    "get_property": on_image(key="layout"),
    "io.file.read": lambda op, s: op(s.encoded(files.picture_names)),
    "jpeg_compression_distortion": on_image(),
    "lookup_table": on_image(keys=list(range(256)), values=np.linspace(1, 0, 256).tolist()),
    "one_hot": lambda op, s: op(s.mask(), num_classes=4),
    "paste": on_image(ratio=1.5, fill_value=[1, 2, 3]),
    "peek_image_shape": on_jpeg(),
    "readers.caffe": lambda op, s: op(path=s.data(files.database, 1)),
    "readers.caffe2": lambda op, s: op(path=s.data(files.database, 2)),
    "readers.coco": lambda op, s: op(**s.data(files.coco)),
    "readers.file": lambda op, s: op(files=s.data(files.picture_paths)),
    "readers.mxnet": lambda op, s: op(**s.data(files.recordio)),
    "readers.sequence": lambda op, s: op(file_root=s.data(files.picture_root), sequence_length=2),
    "readers.tfrecord": read_tfrecord,
    "readers.webdataset": lambda op, s: op(**s.data(files.webdataset), ext=["jpg"]),
    "segmentation.random_mask_pixel": lambda op, s: op(s.mask(), foreground=1),
    "segmentation.random_object_bbox": lambda op, s: op(s.mask()),
    "shapes": on_image(),
}

FLOAT32 = {
    "_arithmetic exp": lambda op, s: s.dali.math.exp(s.sound()),
    "_array": lambda op, s: s.types.Constant(np.ones((s.height, s.width), np.float32)),
    "audio_resample": on_sound(in_rate=22050.0, out_rate=16000.0),
    "bb_flip": lambda op, s: op(s.boxes(), ltrb=True, horizontal=s.uniform(0, 2, dtype="int32")),
    "bbox_paste": lambda op, s: op(s.boxes(), ltrb=True, ratio=s.uniform(1, 4)),
    "bbox_rotate": lambda op, s: op(s.boxes(), angle=s.uniform(-30, 30), input_shape=[60, 80]),
    "box_encoder": encode_boxes,
    "constant": lambda op, s: op(fdata=[1.5], shape=[s.height, s.width]),
    "coord_flip": lambda op, s: op(s.points()),
    "coord_transform": lambda op, s: op(s.points(), MT=s.matrix()),
    "decoders.audio wav": lambda op, s: op(s.encoded(files.recordings, "WAV")),
    "decoders.audio flac": lambda op, s: op(s.encoded(files.recordings, "FLAC")),
    "full": lambda op, s: op(s.uniform(0, 1), shape=[s.height, s.width, 3]),
    "mel_filter_bank": lambda op, s: op(s.spectrum(257), sample_rate=16000.0, nfilter=80),
    "mfcc": lambda op, s: op(s.spectrum(80)),
    "nonsilent_region": on_sound(window_length=512),
    "power_spectrum": lambda op, s: op(s.uniform(-1, 1, s.size.sound // 512, 512)),
    "preemphasis_filter": on_sound(),
    "random.beta": lambda op, s: op(alpha=0.4, beta=0.4, shape=[s.size.rows**2]),
    "random.choice": lambda op, s: op(s.uniform(0, 1, 10), shape=[s.size.rows**2]),
    "random.normal": image_shaped(),
    "random.uniform": image_shaped(),
    "random.uniform scalar": lambda op, s: op(range=[0.0, 1.0]),
    "random_bbox_crop": lambda op, s: op(
        s.boxes(),
        s.labels(),
        bbox_layout="xyXY",
        aspect_ratio=[0.5, 2.0],
        scaling=[0.3, 1.0],
        thresholds=[0.0, 0.1, 0.3],
        num_attempts=20,
        all_boxes_above_threshold=False,
    ),
    "readers.nemo_asr": lambda op, s: op(manifest_filepaths=[s.data(files.manifest)]),
    "segmentation.select_masks": select_masks,
    "spectrogram": on_sound(**SPEECH),
    "ssd_random_crop": lambda op, s: op(s.hold(files.photos(s.size), "HWC"), s.boxes(), s.labels()),
    "to_decibels": lambda op, s: op(s.spectrum(80)),
    "transforms.combine": lambda op, s: op(s.matrix(), s.matrix()),
    "transforms.crop": lambda op, s: op(from_start=s.uniform(0, 1, 2), from_end=[5.0, 9.0]),
    "transforms.rotation": lambda op, s: op(angle=s.uniform(-30, 30), center=[4.0, 4.0]),
    "transforms.scale": lambda op, s: op(s.matrix(), scale=s.uniform(1, 2, 2)),
    "transforms.shear": lambda op, s: op(shear=s.uniform(0, 1, 2)),
    "transforms.translation": lambda op, s: op(offset=s.uniform(0, 9, 2)),
}

INT32 = {
    "_conditional.not_": logic,
    "batch_permutation": lambda op, s: op(),
    "one_hot labels": lambda op, s: op(s.uniform(0, 10, dtype="int32"), num_classes=s.width),
    "ones": image_shaped(),
    "random.coin_flip": image_shaped(),
    "random.coin_flip scalar": lambda op, s: op(),
    "random_crop_generator": lambda op, s: op(s.same([s.height, s.width], "int32")),
    "roi_random_crop": lambda op, s: op(
        crop_shape=s.half, roi_start=s.uniform(0, 9, 2, dtype="int32"), roi_shape=[4, 6]
    ),
    "zeros": image_shaped(),
}

CASES = {
    (name, dtype): case
    for table, dtypes in [
        (BOTH_TYPES, ["uint8", "float32"]),
        (UINT8, ["uint8"]),
        (FLOAT32, ["float32"]),
        (INT32, ["int32"]),
    ]
    for name, case in table.items()
    for dtype in dtypes
}
