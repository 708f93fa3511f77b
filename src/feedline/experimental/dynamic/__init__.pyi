# Written by tools/generate.py from the operators' declarations: edit those, not this.
# fmt: off
# isort: skip_file
import os
from collections.abc import Sequence
from typing import Any, Literal

from feedline._core.enums import DALIDataType, DALIImageType, DALIInterpType
from feedline._frontends.dynamic import generators as _generators
from feedline._frontends.dynamic.generators import RNG as _RNG
from feedline._frontends.dynamic.readers import Reader as _Reader
from feedline._frontends.dynamic.contexts import EvalContext as EvalContext
from feedline._frontends.dynamic.contexts import EvalMode as EvalMode
from feedline._frontends.dynamic.contexts import ThreadPool as ThreadPool
from feedline._frontends.dynamic.contexts import get_num_threads as get_num_threads
from feedline._frontends.dynamic.contexts import set_num_threads as set_num_threads
from feedline._frontends.dynamic.devices import Device as Device
from feedline._frontends.dynamic.devices import DeviceLike as DeviceLike
from feedline._frontends.dynamic.devices import Stream as Stream
from feedline._frontends.dynamic.devices import device as device
from feedline._frontends.dynamic.devices import get_current_stream as get_current_stream
from feedline._frontends.dynamic.devices import get_default_stream as get_default_stream
from feedline._frontends.dynamic.devices import set_current_stream as set_current_stream
from feedline._frontends.dynamic.devices import set_default_stream as set_default_stream
from feedline._frontends.dynamic.devices import stream as stream
from feedline._frontends.dynamic.dtypes import DataType as DataType
from feedline._frontends.dynamic.dtypes import DType as DType
from feedline._frontends.dynamic.dtypes import ImageType as ImageType
from feedline._frontends.dynamic.dtypes import InterpType as InterpType
from feedline._frontends.dynamic.dtypes import bfloat16 as bfloat16
from feedline._frontends.dynamic.dtypes import dtype as dtype
from feedline._frontends.dynamic.dtypes import float16 as float16
from feedline._frontends.dynamic.dtypes import float32 as float32
from feedline._frontends.dynamic.dtypes import float64 as float64
from feedline._frontends.dynamic.dtypes import int8 as int8
from feedline._frontends.dynamic.dtypes import int16 as int16
from feedline._frontends.dynamic.dtypes import int32 as int32
from feedline._frontends.dynamic.dtypes import int64 as int64
from feedline._frontends.dynamic.dtypes import type_id as type_id
from feedline._frontends.dynamic.dtypes import uint8 as uint8
from feedline._frontends.dynamic.dtypes import uint16 as uint16
from feedline._frontends.dynamic.dtypes import uint32 as uint32
from feedline._frontends.dynamic.dtypes import uint64 as uint64
from feedline._frontends.dynamic.external import ExternalSource as ExternalSource
from feedline._frontends.dynamic.surface import imread as imread
from feedline._frontends.dynamic.tensors import Batch as Batch
from feedline._frontends.dynamic.tensors import Tensor as Tensor
from feedline._frontends.dynamic.tensors import as_batch as as_batch
from feedline._frontends.dynamic.tensors import as_tensor as as_tensor
from feedline._frontends.dynamic.tensors import batch as batch
from feedline._frontends.dynamic.tensors import tensor as tensor
from feedline.experimental.dynamic import capture as capture
from feedline.experimental.dynamic import checkpoint as checkpoint
from feedline.experimental.dynamic import pytorch as pytorch

from builtins import bool as _bool

bool: DType
_Operand = Tensor | Batch

class _Result(Tensor, Batch):  # type: ignore[misc]
    '''A Batch if anything that was given is one, and else a Tensor.'''
    shape: Any
    def torch(self, copy: _bool | None = ..., pad: _bool = ...) -> Any: ...

def _math_1(input: Any) -> _Result: ...
def _math_2(left: Any, right: Any, /) -> _Result: ...
def _math_3(value: Any, lo: Any, hi: Any) -> _Result: ...

class decoders:
    @staticmethod
    def audio(
        input: Any, /, *, sample_rate: float | _Operand | None = ...,
        downmix: _bool | None = ..., dtype: DALIDataType | DType | None = ...,
        quality: float | None = ..., antialias: _bool | None = ...,
        batch_size: int | None = ..., device: DeviceLike = ...,
    ) -> tuple[_Result, ...]:
        """Decode sound files, returning the sound and its float32 rate in hertz."""

    @staticmethod
    def image(
        input: Any, /, *, cache_batch_copy: _bool | None = ..., cache_debug: _bool | None = ...,
        cache_size: int | None = ..., cache_threshold: int | None = ...,
        cache_type: Literal['', 'threshold', 'largest'] | None = ...,
        output_type: DALIImageType | None = ..., dtype: DALIDataType | DType | None = ...,
        adjust_orientation: _bool | None = ..., reduced_scale: _bool | None = ...,
        pages: Literal['single', 'first', 'all'] | None = ...,
        expand_palette: _bool | None = ..., affine: _bool | None = ...,
        device_memory_padding: int | None = ...,
        device_memory_padding_jpeg2k: int | None = ..., host_memory_padding: int | None = ...,
        host_memory_padding_jpeg2k: int | None = ..., hw_decoder_load: float | None = ...,
        hybrid_huffman_threshold: int | None = ..., jpeg_fancy_upsampling: _bool | None = ...,
        memory_stats: _bool | None = ..., preallocate_height_hint: int | None = ...,
        preallocate_width_hint: int | None = ..., split_stages: _bool | None = ...,
        use_chunk_allocator: _bool | None = ..., use_fast_idct: _bool | None = ...,
        batch_size: int | None = ..., device: DeviceLike = ...,
    ) -> _Result:
        """Decode JPEG, PNG, TIFF, WebP, AVIF, HEIC, BMP, GIF and other images, to the layout
        HWC."""

    @staticmethod
    def image_crop(
        input: Any, /, *, crop: float | Sequence[float] | _Operand | None = ...,
        crop_d: float | _Operand | None = ..., crop_h: float | _Operand | None = ...,
        crop_w: float | _Operand | None = ..., crop_pos_z: float | _Operand | None = ...,
        crop_pos_y: float | _Operand | None = ..., crop_pos_x: float | _Operand | None = ...,
        rounding: Literal['round', 'truncate'] | None = ...,
        output_type: DALIImageType | None = ..., dtype: DALIDataType | DType | None = ...,
        adjust_orientation: _bool | None = ..., reduced_scale: _bool | None = ...,
        pages: Literal['single', 'first', 'all'] | None = ...,
        expand_palette: _bool | None = ..., affine: _bool | None = ...,
        device_memory_padding: int | None = ...,
        device_memory_padding_jpeg2k: int | None = ..., host_memory_padding: int | None = ...,
        host_memory_padding_jpeg2k: int | None = ..., hw_decoder_load: float | None = ...,
        hybrid_huffman_threshold: int | None = ..., jpeg_fancy_upsampling: _bool | None = ...,
        memory_stats: _bool | None = ..., preallocate_height_hint: int | None = ...,
        preallocate_width_hint: int | None = ..., split_stages: _bool | None = ...,
        use_chunk_allocator: _bool | None = ..., use_fast_idct: _bool | None = ...,
        batch_size: int | None = ..., device: DeviceLike = ...,
    ) -> _Result:
        """Decode a window of a given size and relative position."""

    @staticmethod
    def image_random_crop(
        input: Any, /, *, random_area: float | Sequence[float] | None = ...,
        random_aspect_ratio: float | Sequence[float] | None = ...,
        num_attempts: int | None = ..., output_type: DALIImageType | None = ...,
        dtype: DALIDataType | DType | None = ..., adjust_orientation: _bool | None = ...,
        reduced_scale: _bool | None = ...,
        pages: Literal['single', 'first', 'all'] | None = ...,
        expand_palette: _bool | None = ..., affine: _bool | None = ...,
        device_memory_padding: int | None = ...,
        device_memory_padding_jpeg2k: int | None = ..., host_memory_padding: int | None = ...,
        host_memory_padding_jpeg2k: int | None = ..., hw_decoder_load: float | None = ...,
        hybrid_huffman_threshold: int | None = ..., jpeg_fancy_upsampling: _bool | None = ...,
        memory_stats: _bool | None = ..., preallocate_height_hint: int | None = ...,
        preallocate_width_hint: int | None = ..., split_stages: _bool | None = ...,
        use_chunk_allocator: _bool | None = ..., use_fast_idct: _bool | None = ...,
        batch_size: int | None = ..., device: DeviceLike = ..., rng: _RNG | None = ...,
    ) -> _Result:
        """Decode a window of random area, proportions and place."""

    @staticmethod
    def image_slice(
        input: Any, anchor: Any = ..., extent: Any = ..., /, *,
        start: int | Sequence[int] | _Operand | None = ...,
        end: int | Sequence[int] | _Operand | None = ...,
        shape: int | Sequence[int] | _Operand | None = ...,
        rel_start: float | Sequence[float] | _Operand | None = ...,
        rel_end: float | Sequence[float] | _Operand | None = ...,
        rel_shape: float | Sequence[float] | _Operand | None = ...,
        axes: int | Sequence[int] | _Operand | None = ...,
        axis_names: str | os.PathLike[str] | None = ..., normalized_anchor: _bool | None = ...,
        normalized_shape: _bool | None = ..., output_type: DALIImageType | None = ...,
        dtype: DALIDataType | DType | None = ..., adjust_orientation: _bool | None = ...,
        reduced_scale: _bool | None = ...,
        pages: Literal['single', 'first', 'all'] | None = ...,
        expand_palette: _bool | None = ..., affine: _bool | None = ...,
        device_memory_padding: int | None = ...,
        device_memory_padding_jpeg2k: int | None = ..., host_memory_padding: int | None = ...,
        host_memory_padding_jpeg2k: int | None = ..., hw_decoder_load: float | None = ...,
        hybrid_huffman_threshold: int | None = ..., jpeg_fancy_upsampling: _bool | None = ...,
        memory_stats: _bool | None = ..., preallocate_height_hint: int | None = ...,
        preallocate_width_hint: int | None = ..., split_stages: _bool | None = ...,
        use_chunk_allocator: _bool | None = ..., use_fast_idct: _bool | None = ...,
        batch_size: int | None = ..., device: DeviceLike = ...,
    ) -> _Result:
        """Decode a window given by coordinates: as arguments, or as inputs of its start and
        shape."""

    @staticmethod
    def inflate(
        input: Any, /, *, shape: int | Sequence[int] | _Operand,
        dtype: DALIDataType | DType | None = ..., layout: str | os.PathLike[str] | None = ...,
        algorithm: str | os.PathLike[str] | None = ...,
        chunk_offsets: int | Sequence[int] | _Operand | None = ...,
        chunk_sizes: int | Sequence[int] | _Operand | None = ...,
        sequence_axis_name: str | os.PathLike[str] | None = ...,
        check_output_size: _bool | None = ..., batch_size: int | None = ...,
        device: DeviceLike = ...,
    ) -> _Result:
        """Decompress LZ4 blocks, which have neither a frame nor a stored size."""

    @staticmethod
    def number(
        data: Any, /, *, dtype: DALIDataType | DType | None = ...,
        batch_size: int | None = ..., device: DeviceLike = ...,
    ) -> _Result:
        """Read one number that is written as text, such as the class in a `.cls` file, as a
        scalar."""

    @staticmethod
    def numpy(
        data: Any, /, *, dtype: DALIDataType | DType | None = ...,
        batch_size: int | None = ..., device: DeviceLike = ...,
    ) -> _Result:
        """Decode the bytes of .npy files, in either order of axes and of bytes."""

    @staticmethod
    def text(
        data: Any, /, *, batch_size: int | None = ..., device: DeviceLike = ...,
    ) -> _Result:
        """Decode UTF-8, which loaders and iterators then give as a list of `str`."""

    @staticmethod
    def video(
        input: Any, /, *, frames: int | Sequence[int] | _Operand | None = ...,
        start_frame: int | _Operand | None = ..., stride: int | _Operand | None = ...,
        end_frame: int | _Operand | None = ..., sequence_length: int | _Operand | None = ...,
        pad_mode: Literal['none', 'constant', 'edge', 'repeat', 'symmetric', 'reflect_1001', 'reflect', 'reflect_101'] | None = ...,
        fill_value: int | Sequence[int] | None = ..., adjust_orientation: _bool | None = ...,
        color_matrix: Literal['tagged', 'bt601', 'bt709', 'bt2020'] | None = ...,
        affine: _bool | None = ..., build_index: _bool | None = ...,
        batch_size: int | None = ..., device: DeviceLike = ...,
    ) -> _Result:
        """Decode frames of a video file's bytes to RGB, with the layout FHWC."""

