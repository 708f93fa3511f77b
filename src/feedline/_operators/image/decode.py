"""Image decoders. A later crop or resize tells them which window to decode."""

from dataclasses import dataclass
from typing import Literal

from feedline._codecs.images.decoded import Decoded
from feedline._codecs.images.encoded import EncodedImages
from feedline._codecs.images.header import Pages, Request
from feedline._codecs.images.image_cache import ImageCache
from feedline._codecs.images.jpeg.seeking.store import SeekIndexes
from feedline._codecs.images.whole_images import decode_all_pages
from feedline._codecs.suspects import Suspects
from feedline._core.data.batch import Batch
from feedline._core.data.convert import saturate
from feedline._core.enums import DALIDataType, DALIImageType
from feedline._core.graph.arguments import Hint
from feedline._core.graph.device_forms import SAME_CODE, device_form
from feedline._core.graph.schema import Role, operator
from feedline._imaging.recipes.producers import Stored
from feedline._imaging.recipes.recipe import Recipe
from feedline._imaging.recipes.views import Box
from feedline._operators.context import Context
from feedline._operators.image.cropping.windows import (
    PlacedWindow,
    RandomWindow,
    SlicedWindow,
    require_inside,
)

_DEVICES = "cpu", "mixed"
_AXES = {"HWC": [0, 1], "FHWC": [1, 2]}  # a window is the same in every page


@dataclass(frozen=True)
class Decoding:
    """output_type
        The colour space. ANY_DATA keeps the file's own channels, alpha included.
    dtype
        The output's type. Values are scaled to its range, which for floats is 0 to 1.
    adjust_orientation
        Whether to turn the image upright, as its EXIF data says.
    reduced_scale
        Whether a JPEG may be decoded at a quarter or an eighth of its size, if it goes straight
        to a resize that shrinks it at least as much. That is quicker, and changes the pixels a
        little. DALI does not have this argument.
    pages
        What to do with a file of several images. "all" gives every file's pages or frames, in the
        layout FHWC, and "first" the first. With "single", a TIFF of several pages of one size is
        an error, and an animation gives its first frame and a warning. DALI does not have this
        argument.
    expand_palette
        If False, an image with a palette gives its indices, unscaled and as one channel, as a mask
        of classes needs. Other images are as usual. DALI does not have this argument.
    """

    output_type: DALIImageType = DALIImageType.RGB
    dtype: DALIDataType = DALIDataType.UINT8
    adjust_orientation: bool = True
    reduced_scale: bool = False
    pages: Pages = "single"
    expand_palette: bool = True
    affine: Hint[bool] = True
    device_memory_padding: Hint[int] = 16 << 20
    device_memory_padding_jpeg2k: Hint[int] = 0
    host_memory_padding: Hint[int] = 8 << 20
    host_memory_padding_jpeg2k: Hint[int] = 0
    hw_decoder_load: Hint[float] = 0.65
    hybrid_huffman_threshold: Hint[int] = 1_000_000
    jpeg_fancy_upsampling: Hint[bool] = False
    memory_stats: Hint[bool] = False
    preallocate_height_hint: Hint[int] = 0
    preallocate_width_hint: Hint[int] = 0
    split_stages: Hint[bool] = False
    use_chunk_allocator: Hint[bool] = False
    use_fast_idct: Hint[bool] = False

    def apply(self, input: Batch, context: Context, cache: ImageCache | None = None) -> Recipe:
        threads, upright = context.threads, self.adjust_orientation
        encoded = EncodedImages(input, threads, context.label, context.state(Suspects))
        request = Request(
            self.output_type, self.dtype.numpy, upright, self.pages, self.expand_palette
        )
        if self.pages == "all":
            stacks = decode_all_pages(encoded, request, threads, cache)
            batch = Batch.from_samples(stacks, "FHWC", context.buffers.allocate)
            return Recipe.of(Stored(batch), input.origins)
        indexes = context.state(SeekIndexes)
        decoded = Decoded(encoded, request, threads, indexes, cache, self.reduced_scale)
        return Recipe.of(decoded, input.origins)


