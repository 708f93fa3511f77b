"""DALI's old and other spellings, all in one place."""

from typing import NamedTuple


class Alias(NamedTuple):
    """Another name for an operator."""

    current: str
    class_name: str | None = None  # where it does not follow from the name under `fn`
    defaults: tuple[tuple[str, object], ...] = ()  # where they differ from the current ones


LEADING = {"readers.dataset": "dataset"}
"""For operators with no inputs, the argument that may also be given by position."""

OPERATORS = {
    "coin_flip": Alias("random.coin_flip"),
    "normal_distribution": Alias("random.normal"),
    "uniform": Alias("random.uniform"),
    "file_reader": Alias("readers.file"),
    "mxnet_reader": Alias("readers.mxnet", "MXNetReader"),
    "tfrecord_reader": Alias("readers.tfrecord", "TFRecordReader"),
    "caffe_reader": Alias("readers.caffe"),
    "coco_reader": Alias("readers.coco", "COCOReader"),
    "numpy_reader": Alias("readers.numpy"),
    "video_reader": Alias("readers.video"),
    "video_reader_resize": Alias("readers.video_resize"),
    "audio_decoder": Alias("decoders.audio"),
    "experimental.audio_resample": Alias("audio_resample"),
    "experimental.decoders.video": Alias("decoders.video"),
    "image_decoder": Alias("decoders.image"),
    "image_decoder_crop": Alias("decoders.image_crop"),
    "image_decoder_random_crop": Alias("decoders.image_random_crop"),
    "image_decoder_slice": Alias("decoders.image_slice"),
    "host_decoder": Alias("decoders.image"),
    "host_decoder_random_crop": Alias("decoders.image_random_crop"),
    "nvjpeg_decoder": Alias("decoders.image", "nvJPEGDecoder"),
    "nvjpeg_decoder_random_crop": Alias("decoders.image_random_crop", "nvJPEGDecoderRandomCrop"),
    "experimental.decoders.image": Alias("decoders.image"),
    "experimental.decoders.image_crop": Alias("decoders.image_crop"),
    "experimental.decoders.image_random_crop": Alias("decoders.image_random_crop"),
    "experimental.decoders.image_slice": Alias("decoders.image_slice"),
    "experimental.peek_image_shape": Alias("peek_image_shape"),
    "caffe2_reader": Alias("readers.caffe2"),
    "nemo_asr_reader": Alias("readers.nemo_asr"),
    "sequence_reader": Alias("readers.sequence"),
    "experimental.debayer": Alias("debayer"),
    "experimental.equalize": Alias("equalize"),
    "experimental.filter": Alias("filter"),
    "experimental.inflate": Alias("decoders.inflate"),
    "experimental.resize": Alias("resize"),
    "experimental.tensor_resize": Alias("tensor_resize"),
    "fast_resize_crop_mirror": Alias("resize_crop_mirror", defaults=(("antialias", False),)),
    "transform_translation": Alias("transforms.translation"),
}

HIDDEN = {*OPERATORS, "constant", "readers.sequence", "shapes", "ssd_random_crop"}
"""What DALI leaves out of its manual, and also offers in a module named `hidden`."""

ARGUMENTS: dict[tuple[str, str], str | None] = {
    ("crop", "output_dtype"): "dtype",
    ("crop", "image_type"): None,
    ("crop_mirror_normalize", "output_dtype"): "dtype",
    ("crop_mirror_normalize", "image_type"): None,
    ("lookup_table", "output_dtype"): "dtype",
    ("optical_flow", "output_format"): "output_grid",
    ("readers.nemo_asr", "normalize_text"): None,
    ("readers.coco", "save_img_ids"): "image_ids",
    ("readers.coco", "meta_files_path"): "preprocessed_annotations",
    ("readers.coco", "dump_meta_files"): "save_preprocessed_annotations",
    ("readers.coco", "dump_meta_files_path"): "save_preprocessed_annotations_dir",
    ("rotate", "output_dtype"): "dtype",
    ("slice", "output_dtype"): "dtype",
    ("slice", "image_type"): None,
    ("warp_affine", "output_dtype"): "dtype",
    ("resize", "image_type"): None,
    ("shapes", "type"): "dtype",
}
"""By operator and old name, an argument's current name, or None if DALI has dropped its effect."""

_BORDERS = {
    "const": "constant",
    "fill": "constant",
    "reflect101": "reflect_101",
    "101": "reflect_101",
    "reflect1001": "reflect_1001",
    "1001": "reflect_1001",
}
WORDS = {"out_of_bounds_policy": _BORDERS, "border": _BORDERS | {"edge": "clamp"}}
"""By argument, the words that DALI takes without documenting them. Their case does not matter."""