class experimental:
    class decoders:
        @staticmethod
        def image(
            input: Any, /, *, cache_batch_copy: _bool | None = ..., cache_debug: _bool | None = ...,
            cache_size: int | None = ..., cache_threshold: int | None = ...,
            cache_type: Literal['', 'threshold', 'largest'] | None = ...,
            output_type: DALIImageType | None = ..., dtype: DALIDataType | DType | None = ...,
            adjust_orientation: _bool | None = ..., reduced_scale: _bool | None = ...,
            pages: Literal['single', 'first', 'all'] | None = ...,
            expand_palette: _bool | None = ..., affine: _bool | None = ...,
            device_memory_padding: int | None = ...,
            device_memory_padding_jpeg2k: int | None = ..., host_memory_padding: int | None = ...,
            host_memory_padding_jpeg2k: int | None = ..., hw_decoder_load: float | None = ...,
            hybrid_huffman_threshold: int | None = ..., jpeg_fancy_upsampling: _bool | None = ...,
            memory_stats: _bool | None = ..., preallocate_height_hint: int | None = ...,
            preallocate_width_hint: int | None = ..., split_stages: _bool | None = ...,
            use_chunk_allocator: _bool | None = ..., use_fast_idct: _bool | None = ...,
            batch_size: int | None = ..., device: DeviceLike = ...,
        ) -> _Result:
            """Decode JPEG, PNG, TIFF, WebP, AVIF, HEIC, BMP, GIF and other images, to the layout
            HWC."""

        @staticmethod
        def image_crop(
            input: Any, /, *, crop: float | Sequence[float] | _Operand | None = ...,
            crop_d: float | _Operand | None = ..., crop_h: float | _Operand | None = ...,
            crop_w: float | _Operand | None = ..., crop_pos_z: float | _Operand | None = ...,
            crop_pos_y: float | _Operand | None = ..., crop_pos_x: float | _Operand | None = ...,
            rounding: Literal['round', 'truncate'] | None = ...,
            output_type: DALIImageType | None = ..., dtype: DALIDataType | DType | None = ...,
            adjust_orientation: _bool | None = ..., reduced_scale: _bool | None = ...,
            pages: Literal['single', 'first', 'all'] | None = ...,
            expand_palette: _bool | None = ..., affine: _bool | None = ...,
            device_memory_padding: int | None = ...,
            device_memory_padding_jpeg2k: int | None = ..., host_memory_padding: int | None = ...,
            host_memory_padding_jpeg2k: int | None = ..., hw_decoder_load: float | None = ...,
            hybrid_huffman_threshold: int | None = ..., jpeg_fancy_upsampling: _bool | None = ...,
            memory_stats: _bool | None = ..., preallocate_height_hint: int | None = ...,
            preallocate_width_hint: int | None = ..., split_stages: _bool | None = ...,
            use_chunk_allocator: _bool | None = ..., use_fast_idct: _bool | None = ...,
            batch_size: int | None = ..., device: DeviceLike = ...,
        ) -> _Result:
            """Decode a window of a given size and relative position."""

        @staticmethod
        def image_random_crop(
            input: Any, /, *, random_area: float | Sequence[float] | None = ...,
            random_aspect_ratio: float | Sequence[float] | None = ...,
            num_attempts: int | None = ..., output_type: DALIImageType | None = ...,
            dtype: DALIDataType | DType | None = ..., adjust_orientation: _bool | None = ...,
            reduced_scale: _bool | None = ...,
            pages: Literal['single', 'first', 'all'] | None = ...,
            expand_palette: _bool | None = ..., affine: _bool | None = ...,
            device_memory_padding: int | None = ...,
            device_memory_padding_jpeg2k: int | None = ..., host_memory_padding: int | None = ...,
            host_memory_padding_jpeg2k: int | None = ..., hw_decoder_load: float | None = ...,
            hybrid_huffman_threshold: int | None = ..., jpeg_fancy_upsampling: _bool | None = ...,
            memory_stats: _bool | None = ..., preallocate_height_hint: int | None = ...,
            preallocate_width_hint: int | None = ..., split_stages: _bool | None = ...,
            use_chunk_allocator: _bool | None = ..., use_fast_idct: _bool | None = ...,
            batch_size: int | None = ..., device: DeviceLike = ..., rng: _RNG | None = ...,
        ) -> _Result:
            """Decode a window of random area, proportions and place."""

        @staticmethod
        def image_slice(
            input: Any, anchor: Any = ..., extent: Any = ..., /, *,
            start: int | Sequence[int] | _Operand | None = ...,
            end: int | Sequence[int] | _Operand | None = ...,
            shape: int | Sequence[int] | _Operand | None = ...,
            rel_start: float | Sequence[float] | _Operand | None = ...,
            rel_end: float | Sequence[float] | _Operand | None = ...,
            rel_shape: float | Sequence[float] | _Operand | None = ...,
            axes: int | Sequence[int] | _Operand | None = ...,
            axis_names: str | os.PathLike[str] | None = ..., normalized_anchor: _bool | None = ...,
            normalized_shape: _bool | None = ..., output_type: DALIImageType | None = ...,
            dtype: DALIDataType | DType | None = ..., adjust_orientation: _bool | None = ...,
            reduced_scale: _bool | None = ...,
            pages: Literal['single', 'first', 'all'] | None = ...,
            expand_palette: _bool | None = ..., affine: _bool | None = ...,
            device_memory_padding: int | None = ...,
            device_memory_padding_jpeg2k: int | None = ..., host_memory_padding: int | None = ...,
            host_memory_padding_jpeg2k: int | None = ..., hw_decoder_load: float | None = ...,
            hybrid_huffman_threshold: int | None = ..., jpeg_fancy_upsampling: _bool | None = ...,
            memory_stats: _bool | None = ..., preallocate_height_hint: int | None = ...,
            preallocate_width_hint: int | None = ..., split_stages: _bool | None = ...,
            use_chunk_allocator: _bool | None = ..., use_fast_idct: _bool | None = ...,
            batch_size: int | None = ..., device: DeviceLike = ...,
        ) -> _Result:
            """Decode a window given by coordinates: as arguments, or as inputs of its start and
            shape."""

        @staticmethod
        def video(
            input: Any, /, *, frames: int | Sequence[int] | _Operand | None = ...,
            start_frame: int | _Operand | None = ..., stride: int | _Operand | None = ...,
            end_frame: int | _Operand | None = ..., sequence_length: int | _Operand | None = ...,
            pad_mode: Literal['none', 'constant', 'edge', 'repeat', 'symmetric', 'reflect_1001', 'reflect', 'reflect_101'] | None = ...,
            fill_value: int | Sequence[int] | None = ..., adjust_orientation: _bool | None = ...,
            color_matrix: Literal['tagged', 'bt601', 'bt709', 'bt2020'] | None = ...,
            affine: _bool | None = ..., build_index: _bool | None = ...,
            batch_size: int | None = ..., device: DeviceLike = ...,
        ) -> _Result:
            """Decode frames of a video file's bytes to RGB, with the layout FHWC."""

    class readers:
        class Fits(_Reader):
            """Read the images of FITS files, compressed or not, with BSCALE and BZERO applied."""
            def __init__(
                self, max_batch_size: int | None = ..., name: str | None = ...,
                device: DeviceLike = ..., *, enable_checkpointing: _bool = ...,
                file_root: str | os.PathLike[str] | None = ...,
                file_list: str | os.PathLike[str] | None = ...,
                files: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None = ...,
                file_filter: str | os.PathLike[str] | None = ...,
                hdu_indices: int | Sequence[int] | None = ...,
                dtypes: DALIDataType | DType | Sequence[DALIDataType | DType] | None = ...,
                shard_id: int | None = ..., num_shards: int | None = ...,
                stick_to_shard: _bool | None = ..., pad_last_batch: _bool | None = ...,
                random_shuffle: _bool | None = ..., initial_fill: int | None = ...,
                shuffle_after_epoch: _bool | None = ..., shuffle_after_epoch_seed: int | None = ...,
                weights: Any | None = ..., subset: Any | None = ..., seed: int | None = ...,
                lazy_init: _bool | None = ..., dont_use_mmap: _bool | None = ...,
                prefetch_queue_depth: int | None = ..., read_ahead: _bool | None = ...,
                skip_cached_images: _bool | None = ..., tensor_init_bytes: int | None = ...,
            ) -> None: ...

        class Video(_Reader):
            """Read clips from video files, as uint8 with the layout FHWC."""
            def __init__(
                self, max_batch_size: int | None = ..., name: str | None = ...,
                device: DeviceLike = ..., *, enable_checkpointing: _bool = ..., sequence_length: int,
                filenames: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None = ...,
                labels: float | str | Sequence[float | str] | None = ...,
                file_root: str | os.PathLike[str] | None = ...,
                file_list: str | os.PathLike[str] | None = ...,
                clips: Literal['all', 'random', 'uniform'] | None = ..., step: int | None = ...,
                stride: int | None = ..., image_type: DALIImageType | None = ...,
                enable_frame_num: Literal['none', 'scalar', 'sequence', False, True] | None = ...,
                enable_timestamps: _bool | None = ..., uniform_sample: _bool | None = ...,
                pad_mode: Literal['none', 'constant', 'edge', 'repeat', 'symmetric', 'reflect_1001', 'reflect', 'reflect_101'] | None = ...,
                fill_value: int | Sequence[int] | None = ...,
                file_list_format: Literal['timestamps', 'frames'] | None = ...,
                file_list_rounding: Literal['start_down_end_up', 'start_up_end_down', 'all_up', 'all_down'] | None = ...,
                file_list_include_end: _bool | None = ..., adjust_orientation: _bool | None = ...,
                color_matrix: Literal['tagged', 'bt601', 'bt709', 'bt2020'] | None = ...,
                shard_id: int | None = ..., num_shards: int | None = ...,
                stick_to_shard: _bool | None = ..., pad_last_batch: _bool | None = ...,
                random_shuffle: _bool | None = ..., initial_fill: int | None = ...,
                shuffle_after_epoch: _bool | None = ..., shuffle_after_epoch_seed: int | None = ...,
                weights: Any | None = ..., subset: Any | None = ..., seed: int | None = ...,
                lazy_init: _bool | None = ..., dont_use_mmap: _bool | None = ...,
                prefetch_queue_depth: int | None = ..., read_ahead: _bool | None = ...,
                skip_cached_images: _bool | None = ..., tensor_init_bytes: int | None = ...,
            ) -> None: ...

    @staticmethod
    def audio_resample(
        input: Any, /, *, in_rate: float | _Operand | None = ...,
        out_rate: float | _Operand | None = ..., scale: float | _Operand | None = ...,
        out_length: int | _Operand | None = ..., quality: float | None = ...,
        antialias: _bool | None = ..., dtype: DALIDataType | DType | None = ...,
        batch_size: int | None = ..., device: DeviceLike = ...,
    ) -> _Result:
        """Change the sample rate of sound whose axes are time and, optionally, channels."""

    @staticmethod
    def debayer(
        input: Any, /, *, blue_position: int | Sequence[int] | _Operand,
        algorithm: Literal['bilinear_ocv', 'edgeaware_ocv', 'vng_ocv', 'gray_ocv', 'default_npp'] | None = ...,
        batch_size: int | None = ..., device: DeviceLike = ...,
    ) -> _Result:
        """Make an RGB image, or a sequence of them, from a uint8 or uint16 Bayer mosaic."""

    @staticmethod
    def dilate(
        input: Any, /, *, mask_size: int | Sequence[int] | _Operand | None = ...,
        anchor: int | Sequence[int] | _Operand | None = ..., iterations: int | None = ...,
        border_mode: Literal['constant', 'replicate', 'reflect', 'reflect_101', 'wrap'] | None = ...,
        batch_size: int | None = ..., device: DeviceLike = ...,
    ) -> _Result:
        """Replace each value of an image or a frame by the greatest in a rectangle around
        it."""

    @staticmethod
    def equalize(
        input: Any, /, *, batch_size: int | None = ..., device: DeviceLike = ...,
    ) -> _Result:
        """Spread the values of a uint8 image evenly from 0 to 255, in each channel and frame
        alone."""

    @staticmethod
    def erode(
        input: Any, /, *, mask_size: int | Sequence[int] | _Operand | None = ...,
        anchor: int | Sequence[int] | _Operand | None = ..., iterations: int | None = ...,
        border_mode: Literal['constant', 'replicate', 'reflect', 'reflect_101', 'wrap'] | None = ...,
        batch_size: int | None = ..., device: DeviceLike = ...,
    ) -> _Result:
        """Replace each value of an image or a frame by the least in a rectangle around it."""

    @staticmethod
    def filter(
        data: Any, filter: Any, fill_value: Any = ..., /, *,
        anchor: int | Sequence[int] | _Operand | None = ...,
        border: str | os.PathLike[str] | None = ...,
        mode: str | os.PathLike[str] | None = ..., dtype: DALIDataType | DType | None = ...,
        batch_size: int | None = ..., device: DeviceLike = ...,
    ) -> _Result:
        """Correlate each channel of an image, a volume or a frame with the second input."""

    @staticmethod
    def inflate(
        input: Any, /, *, shape: int | Sequence[int] | _Operand,
        dtype: DALIDataType | DType | None = ..., layout: str | os.PathLike[str] | None = ...,
        algorithm: str | os.PathLike[str] | None = ...,
        chunk_offsets: int | Sequence[int] | _Operand | None = ...,
        chunk_sizes: int | Sequence[int] | _Operand | None = ...,
        sequence_axis_name: str | os.PathLike[str] | None = ...,
        check_output_size: _bool | None = ..., batch_size: int | None = ...,
        device: DeviceLike = ...,
    ) -> _Result:
        """Decompress LZ4 blocks, which have neither a frame nor a stored size."""

    @staticmethod
    def median_blur(
        input: Any, /, *, window_size: int | Sequence[int] | _Operand | None = ...,
        batch_size: int | None = ..., device: DeviceLike = ...,
    ) -> _Result:
        """Replace each value of an image or a frame by the median of its channel around it."""

    @staticmethod
    def peek_image_shape(
        input: Any, /, *, image_type: DALIImageType | None = ...,
        dtype: DALIDataType | DType | None = ..., adjust_orientation: _bool | None = ...,
        pages: Literal['single', 'first', 'all'] | None = ...,
        expand_palette: _bool | None = ..., batch_size: int | None = ...,
        device: DeviceLike = ...,
    ) -> _Result:
        """Return the height, width and channels that decoding would give, from the header
        alone."""

    @staticmethod
    def remap(
        input: Any, mapx: Any, mapy: Any, /, *, interp: DALIInterpType | None = ...,
        pixel_origin: Literal['corner', 'center'] | None = ..., batch_size: int | None = ...,
        device: DeviceLike = ...,
    ) -> _Result:
        """Take each pixel from the x and the y that two maps give for it. Beyond the edges
        is zero."""

    @staticmethod
    def resize(
        input: Any, /, *, save_attrs: _bool | None = ...,
        size: float | Sequence[float] | _Operand | None = ...,
        resize_z: float | _Operand | None = ..., resize_y: float | _Operand | None = ...,
        resize_x: float | _Operand | None = ...,
        resize_shorter: float | _Operand | None = ...,
        resize_longer: float | _Operand | None = ...,
        mode: Literal['default', 'stretch', 'not_larger', 'not_smaller'] | None = ...,
        max_size: float | Sequence[float] | None = ...,
        roi_start: float | Sequence[float] | _Operand | None = ...,
        roi_end: float | Sequence[float] | _Operand | None = ...,
        roi_relative: _bool | None = ..., subpixel_scale: _bool | None = ...,
        interp_type: DALIInterpType | _Operand | None = ...,
        min_filter: DALIInterpType | _Operand | None = ...,
        mag_filter: DALIInterpType | _Operand | None = ..., antialias: _bool | None = ...,
        dtype: DALIDataType | DType | None = ..., minibatch_size: int | None = ...,
        temp_buffer_hint: int | None = ..., batch_size: int | None = ...,
        device: DeviceLike = ...,
    ) -> Any:
        """Resize an image, a volume or each frame of a sequence. An axis of extent 0 stays
        so."""

    @staticmethod
    def tensor_resize(
        input: Any, /, *, axes: int | Sequence[int] | None = ...,
        axis_names: str | os.PathLike[str] | None = ...,
        sizes: float | Sequence[float] | _Operand | None = ...,
        scales: float | Sequence[float] | _Operand | None = ...,
        size_rounding: Literal['round', 'truncate', 'ceil'] | None = ...,
        mode: Literal['default', 'stretch', 'not_larger', 'not_smaller'] | None = ...,
        max_size: float | Sequence[float] | None = ...,
        roi_start: float | Sequence[float] | _Operand | None = ...,
        roi_end: float | Sequence[float] | _Operand | None = ...,
        roi_relative: _bool | None = ..., subpixel_scale: _bool | None = ...,
        alignment: float | Sequence[float] | _Operand | None = ...,
        interp_type: DALIInterpType | _Operand | None = ...,
        min_filter: DALIInterpType | _Operand | None = ...,
        mag_filter: DALIInterpType | _Operand | None = ..., antialias: _bool | None = ...,
        dtype: DALIDataType | DType | None = ..., minibatch_size: int | None = ...,
        temp_buffer_hint: int | None = ..., batch_size: int | None = ...,
        device: DeviceLike = ...,
    ) -> _Result:
        """Resize a tensor along any axes that lie within three adjacent ones."""

    @staticmethod
    def warp_perspective(
        input: Any, matrix_input: Any = ..., /, *,
        matrix: float | Sequence[float] | _Operand | None = ...,
        inverse_map: _bool | None = ...,
        pixel_origin: Literal['corner', 'center'] | None = ...,
        size: float | Sequence[float] | _Operand | None = ...,
        interp_type: DALIInterpType | None = ...,
        border_mode: Literal['constant', 'replicate', 'reflect', 'reflect_101', 'wrap'] | None = ...,
        fill_value: float | Sequence[float] | None = ..., batch_size: int | None = ...,
        device: DeviceLike = ...,
    ) -> _Result:
        """Warp an image, or each frame of a sequence, by a homography."""