def _cropped(image: Recipe, window: Box | None) -> Recipe:
    if window is None:
        return image
    require_inside(window, image.shapes[:, -3:-1], image.name_of)
    return image.cropped(_AXES[image.layout], *window)


@operator("decoders.image", Role.PRODUCER, devices=_DEVICES, reads_files=True)
@device_form(SAME_CODE, is_entry=True)
def image(
    input: Batch,
    /,
    *,
    cache_batch_copy: Hint[bool] = True,
    cache_debug: Hint[bool] = False,
    cache_size: int = 0,
    cache_threshold: int = 0,
    cache_type: Literal["", "threshold", "largest"] = "",
    decoding: Decoding,
    context: Context,
) -> Recipe:
    """Decode JPEG, PNG, TIFF, WebP, AVIF, HEIC, BMP, GIF and other images, to the layout HWC.

    Parameters
    ----------
    cache_size
        The MiB of host memory in which to keep a reader's decoded images for later epochs.
    cache_threshold
        The bytes that a decoded image must have to be kept.
    cache_type
        With "largest", larger images replace smaller ones. Otherwise the first that fit stay.
    """
    caches: list[ImageCache] = context.state(list)
    if cache_size > 0 and not caches:
        caches.append(ImageCache(cache_size << 20, cache_threshold, cache_type == "largest"))
    return decoding.apply(input, context, *caches)


@operator("decoders.image_crop", Role.PRODUCER, devices=_DEVICES, reads_files=True)
@device_form(SAME_CODE, is_entry=True)
def image_crop(
    input: Batch, /, *, window: PlacedWindow, decoding: Decoding, context: Context
) -> Recipe:
    """Decode a window of a given size and relative position."""
    whole = decoding.apply(input, context)
    return _cropped(whole, window.box(whole.shapes[:, -3:-1]))


@operator("decoders.image_random_crop", Role.PRODUCER, devices=_DEVICES, reads_files=True)
@device_form(SAME_CODE, is_entry=True)
def image_random_crop(
    input: Batch, /, *, window: RandomWindow, decoding: Decoding, context: Context
) -> Recipe:
    """Decode a window of random area, proportions and place."""
    whole = decoding.apply(input, context)
    return whole.cropped(_AXES[whole.layout], *window.box(whole.shapes[:, -3:-1], context))


@operator("decoders.image_slice", Role.PRODUCER, devices=_DEVICES, reads_files=True)
@device_form(SAME_CODE, is_entry=True)
def image_slice(
    input: Batch,
    anchor: Batch | None = None,
    extent: Batch | None = None,
    /,
    *,
    window: SlicedWindow,
    decoding: Decoding,
    context: Context,
) -> Recipe:
    """Decode a window given by coordinates: as arguments, or as inputs of its start and shape."""
    whole = decoding.apply(input, context)
    return _cropped(whole, window.box(whole.shapes[:, -3:-1], "HW", anchor, extent))


@operator("peek_image_shape", devices=("cpu",), reads_files=True)
def peek_image_shape(
    input: Batch,
    /,
    *,
    image_type: DALIImageType = DALIImageType.RGB,
    dtype: DALIDataType = DALIDataType.INT64,
    adjust_orientation: bool = True,
    pages: Pages = "single",
    expand_palette: bool = True,
    context: Context,
) -> Batch:
    """Return the height, width and channels that decoding would give, from the header alone.

    Parameters
    ----------
    image_type
        As the decoder's `output_type`.
    adjust_orientation, pages, expand_palette
        As the decoder's. With `pages="all"`, the number of pages comes first.
    dtype
        The output's type.
    """
    encoded = EncodedImages(input, context.threads, context.label, context.state(Suspects))
    request = Request(
        image_type, upright=adjust_orientation, pages=pages, expands_palette=expand_palette
    )
    encoded.peek_at_others(request)
    return Batch.from_dense(saturate(encoded.shapes(request), dtype.numpy))