class io:
    class file:
        @staticmethod
        def read(
            filepaths: Any, /, *, dont_use_mmap: _bool | None = ...,
            use_o_direct: _bool | None = ..., batch_size: int | None = ...,
            device: DeviceLike = ...,
        ) -> _Result:
            """Return the bytes of files, given each one's path or URL as a 1-D uint8 sample in
            UTF-8."""

class math:
    abs = staticmethod(_math_1)

    acos = staticmethod(_math_1)

    acosh = staticmethod(_math_1)

    asin = staticmethod(_math_1)

    asinh = staticmethod(_math_1)

    atan = staticmethod(_math_1)

    atan2 = staticmethod(_math_2)

    atanh = staticmethod(_math_1)

    cbrt = staticmethod(_math_1)

    ceil = staticmethod(_math_1)

    clamp = staticmethod(_math_3)

    cos = staticmethod(_math_1)

    cosh = staticmethod(_math_1)

    exp = staticmethod(_math_1)

    fabs = staticmethod(_math_1)

    floor = staticmethod(_math_1)

    fpow = staticmethod(_math_2)

    log = staticmethod(_math_1)

    log10 = staticmethod(_math_1)

    log2 = staticmethod(_math_1)

    max = staticmethod(_math_2)

    min = staticmethod(_math_2)

    pow = staticmethod(_math_2)

    rsqrt = staticmethod(_math_1)

    sin = staticmethod(_math_1)

    sinh = staticmethod(_math_1)

    sqrt = staticmethod(_math_1)

    tan = staticmethod(_math_1)

    tanh = staticmethod(_math_1)

class noise:
    @staticmethod
    def gaussian(
        input: Any, /, *, mean: float | _Operand | None = ...,
        stddev: float | _Operand | None = ..., batch_size: int | None = ...,
        device: DeviceLike = ..., rng: _RNG | None = ...,
    ) -> _Result:
        """Add normally distributed noise to each element. Integers are rounded and saturate."""

    @staticmethod
    def salt_and_pepper(
        input: Any, /, *, prob: float | _Operand | None = ...,
        salt_vs_pepper: float | _Operand | None = ...,
        salt_val: float | _Operand | None = ..., pepper_val: float | _Operand | None = ...,
        per_channel: _bool | None = ..., batch_size: int | None = ...,
        device: DeviceLike = ..., rng: _RNG | None = ...,
    ) -> _Result:
        """Set random pixels to one of two values."""

    @staticmethod
    def shot(
        input: Any, /, *, factor: float | _Operand | None = ..., batch_size: int | None = ...,
        device: DeviceLike = ..., rng: _RNG | None = ...,
    ) -> _Result:
        """Replace each element by a Poisson draw around it, as if it counted photons."""

class random:
    @staticmethod
    def beta(
        shape_like: Any = ..., /, *, alpha: float | _Operand | None = ...,
        beta: float | _Operand | None = ...,
        shape: int | Sequence[int] | _Operand | None = ...,
        dtype: DALIDataType | DType | None = ..., batch_size: int | None = ...,
        device: DeviceLike = ..., rng: _RNG | None = ...,
    ) -> _Result:
        """Draw numbers from 0 to 1 from a beta distribution. They are float32 by default."""

    @staticmethod
    def choice(
        input: Any, shape_like: Any = ..., /, *,
        p: float | Sequence[float] | _Operand | None = ...,
        shape: int | Sequence[int] | _Operand | None = ..., batch_size: int | None = ...,
        device: DeviceLike = ..., rng: _RNG | None = ...,
    ) -> _Result:
        """Draw elements along the input's first axis or, if it is a scalar, integers below
        it."""

    @staticmethod
    def coin_flip(
        shape_like: Any = ..., /, *, probability: float | _Operand | None = ...,
        shape: int | Sequence[int] | _Operand | None = ...,
        dtype: DALIDataType | DType | None = ..., batch_size: int | None = ...,
        device: DeviceLike = ..., rng: _RNG | None = ...,
    ) -> _Result:
        """Draw ones and zeros. They are int32 by default."""

    get_default_rng = staticmethod(_generators.get_default_rng)

    @staticmethod
    def normal(
        shape_like: Any = ..., /, *, mean: float | _Operand | None = ...,
        stddev: float | _Operand | None = ...,
        shape: int | Sequence[int] | _Operand | None = ...,
        dtype: DALIDataType | DType | None = ..., batch_size: int | None = ...,
        device: DeviceLike = ..., rng: _RNG | None = ...,
    ) -> _Result:
        """Draw numbers from a normal distribution. They are float32 by default."""

    set_seed = staticmethod(_generators.set_seed)

    @staticmethod
    def uniform(
        shape_like: Any = ..., /, *, range: float | Sequence[float] | _Operand | None = ...,
        values: float | Sequence[float] | _Operand | None = ...,
        shape: int | Sequence[int] | _Operand | None = ...,
        dtype: DALIDataType | DType | None = ..., batch_size: int | None = ...,
        device: DeviceLike = ..., rng: _RNG | None = ...,
    ) -> _Result:
        """Draw numbers evenly from an interval, or from a list. They are float32 by default."""

    RNG = _RNG

class readers:
    class COCO(_Reader):
        """Read a COCO dataset, returning each image's bytes, float32 boxes and int32 labels."""
        def __init__(
            self, max_batch_size: int | None = ..., name: str | None = ...,
            device: DeviceLike = ..., *, enable_checkpointing: _bool = ...,
            file_root: str | os.PathLike[str] | None = ...,
            annotations_file: str | os.PathLike[str] | None = ...,
            preprocessed_annotations: str | os.PathLike[str] | None = ...,
            save_preprocessed_annotations: _bool | None = ...,
            save_preprocessed_annotations_dir: str | os.PathLike[str] | None = ...,
            polygon_masks: _bool | None = ..., masks: _bool | None = ...,
            pixelwise_masks: _bool | None = ..., keypoints: _bool | None = ...,
            image_ids: _bool | None = ...,
            images: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None = ...,
            skip_empty: _bool | None = ..., size_threshold: float | None = ...,
            include_iscrowd: _bool | None = ..., avoid_class_remapping: _bool | None = ...,
            ltrb: _bool | None = ..., ratio: _bool | None = ..., partners: int | None = ...,
            shard_id: int | None = ..., num_shards: int | None = ...,
            stick_to_shard: _bool | None = ..., pad_last_batch: _bool | None = ...,
            random_shuffle: _bool | None = ..., initial_fill: int | None = ...,
            shuffle_after_epoch: _bool | None = ..., shuffle_after_epoch_seed: int | None = ...,
            weights: Any | None = ..., subset: Any | None = ..., seed: int | None = ...,
            lazy_init: _bool | None = ..., dont_use_mmap: _bool | None = ...,
            prefetch_queue_depth: int | None = ..., read_ahead: _bool | None = ...,
            skip_cached_images: _bool | None = ..., tensor_init_bytes: int | None = ...,
        ) -> None: ...

    class Caffe(_Reader):
        """Read LMDB databases of Caffe's Datum messages, returning each one's data and int32
        label."""
        def __init__(
            self, max_batch_size: int | None = ..., name: str | None = ...,
            device: DeviceLike = ..., *, enable_checkpointing: _bool = ...,
            path: str | os.PathLike[str] | Sequence[str | os.PathLike[str]],
            image_available: _bool | None = ..., label_available: _bool | None = ...,
            shard_id: int | None = ..., num_shards: int | None = ...,
            stick_to_shard: _bool | None = ..., pad_last_batch: _bool | None = ...,
            random_shuffle: _bool | None = ..., initial_fill: int | None = ...,
            shuffle_after_epoch: _bool | None = ..., shuffle_after_epoch_seed: int | None = ...,
            weights: Any | None = ..., subset: Any | None = ..., seed: int | None = ...,
            lazy_init: _bool | None = ..., dont_use_mmap: _bool | None = ...,
            prefetch_queue_depth: int | None = ..., read_ahead: _bool | None = ...,
            skip_cached_images: _bool | None = ..., tensor_init_bytes: int | None = ...,
        ) -> None: ...

    class Caffe2(_Reader):
        """Read LMDB databases of Caffe2's TensorProtos, returning the image, labels and
        other tensors."""
        def __init__(
            self, max_batch_size: int | None = ..., name: str | None = ...,
            device: DeviceLike = ..., *, enable_checkpointing: _bool = ...,
            path: str | os.PathLike[str] | Sequence[str | os.PathLike[str]],
            image_available: _bool | None = ..., label_type: int | None = ...,
            num_labels: int | None = ..., additional_inputs: int | None = ...,
            bbox: _bool | None = ..., shard_id: int | None = ..., num_shards: int | None = ...,
            stick_to_shard: _bool | None = ..., pad_last_batch: _bool | None = ...,
            random_shuffle: _bool | None = ..., initial_fill: int | None = ...,
            shuffle_after_epoch: _bool | None = ..., shuffle_after_epoch_seed: int | None = ...,
            weights: Any | None = ..., subset: Any | None = ..., seed: int | None = ...,
            lazy_init: _bool | None = ..., dont_use_mmap: _bool | None = ...,
            prefetch_queue_depth: int | None = ..., read_ahead: _bool | None = ...,
            skip_cached_images: _bool | None = ..., tensor_init_bytes: int | None = ...,
        ) -> None: ...

    class Dataset(_Reader):
        """Read the items of any object that has a length and indexing, such as a PyTorch
        dataset."""
        def __init__(
            self, max_batch_size: int | None = ..., name: str | None = ...,
            device: DeviceLike = ..., *, enable_checkpointing: _bool = ..., dataset: Any,
            num_outputs: int | None = ...,
            keys: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None = ...,
            parallel: _bool | None = ..., shard_id: int | None = ..., num_shards: int | None = ...,
            stick_to_shard: _bool | None = ..., pad_last_batch: _bool | None = ...,
            random_shuffle: _bool | None = ..., initial_fill: int | None = ...,
            shuffle_after_epoch: _bool | None = ..., shuffle_after_epoch_seed: int | None = ...,
            weights: Any | None = ..., subset: Any | None = ..., seed: int | None = ...,
            lazy_init: _bool | None = ..., dont_use_mmap: _bool | None = ...,
            prefetch_queue_depth: int | None = ..., read_ahead: _bool | None = ...,
            skip_cached_images: _bool | None = ..., tensor_init_bytes: int | None = ...,
        ) -> None: ...

    class File(_Reader):
        """Read files, returning each one's bytes and its label."""
        def __init__(
            self, max_batch_size: int | None = ..., name: str | None = ...,
            device: DeviceLike = ..., *, enable_checkpointing: _bool = ...,
            file_root: str | os.PathLike[str] | None = ...,
            file_list: str | os.PathLike[str] | None = ...,
            files: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None = ...,
            labels: float | str | Sequence[float | str] | None = ...,
            classes: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None = ...,
            num_labels: int | None = ..., label_dtype: DALIDataType | DType | None = ...,
            file_filters: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None = ...,
            dir_filters: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None = ...,
            case_sensitive_filter: _bool | None = ..., shard_id: int | None = ...,
            num_shards: int | None = ..., stick_to_shard: _bool | None = ...,
            pad_last_batch: _bool | None = ..., random_shuffle: _bool | None = ...,
            initial_fill: int | None = ..., shuffle_after_epoch: _bool | None = ...,
            shuffle_after_epoch_seed: int | None = ..., weights: Any | None = ...,
            subset: Any | None = ..., seed: int | None = ..., lazy_init: _bool | None = ...,
            dont_use_mmap: _bool | None = ..., prefetch_queue_depth: int | None = ...,
            read_ahead: _bool | None = ..., skip_cached_images: _bool | None = ...,
            tensor_init_bytes: int | None = ...,
        ) -> None: ...

    class MXNet(_Reader):
        """Read RecordIO files, returning each record's payload and its float32 labels."""
        def __init__(
            self, max_batch_size: int | None = ..., name: str | None = ...,
            device: DeviceLike = ..., *, enable_checkpointing: _bool = ...,
            path: str | os.PathLike[str] | Sequence[str | os.PathLike[str]],
            index_path: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None = ...,
            shard_id: int | None = ..., num_shards: int | None = ...,
            stick_to_shard: _bool | None = ..., pad_last_batch: _bool | None = ...,
            random_shuffle: _bool | None = ..., initial_fill: int | None = ...,
            shuffle_after_epoch: _bool | None = ..., shuffle_after_epoch_seed: int | None = ...,
            weights: Any | None = ..., subset: Any | None = ..., seed: int | None = ...,
            lazy_init: _bool | None = ..., dont_use_mmap: _bool | None = ...,
            prefetch_queue_depth: int | None = ..., read_ahead: _bool | None = ...,
            skip_cached_images: _bool | None = ..., tensor_init_bytes: int | None = ...,
        ) -> None: ...

    class NemoAsr(_Reader):
        """Read and decode the utterances that NeMo manifests list."""
        def __init__(
            self, max_batch_size: int | None = ..., name: str | None = ...,
            device: DeviceLike = ..., *, enable_checkpointing: _bool = ...,
            manifest_filepaths: str | os.PathLike[str] | Sequence[str | os.PathLike[str]],
            sample_rate: float | None = ..., downmix: _bool | None = ...,
            dtype: DALIDataType | DType | None = ..., quality: float | None = ...,
            antialias: _bool | None = ..., min_duration: float | None = ...,
            max_duration: float | None = ..., read_sample_rate: _bool | None = ...,
            read_text: _bool | None = ..., read_idxs: _bool | None = ...,
            shard_id: int | None = ..., num_shards: int | None = ...,
            stick_to_shard: _bool | None = ..., pad_last_batch: _bool | None = ...,
            random_shuffle: _bool | None = ..., initial_fill: int | None = ...,
            shuffle_after_epoch: _bool | None = ..., shuffle_after_epoch_seed: int | None = ...,
            weights: Any | None = ..., subset: Any | None = ..., seed: int | None = ...,
            lazy_init: _bool | None = ..., dont_use_mmap: _bool | None = ...,
            prefetch_queue_depth: int | None = ..., read_ahead: _bool | None = ...,
            skip_cached_images: _bool | None = ..., tensor_init_bytes: int | None = ...,
        ) -> None: ...

    class Numpy(_Reader):
        """Read .npy files, or a region of each, in either order of axes and of bytes."""
        def __init__(
            self, max_batch_size: int | None = ..., name: str | None = ...,
            device: DeviceLike = ..., *, enable_checkpointing: _bool = ...,
            file_root: str | os.PathLike[str] | None = ...,
            file_list: str | os.PathLike[str] | None = ...,
            files: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None = ...,
            file_filter: str | os.PathLike[str] | None = ...,
            roi_start: int | Sequence[int] | None = ...,
            roi_end: int | Sequence[int] | None = ...,
            roi_shape: int | Sequence[int] | None = ...,
            rel_roi_start: float | Sequence[float] | None = ...,
            rel_roi_end: float | Sequence[float] | None = ...,
            rel_roi_shape: float | Sequence[float] | None = ...,
            roi_axes: int | Sequence[int] | None = ...,
            out_of_bounds_policy: Literal['error', 'pad', 'constant', 'trim_to_shape'] | None = ...,
            fill_value: float | None = ..., cache_header_information: _bool | None = ...,
            register_buffers: _bool | None = ..., use_o_direct: _bool | None = ...,
            shard_id: int | None = ..., num_shards: int | None = ...,
            stick_to_shard: _bool | None = ..., pad_last_batch: _bool | None = ...,
            random_shuffle: _bool | None = ..., initial_fill: int | None = ...,
            shuffle_after_epoch: _bool | None = ..., shuffle_after_epoch_seed: int | None = ...,
            weights: Any | None = ..., subset: Any | None = ..., seed: int | None = ...,
            lazy_init: _bool | None = ..., dont_use_mmap: _bool | None = ...,
            prefetch_queue_depth: int | None = ..., read_ahead: _bool | None = ...,
            skip_cached_images: _bool | None = ..., tensor_init_bytes: int | None = ...,
        ) -> None: ...

    class Parquet(_Reader):
        """Read the rows of Parquet or Arrow files, returning a dict with a node for each
        column."""
        def __init__(
            self, max_batch_size: int | None = ..., name: str | None = ...,
            device: DeviceLike = ..., *, enable_checkpointing: _bool = ...,
            paths: str | os.PathLike[str] | Sequence[str | os.PathLike[str]],
            columns: str | os.PathLike[str] | Sequence[str | os.PathLike[str]],
            fill_nulls: Any | None = ..., shard_id: int | None = ...,
            num_shards: int | None = ..., stick_to_shard: _bool | None = ...,
            pad_last_batch: _bool | None = ..., random_shuffle: _bool | None = ...,
            initial_fill: int | None = ..., shuffle_after_epoch: _bool | None = ...,
            shuffle_after_epoch_seed: int | None = ..., weights: Any | None = ...,
            subset: Any | None = ..., seed: int | None = ..., lazy_init: _bool | None = ...,
            dont_use_mmap: _bool | None = ..., prefetch_queue_depth: int | None = ...,
            read_ahead: _bool | None = ..., skip_cached_images: _bool | None = ...,
            tensor_init_bytes: int | None = ...,
        ) -> None: ...

    class Sequence(_Reader):
        """Read clips from folders of frames, as uint8 with the layout FHWC."""
        def __init__(
            self, max_batch_size: int | None = ..., name: str | None = ...,
            device: DeviceLike = ..., *, enable_checkpointing: _bool = ...,
            file_root: str | os.PathLike[str], sequence_length: int, step: int | None = ...,
            stride: int | None = ..., image_type: DALIImageType | None = ...,
            shard_id: int | None = ..., num_shards: int | None = ...,
            stick_to_shard: _bool | None = ..., pad_last_batch: _bool | None = ...,
            random_shuffle: _bool | None = ..., initial_fill: int | None = ...,
            shuffle_after_epoch: _bool | None = ..., shuffle_after_epoch_seed: int | None = ...,
            weights: Any | None = ..., subset: Any | None = ..., seed: int | None = ...,
            lazy_init: _bool | None = ..., dont_use_mmap: _bool | None = ...,
            prefetch_queue_depth: int | None = ..., read_ahead: _bool | None = ...,
            skip_cached_images: _bool | None = ..., tensor_init_bytes: int | None = ...,
        ) -> None: ...

    class TFRecord(_Reader):
        """Read TFRecord files, verifying their checksums, and return a dict of the features
        asked for."""
        def __init__(
            self, max_batch_size: int | None = ..., name: str | None = ...,
            device: DeviceLike = ..., *, enable_checkpointing: _bool = ...,
            path: str | os.PathLike[str] | Sequence[str | os.PathLike[str]],
            index_path: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None = ...,
            features: Any, use_o_direct: _bool | None = ..., shard_id: int | None = ...,
            num_shards: int | None = ..., stick_to_shard: _bool | None = ...,
            pad_last_batch: _bool | None = ..., random_shuffle: _bool | None = ...,
            initial_fill: int | None = ..., shuffle_after_epoch: _bool | None = ...,
            shuffle_after_epoch_seed: int | None = ..., weights: Any | None = ...,
            subset: Any | None = ..., seed: int | None = ..., lazy_init: _bool | None = ...,
            dont_use_mmap: _bool | None = ..., prefetch_queue_depth: int | None = ...,
            read_ahead: _bool | None = ..., skip_cached_images: _bool | None = ...,
            tensor_init_bytes: int | None = ...,
        ) -> None: ...

    class Video(_Reader):
        """Read clips from video files, with the layout FHWC."""
        def __init__(
            self, max_batch_size: int | None = ..., name: str | None = ...,
            device: DeviceLike = ..., *, enable_checkpointing: _bool = ..., sequence_length: int,
            filenames: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None = ...,
            labels: float | str | Sequence[float | str] | None = ...,
            file_root: str | os.PathLike[str] | None = ...,
            file_list: str | os.PathLike[str] | None = ...,
            clips: Literal['all', 'random', 'uniform'] | None = ..., step: int | None = ...,
            stride: int | None = ..., image_type: DALIImageType | None = ...,
            enable_frame_num: Literal['none', 'scalar', 'sequence', False, True] | None = ...,
            enable_timestamps: _bool | None = ..., dtype: DALIDataType | DType | None = ...,
            pad_sequences: _bool | None = ..., file_list_frame_num: _bool | None = ...,
            file_list_include_preceding_frame: _bool | None = ..., normalized: _bool | None = ...,
            channels: int | None = ..., additional_decode_surfaces: int | None = ...,
            skip_vfr_check: _bool | None = ..., adjust_orientation: _bool | None = ...,
            color_matrix: Literal['tagged', 'bt601', 'bt709', 'bt2020'] | None = ...,
            shard_id: int | None = ..., num_shards: int | None = ...,
            stick_to_shard: _bool | None = ..., pad_last_batch: _bool | None = ...,
            random_shuffle: _bool | None = ..., initial_fill: int | None = ...,
            shuffle_after_epoch: _bool | None = ..., shuffle_after_epoch_seed: int | None = ...,
            weights: Any | None = ..., subset: Any | None = ..., seed: int | None = ...,
            lazy_init: _bool | None = ..., dont_use_mmap: _bool | None = ...,
            prefetch_queue_depth: int | None = ..., read_ahead: _bool | None = ...,
            skip_cached_images: _bool | None = ..., tensor_init_bytes: int | None = ...,
        ) -> None: ...

    class VideoResize(_Reader):
        """Read clips as `readers.video` does, and resize their frames as `resize` does."""
        def __init__(
            self, max_batch_size: int | None = ..., name: str | None = ...,
            device: DeviceLike = ..., *, enable_checkpointing: _bool = ..., sequence_length: int,
            filenames: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None = ...,
            labels: float | str | Sequence[float | str] | None = ...,
            file_root: str | os.PathLike[str] | None = ...,
            file_list: str | os.PathLike[str] | None = ...,
            clips: Literal['all', 'random', 'uniform'] | None = ..., step: int | None = ...,
            stride: int | None = ..., image_type: DALIImageType | None = ...,
            enable_frame_num: Literal['none', 'scalar', 'sequence', False, True] | None = ...,
            enable_timestamps: _bool | None = ..., pad_sequences: _bool | None = ...,
            file_list_frame_num: _bool | None = ...,
            file_list_include_preceding_frame: _bool | None = ..., normalized: _bool | None = ...,
            channels: int | None = ..., additional_decode_surfaces: int | None = ...,
            skip_vfr_check: _bool | None = ..., size: float | Sequence[float] | None = ...,
            resize_z: float | None = ..., resize_y: float | None = ...,
            resize_x: float | None = ..., resize_shorter: float | None = ...,
            resize_longer: float | None = ...,
            mode: Literal['default', 'stretch', 'not_larger', 'not_smaller'] | None = ...,
            max_size: float | Sequence[float] | None = ...,
            roi_start: float | Sequence[float] | None = ...,
            roi_end: float | Sequence[float] | None = ..., roi_relative: _bool | None = ...,
            subpixel_scale: _bool | None = ..., interp_type: DALIInterpType | None = ...,
            min_filter: DALIInterpType | None = ..., mag_filter: DALIInterpType | None = ...,
            antialias: _bool | None = ..., dtype: DALIDataType | DType | None = ...,
            minibatch_size: int | None = ..., temp_buffer_hint: int | None = ...,
            adjust_orientation: _bool | None = ...,
            color_matrix: Literal['tagged', 'bt601', 'bt709', 'bt2020'] | None = ...,
            shard_id: int | None = ..., num_shards: int | None = ...,
            stick_to_shard: _bool | None = ..., pad_last_batch: _bool | None = ...,
            random_shuffle: _bool | None = ..., initial_fill: int | None = ...,
            shuffle_after_epoch: _bool | None = ..., shuffle_after_epoch_seed: int | None = ...,
            weights: Any | None = ..., subset: Any | None = ..., seed: int | None = ...,
            lazy_init: _bool | None = ..., dont_use_mmap: _bool | None = ...,
            prefetch_queue_depth: int | None = ..., read_ahead: _bool | None = ...,
            skip_cached_images: _bool | None = ..., tensor_init_bytes: int | None = ...,
        ) -> None: ...

    class Webdataset(_Reader):
        """Read tar files, in which members whose names agree up to the first dot make one
        sample."""
        def __init__(
            self, max_batch_size: int | None = ..., name: str | None = ...,
            device: DeviceLike = ..., *, enable_checkpointing: _bool = ...,
            paths: str | os.PathLike[str] | Sequence[str | os.PathLike[str]],
            ext: str | os.PathLike[str] | Sequence[str | os.PathLike[str]],
            index_paths: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None = ...,
            dtypes: DALIDataType | DType | Sequence[DALIDataType | DType] | None = ...,
            case_sensitive_extensions: _bool | None = ...,
            missing_component_behavior: str | os.PathLike[str] | None = ...,
            shard_id: int | None = ..., num_shards: int | None = ...,
            stick_to_shard: _bool | None = ..., pad_last_batch: _bool | None = ...,
            random_shuffle: _bool | None = ..., initial_fill: int | None = ...,
            shuffle_after_epoch: _bool | None = ..., shuffle_after_epoch_seed: int | None = ...,
            weights: Any | None = ..., subset: Any | None = ..., seed: int | None = ...,
            lazy_init: _bool | None = ..., dont_use_mmap: _bool | None = ...,
            prefetch_queue_depth: int | None = ..., read_ahead: _bool | None = ...,
            skip_cached_images: _bool | None = ..., tensor_init_bytes: int | None = ...,
        ) -> None: ...

    class YOLO(_Reader):
        """Read a YOLO dataset, returning each image's bytes, boxes and labels as
        `readers.coco` does."""
        def __init__(
            self, max_batch_size: int | None = ..., name: str | None = ...,
            device: DeviceLike = ..., *, enable_checkpointing: _bool = ...,
            file_root: str | os.PathLike[str] | None = ...,
            file_list: str | os.PathLike[str] | None = ...,
            data_file: str | os.PathLike[str] | None = ...,
            split: str | os.PathLike[str] | None = ..., ltrb: _bool | None = ...,
            ratio: _bool | None = ..., avoid_class_remapping: _bool | None = ...,
            skip_empty: _bool | None = ..., polygon_masks: _bool | None = ...,
            keypoints: _bool | None = ..., keypoint_shape: int | Sequence[int] | None = ...,
            partners: int | None = ..., shard_id: int | None = ..., num_shards: int | None = ...,
            stick_to_shard: _bool | None = ..., pad_last_batch: _bool | None = ...,
            random_shuffle: _bool | None = ..., initial_fill: int | None = ...,
            shuffle_after_epoch: _bool | None = ..., shuffle_after_epoch_seed: int | None = ...,
            weights: Any | None = ..., subset: Any | None = ..., seed: int | None = ...,
            lazy_init: _bool | None = ..., dont_use_mmap: _bool | None = ...,
            prefetch_queue_depth: int | None = ..., read_ahead: _bool | None = ...,
            skip_cached_images: _bool | None = ..., tensor_init_bytes: int | None = ...,
        ) -> None: ...

class reductions:
    @staticmethod
    def max(
        input: Any, /, *, axes: int | Sequence[int] | None = ...,
        axis_names: str | os.PathLike[str] | None = ..., keep_dims: _bool | None = ...,
        batch_size: int | None = ..., device: DeviceLike = ...,
    ) -> _Result:
        """Find the greatest element, passing over NaN."""

    @staticmethod
    def mean(
        input: Any, /, *, dtype: DALIDataType | DType | None = ...,
        axes: int | Sequence[int] | None = ...,
        axis_names: str | os.PathLike[str] | None = ..., keep_dims: _bool | None = ...,
        batch_size: int | None = ..., device: DeviceLike = ...,
    ) -> _Result:
        """Average the elements."""

    @staticmethod
    def mean_square(
        input: Any, /, *, dtype: DALIDataType | DType | None = ...,
        axes: int | Sequence[int] | None = ...,
        axis_names: str | os.PathLike[str] | None = ..., keep_dims: _bool | None = ...,
        batch_size: int | None = ..., device: DeviceLike = ...,
    ) -> _Result:
        """Average the squares of the elements."""

    @staticmethod
    def min(
        input: Any, /, *, axes: int | Sequence[int] | None = ...,
        axis_names: str | os.PathLike[str] | None = ..., keep_dims: _bool | None = ...,
        batch_size: int | None = ..., device: DeviceLike = ...,
    ) -> _Result:
        """Find the least element, passing over NaN."""

    @staticmethod
    def rms(
        input: Any, /, *, dtype: DALIDataType | DType | None = ...,
        axes: int | Sequence[int] | None = ...,
        axis_names: str | os.PathLike[str] | None = ..., keep_dims: _bool | None = ...,
        batch_size: int | None = ..., device: DeviceLike = ...,
    ) -> _Result:
        """Take the square root of the average of the elements' squares."""

    @staticmethod
    def std_dev(
        input: Any, mean: Any, /, *, ddof: int | None = ...,
        axes: int | Sequence[int] | None = ...,
        axis_names: str | os.PathLike[str] | None = ..., keep_dims: _bool | None = ...,
        batch_size: int | None = ..., device: DeviceLike = ...,
    ) -> _Result:
        """Take the square root of `reductions.variance`."""

    @staticmethod
    def sum(
        input: Any, /, *, dtype: DALIDataType | DType | None = ...,
        axes: int | Sequence[int] | None = ...,
        axis_names: str | os.PathLike[str] | None = ..., keep_dims: _bool | None = ...,
        batch_size: int | None = ..., device: DeviceLike = ...,
    ) -> _Result:
        """Add the elements up."""

    @staticmethod
    def variance(
        input: Any, mean: Any, /, *, ddof: int | None = ...,
        axes: int | Sequence[int] | None = ...,
        axis_names: str | os.PathLike[str] | None = ..., keep_dims: _bool | None = ...,
        batch_size: int | None = ..., device: DeviceLike = ...,
    ) -> _Result:
        """Average the squared distances from the second input: a scalar, or a mean for each
        result."""

class segmentation:
    @staticmethod
    def random_mask_pixel(
        input: Any, /, *, foreground: int | _Operand | None = ...,
        threshold: float | _Operand | None = ..., value: int | _Operand | None = ...,
        batch_size: int | None = ..., device: DeviceLike = ..., rng: _RNG | None = ...,
    ) -> _Result:
        """Draw one element of a mask, each as likely as the others, and return its int64
        index."""

    @staticmethod
    def random_object_bbox(
        input: Any, /, *, foreground_prob: float | _Operand | None = ...,
        threshold: int | Sequence[int] | _Operand | None = ..., k_largest: int | None = ...,
        format: Literal['anchor_shape', 'start_end', 'box'] | None = ...,
        output_class: _bool | None = ..., cache_objects: _bool | None = ...,
        background: int | _Operand | None = ...,
        classes: int | Sequence[int] | _Operand | None = ...,
        class_weights: float | Sequence[float] | _Operand | None = ...,
        ignore_class: _bool | None = ..., batch_size: int | None = ...,
        device: DeviceLike = ..., rng: _RNG | None = ...,
    ) -> Any:
        """Draw a class, and then an object of it, from a mask of labels. Return the object's
        box."""

    @staticmethod
    def select_masks(
        mask_ids: Any, polygons: Any, vertices: Any, /, *, reindex_masks: _bool | None = ...,
        batch_size: int | None = ..., device: DeviceLike = ...,
    ) -> tuple[_Result, ...]:
        """Keep the polygons and vertices of some objects, in the order in which they are
        listed."""

class transforms:
    @staticmethod
    def combine(
        first: Any, /, *others: Any, reverse_order: _bool | None = ...,
        batch_size: int | None = ..., device: DeviceLike = ...,
    ) -> _Result:
        """Make the affine matrix that does the same as the inputs, one after another."""

    @staticmethod
    def crop(
        input: Any = ..., /, *, from_start: float | Sequence[float] | _Operand | None = ...,
        from_end: float | Sequence[float] | _Operand | None = ...,
        to_start: float | Sequence[float] | _Operand | None = ...,
        to_end: float | Sequence[float] | _Operand | None = ..., absolute: _bool | None = ...,
        reverse_order: _bool | None = ..., batch_size: int | None = ...,
        device: DeviceLike = ...,
    ) -> _Result:
        """Make an affine matrix that maps one box onto another, after any transform given as
        the input."""

    @staticmethod
    def rotation(
        input: Any = ..., /, *, angle: float | _Operand,
        axis: float | Sequence[float] | _Operand | None = ...,
        center: float | Sequence[float] | _Operand | None = ...,
        reverse_order: _bool | None = ..., batch_size: int | None = ...,
        device: DeviceLike = ...,
    ) -> _Result:
        """Make an affine matrix that rotates, after any transform given as the input."""

    @staticmethod
    def scale(
        input: Any = ..., /, *, scale: float | Sequence[float] | _Operand,
        center: float | Sequence[float] | _Operand | None = ..., ndim: int | None = ...,
        reverse_order: _bool | None = ..., batch_size: int | None = ...,
        device: DeviceLike = ...,
    ) -> _Result:
        """Make an affine matrix that scales, after any transform given as the input."""

    @staticmethod
    def shear(
        input: Any = ..., /, *, shear: float | Sequence[float] | _Operand | None = ...,
        angles: float | Sequence[float] | _Operand | None = ...,
        center: float | Sequence[float] | _Operand | None = ...,
        reverse_order: _bool | None = ..., batch_size: int | None = ...,
        device: DeviceLike = ...,
    ) -> _Result:
        """Make an affine matrix that shears, after any transform given as the input."""

    @staticmethod
    def translation(
        input: Any = ..., /, *, offset: float | Sequence[float] | _Operand,
        reverse_order: _bool | None = ..., batch_size: int | None = ...,
        device: DeviceLike = ...,
    ) -> _Result:
        """Make an affine matrix that moves points, after any transform given as the input."""

def audio_resample(
    input: Any, /, *, in_rate: float | _Operand | None = ...,
    out_rate: float | _Operand | None = ..., scale: float | _Operand | None = ...,
    out_length: int | _Operand | None = ..., quality: float | None = ...,
    antialias: _bool | None = ..., dtype: DALIDataType | DType | None = ...,
    batch_size: int | None = ..., device: DeviceLike = ...,
) -> _Result:
    """Change the sample rate of sound whose axes are time and, optionally, channels."""

def batch_permutation(
    *, allow_repetitions: _bool | None = ..., no_fixed_points: _bool | None = ...,
    batch_size: int | None = ..., device: DeviceLike = ..., rng: _RNG | None = ...,
) -> _Result:
    """Draw an int32 index into the batch for each sample, as `permute_batch` takes them."""

def bb_flip(
    input: Any, /, *, horizontal: int | _Operand | None = ...,
    vertical: int | _Operand | None = ..., ltrb: _bool | None = ...,
    batch_size: int | None = ..., device: DeviceLike = ...,
) -> _Result:
    """Mirror boxes whose coordinates are fractions of the image."""

def bbox_crop(
    bboxes: Any, labels: Any = ..., keypoints: Any = ..., /, *,
    start: float | Sequence[float] | _Operand, shape: float | Sequence[float] | _Operand,
    remove_threshold: float | None = ...,
    bbox_layout: Literal['xyXY', 'xyWH'] | None = ..., bbox_normalized: _bool | None = ...,
    output_bbox_indices: _bool | None = ..., batch_size: int | None = ...,
    device: DeviceLike = ...,
) -> Any:
    """Move boxes into a window of their image, with any labels and keypoints, as
    `bbox_warp`."""

def bbox_paste(
    input: Any, /, *, ratio: float | _Operand, paste_x: float | _Operand | None = ...,
    paste_y: float | _Operand | None = ..., ltrb: _bool | None = ...,
    batch_size: int | None = ..., device: DeviceLike = ...,
) -> _Result:
    """Move boxes with their image onto a larger canvas. Coordinates are fractions of
    each."""

def bbox_rotate(
    bboxes: Any, labels: Any = ..., keypoints: Any = ..., /, *, angle: float | _Operand,
    input_shape: int | Sequence[int] | _Operand,
    shape_layout: str | os.PathLike[str] | None = ..., keep_size: _bool | None = ...,
    size: float | Sequence[float] | _Operand | None = ...,
    mode: Literal['expand', 'halfway', 'fixed'] | None = ...,
    remove_threshold: float | None = ...,
    bbox_layout: Literal['xyXY', 'xyWH'] | None = ..., bbox_normalized: _bool | None = ...,
    batch_size: int | None = ..., device: DeviceLike = ...,
) -> Any:
    """Move boxes as `rotate` moves their image. Return those that stay, and their labels
    if given."""

def bbox_warp(
    bboxes: Any, labels: Any = ..., keypoints: Any = ..., /, *,
    matrix: float | Sequence[float] | _Operand, inverse_map: _bool | None = ...,
    pixel_origin: Literal['corner', 'center'] | None = ...,
    size: float | Sequence[float] | _Operand | None = ...,
    input_shape: int | Sequence[int] | _Operand | None = ...,
    shape_layout: str | os.PathLike[str] | None = ...,
    remove_threshold: float | None = ...,
    bbox_layout: Literal['xyXY', 'xyWH'] | None = ..., bbox_normalized: _bool | None = ...,
    output_bbox_indices: _bool | None = ..., flip_order: int | Sequence[int] | None = ...,
    batch_size: int | None = ..., device: DeviceLike = ...,
) -> Any:
    """Move boxes as an affine or a perspective warp moves their image."""

def box_encoder(
    boxes: Any, labels: Any, /, *, criteria: float | None = ...,
    anchors: float | Sequence[float], offset: _bool | None = ...,
    scale: float | None = ..., means: float | Sequence[float] | None = ...,
    stds: float | Sequence[float] | None = ..., batch_size: int | None = ...,
    device: DeviceLike = ...,
) -> tuple[_Result, ...]:
    """Match boxes to anchors as SSD does, and return a box and an int32 label for each
    anchor."""

def brightness(
    input: Any, /, *, brightness: float | _Operand | None = ...,
    brightness_shift: float | _Operand | None = ...,
    dtype: DALIDataType | DType | None = ..., batch_size: int | None = ...,
    device: DeviceLike = ...,
) -> _Result:
    """Scale and shift the values of an image, a volume or a sequence."""

def brightness_contrast(
    input: Any, /, *, brightness: float | _Operand | None = ...,
    brightness_shift: float | _Operand | None = ...,
    contrast: float | _Operand | None = ...,
    contrast_center: float | _Operand | None = ...,
    dtype: DALIDataType | DType | None = ..., batch_size: int | None = ...,
    device: DeviceLike = ...,
) -> _Result:
    """Change the contrast and then the brightness, rounding only once."""

def cast(
    input: Any, /, *, dtype: DALIDataType | DType, batch_size: int | None = ...,
    device: DeviceLike = ...,
) -> _Result:
    """Convert to another element type, rounding halves away from zero and saturating."""

def cast_like(
    input: Any, like: Any, /, *, batch_size: int | None = ..., device: DeviceLike = ...,
) -> _Result:
    """Convert the first input to the second's element type, as `cast` does."""

def cat(
    *inputs: Any, axis: int | None = ..., axis_name: str | os.PathLike[str] | None = ...,
    batch_size: int | None = ..., device: DeviceLike = ...,
) -> _Result:
    """Join the inputs along an axis that they have. Their other extents must be equal."""

def clahe(
    input: Any, /, *, tiles_x: int, tiles_y: int, clip_limit: float,
    luma_only: _bool | None = ..., bins: int | None = ..., batch_size: int | None = ...,
    device: DeviceLike = ...,
) -> _Result:
    """Equalize a grey or RGB uint8 image tile by tile, with a limit on the gain in
    contrast."""

def color_space_conversion(
    input: Any, /, *, image_type: DALIImageType, output_type: DALIImageType,
    batch_size: int | None = ..., device: DeviceLike = ...,
) -> _Result:
    """Convert uint8 pixels between RGB, BGR, grey and YCbCr."""

def color_twist(
    input: Any, /, *, hue: float | _Operand | None = ...,
    saturation: float | _Operand | None = ..., contrast: float | _Operand | None = ...,
    brightness: float | _Operand | None = ..., dtype: DALIDataType | DType | None = ...,
    image_type: DALIImageType | None = ..., batch_size: int | None = ...,
    device: DeviceLike = ...,
) -> _Result:
    """Change the hue, saturation, contrast and brightness of RGB pixels, in that order."""

def constant(
    *, fdata: float | Sequence[float] | None = ...,
    idata: int | Sequence[int] | None = ..., shape: int | Sequence[int] | None = ...,
    dtype: DALIDataType | DType | None = ..., layout: str | os.PathLike[str] | None = ...,
    batch_size: int | None = ..., device: DeviceLike = ...,
) -> _Result:
    """Give every sample the same tensor. `types.Constant` makes one from an array."""

def contrast(
    input: Any, /, *, contrast: float | _Operand | None = ...,
    contrast_center: float | _Operand | None = ...,
    dtype: DALIDataType | DType | None = ..., batch_size: int | None = ...,
    device: DeviceLike = ...,
) -> _Result:
    """Move the values of an image, a volume or a sequence towards a centre or away from
    it."""

def coord_flip(
    input: Any, /, *, flip_x: int | _Operand | None = ...,
    flip_y: int | _Operand | None = ..., flip_z: int | _Operand | None = ...,
    center_x: float | _Operand | None = ..., center_y: float | _Operand | None = ...,
    center_z: float | _Operand | None = ..., layout: str | os.PathLike[str] | None = ...,
    batch_size: int | None = ..., device: DeviceLike = ...,
) -> _Result:
    """Mirror float32 points of one to three coordinates."""

def coord_transform(
    input: Any, /, *, M: float | Sequence[float] | _Operand | None = ...,
    T: float | Sequence[float] | _Operand | None = ...,
    MT: float | Sequence[float] | _Operand | None = ...,
    dtype: DALIDataType | DType | None = ..., batch_size: int | None = ...,
    device: DeviceLike = ...,
) -> _Result:
    """Compute `M @ point + T` in float32, for each vector along the last axis."""

def copy(
    input: Any, /, *, batch_size: int | None = ..., device: DeviceLike = ...,
) -> _Result:
    """Return the same samples. Operators never change their inputs, so no work is
    needed."""

def crop(
    input: Any, /, *, dtype: DALIDataType | DType | None = ...,
    crop: float | Sequence[float] | _Operand | None = ...,
    crop_d: float | _Operand | None = ..., crop_h: float | _Operand | None = ...,
    crop_w: float | _Operand | None = ..., crop_pos_z: float | _Operand | None = ...,
    crop_pos_y: float | _Operand | None = ..., crop_pos_x: float | _Operand | None = ...,
    rounding: Literal['round', 'truncate'] | None = ...,
    out_of_bounds_policy: Literal['error', 'trim_to_shape', 'pad', 'constant', 'edge', 'clamp', 'reflect', 'reflect_1001', 'reflect_101', 'wrap'] | None = ...,
    fill_values: float | Sequence[float] | None = ..., batch_size: int | None = ...,
    device: DeviceLike = ...,
) -> _Result:
    """Keep a window of an image, a volume or each frame of a sequence."""

def crop_mirror_normalize(
    input: Any, /, *, mean: float | Sequence[float] | _Operand | None = ...,
    std: float | Sequence[float] | _Operand | None = ..., scale: float | None = ...,
    shift: float | None = ..., mirror: int | _Operand | None = ...,
    dtype: DALIDataType | DType | None = ...,
    output_layout: str | os.PathLike[str] | None = ..., pad_output: _bool | None = ...,
    crop: float | Sequence[float] | _Operand | None = ...,
    crop_d: float | _Operand | None = ..., crop_h: float | _Operand | None = ...,
    crop_w: float | _Operand | None = ..., crop_pos_z: float | _Operand | None = ...,
    crop_pos_y: float | _Operand | None = ..., crop_pos_x: float | _Operand | None = ...,
    rounding: Literal['round', 'truncate'] | None = ...,
    out_of_bounds_policy: Literal['error', 'trim_to_shape', 'pad', 'constant', 'edge', 'clamp', 'reflect', 'reflect_1001', 'reflect_101', 'wrap'] | None = ...,
    fill_values: float | Sequence[float] | None = ..., batch_size: int | None = ...,
    device: DeviceLike = ...,
) -> _Result:
    """Crop, mirror, compute `scale * (pixel - mean) / std + shift`, and reorder the
    axes."""

def cutmix(
    input: Any, labels: Any, /, *, num_classes: int | None = ...,
    alpha: float | None = ..., probability: float | None = ...,
    batch_size: int | None = ..., device: DeviceLike = ..., rng: _RNG | None = ...,
) -> tuple[_Result, ...]:
    """Paste into each image a box of the one before it, and return them and their soft
    labels."""

def debayer(
    input: Any, /, *, blue_position: int | Sequence[int] | _Operand,
    algorithm: Literal['bilinear_ocv', 'edgeaware_ocv', 'vng_ocv', 'gray_ocv', 'default_npp'] | None = ...,
    batch_size: int | None = ..., device: DeviceLike = ...,
) -> _Result:
    """Make an RGB image, or a sequence of them, from a uint8 or uint16 Bayer mosaic."""

def dl_tensor_python_function(
    input: Any = ..., /, *more: Any, function: Any, num_outputs: int | None = ...,
    output_layouts: Any | None = ..., batch_processing: _bool | None = ...,
    synchronize_stream: _bool | None = ..., batch_size: int | None = ...,
    device: DeviceLike = ...,
) -> Any:
    """Call a Python function on DLPack capsules, as `python_function` does on arrays."""

def dump_image(
    input: Any, /, *, suffix: str | os.PathLike[str] | None = ...,
    input_layout: Literal['HWC'] | None = ..., batch_size: int | None = ...,
    device: DeviceLike = ...,
) -> _Result:
    """Pass uint8 images on, and write each to `INDEX-SUFFIX-0.ppm` in the current
    directory."""

def element_extract(
    input: Any, /, *, element_map: int | Sequence[int], batch_size: int | None = ...,
    device: DeviceLike = ...,
) -> Any:
    """Take elements along the first axis, such as frames of a sequence, each as its own
    output."""

def equalize(
    input: Any, /, *, batch_size: int | None = ..., device: DeviceLike = ...,
) -> _Result:
    """Spread the values of a uint8 image evenly from 0 to 255, in each channel and frame
    alone."""

def erase(
    input: Any, /, *, anchor: float | Sequence[float] | _Operand | None = ...,
    shape: float | Sequence[float] | _Operand | None = ...,
    axes: int | Sequence[int] | None = ...,
    axis_names: str | os.PathLike[str] | None = ...,
    fill_value: float | Sequence[float] | _Operand | None = ...,
    normalized: _bool | None = ..., normalized_anchor: _bool | None = ...,
    normalized_shape: _bool | None = ..., centered_anchor: _bool | None = ...,
    batch_size: int | None = ..., device: DeviceLike = ...,
) -> _Result:
    """Fill any number of boxes of each sample. The parts that lie outside it are
    ignored."""

def expand_dims(
    input: Any, /, *, axes: int | Sequence[int],
    new_axis_names: str | os.PathLike[str] | None = ..., batch_size: int | None = ...,
    device: DeviceLike = ...,
) -> _Result:
    """Insert axes of extent 1, without copying the elements."""

def filter(
    data: Any, filter: Any, fill_value: Any = ..., /, *,
    anchor: int | Sequence[int] | _Operand | None = ...,
    border: str | os.PathLike[str] | None = ...,
    mode: str | os.PathLike[str] | None = ..., dtype: DALIDataType | DType | None = ...,
    batch_size: int | None = ..., device: DeviceLike = ...,
) -> _Result:
    """Correlate each channel of an image, a volume or a frame with the second input."""

def flip(
    input: Any, /, *, horizontal: int | _Operand | None = ...,
    vertical: int | _Operand | None = ..., depthwise: int | _Operand | None = ...,
    batch_size: int | None = ..., device: DeviceLike = ...,
) -> _Result:
    """Reverse an image, a volume or each frame of a sequence along the chosen axes."""

def full(
    fill_value: Any, /, *, shape: int | Sequence[int] | _Operand | None = ...,
    layout: str | os.PathLike[str] | None = ..., batch_size: int | None = ...,
    device: DeviceLike = ...,
) -> _Result:
    """Repeat the input to fill a shape, as NumPy broadcasts."""

def full_like(
    like: Any, fill_value: Any, /, *, batch_size: int | None = ...,
    device: DeviceLike = ...,
) -> _Result:
    """Repeat the second input to fill the first one's shapes, with its type and layout."""

def gaussian_blur(
    input: Any, /, *, sigma: float | Sequence[float] | _Operand | None = ...,
    window_size: int | Sequence[int] | _Operand | None = ...,
    dtype: DALIDataType | DType | None = ..., batch_size: int | None = ...,
    device: DeviceLike = ...,
) -> _Result:
    """Blur a signal, an image or a volume, along every axis but frames and channels."""

def get_property(
    input: Any, /, *, key: Literal['source_info', 'layout'], batch_size: int | None = ...,
    device: DeviceLike = ...,
) -> _Result:
    """Return a fact about each sample as the bytes of a string, which are none if it is
    unknown."""

def grid_mask(
    input: Any, /, *, tile: int | _Operand | None = ...,
    ratio: float | _Operand | None = ..., angle: float | _Operand | None = ...,
    shift_x: float | _Operand | None = ..., shift_y: float | _Operand | None = ...,
    batch_size: int | None = ..., device: DeviceLike = ...,
) -> _Result:
    """Black out a regular grid of squares, as in the GridMask augmentation."""

def hsv(
    input: Any, /, *, hue: float | _Operand | None = ...,
    saturation: float | _Operand | None = ..., value: float | _Operand | None = ...,
    dtype: DALIDataType | DType | None = ..., batch_size: int | None = ...,
    device: DeviceLike = ...,
) -> _Result:
    """Change the hue, saturation and value of RGB pixels, by a linear map that stands in
    for HSV."""

def hue(
    input: Any, /, *, hue: float | _Operand | None = ...,
    dtype: DALIDataType | DType | None = ..., image_type: DALIImageType | None = ...,
    batch_size: int | None = ..., device: DeviceLike = ...,
) -> _Result:
    """Turn the colours of RGB pixels about the grey axis, in YIQ."""

def jitter(
    input: Any, /, *, nDegree: int | None = ..., mask: int | _Operand | None = ...,
    interp_type: DALIInterpType | None = ..., fill_value: float | None = ...,
    batch_size: int | None = ..., device: DeviceLike = ..., rng: _RNG | None = ...,
) -> _Result:
    """Take each pixel from a random place nearby."""

def jpeg_compression_distortion(
    input: Any, /, *, quality: int | _Operand | None = ..., batch_size: int | None = ...,
    device: DeviceLike = ...,
) -> _Result:
    """Encode a uint8 RGB image, or each frame of a sequence, as a 4:2:0 JPEG and decode
    it again."""

def keypoint_crop(
    keypoints: Any, /, *, start: float | Sequence[float] | _Operand,
    shape: float | Sequence[float] | _Operand, normalized: _bool | None = ...,
    batch_size: int | None = ..., device: DeviceLike = ...,
) -> _Result:
    """Move keypoints into a window of their image, as `keypoint_warp` would."""

def keypoint_flip(
    keypoints: Any, /, *, horizontal: int | _Operand | None = ...,
    vertical: int | _Operand | None = ..., flip_order: int | Sequence[int] | None = ...,
    normalized: _bool | None = ...,
    input_shape: int | Sequence[int] | _Operand | None = ...,
    shape_layout: str | os.PathLike[str] | None = ..., batch_size: int | None = ...,
    device: DeviceLike = ...,
) -> _Result:
    """Mirror keypoints as `flip` mirrors their image, and as `keypoint_warp` would."""

def keypoint_warp(
    keypoints: Any, /, *, matrix: float | Sequence[float] | _Operand,
    inverse_map: _bool | None = ...,
    pixel_origin: Literal['corner', 'center'] | None = ...,
    size: float | Sequence[float] | _Operand | None = ...,
    input_shape: int | Sequence[int] | _Operand | None = ...,
    shape_layout: str | os.PathLike[str] | None = ..., normalized: _bool | None = ...,
    flip_order: int | Sequence[int] | None = ..., batch_size: int | None = ...,
    device: DeviceLike = ...,
) -> _Result:
    """Move keypoints as an affine or a perspective warp moves their image."""

def laplacian(
    input: Any, /, *, window_size: int | Sequence[int] | _Operand | None = ...,
    smoothing_size: int | Sequence[int] | _Operand | None = ...,
    scale: float | Sequence[float] | _Operand | None = ...,
    normalized_kernel: _bool | None = ..., dtype: DALIDataType | DType | None = ...,
    batch_size: int | None = ..., device: DeviceLike = ...,
) -> _Result:
    """Add up the second derivatives along every axis but frames and channels, by Sobel
    filters."""

def lookup_table(
    input: Any, /, *, keys: int | Sequence[int] | None = ...,
    values: float | Sequence[float] | None = ..., default_value: float | None = ...,
    dtype: DALIDataType | DType | None = ..., batch_size: int | None = ...,
    device: DeviceLike = ...,
) -> _Result:
    """Replace each integer of a tensor by its value in a table."""

def mel_filter_bank(
    input: Any, /, *, nfilter: int | None = ..., sample_rate: float | None = ...,
    freq_low: float | None = ..., freq_high: float | None = ...,
    mel_formula: Literal['slaney', 'htk'] | None = ..., normalize: _bool | None = ...,
    batch_size: int | None = ..., device: DeviceLike = ...,
) -> _Result:
    """Sum a spectrum's bins into triangular bands that are evenly spaced in mels."""

def mfcc(
    input: Any, /, *, n_mfcc: int | None = ...,
    dct_type: Literal[1, 2, 3, 4] | None = ..., normalize: _bool | None = ...,
    axis: int | None = ..., lifter: float | None = ..., batch_size: int | None = ...,
    device: DeviceLike = ...,
) -> _Result:
    """Return cepstral coefficients: the discrete cosine transform of mel bands in
    decibels."""

def mixup(
    input: Any, labels: Any, /, *, num_classes: int | None = ...,
    alpha: float | None = ..., probability: float | None = ...,
    batch_size: int | None = ..., device: DeviceLike = ..., rng: _RNG | None = ...,
) -> tuple[_Result, ...]:
    """Blend each sample with the one before it, and return them and their float32 soft
    labels."""

def multi_paste(
    *inputs: Any, in_ids: int | Sequence[int] | _Operand | None = ...,
    output_size: int | Sequence[int] | _Operand | None = ...,
    dtype: DALIDataType | DType | None = ...,
    in_anchors: int | Sequence[int] | _Operand | None = ...,
    in_anchors_rel: float | Sequence[float] | _Operand | None = ...,
    shapes: int | Sequence[int] | _Operand | None = ...,
    shapes_rel: float | Sequence[float] | _Operand | None = ...,
    out_anchors: int | Sequence[int] | _Operand | None = ...,
    out_anchors_rel: float | Sequence[float] | _Operand | None = ...,
    batch_size: int | None = ..., device: DeviceLike = ...,
) -> _Result:
    """Paste regions of several images, in order, on a black canvas."""

def nonsilent_region(
    input: Any, /, *, cutoff_db: float | None = ..., reference_power: float | None = ...,
    window_length: int | None = ..., reset_interval: int | None = ...,
    batch_size: int | None = ..., device: DeviceLike = ...,
) -> tuple[_Result, ...]:
    """Return the int32 start and length of what is left when silence is trimmed from
    both ends."""

def normalize(
    input: Any, /, *, axes: int | Sequence[int] | None = ...,
    axis_names: str | os.PathLike[str] | None = ..., batch: _bool | None = ...,
    mean: float | _Operand | None = ..., stddev: float | _Operand | None = ...,
    ddof: int | None = ..., epsilon: float | None = ..., scale: float | None = ...,
    shift: float | None = ..., dtype: DALIDataType | DType | None = ...,
    batch_size: int | None = ..., device: DeviceLike = ...,
) -> _Result:
    """Compute `scale * (value - mean) / stddev + shift`. Values that are all equal
    become `shift`."""

def one_hot(
    input: Any, /, *, num_classes: int | None = ..., axis: int | None = ...,
    axis_name: str | os.PathLike[str] | None = ..., on_value: float | None = ...,
    off_value: float | None = ..., dtype: DALIDataType | DType | None = ...,
    batch_size: int | None = ..., device: DeviceLike = ...,
) -> _Result:
    """Replace each class number by a vector that marks it. One out of range marks
    nothing."""

def ones(
    *, dtype: DALIDataType | DType | None = ...,
    shape: int | Sequence[int] | _Operand | None = ...,
    layout: str | os.PathLike[str] | None = ..., batch_size: int | None = ...,
    device: DeviceLike = ...,
) -> _Result:
    """Make tensors of ones."""

def ones_like(
    like: Any, /, *, dtype: DALIDataType | DType | None = ...,
    batch_size: int | None = ..., device: DeviceLike = ...,
) -> _Result:
    """Make tensors of ones, with the input's shapes and layout."""

def optical_flow(
    input: Any, hints: Any = ..., /, *, preset: float | None = ...,
    output_grid: Literal[1, 2, 4, 8] | None = ...,
    hint_grid: Literal[1, 2, 4, 8] | None = ..., enable_temporal_hints: _bool | None = ...,
    enable_external_hints: _bool | None = ..., image_type: DALIImageType | None = ...,
    batch_size: int | None = ..., device: DeviceLike = ...,
) -> _Result:
    """Estimate the motion between the frames of each clip. It needs the `flow` extra."""

def pad(
    input: Any, /, *, axes: int | Sequence[int] | _Operand | None = ...,
    axis_names: str | os.PathLike[str] | None = ...,
    shape: int | Sequence[int] | _Operand | None = ...,
    align: int | Sequence[int] | _Operand | None = ...,
    fill_value: float | _Operand | None = ..., batch_size: int | None = ...,
    device: DeviceLike = ...,
) -> _Result:
    """Extend each sample at the end of its axes, by default to the batch's largest
    extents."""

def paste(
    input: Any, /, *, ratio: float | _Operand, fill_value: int | Sequence[int],
    min_canvas_size: float | _Operand | None = ...,
    paste_x: float | _Operand | None = ..., paste_y: float | _Operand | None = ...,
    n_channels: int | None = ..., batch_size: int | None = ..., device: DeviceLike = ...,
) -> _Result:
    """Place an image, or each frame of a sequence, on a larger canvas of one colour."""

def peek_image_shape(
    input: Any, /, *, image_type: DALIImageType | None = ...,
    dtype: DALIDataType | DType | None = ..., adjust_orientation: _bool | None = ...,
    pages: Literal['single', 'first', 'all'] | None = ...,
    expand_palette: _bool | None = ..., batch_size: int | None = ...,
    device: DeviceLike = ...,
) -> _Result:
    """Return the height, width and channels that decoding would give, from the header
    alone."""

def per_frame(
    input: Any, /, *, replace: _bool | None = ..., batch_size: int | None = ...,
    device: DeviceLike = ...,
) -> _Result:
    """Mark the first axis as frames, so that an operator applies one entry to each
    frame."""

def permute_batch(
    input: Any, /, *, indices: int | Sequence[int] | _Operand,
    batch_size: int | None = ..., device: DeviceLike = ...,
) -> _Result:
    """Reorder, repeat or drop the samples of a batch, without copying them."""

def power_spectrum(
    input: Any, /, *, nfft: int | None = ..., axis: int | None = ...,
    power: Literal[1, 2] | None = ..., batch_size: int | None = ...,
    device: DeviceLike = ...,
) -> _Result:
    """Replace one axis with the float32 spectrum along it, with no window."""

def preemphasis_filter(
    input: Any, /, *, preemph_coeff: float | _Operand | None = ...,
    border: Literal['zero', 'clamp', 'reflect'] | None = ...,
    dtype: DALIDataType | DType | None = ..., batch_size: int | None = ...,
    device: DeviceLike = ...,
) -> _Result:
    """Boost high frequencies by subtracting from each value a share of the one before
    it."""

def python_function(
    input: Any = ..., /, *more: Any, function: Any, num_outputs: int | None = ...,
    output_layouts: Any | None = ..., batch_processing: _bool | None = ...,
    batch_size: int | None = ..., device: DeviceLike = ...,
) -> Any:
    """Call a Python function on NumPy arrays, in the order of the samples."""

def random_bbox_crop(
    boxes: Any, labels: Any = ..., /, *, bbox_layout: str | os.PathLike[str] | None = ...,
    ltrb: _bool | None = ..., crop_shape: int | Sequence[int] | _Operand | None = ...,
    input_shape: int | Sequence[int] | _Operand | None = ...,
    shape_layout: str | os.PathLike[str] | None = ...,
    output_bbox_indices: _bool | None = ...,
    thresholds: float | Sequence[float] | None = ...,
    threshold_type: Literal['iou', 'overlap'] | None = ...,
    all_boxes_above_threshold: _bool | None = ..., allow_no_crop: _bool | None = ...,
    scaling: float | Sequence[float] | None = ...,
    aspect_ratio: float | Sequence[float] | None = ..., num_attempts: int | None = ...,
    total_num_attempts: int | None = ..., quiet: _bool | None = ...,
    bbox_prune_threshold: float | None = ..., batch_size: int | None = ...,
    device: DeviceLike = ..., rng: _RNG | None = ...,
) -> Any:
    """Draw a crop window that overlaps the boxes enough, and keeps at least one if there
    are any."""

def random_crop_generator(
    input: Any, /, *, random_area: float | Sequence[float] | None = ...,
    random_aspect_ratio: float | Sequence[float] | None = ...,
    num_attempts: int | None = ..., batch_size: int | None = ...,
    device: DeviceLike = ..., rng: _RNG | None = ...,
) -> tuple[_Result, ...]:
    """Draw a window of random area, proportions and place, for images of the input's
    shapes."""

def random_resized_crop(
    input: Any, /, *, size: int | Sequence[int],
    random_area: float | Sequence[float] | None = ...,
    random_aspect_ratio: float | Sequence[float] | None = ...,
    num_attempts: int | None = ..., interp_type: DALIInterpType | _Operand | None = ...,
    min_filter: DALIInterpType | _Operand | None = ...,
    mag_filter: DALIInterpType | _Operand | None = ..., antialias: _bool | None = ...,
    dtype: DALIDataType | DType | None = ..., minibatch_size: int | None = ...,
    temp_buffer_hint: int | None = ..., batch_size: int | None = ...,
    device: DeviceLike = ..., rng: _RNG | None = ...,
) -> _Result:
    """Resize a window of random area, proportions and place to a fixed size."""

def reinterpret(
    input: Any, shape_input: Any = ..., /, *, dtype: DALIDataType | DType | None = ...,
    shape: int | Sequence[int] | _Operand | None = ...,
    rel_shape: float | Sequence[float] | _Operand | None = ...,
    src_dims: int | Sequence[int] | _Operand | None = ...,
    layout: str | os.PathLike[str] | None = ..., batch_size: int | None = ...,
    device: DeviceLike = ...,
) -> _Result:
    """View the same bytes as another element type, shape or layout, without copying
    them."""

def reshape(
    input: Any, shape_input: Any = ..., /, *,
    shape: int | Sequence[int] | _Operand | None = ...,
    rel_shape: float | Sequence[float] | _Operand | None = ...,
    src_dims: int | Sequence[int] | _Operand | None = ...,
    layout: str | os.PathLike[str] | None = ..., batch_size: int | None = ...,
    device: DeviceLike = ...,
) -> _Result:
    """View the same elements with another shape or layout, without copying them."""

def resize(
    input: Any, /, *, save_attrs: _bool | None = ...,
    size: float | Sequence[float] | _Operand | None = ...,
    resize_z: float | _Operand | None = ..., resize_y: float | _Operand | None = ...,
    resize_x: float | _Operand | None = ...,
    resize_shorter: float | _Operand | None = ...,
    resize_longer: float | _Operand | None = ...,
    mode: Literal['default', 'stretch', 'not_larger', 'not_smaller'] | None = ...,
    max_size: float | Sequence[float] | None = ...,
    roi_start: float | Sequence[float] | _Operand | None = ...,
    roi_end: float | Sequence[float] | _Operand | None = ...,
    roi_relative: _bool | None = ..., subpixel_scale: _bool | None = ...,
    interp_type: DALIInterpType | _Operand | None = ...,
    min_filter: DALIInterpType | _Operand | None = ...,
    mag_filter: DALIInterpType | _Operand | None = ..., antialias: _bool | None = ...,
    dtype: DALIDataType | DType | None = ..., minibatch_size: int | None = ...,
    temp_buffer_hint: int | None = ..., batch_size: int | None = ...,
    device: DeviceLike = ...,
) -> Any:
    """Resize an image, a volume or each frame of a sequence. An axis of extent 0 stays
    so."""

def resize_crop_mirror(
    input: Any, /, *, mirror: int | _Operand | None = ...,
    size: float | Sequence[float] | _Operand | None = ...,
    resize_z: float | _Operand | None = ..., resize_y: float | _Operand | None = ...,
    resize_x: float | _Operand | None = ...,
    resize_shorter: float | _Operand | None = ...,
    resize_longer: float | _Operand | None = ...,
    mode: Literal['default', 'stretch', 'not_larger', 'not_smaller'] | None = ...,
    max_size: float | Sequence[float] | None = ...,
    roi_start: float | Sequence[float] | _Operand | None = ...,
    roi_end: float | Sequence[float] | _Operand | None = ...,
    roi_relative: _bool | None = ..., subpixel_scale: _bool | None = ...,
    crop: float | Sequence[float] | _Operand | None = ...,
    crop_d: float | _Operand | None = ..., crop_h: float | _Operand | None = ...,
    crop_w: float | _Operand | None = ..., crop_pos_z: float | _Operand | None = ...,
    crop_pos_y: float | _Operand | None = ..., crop_pos_x: float | _Operand | None = ...,
    rounding: Literal['round', 'truncate'] | None = ...,
    interp_type: DALIInterpType | _Operand | None = ...,
    min_filter: DALIInterpType | _Operand | None = ...,
    mag_filter: DALIInterpType | _Operand | None = ..., antialias: _bool | None = ...,
    dtype: DALIDataType | DType | None = ..., minibatch_size: int | None = ...,
    temp_buffer_hint: int | None = ..., batch_size: int | None = ...,
    device: DeviceLike = ...,
) -> _Result:
    """Resize, crop and mirror. Where the window sticks out, the pixels at the edge
    repeat."""

def roi_random_crop(
    input: Any = ..., /, *, crop_shape: int | Sequence[int] | _Operand,
    roi_start: int | Sequence[int] | _Operand,
    roi_end: int | Sequence[int] | _Operand | None = ...,
    roi_shape: int | Sequence[int] | _Operand | None = ...,
    in_shape: int | Sequence[int] | _Operand | None = ..., batch_size: int | None = ...,
    device: DeviceLike = ..., rng: _RNG | None = ...,
) -> _Result:
    """Draw the start of a window that covers as much of a region as it can, as int64."""

def rotate(
    input: Any, /, *, angle: float | _Operand,
    axis: float | Sequence[float] | _Operand | None = ..., keep_size: _bool | None = ...,
    size: float | Sequence[float] | _Operand | None = ..., fill_value: float | None = ...,
    interp_type: DALIInterpType | None = ..., dtype: DALIDataType | DType | None = ...,
    batch_size: int | None = ..., device: DeviceLike = ...,
) -> _Result:
    """Turn an image, a volume or each frame of a sequence around its centre."""

def saturation(
    input: Any, /, *, saturation: float | _Operand | None = ...,
    dtype: DALIDataType | DType | None = ..., image_type: DALIImageType | None = ...,
    batch_size: int | None = ..., device: DeviceLike = ...,
) -> _Result:
    """Move the colours of RGB pixels towards grey or away from it."""

def sequence_rearrange(
    input: Any, /, *, new_order: int | Sequence[int] | _Operand,
    batch_size: int | None = ..., device: DeviceLike = ...,
) -> _Result:
    """Reorder, repeat or drop the frames of each sequence."""

def shapes(
    input: Any, /, *, dtype: DALIDataType | DType | None = ...,
    batch_size: int | None = ..., device: DeviceLike = ...,
) -> _Result:
    """Return each sample's shape. This does not make the input's elements be computed."""

def slice(
    input: Any, anchor: Any = ..., extent: Any = ..., /, *,
    dtype: DALIDataType | DType | None = ...,
    start: int | Sequence[int] | _Operand | None = ...,
    end: int | Sequence[int] | _Operand | None = ...,
    shape: int | Sequence[int] | _Operand | None = ...,
    rel_start: float | Sequence[float] | _Operand | None = ...,
    rel_end: float | Sequence[float] | _Operand | None = ...,
    rel_shape: float | Sequence[float] | _Operand | None = ...,
    axes: int | Sequence[int] | _Operand | None = ...,
    axis_names: str | os.PathLike[str] | None = ..., normalized_anchor: _bool | None = ...,
    normalized_shape: _bool | None = ...,
    out_of_bounds_policy: Literal['error', 'trim_to_shape', 'pad', 'constant', 'edge', 'clamp', 'reflect', 'reflect_1001', 'reflect_101', 'wrap'] | None = ...,
    fill_values: float | Sequence[float] | None = ..., batch_size: int | None = ...,
    device: DeviceLike = ...,
) -> _Result:
    """Keep a box given by coordinates: as arguments, or as inputs of its start and its
    shape."""

def spectrogram(
    input: Any, /, *, nfft: int | None = ..., window_length: int | None = ...,
    window_step: int | None = ..., window_fn: float | Sequence[float] | None = ...,
    power: Literal[1, 2] | None = ..., center_windows: _bool | None = ...,
    reflect_padding: _bool | None = ..., layout: Literal['ft', 'tf'] | None = ...,
    batch_size: int | None = ..., device: DeviceLike = ...,
) -> _Result:
    """Return the float32 spectra of overlapping windows of a signal with one channel."""

def sphere(
    input: Any, /, *, mask: int | _Operand | None = ...,
    interp_type: DALIInterpType | None = ..., fill_value: float | None = ...,
    batch_size: int | None = ..., device: DeviceLike = ...,
) -> _Result:
    """Bulge an image, so that its middle is magnified and its corners recede."""

def squeeze(
    input: Any, /, *, axes: int | Sequence[int] | _Operand | None = ...,
    axis_names: str | os.PathLike[str] | None = ..., batch_size: int | None = ...,
    device: DeviceLike = ...,
) -> _Result:
    """Remove axes of extent 1, without copying the elements."""

def ssd_random_crop(
    image: Any, boxes: Any, labels: Any, /, *, num_attempts: int | None = ...,
    batch_size: int | None = ..., device: DeviceLike = ..., rng: _RNG | None = ...,
) -> tuple[_Result, ...]:
    """Crop an HWC image, its boxes and their labels at random, as SSD is trained."""

def stack(
    *inputs: Any, axis: int | None = ..., axis_name: str | os.PathLike[str] | None = ...,
    batch_size: int | None = ..., device: DeviceLike = ...,
) -> _Result:
    """Join inputs of equal shapes along a new axis."""

def tensor_resize(
    input: Any, /, *, axes: int | Sequence[int] | None = ...,
    axis_names: str | os.PathLike[str] | None = ...,
    sizes: float | Sequence[float] | _Operand | None = ...,
    scales: float | Sequence[float] | _Operand | None = ...,
    size_rounding: Literal['round', 'truncate', 'ceil'] | None = ...,
    mode: Literal['default', 'stretch', 'not_larger', 'not_smaller'] | None = ...,
    max_size: float | Sequence[float] | None = ...,
    roi_start: float | Sequence[float] | _Operand | None = ...,
    roi_end: float | Sequence[float] | _Operand | None = ...,
    roi_relative: _bool | None = ..., subpixel_scale: _bool | None = ...,
    alignment: float | Sequence[float] | _Operand | None = ...,
    interp_type: DALIInterpType | _Operand | None = ...,
    min_filter: DALIInterpType | _Operand | None = ...,
    mag_filter: DALIInterpType | _Operand | None = ..., antialias: _bool | None = ...,
    dtype: DALIDataType | DType | None = ..., minibatch_size: int | None = ...,
    temp_buffer_hint: int | None = ..., batch_size: int | None = ...,
    device: DeviceLike = ...,
) -> _Result:
    """Resize a tensor along any axes that lie within three adjacent ones."""

def to_decibels(
    input: Any, /, *, multiplier: float | None = ..., reference: float | None = ...,
    cutoff_db: float | None = ..., batch_size: int | None = ..., device: DeviceLike = ...,
) -> _Result:
    """Return `multiplier * log10(input / reference)`, as float32."""

def transpose(
    input: Any, /, *, perm: int | Sequence[int] | None = ...,
    transpose_layout: _bool | None = ...,
    output_layout: str | os.PathLike[str] | None = ..., batch_size: int | None = ...,
    device: DeviceLike = ...,
) -> _Result:
    """Reorder the axes."""

def warp_affine(
    data: Any, mtx: Any = ..., /, *,
    matrix: float | Sequence[float] | _Operand | None = ...,
    inverse_map: _bool | None = ..., size: float | Sequence[float] | _Operand | None = ...,
    fill_value: float | None = ..., interp_type: DALIInterpType | None = ...,
    dtype: DALIDataType | DType | None = ..., batch_size: int | None = ...,
    device: DeviceLike = ...,
) -> _Result:
    """Warp an image, a volume or each frame of a sequence by an affine map."""

def water(
    input: Any, /, *, ampl_x: float | None = ..., ampl_y: float | None = ...,
    freq_x: float | None = ..., freq_y: float | None = ..., phase_x: float | None = ...,
    phase_y: float | None = ..., mask: int | _Operand | None = ...,
    interp_type: DALIInterpType | None = ..., fill_value: float | None = ...,
    batch_size: int | None = ..., device: DeviceLike = ...,
) -> _Result:
    """Ripple an image: each row slides sideways by a sine, and each column up or down by
    a cosine."""

def zeros(
    *, dtype: DALIDataType | DType | None = ...,
    shape: int | Sequence[int] | _Operand | None = ...,
    layout: str | os.PathLike[str] | None = ..., batch_size: int | None = ...,
    device: DeviceLike = ...,
) -> _Result:
    """Make tensors of zeros."""

def zeros_like(
    like: Any, /, *, dtype: DALIDataType | DType | None = ...,
    batch_size: int | None = ..., device: DeviceLike = ...,
) -> _Result:
    """Make tensors of zeros, with the input's shapes and layout."""
