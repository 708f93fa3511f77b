# Written by tools/generate.py from the operators' declarations: edit those, not this.
# fmt: off
import os
from collections.abc import Sequence
from typing import Any, Literal, overload

from feedline._core.enums import DALIDataType, DALIImageType, DALIInterpType
from feedline._frontends.conditionals.mixing import mix as _mix
from feedline._frontends.graph.external_source import external_source as external_source
from feedline._frontends.graph.nodes import DataNode

class decoders:
    @staticmethod
    def audio(
        input: Any, /, *, sample_rate: float | DataNode | None = ...,
        downmix: bool | None = ..., dtype: DALIDataType | None = ...,
        quality: float | None = ..., antialias: bool | None = ..., device: str | None = ...,
        name: str | None = ..., preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
        seed: int | None = ...,
    ) -> list[DataNode]:
        """Decode sound files, returning the sound and its float32 rate in hertz."""

    @staticmethod
    def image(
        input: Any, /, *, cache_batch_copy: bool | None = ..., cache_debug: bool | None = ...,
        cache_size: int | None = ..., cache_threshold: int | None = ...,
        cache_type: Literal['', 'threshold', 'largest'] | None = ...,
        output_type: DALIImageType | None = ..., dtype: DALIDataType | None = ...,
        adjust_orientation: bool | None = ..., reduced_scale: bool | None = ...,
        pages: Literal['single', 'first', 'all'] | None = ...,
        expand_palette: bool | None = ..., affine: bool | None = ...,
        device_memory_padding: int | None = ...,
        device_memory_padding_jpeg2k: int | None = ..., host_memory_padding: int | None = ...,
        host_memory_padding_jpeg2k: int | None = ..., hw_decoder_load: float | None = ...,
        hybrid_huffman_threshold: int | None = ..., jpeg_fancy_upsampling: bool | None = ...,
        memory_stats: bool | None = ..., preallocate_height_hint: int | None = ...,
        preallocate_width_hint: int | None = ..., split_stages: bool | None = ...,
        use_chunk_allocator: bool | None = ..., use_fast_idct: bool | None = ...,
        device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
        bytes_per_sample_hint: Any = ..., seed: int | None = ...,
    ) -> DataNode:
        """Decode JPEG, PNG, TIFF, WebP, AVIF, HEIC, BMP, GIF and other images, to the layout
        HWC."""

    @staticmethod
    def image_crop(
        input: Any, /, *, crop: float | Sequence[float] | DataNode | None = ...,
        crop_d: float | DataNode | None = ..., crop_h: float | DataNode | None = ...,
        crop_w: float | DataNode | None = ..., crop_pos_z: float | DataNode | None = ...,
        crop_pos_y: float | DataNode | None = ..., crop_pos_x: float | DataNode | None = ...,
        rounding: Literal['round', 'truncate'] | None = ...,
        output_type: DALIImageType | None = ..., dtype: DALIDataType | None = ...,
        adjust_orientation: bool | None = ..., reduced_scale: bool | None = ...,
        pages: Literal['single', 'first', 'all'] | None = ...,
        expand_palette: bool | None = ..., affine: bool | None = ...,
        device_memory_padding: int | None = ...,
        device_memory_padding_jpeg2k: int | None = ..., host_memory_padding: int | None = ...,
        host_memory_padding_jpeg2k: int | None = ..., hw_decoder_load: float | None = ...,
        hybrid_huffman_threshold: int | None = ..., jpeg_fancy_upsampling: bool | None = ...,
        memory_stats: bool | None = ..., preallocate_height_hint: int | None = ...,
        preallocate_width_hint: int | None = ..., split_stages: bool | None = ...,
        use_chunk_allocator: bool | None = ..., use_fast_idct: bool | None = ...,
        device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
        bytes_per_sample_hint: Any = ..., seed: int | None = ...,
    ) -> DataNode:
        """Decode a window of a given size and relative position."""

    @staticmethod
    def image_random_crop(
        input: Any, /, *, random_area: float | Sequence[float] | None = ...,
        random_aspect_ratio: float | Sequence[float] | None = ...,
        num_attempts: int | None = ..., seed: int | None = ...,
        output_type: DALIImageType | None = ..., dtype: DALIDataType | None = ...,
        adjust_orientation: bool | None = ..., reduced_scale: bool | None = ...,
        pages: Literal['single', 'first', 'all'] | None = ...,
        expand_palette: bool | None = ..., affine: bool | None = ...,
        device_memory_padding: int | None = ...,
        device_memory_padding_jpeg2k: int | None = ..., host_memory_padding: int | None = ...,
        host_memory_padding_jpeg2k: int | None = ..., hw_decoder_load: float | None = ...,
        hybrid_huffman_threshold: int | None = ..., jpeg_fancy_upsampling: bool | None = ...,
        memory_stats: bool | None = ..., preallocate_height_hint: int | None = ...,
        preallocate_width_hint: int | None = ..., split_stages: bool | None = ...,
        use_chunk_allocator: bool | None = ..., use_fast_idct: bool | None = ...,
        device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
        bytes_per_sample_hint: Any = ...,
    ) -> DataNode:
        """Decode a window of random area, proportions and place."""

    @staticmethod
    def image_slice(
        input: Any, anchor: Any = ..., extent: Any = ..., /, *,
        start: int | Sequence[int] | DataNode | None = ...,
        end: int | Sequence[int] | DataNode | None = ...,
        shape: int | Sequence[int] | DataNode | None = ...,
        rel_start: float | Sequence[float] | DataNode | None = ...,
        rel_end: float | Sequence[float] | DataNode | None = ...,
        rel_shape: float | Sequence[float] | DataNode | None = ...,
        axes: int | Sequence[int] | DataNode | None = ...,
        axis_names: str | os.PathLike[str] | None = ..., normalized_anchor: bool | None = ...,
        normalized_shape: bool | None = ..., output_type: DALIImageType | None = ...,
        dtype: DALIDataType | None = ..., adjust_orientation: bool | None = ...,
        reduced_scale: bool | None = ...,
        pages: Literal['single', 'first', 'all'] | None = ...,
        expand_palette: bool | None = ..., affine: bool | None = ...,
        device_memory_padding: int | None = ...,
        device_memory_padding_jpeg2k: int | None = ..., host_memory_padding: int | None = ...,
        host_memory_padding_jpeg2k: int | None = ..., hw_decoder_load: float | None = ...,
        hybrid_huffman_threshold: int | None = ..., jpeg_fancy_upsampling: bool | None = ...,
        memory_stats: bool | None = ..., preallocate_height_hint: int | None = ...,
        preallocate_width_hint: int | None = ..., split_stages: bool | None = ...,
        use_chunk_allocator: bool | None = ..., use_fast_idct: bool | None = ...,
        device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
        bytes_per_sample_hint: Any = ..., seed: int | None = ...,
    ) -> DataNode:
        """Decode a window given by coordinates: as arguments, or as inputs of its start and
        shape."""

    @staticmethod
    def inflate(
        input: Any, /, *, shape: int | Sequence[int] | DataNode,
        dtype: DALIDataType | None = ..., layout: str | os.PathLike[str] | None = ...,
        algorithm: str | os.PathLike[str] | None = ...,
        chunk_offsets: int | Sequence[int] | DataNode | None = ...,
        chunk_sizes: int | Sequence[int] | DataNode | None = ...,
        sequence_axis_name: str | os.PathLike[str] | None = ...,
        check_output_size: bool | None = ..., device: str | None = ...,
        name: str | None = ..., preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
        seed: int | None = ...,
    ) -> DataNode:
        """Decompress LZ4 blocks, which have neither a frame nor a stored size."""

    @staticmethod
    def number(
        data: Any, /, *, dtype: DALIDataType | None = ..., device: str | None = ...,
        name: str | None = ..., preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
        seed: int | None = ...,
    ) -> DataNode:
        """Read one number that is written as text, such as the class in a `.cls` file, as a
        scalar."""

    @staticmethod
    def numpy(
        data: Any, /, *, dtype: DALIDataType | None = ..., device: str | None = ...,
        name: str | None = ..., preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
        seed: int | None = ...,
    ) -> DataNode:
        """Decode the bytes of .npy files, in either order of axes and of bytes."""

    @staticmethod
    def text(
        data: Any, /, *, device: str | None = ..., name: str | None = ...,
        preserve: bool | None = ..., bytes_per_sample_hint: Any = ..., seed: int | None = ...,
    ) -> DataNode:
        """Decode UTF-8, which loaders and iterators then give as a list of `str`."""

    @staticmethod
    def video(
        input: Any, /, *, frames: int | Sequence[int] | DataNode | None = ...,
        start_frame: int | DataNode | None = ..., stride: int | DataNode | None = ...,
        end_frame: int | DataNode | None = ..., sequence_length: int | DataNode | None = ...,
        pad_mode: Literal['none', 'constant', 'edge', 'repeat', 'symmetric', 'reflect_1001', 'reflect', 'reflect_101'] | None = ...,
        fill_value: int | Sequence[int] | None = ..., adjust_orientation: bool | None = ...,
        color_matrix: Literal['tagged', 'bt601', 'bt709', 'bt2020'] | None = ...,
        affine: bool | None = ..., build_index: bool | None = ..., device: str | None = ...,
        name: str | None = ..., preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
        seed: int | None = ...,
    ) -> DataNode:
        """Decode frames of a video file's bytes to RGB, with the layout FHWC."""

class experimental:
    class decoders:
        @staticmethod
        def image(
            input: Any, /, *, cache_batch_copy: bool | None = ..., cache_debug: bool | None = ...,
            cache_size: int | None = ..., cache_threshold: int | None = ...,
            cache_type: Literal['', 'threshold', 'largest'] | None = ...,
            output_type: DALIImageType | None = ..., dtype: DALIDataType | None = ...,
            adjust_orientation: bool | None = ..., reduced_scale: bool | None = ...,
            pages: Literal['single', 'first', 'all'] | None = ...,
            expand_palette: bool | None = ..., affine: bool | None = ...,
            device_memory_padding: int | None = ...,
            device_memory_padding_jpeg2k: int | None = ..., host_memory_padding: int | None = ...,
            host_memory_padding_jpeg2k: int | None = ..., hw_decoder_load: float | None = ...,
            hybrid_huffman_threshold: int | None = ..., jpeg_fancy_upsampling: bool | None = ...,
            memory_stats: bool | None = ..., preallocate_height_hint: int | None = ...,
            preallocate_width_hint: int | None = ..., split_stages: bool | None = ...,
            use_chunk_allocator: bool | None = ..., use_fast_idct: bool | None = ...,
            device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
            bytes_per_sample_hint: Any = ..., seed: int | None = ...,
        ) -> DataNode:
            """Decode JPEG, PNG, TIFF, WebP, AVIF, HEIC, BMP, GIF and other images, to the layout
            HWC."""

        @staticmethod
        def image_crop(
            input: Any, /, *, crop: float | Sequence[float] | DataNode | None = ...,
            crop_d: float | DataNode | None = ..., crop_h: float | DataNode | None = ...,
            crop_w: float | DataNode | None = ..., crop_pos_z: float | DataNode | None = ...,
            crop_pos_y: float | DataNode | None = ..., crop_pos_x: float | DataNode | None = ...,
            rounding: Literal['round', 'truncate'] | None = ...,
            output_type: DALIImageType | None = ..., dtype: DALIDataType | None = ...,
            adjust_orientation: bool | None = ..., reduced_scale: bool | None = ...,
            pages: Literal['single', 'first', 'all'] | None = ...,
            expand_palette: bool | None = ..., affine: bool | None = ...,
            device_memory_padding: int | None = ...,
            device_memory_padding_jpeg2k: int | None = ..., host_memory_padding: int | None = ...,
            host_memory_padding_jpeg2k: int | None = ..., hw_decoder_load: float | None = ...,
            hybrid_huffman_threshold: int | None = ..., jpeg_fancy_upsampling: bool | None = ...,
            memory_stats: bool | None = ..., preallocate_height_hint: int | None = ...,
            preallocate_width_hint: int | None = ..., split_stages: bool | None = ...,
            use_chunk_allocator: bool | None = ..., use_fast_idct: bool | None = ...,
            device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
            bytes_per_sample_hint: Any = ..., seed: int | None = ...,
        ) -> DataNode:
            """Decode a window of a given size and relative position."""

        @staticmethod
        def image_random_crop(
            input: Any, /, *, random_area: float | Sequence[float] | None = ...,
            random_aspect_ratio: float | Sequence[float] | None = ...,
            num_attempts: int | None = ..., seed: int | None = ...,
            output_type: DALIImageType | None = ..., dtype: DALIDataType | None = ...,
            adjust_orientation: bool | None = ..., reduced_scale: bool | None = ...,
            pages: Literal['single', 'first', 'all'] | None = ...,
            expand_palette: bool | None = ..., affine: bool | None = ...,
            device_memory_padding: int | None = ...,
            device_memory_padding_jpeg2k: int | None = ..., host_memory_padding: int | None = ...,
            host_memory_padding_jpeg2k: int | None = ..., hw_decoder_load: float | None = ...,
            hybrid_huffman_threshold: int | None = ..., jpeg_fancy_upsampling: bool | None = ...,
            memory_stats: bool | None = ..., preallocate_height_hint: int | None = ...,
            preallocate_width_hint: int | None = ..., split_stages: bool | None = ...,
            use_chunk_allocator: bool | None = ..., use_fast_idct: bool | None = ...,
            device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
            bytes_per_sample_hint: Any = ...,
        ) -> DataNode:
            """Decode a window of random area, proportions and place."""

        @staticmethod
        def image_slice(
            input: Any, anchor: Any = ..., extent: Any = ..., /, *,
            start: int | Sequence[int] | DataNode | None = ...,
            end: int | Sequence[int] | DataNode | None = ...,
            shape: int | Sequence[int] | DataNode | None = ...,
            rel_start: float | Sequence[float] | DataNode | None = ...,
            rel_end: float | Sequence[float] | DataNode | None = ...,
            rel_shape: float | Sequence[float] | DataNode | None = ...,
            axes: int | Sequence[int] | DataNode | None = ...,
            axis_names: str | os.PathLike[str] | None = ..., normalized_anchor: bool | None = ...,
            normalized_shape: bool | None = ..., output_type: DALIImageType | None = ...,
            dtype: DALIDataType | None = ..., adjust_orientation: bool | None = ...,
            reduced_scale: bool | None = ...,
            pages: Literal['single', 'first', 'all'] | None = ...,
            expand_palette: bool | None = ..., affine: bool | None = ...,
            device_memory_padding: int | None = ...,
            device_memory_padding_jpeg2k: int | None = ..., host_memory_padding: int | None = ...,
            host_memory_padding_jpeg2k: int | None = ..., hw_decoder_load: float | None = ...,
            hybrid_huffman_threshold: int | None = ..., jpeg_fancy_upsampling: bool | None = ...,
            memory_stats: bool | None = ..., preallocate_height_hint: int | None = ...,
            preallocate_width_hint: int | None = ..., split_stages: bool | None = ...,
            use_chunk_allocator: bool | None = ..., use_fast_idct: bool | None = ...,
            device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
            bytes_per_sample_hint: Any = ..., seed: int | None = ...,
        ) -> DataNode:
            """Decode a window given by coordinates: as arguments, or as inputs of its start and
            shape."""

        @staticmethod
        def video(
            input: Any, /, *, frames: int | Sequence[int] | DataNode | None = ...,
            start_frame: int | DataNode | None = ..., stride: int | DataNode | None = ...,
            end_frame: int | DataNode | None = ..., sequence_length: int | DataNode | None = ...,
            pad_mode: Literal['none', 'constant', 'edge', 'repeat', 'symmetric', 'reflect_1001', 'reflect', 'reflect_101'] | None = ...,
            fill_value: int | Sequence[int] | None = ..., adjust_orientation: bool | None = ...,
            color_matrix: Literal['tagged', 'bt601', 'bt709', 'bt2020'] | None = ...,
            affine: bool | None = ..., build_index: bool | None = ..., device: str | None = ...,
            name: str | None = ..., preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
            seed: int | None = ...,
        ) -> DataNode:
            """Decode frames of a video file's bytes to RGB, with the layout FHWC."""

    class inputs:
        @staticmethod
        def video(
            *, sequence_length: int, last_sequence_policy: Literal['partial', 'pad'] | None = ...,
            blocking: bool | None = ..., adjust_orientation: bool | None = ...,
            color_matrix: Literal['tagged', 'bt601', 'bt709', 'bt2020'] | None = ...,
            no_copy: bool | None = ..., affine: bool | None = ..., device: str | None = ...,
            name: str | None = ..., preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
            seed: int | None = ...,
        ) -> DataNode:
            """Decode a video from `Pipeline.feed_input` clip by clip, over as many runs as it
            lasts."""

    class readers:
        @overload
        @staticmethod
        def fits(
            *, file_root: str | os.PathLike[str] | None = ...,
            file_list: str | os.PathLike[str] | None = ...,
            files: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None = ...,
            file_filter: str | os.PathLike[str] | None = ...,
            dtypes: DALIDataType | Sequence[DALIDataType] | None = ...,
            shard_id: int | None = ..., num_shards: int | None = ...,
            stick_to_shard: bool | None = ..., pad_last_batch: bool | None = ...,
            random_shuffle: bool | None = ..., initial_fill: int | None = ...,
            shuffle_after_epoch: bool | None = ..., shuffle_after_epoch_seed: int | None = ...,
            weights: Any | None = ..., subset: Any | None = ..., seed: int | None = ...,
            lazy_init: bool | None = ..., dont_use_mmap: bool | None = ...,
            prefetch_queue_depth: int | None = ..., read_ahead: bool | None = ...,
            skip_cached_images: bool | None = ..., tensor_init_bytes: int | None = ...,
            device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
            bytes_per_sample_hint: Any = ...,
        ) -> DataNode:
            """Read the images of FITS files, compressed or not, with BSCALE and BZERO applied."""
        @overload
        @staticmethod
        def fits(
            *inputs: Any, hdu_indices: int | Sequence[int] | None, **others: Any,
        ) -> Any:
            """Read the images of FITS files, compressed or not, with BSCALE and BZERO applied."""

        @staticmethod
        def video(
            *, sequence_length: int,
            filenames: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None = ...,
            labels: float | str | Sequence[float | str] | None = ...,
            file_root: str | os.PathLike[str] | None = ...,
            file_list: str | os.PathLike[str] | None = ...,
            clips: Literal['all', 'random', 'uniform'] | None = ..., step: int | None = ...,
            stride: int | None = ..., image_type: DALIImageType | None = ...,
            enable_frame_num: Literal['none', 'scalar', 'sequence', False, True] | None = ...,
            enable_timestamps: bool | None = ..., uniform_sample: bool | None = ...,
            pad_mode: Literal['none', 'constant', 'edge', 'repeat', 'symmetric', 'reflect_1001', 'reflect', 'reflect_101'] | None = ...,
            fill_value: int | Sequence[int] | None = ...,
            file_list_format: Literal['timestamps', 'frames'] | None = ...,
            file_list_rounding: Literal['start_down_end_up', 'start_up_end_down', 'all_up', 'all_down'] | None = ...,
            file_list_include_end: bool | None = ..., adjust_orientation: bool | None = ...,
            color_matrix: Literal['tagged', 'bt601', 'bt709', 'bt2020'] | None = ...,
            shard_id: int | None = ..., num_shards: int | None = ...,
            stick_to_shard: bool | None = ..., pad_last_batch: bool | None = ...,
            random_shuffle: bool | None = ..., initial_fill: int | None = ...,
            shuffle_after_epoch: bool | None = ..., shuffle_after_epoch_seed: int | None = ...,
            weights: Any | None = ..., subset: Any | None = ..., seed: int | None = ...,
            lazy_init: bool | None = ..., dont_use_mmap: bool | None = ...,
            prefetch_queue_depth: int | None = ..., read_ahead: bool | None = ...,
            skip_cached_images: bool | None = ..., tensor_init_bytes: int | None = ...,
            device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
            bytes_per_sample_hint: Any = ...,
        ) -> Any:
            """Read clips from video files, as uint8 with the layout FHWC."""

    @staticmethod
    def audio_resample(
        input: Any, /, *, in_rate: float | DataNode | None = ...,
        out_rate: float | DataNode | None = ..., scale: float | DataNode | None = ...,
        out_length: int | DataNode | None = ..., quality: float | None = ...,
        antialias: bool | None = ..., dtype: DALIDataType | None = ...,
        device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
        bytes_per_sample_hint: Any = ..., seed: int | None = ...,
    ) -> DataNode:
        """Change the sample rate of sound whose axes are time and, optionally, channels."""

    @staticmethod
    def debayer(
        input: Any, /, *, blue_position: int | Sequence[int] | DataNode,
        algorithm: Literal['bilinear_ocv', 'edgeaware_ocv', 'vng_ocv', 'gray_ocv', 'default_npp'] | None = ...,
        device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
        bytes_per_sample_hint: Any = ..., seed: int | None = ...,
    ) -> DataNode:
        """Make an RGB image, or a sequence of them, from a uint8 or uint16 Bayer mosaic."""

    @staticmethod
    def dilate(
        input: Any, /, *, mask_size: int | Sequence[int] | DataNode | None = ...,
        anchor: int | Sequence[int] | DataNode | None = ..., iterations: int | None = ...,
        border_mode: Literal['constant', 'replicate', 'reflect', 'reflect_101', 'wrap'] | None = ...,
        device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
        bytes_per_sample_hint: Any = ..., seed: int | None = ...,
    ) -> DataNode:
        """Replace each value of an image or a frame by the greatest in a rectangle around
        it."""

    @staticmethod
    def equalize(
        input: Any, /, *, device: str | None = ..., name: str | None = ...,
        preserve: bool | None = ..., bytes_per_sample_hint: Any = ..., seed: int | None = ...,
    ) -> DataNode:
        """Spread the values of a uint8 image evenly from 0 to 255, in each channel and frame
        alone."""

    @staticmethod
    def erode(
        input: Any, /, *, mask_size: int | Sequence[int] | DataNode | None = ...,
        anchor: int | Sequence[int] | DataNode | None = ..., iterations: int | None = ...,
        border_mode: Literal['constant', 'replicate', 'reflect', 'reflect_101', 'wrap'] | None = ...,
        device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
        bytes_per_sample_hint: Any = ..., seed: int | None = ...,
    ) -> DataNode:
        """Replace each value of an image or a frame by the least in a rectangle around it."""

    @staticmethod
    def filter(
        data: Any, filter: Any, fill_value: Any = ..., /, *,
        anchor: int | Sequence[int] | DataNode | None = ...,
        border: str | os.PathLike[str] | None = ...,
        mode: str | os.PathLike[str] | None = ..., dtype: DALIDataType | None = ...,
        device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
        bytes_per_sample_hint: Any = ..., seed: int | None = ...,
    ) -> DataNode:
        """Correlate each channel of an image, a volume or a frame with the second input."""

    @staticmethod
    def inflate(
        input: Any, /, *, shape: int | Sequence[int] | DataNode,
        dtype: DALIDataType | None = ..., layout: str | os.PathLike[str] | None = ...,
        algorithm: str | os.PathLike[str] | None = ...,
        chunk_offsets: int | Sequence[int] | DataNode | None = ...,
        chunk_sizes: int | Sequence[int] | DataNode | None = ...,
        sequence_axis_name: str | os.PathLike[str] | None = ...,
        check_output_size: bool | None = ..., device: str | None = ...,
        name: str | None = ..., preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
        seed: int | None = ...,
    ) -> DataNode:
        """Decompress LZ4 blocks, which have neither a frame nor a stored size."""

    @staticmethod
    def median_blur(
        input: Any, /, *, window_size: int | Sequence[int] | DataNode | None = ...,
        device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
        bytes_per_sample_hint: Any = ..., seed: int | None = ...,
    ) -> DataNode:
        """Replace each value of an image or a frame by the median of its channel around it."""

    @staticmethod
    def peek_image_shape(
        input: Any, /, *, image_type: DALIImageType | None = ...,
        dtype: DALIDataType | None = ..., adjust_orientation: bool | None = ...,
        pages: Literal['single', 'first', 'all'] | None = ...,
        expand_palette: bool | None = ..., device: str | None = ..., name: str | None = ...,
        preserve: bool | None = ..., bytes_per_sample_hint: Any = ..., seed: int | None = ...,
    ) -> DataNode:
        """Return the height, width and channels that decoding would give, from the header
        alone."""

    @staticmethod
    def remap(
        input: Any, mapx: Any, mapy: Any, /, *, interp: DALIInterpType | None = ...,
        pixel_origin: Literal['corner', 'center'] | None = ..., device: str | None = ...,
        name: str | None = ..., preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
        seed: int | None = ...,
    ) -> DataNode:
        """Take each pixel from the x and the y that two maps give for it. Beyond the edges
        is zero."""

    @overload
    @staticmethod
    def resize(
        input: Any, /, *, size: float | Sequence[float] | DataNode | None = ...,
        resize_z: float | DataNode | None = ..., resize_y: float | DataNode | None = ...,
        resize_x: float | DataNode | None = ...,
        resize_shorter: float | DataNode | None = ...,
        resize_longer: float | DataNode | None = ...,
        mode: Literal['default', 'stretch', 'not_larger', 'not_smaller'] | None = ...,
        max_size: float | Sequence[float] | None = ...,
        roi_start: float | Sequence[float] | DataNode | None = ...,
        roi_end: float | Sequence[float] | DataNode | None = ...,
        roi_relative: bool | None = ..., subpixel_scale: bool | None = ...,
        interp_type: DALIInterpType | DataNode | None = ...,
        min_filter: DALIInterpType | DataNode | None = ...,
        mag_filter: DALIInterpType | DataNode | None = ..., antialias: bool | None = ...,
        dtype: DALIDataType | None = ..., minibatch_size: int | None = ...,
        temp_buffer_hint: int | None = ..., device: str | None = ..., name: str | None = ...,
        preserve: bool | None = ..., bytes_per_sample_hint: Any = ..., seed: int | None = ...,
    ) -> DataNode:
        """Resize an image, a volume or each frame of a sequence. An axis of extent 0 stays
        so."""
    @overload
    @staticmethod
    def resize(
        *inputs: Any, save_attrs: bool | None, **others: Any,
    ) -> Any:
        """Resize an image, a volume or each frame of a sequence. An axis of extent 0 stays
        so."""

    @staticmethod
    def tensor_resize(
        input: Any, /, *, axes: int | Sequence[int] | None = ...,
        axis_names: str | os.PathLike[str] | None = ...,
        sizes: float | Sequence[float] | DataNode | None = ...,
        scales: float | Sequence[float] | DataNode | None = ...,
        size_rounding: Literal['round', 'truncate', 'ceil'] | None = ...,
        mode: Literal['default', 'stretch', 'not_larger', 'not_smaller'] | None = ...,
        max_size: float | Sequence[float] | None = ...,
        roi_start: float | Sequence[float] | DataNode | None = ...,
        roi_end: float | Sequence[float] | DataNode | None = ...,
        roi_relative: bool | None = ..., subpixel_scale: bool | None = ...,
        alignment: float | Sequence[float] | DataNode | None = ...,
        interp_type: DALIInterpType | DataNode | None = ...,
        min_filter: DALIInterpType | DataNode | None = ...,
        mag_filter: DALIInterpType | DataNode | None = ..., antialias: bool | None = ...,
        dtype: DALIDataType | None = ..., minibatch_size: int | None = ...,
        temp_buffer_hint: int | None = ..., device: str | None = ..., name: str | None = ...,
        preserve: bool | None = ..., bytes_per_sample_hint: Any = ..., seed: int | None = ...,
    ) -> DataNode:
        """Resize a tensor along any axes that lie within three adjacent ones."""

    @staticmethod
    def warp_perspective(
        input: Any, matrix_input: Any = ..., /, *,
        matrix: float | Sequence[float] | DataNode | None = ...,
        inverse_map: bool | None = ...,
        pixel_origin: Literal['corner', 'center'] | None = ...,
        size: float | Sequence[float] | DataNode | None = ...,
        interp_type: DALIInterpType | None = ...,
        border_mode: Literal['constant', 'replicate', 'reflect', 'reflect_101', 'wrap'] | None = ...,
        fill_value: float | Sequence[float] | None = ..., device: str | None = ...,
        name: str | None = ..., preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
        seed: int | None = ...,
    ) -> DataNode:
        """Warp an image, or each frame of a sequence, by a homography."""

class io:
    class file:
        @staticmethod
        def read(
            filepaths: Any, /, *, dont_use_mmap: bool | None = ...,
            use_o_direct: bool | None = ..., device: str | None = ..., name: str | None = ...,
            preserve: bool | None = ..., bytes_per_sample_hint: Any = ..., seed: int | None = ...,
        ) -> DataNode:
            """Return the bytes of files, given each one's path or URL as a 1-D uint8 sample in
            UTF-8."""

class noise:
    @staticmethod
    def gaussian(
        input: Any, /, *, mean: float | DataNode | None = ...,
        stddev: float | DataNode | None = ..., seed: int | None = ...,
        device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
        bytes_per_sample_hint: Any = ...,
    ) -> DataNode:
        """Add normally distributed noise to each element. Integers are rounded and saturate."""

    @staticmethod
    def salt_and_pepper(
        input: Any, /, *, prob: float | DataNode | None = ...,
        salt_vs_pepper: float | DataNode | None = ...,
        salt_val: float | DataNode | None = ..., pepper_val: float | DataNode | None = ...,
        per_channel: bool | None = ..., seed: int | None = ..., device: str | None = ...,
        name: str | None = ..., preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
    ) -> DataNode:
        """Set random pixels to one of two values."""

    @staticmethod
    def shot(
        input: Any, /, *, factor: float | DataNode | None = ..., seed: int | None = ...,
        device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
        bytes_per_sample_hint: Any = ...,
    ) -> DataNode:
        """Replace each element by a Poisson draw around it, as if it counted photons."""

class random:
    @staticmethod
    def beta(
        shape_like: Any = ..., /, *, alpha: float | DataNode | None = ...,
        beta: float | DataNode | None = ...,
        shape: int | Sequence[int] | DataNode | None = ..., dtype: DALIDataType | None = ...,
        seed: int | None = ..., device: str | None = ..., name: str | None = ...,
        preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
    ) -> DataNode:
        """Draw numbers from 0 to 1 from a beta distribution. They are float32 by default."""

    @staticmethod
    def choice(
        input: Any, shape_like: Any = ..., /, *,
        p: float | Sequence[float] | DataNode | None = ...,
        shape: int | Sequence[int] | DataNode | None = ..., seed: int | None = ...,
        device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
        bytes_per_sample_hint: Any = ...,
    ) -> DataNode:
        """Draw elements along the input's first axis or, if it is a scalar, integers below
        it."""

    @staticmethod
    def coin_flip(
        shape_like: Any = ..., /, *, probability: float | DataNode | None = ...,
        shape: int | Sequence[int] | DataNode | None = ..., dtype: DALIDataType | None = ...,
        seed: int | None = ..., device: str | None = ..., name: str | None = ...,
        preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
    ) -> DataNode:
        """Draw ones and zeros. They are int32 by default."""

    @staticmethod
    def normal(
        shape_like: Any = ..., /, *, mean: float | DataNode | None = ...,
        stddev: float | DataNode | None = ...,
        shape: int | Sequence[int] | DataNode | None = ..., dtype: DALIDataType | None = ...,
        seed: int | None = ..., device: str | None = ..., name: str | None = ...,
        preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
    ) -> DataNode:
        """Draw numbers from a normal distribution. They are float32 by default."""

    @staticmethod
    def uniform(
        shape_like: Any = ..., /, *, range: float | Sequence[float] | DataNode | None = ...,
        values: float | Sequence[float] | DataNode | None = ...,
        shape: int | Sequence[int] | DataNode | None = ..., dtype: DALIDataType | None = ...,
        seed: int | None = ..., device: str | None = ..., name: str | None = ...,
        preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
    ) -> DataNode:
        """Draw numbers evenly from an interval, or from a list. They are float32 by default."""

class readers:
    @overload
    @staticmethod
    def caffe(
        *, path: str | os.PathLike[str] | Sequence[str | os.PathLike[str]],
        shard_id: int | None = ..., num_shards: int | None = ...,
        stick_to_shard: bool | None = ..., pad_last_batch: bool | None = ...,
        random_shuffle: bool | None = ..., initial_fill: int | None = ...,
        shuffle_after_epoch: bool | None = ..., shuffle_after_epoch_seed: int | None = ...,
        weights: Any | None = ..., subset: Any | None = ..., seed: int | None = ...,
        lazy_init: bool | None = ..., dont_use_mmap: bool | None = ...,
        prefetch_queue_depth: int | None = ..., read_ahead: bool | None = ...,
        skip_cached_images: bool | None = ..., tensor_init_bytes: int | None = ...,
        device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
        bytes_per_sample_hint: Any = ...,
    ) -> list[DataNode]:
        """Read LMDB databases of Caffe's Datum messages, returning each one's data and int32
        label."""
    @overload
    @staticmethod
    def caffe(
        *inputs: Any, image_available: bool | None, **others: Any,
    ) -> Any:
        """Read LMDB databases of Caffe's Datum messages, returning each one's data and int32
        label."""
    @overload
    @staticmethod
    def caffe(
        *inputs: Any, label_available: bool | None, **others: Any,
    ) -> Any:
        """Read LMDB databases of Caffe's Datum messages, returning each one's data and int32
        label."""

    @overload
    @staticmethod
    def caffe2(
        *, path: str | os.PathLike[str] | Sequence[str | os.PathLike[str]],
        num_labels: int | None = ..., shard_id: int | None = ...,
        num_shards: int | None = ..., stick_to_shard: bool | None = ...,
        pad_last_batch: bool | None = ..., random_shuffle: bool | None = ...,
        initial_fill: int | None = ..., shuffle_after_epoch: bool | None = ...,
        shuffle_after_epoch_seed: int | None = ..., weights: Any | None = ...,
        subset: Any | None = ..., seed: int | None = ..., lazy_init: bool | None = ...,
        dont_use_mmap: bool | None = ..., prefetch_queue_depth: int | None = ...,
        read_ahead: bool | None = ..., skip_cached_images: bool | None = ...,
        tensor_init_bytes: int | None = ..., device: str | None = ..., name: str | None = ...,
        preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
    ) -> list[DataNode]:
        """Read LMDB databases of Caffe2's TensorProtos, returning the image, labels and
        other tensors."""
    @overload
    @staticmethod
    def caffe2(
        *inputs: Any, image_available: bool | None, **others: Any,
    ) -> Any:
        """Read LMDB databases of Caffe2's TensorProtos, returning the image, labels and
        other tensors."""
    @overload
    @staticmethod
    def caffe2(
        *inputs: Any, label_type: int | None, **others: Any,
    ) -> Any:
        """Read LMDB databases of Caffe2's TensorProtos, returning the image, labels and
        other tensors."""
    @overload
    @staticmethod
    def caffe2(
        *inputs: Any, additional_inputs: int | None, **others: Any,
    ) -> Any:
        """Read LMDB databases of Caffe2's TensorProtos, returning the image, labels and
        other tensors."""
    @overload
    @staticmethod
    def caffe2(
        *inputs: Any, bbox: bool | None, **others: Any,
    ) -> Any:
        """Read LMDB databases of Caffe2's TensorProtos, returning the image, labels and
        other tensors."""

    @overload
    @staticmethod
    def coco(
        *, file_root: str | os.PathLike[str] | None = ...,
        annotations_file: str | os.PathLike[str] | None = ...,
        preprocessed_annotations: str | os.PathLike[str] | None = ...,
        save_preprocessed_annotations: bool | None = ...,
        save_preprocessed_annotations_dir: str | os.PathLike[str] | None = ...,
        images: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None = ...,
        skip_empty: bool | None = ..., size_threshold: float | None = ...,
        include_iscrowd: bool | None = ..., avoid_class_remapping: bool | None = ...,
        ltrb: bool | None = ..., ratio: bool | None = ..., shard_id: int | None = ...,
        num_shards: int | None = ..., stick_to_shard: bool | None = ...,
        pad_last_batch: bool | None = ..., random_shuffle: bool | None = ...,
        initial_fill: int | None = ..., shuffle_after_epoch: bool | None = ...,
        shuffle_after_epoch_seed: int | None = ..., weights: Any | None = ...,
        subset: Any | None = ..., seed: int | None = ..., lazy_init: bool | None = ...,
        dont_use_mmap: bool | None = ..., prefetch_queue_depth: int | None = ...,
        read_ahead: bool | None = ..., skip_cached_images: bool | None = ...,
        tensor_init_bytes: int | None = ..., device: str | None = ..., name: str | None = ...,
        preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
    ) -> list[DataNode]:
        """Read a COCO dataset, returning each image's bytes, float32 boxes and int32 labels."""
    @overload
    @staticmethod
    def coco(
        *inputs: Any, polygon_masks: bool | None, **others: Any,
    ) -> Any:
        """Read a COCO dataset, returning each image's bytes, float32 boxes and int32 labels."""
    @overload
    @staticmethod
    def coco(
        *inputs: Any, masks: bool | None, **others: Any,
    ) -> Any:
        """Read a COCO dataset, returning each image's bytes, float32 boxes and int32 labels."""
    @overload
    @staticmethod
    def coco(
        *inputs: Any, pixelwise_masks: bool | None, **others: Any,
    ) -> Any:
        """Read a COCO dataset, returning each image's bytes, float32 boxes and int32 labels."""
    @overload
    @staticmethod
    def coco(
        *inputs: Any, keypoints: bool | None, **others: Any,
    ) -> Any:
        """Read a COCO dataset, returning each image's bytes, float32 boxes and int32 labels."""
    @overload
    @staticmethod
    def coco(
        *inputs: Any, image_ids: bool | None, **others: Any,
    ) -> Any:
        """Read a COCO dataset, returning each image's bytes, float32 boxes and int32 labels."""
    @overload
    @staticmethod
    def coco(
        *inputs: Any, partners: int | None, **others: Any,
    ) -> Any:
        """Read a COCO dataset, returning each image's bytes, float32 boxes and int32 labels."""

    @overload
    @staticmethod
    def dataset(
        dataset: Any, *, parallel: bool | None = ..., shard_id: int | None = ...,
        num_shards: int | None = ..., stick_to_shard: bool | None = ...,
        pad_last_batch: bool | None = ..., random_shuffle: bool | None = ...,
        initial_fill: int | None = ..., shuffle_after_epoch: bool | None = ...,
        shuffle_after_epoch_seed: int | None = ..., weights: Any | None = ...,
        subset: Any | None = ..., seed: int | None = ..., lazy_init: bool | None = ...,
        dont_use_mmap: bool | None = ..., prefetch_queue_depth: int | None = ...,
        read_ahead: bool | None = ..., skip_cached_images: bool | None = ...,
        tensor_init_bytes: int | None = ..., device: str | None = ..., name: str | None = ...,
        preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
    ) -> DataNode:
        """Read the items of any object that has a length and indexing, such as a PyTorch
        dataset."""
    @overload
    @staticmethod
    def dataset(
        *inputs: Any, num_outputs: int | None, **others: Any,
    ) -> Any:
        """Read the items of any object that has a length and indexing, such as a PyTorch
        dataset."""
    @overload
    @staticmethod
    def dataset(
        *inputs: Any, keys: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None,
        **others: Any,
    ) -> Any:
        """Read the items of any object that has a length and indexing, such as a PyTorch
        dataset."""

    @staticmethod
    def file(
        *, file_root: str | os.PathLike[str] | None = ...,
        file_list: str | os.PathLike[str] | None = ...,
        files: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None = ...,
        labels: float | str | Sequence[float | str] | None = ...,
        classes: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None = ...,
        num_labels: int | None = ..., label_dtype: DALIDataType | None = ...,
        file_filters: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None = ...,
        dir_filters: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None = ...,
        case_sensitive_filter: bool | None = ..., shard_id: int | None = ...,
        num_shards: int | None = ..., stick_to_shard: bool | None = ...,
        pad_last_batch: bool | None = ..., random_shuffle: bool | None = ...,
        initial_fill: int | None = ..., shuffle_after_epoch: bool | None = ...,
        shuffle_after_epoch_seed: int | None = ..., weights: Any | None = ...,
        subset: Any | None = ..., seed: int | None = ..., lazy_init: bool | None = ...,
        dont_use_mmap: bool | None = ..., prefetch_queue_depth: int | None = ...,
        read_ahead: bool | None = ..., skip_cached_images: bool | None = ...,
        tensor_init_bytes: int | None = ..., device: str | None = ..., name: str | None = ...,
        preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
    ) -> list[DataNode]:
        """Read files, returning each one's bytes and its label."""

    mix = staticmethod(_mix)

    @staticmethod
    def mxnet(
        *, path: str | os.PathLike[str] | Sequence[str | os.PathLike[str]],
        index_path: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None = ...,
        shard_id: int | None = ..., num_shards: int | None = ...,
        stick_to_shard: bool | None = ..., pad_last_batch: bool | None = ...,
        random_shuffle: bool | None = ..., initial_fill: int | None = ...,
        shuffle_after_epoch: bool | None = ..., shuffle_after_epoch_seed: int | None = ...,
        weights: Any | None = ..., subset: Any | None = ..., seed: int | None = ...,
        lazy_init: bool | None = ..., dont_use_mmap: bool | None = ...,
        prefetch_queue_depth: int | None = ..., read_ahead: bool | None = ...,
        skip_cached_images: bool | None = ..., tensor_init_bytes: int | None = ...,
        device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
        bytes_per_sample_hint: Any = ...,
    ) -> list[DataNode]:
        """Read RecordIO files, returning each record's payload and its float32 labels."""

    @overload
    @staticmethod
    def nemo_asr(
        *, manifest_filepaths: str | os.PathLike[str] | Sequence[str | os.PathLike[str]],
        sample_rate: float | None = ..., downmix: bool | None = ...,
        dtype: DALIDataType | None = ..., quality: float | None = ...,
        antialias: bool | None = ..., min_duration: float | None = ...,
        max_duration: float | None = ..., shard_id: int | None = ...,
        num_shards: int | None = ..., stick_to_shard: bool | None = ...,
        pad_last_batch: bool | None = ..., random_shuffle: bool | None = ...,
        initial_fill: int | None = ..., shuffle_after_epoch: bool | None = ...,
        shuffle_after_epoch_seed: int | None = ..., weights: Any | None = ...,
        subset: Any | None = ..., seed: int | None = ..., lazy_init: bool | None = ...,
        dont_use_mmap: bool | None = ..., prefetch_queue_depth: int | None = ...,
        read_ahead: bool | None = ..., skip_cached_images: bool | None = ...,
        tensor_init_bytes: int | None = ..., device: str | None = ..., name: str | None = ...,
        preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
    ) -> list[DataNode]:
        """Read and decode the utterances that NeMo manifests list."""
    @overload
    @staticmethod
    def nemo_asr(
        *inputs: Any, read_sample_rate: bool | None, **others: Any,
    ) -> Any:
        """Read and decode the utterances that NeMo manifests list."""
    @overload
    @staticmethod
    def nemo_asr(
        *inputs: Any, read_text: bool | None, **others: Any,
    ) -> Any:
        """Read and decode the utterances that NeMo manifests list."""
    @overload
    @staticmethod
    def nemo_asr(
        *inputs: Any, read_idxs: bool | None, **others: Any,
    ) -> Any:
        """Read and decode the utterances that NeMo manifests list."""

    @staticmethod
    def numpy(
        *, file_root: str | os.PathLike[str] | None = ...,
        file_list: str | os.PathLike[str] | None = ...,
        files: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None = ...,
        file_filter: str | os.PathLike[str] | None = ...,
        roi_start: int | Sequence[int] | DataNode | None = ...,
        roi_end: int | Sequence[int] | DataNode | None = ...,
        roi_shape: int | Sequence[int] | DataNode | None = ...,
        rel_roi_start: float | Sequence[float] | DataNode | None = ...,
        rel_roi_end: float | Sequence[float] | DataNode | None = ...,
        rel_roi_shape: float | Sequence[float] | DataNode | None = ...,
        roi_axes: int | Sequence[int] | None = ...,
        out_of_bounds_policy: Literal['error', 'pad', 'constant', 'trim_to_shape'] | None = ...,
        fill_value: float | None = ..., cache_header_information: bool | None = ...,
        register_buffers: bool | None = ..., use_o_direct: bool | None = ...,
        shard_id: int | None = ..., num_shards: int | None = ...,
        stick_to_shard: bool | None = ..., pad_last_batch: bool | None = ...,
        random_shuffle: bool | None = ..., initial_fill: int | None = ...,
        shuffle_after_epoch: bool | None = ..., shuffle_after_epoch_seed: int | None = ...,
        weights: Any | None = ..., subset: Any | None = ..., seed: int | None = ...,
        lazy_init: bool | None = ..., dont_use_mmap: bool | None = ...,
        prefetch_queue_depth: int | None = ..., read_ahead: bool | None = ...,
        skip_cached_images: bool | None = ..., tensor_init_bytes: int | None = ...,
        device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
        bytes_per_sample_hint: Any = ...,
    ) -> DataNode:
        """Read .npy files, or a region of each, in either order of axes and of bytes."""

    @staticmethod
    def parquet(
        *, paths: str | os.PathLike[str] | Sequence[str | os.PathLike[str]],
        columns: str | os.PathLike[str] | Sequence[str | os.PathLike[str]],
        fill_nulls: Any | None = ..., shard_id: int | None = ...,
        num_shards: int | None = ..., stick_to_shard: bool | None = ...,
        pad_last_batch: bool | None = ..., random_shuffle: bool | None = ...,
        initial_fill: int | None = ..., shuffle_after_epoch: bool | None = ...,
        shuffle_after_epoch_seed: int | None = ..., weights: Any | None = ...,
        subset: Any | None = ..., seed: int | None = ..., lazy_init: bool | None = ...,
        dont_use_mmap: bool | None = ..., prefetch_queue_depth: int | None = ...,
        read_ahead: bool | None = ..., skip_cached_images: bool | None = ...,
        tensor_init_bytes: int | None = ..., device: str | None = ..., name: str | None = ...,
        preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
    ) -> Any:
        """Read the rows of Parquet or Arrow files, returning a dict with a node for each
        column."""

    @staticmethod
    def sequence(
        *, file_root: str | os.PathLike[str], sequence_length: int, step: int | None = ...,
        stride: int | None = ..., image_type: DALIImageType | None = ...,
        shard_id: int | None = ..., num_shards: int | None = ...,
        stick_to_shard: bool | None = ..., pad_last_batch: bool | None = ...,
        random_shuffle: bool | None = ..., initial_fill: int | None = ...,
        shuffle_after_epoch: bool | None = ..., shuffle_after_epoch_seed: int | None = ...,
        weights: Any | None = ..., subset: Any | None = ..., seed: int | None = ...,
        lazy_init: bool | None = ..., dont_use_mmap: bool | None = ...,
        prefetch_queue_depth: int | None = ..., read_ahead: bool | None = ...,
        skip_cached_images: bool | None = ..., tensor_init_bytes: int | None = ...,
        device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
        bytes_per_sample_hint: Any = ...,
    ) -> DataNode:
        """Read clips from folders of frames, as uint8 with the layout FHWC."""

    @staticmethod
    def tfrecord(
        *, path: str | os.PathLike[str] | Sequence[str | os.PathLike[str]],
        index_path: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None = ...,
        features: Any, use_o_direct: bool | None = ..., shard_id: int | None = ...,
        num_shards: int | None = ..., stick_to_shard: bool | None = ...,
        pad_last_batch: bool | None = ..., random_shuffle: bool | None = ...,
        initial_fill: int | None = ..., shuffle_after_epoch: bool | None = ...,
        shuffle_after_epoch_seed: int | None = ..., weights: Any | None = ...,
        subset: Any | None = ..., seed: int | None = ..., lazy_init: bool | None = ...,
        dont_use_mmap: bool | None = ..., prefetch_queue_depth: int | None = ...,
        read_ahead: bool | None = ..., skip_cached_images: bool | None = ...,
        tensor_init_bytes: int | None = ..., device: str | None = ..., name: str | None = ...,
        preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
    ) -> Any:
        """Read TFRecord files, verifying their checksums, and return a dict of the features
        asked for."""

    @staticmethod
    def video(
        *, sequence_length: int,
        filenames: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None = ...,
        labels: float | str | Sequence[float | str] | None = ...,
        file_root: str | os.PathLike[str] | None = ...,
        file_list: str | os.PathLike[str] | None = ...,
        clips: Literal['all', 'random', 'uniform'] | None = ..., step: int | None = ...,
        stride: int | None = ..., image_type: DALIImageType | None = ...,
        enable_frame_num: Literal['none', 'scalar', 'sequence', False, True] | None = ...,
        enable_timestamps: bool | None = ..., dtype: DALIDataType | None = ...,
        pad_sequences: bool | None = ..., file_list_frame_num: bool | None = ...,
        file_list_include_preceding_frame: bool | None = ..., normalized: bool | None = ...,
        channels: int | None = ..., additional_decode_surfaces: int | None = ...,
        skip_vfr_check: bool | None = ..., adjust_orientation: bool | None = ...,
        color_matrix: Literal['tagged', 'bt601', 'bt709', 'bt2020'] | None = ...,
        shard_id: int | None = ..., num_shards: int | None = ...,
        stick_to_shard: bool | None = ..., pad_last_batch: bool | None = ...,
        random_shuffle: bool | None = ..., initial_fill: int | None = ...,
        shuffle_after_epoch: bool | None = ..., shuffle_after_epoch_seed: int | None = ...,
        weights: Any | None = ..., subset: Any | None = ..., seed: int | None = ...,
        lazy_init: bool | None = ..., dont_use_mmap: bool | None = ...,
        prefetch_queue_depth: int | None = ..., read_ahead: bool | None = ...,
        skip_cached_images: bool | None = ..., tensor_init_bytes: int | None = ...,
        device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
        bytes_per_sample_hint: Any = ...,
    ) -> Any:
        """Read clips from video files, with the layout FHWC."""

    @staticmethod
    def video_resize(
        *, sequence_length: int,
        filenames: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None = ...,
        labels: float | str | Sequence[float | str] | None = ...,
        file_root: str | os.PathLike[str] | None = ...,
        file_list: str | os.PathLike[str] | None = ...,
        clips: Literal['all', 'random', 'uniform'] | None = ..., step: int | None = ...,
        stride: int | None = ..., image_type: DALIImageType | None = ...,
        enable_frame_num: Literal['none', 'scalar', 'sequence', False, True] | None = ...,
        enable_timestamps: bool | None = ..., pad_sequences: bool | None = ...,
        file_list_frame_num: bool | None = ...,
        file_list_include_preceding_frame: bool | None = ..., normalized: bool | None = ...,
        channels: int | None = ..., additional_decode_surfaces: int | None = ...,
        skip_vfr_check: bool | None = ...,
        size: float | Sequence[float] | DataNode | None = ...,
        resize_z: float | DataNode | None = ..., resize_y: float | DataNode | None = ...,
        resize_x: float | DataNode | None = ...,
        resize_shorter: float | DataNode | None = ...,
        resize_longer: float | DataNode | None = ...,
        mode: Literal['default', 'stretch', 'not_larger', 'not_smaller'] | None = ...,
        max_size: float | Sequence[float] | None = ...,
        roi_start: float | Sequence[float] | DataNode | None = ...,
        roi_end: float | Sequence[float] | DataNode | None = ...,
        roi_relative: bool | None = ..., subpixel_scale: bool | None = ...,
        interp_type: DALIInterpType | DataNode | None = ...,
        min_filter: DALIInterpType | DataNode | None = ...,
        mag_filter: DALIInterpType | DataNode | None = ..., antialias: bool | None = ...,
        dtype: DALIDataType | None = ..., minibatch_size: int | None = ...,
        temp_buffer_hint: int | None = ..., adjust_orientation: bool | None = ...,
        color_matrix: Literal['tagged', 'bt601', 'bt709', 'bt2020'] | None = ...,
        shard_id: int | None = ..., num_shards: int | None = ...,
        stick_to_shard: bool | None = ..., pad_last_batch: bool | None = ...,
        random_shuffle: bool | None = ..., initial_fill: int | None = ...,
        shuffle_after_epoch: bool | None = ..., shuffle_after_epoch_seed: int | None = ...,
        weights: Any | None = ..., subset: Any | None = ..., seed: int | None = ...,
        lazy_init: bool | None = ..., dont_use_mmap: bool | None = ...,
        prefetch_queue_depth: int | None = ..., read_ahead: bool | None = ...,
        skip_cached_images: bool | None = ..., tensor_init_bytes: int | None = ...,
        device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
        bytes_per_sample_hint: Any = ...,
    ) -> Any:
        """Read clips as `readers.video` does, and resize their frames as `resize` does."""

    @staticmethod
    def webdataset(
        *, paths: str | os.PathLike[str] | Sequence[str | os.PathLike[str]],
        ext: str | os.PathLike[str] | Sequence[str | os.PathLike[str]],
        index_paths: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None = ...,
        dtypes: DALIDataType | Sequence[DALIDataType] | None = ...,
        case_sensitive_extensions: bool | None = ...,
        missing_component_behavior: str | os.PathLike[str] | None = ...,
        shard_id: int | None = ..., num_shards: int | None = ...,
        stick_to_shard: bool | None = ..., pad_last_batch: bool | None = ...,
        random_shuffle: bool | None = ..., initial_fill: int | None = ...,
        shuffle_after_epoch: bool | None = ..., shuffle_after_epoch_seed: int | None = ...,
        weights: Any | None = ..., subset: Any | None = ..., seed: int | None = ...,
        lazy_init: bool | None = ..., dont_use_mmap: bool | None = ...,
        prefetch_queue_depth: int | None = ..., read_ahead: bool | None = ...,
        skip_cached_images: bool | None = ..., tensor_init_bytes: int | None = ...,
        device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
        bytes_per_sample_hint: Any = ...,
    ) -> Any:
        """Read tar files, in which members whose names agree up to the first dot make one
        sample."""

    @overload
    @staticmethod
    def yolo(
        *, file_root: str | os.PathLike[str] | None = ...,
        file_list: str | os.PathLike[str] | None = ...,
        data_file: str | os.PathLike[str] | None = ...,
        split: str | os.PathLike[str] | None = ..., ltrb: bool | None = ...,
        ratio: bool | None = ..., avoid_class_remapping: bool | None = ...,
        skip_empty: bool | None = ..., keypoint_shape: int | Sequence[int] | None = ...,
        shard_id: int | None = ..., num_shards: int | None = ...,
        stick_to_shard: bool | None = ..., pad_last_batch: bool | None = ...,
        random_shuffle: bool | None = ..., initial_fill: int | None = ...,
        shuffle_after_epoch: bool | None = ..., shuffle_after_epoch_seed: int | None = ...,
        weights: Any | None = ..., subset: Any | None = ..., seed: int | None = ...,
        lazy_init: bool | None = ..., dont_use_mmap: bool | None = ...,
        prefetch_queue_depth: int | None = ..., read_ahead: bool | None = ...,
        skip_cached_images: bool | None = ..., tensor_init_bytes: int | None = ...,
        device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
        bytes_per_sample_hint: Any = ...,
    ) -> list[DataNode]:
        """Read a YOLO dataset, returning each image's bytes, boxes and labels as
        `readers.coco` does."""
    @overload
    @staticmethod
    def yolo(
        *inputs: Any, polygon_masks: bool | None, **others: Any,
    ) -> Any:
        """Read a YOLO dataset, returning each image's bytes, boxes and labels as
        `readers.coco` does."""
    @overload
    @staticmethod
    def yolo(
        *inputs: Any, keypoints: bool | None, **others: Any,
    ) -> Any:
        """Read a YOLO dataset, returning each image's bytes, boxes and labels as
        `readers.coco` does."""
    @overload
    @staticmethod
    def yolo(
        *inputs: Any, partners: int | None, **others: Any,
    ) -> Any:
        """Read a YOLO dataset, returning each image's bytes, boxes and labels as
        `readers.coco` does."""

class reductions:
    @staticmethod
    def max(
        input: Any, /, *, axes: int | Sequence[int] | None = ...,
        axis_names: str | os.PathLike[str] | None = ..., keep_dims: bool | None = ...,
        device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
        bytes_per_sample_hint: Any = ..., seed: int | None = ...,
    ) -> DataNode:
        """Find the greatest element, passing over NaN."""

    @staticmethod
    def mean(
        input: Any, /, *, dtype: DALIDataType | None = ...,
        axes: int | Sequence[int] | None = ...,
        axis_names: str | os.PathLike[str] | None = ..., keep_dims: bool | None = ...,
        device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
        bytes_per_sample_hint: Any = ..., seed: int | None = ...,
    ) -> DataNode:
        """Average the elements."""

    @staticmethod
    def mean_square(
        input: Any, /, *, dtype: DALIDataType | None = ...,
        axes: int | Sequence[int] | None = ...,
        axis_names: str | os.PathLike[str] | None = ..., keep_dims: bool | None = ...,
        device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
        bytes_per_sample_hint: Any = ..., seed: int | None = ...,
    ) -> DataNode:
        """Average the squares of the elements."""

    @staticmethod
    def min(
        input: Any, /, *, axes: int | Sequence[int] | None = ...,
        axis_names: str | os.PathLike[str] | None = ..., keep_dims: bool | None = ...,
        device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
        bytes_per_sample_hint: Any = ..., seed: int | None = ...,
    ) -> DataNode:
        """Find the least element, passing over NaN."""

    @staticmethod
    def rms(
        input: Any, /, *, dtype: DALIDataType | None = ...,
        axes: int | Sequence[int] | None = ...,
        axis_names: str | os.PathLike[str] | None = ..., keep_dims: bool | None = ...,
        device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
        bytes_per_sample_hint: Any = ..., seed: int | None = ...,
    ) -> DataNode:
        """Take the square root of the average of the elements' squares."""

    @staticmethod
    def std_dev(
        input: Any, mean: Any, /, *, ddof: int | None = ...,
        axes: int | Sequence[int] | None = ...,
        axis_names: str | os.PathLike[str] | None = ..., keep_dims: bool | None = ...,
        device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
        bytes_per_sample_hint: Any = ..., seed: int | None = ...,
    ) -> DataNode:
        """Take the square root of `reductions.variance`."""

    @staticmethod
    def sum(
        input: Any, /, *, dtype: DALIDataType | None = ...,
        axes: int | Sequence[int] | None = ...,
        axis_names: str | os.PathLike[str] | None = ..., keep_dims: bool | None = ...,
        device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
        bytes_per_sample_hint: Any = ..., seed: int | None = ...,
    ) -> DataNode:
        """Add the elements up."""

    @staticmethod
    def variance(
        input: Any, mean: Any, /, *, ddof: int | None = ...,
        axes: int | Sequence[int] | None = ...,
        axis_names: str | os.PathLike[str] | None = ..., keep_dims: bool | None = ...,
        device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
        bytes_per_sample_hint: Any = ..., seed: int | None = ...,
    ) -> DataNode:
        """Average the squared distances from the second input: a scalar, or a mean for each
        result."""

class segmentation:
    @staticmethod
    def random_mask_pixel(
        input: Any, /, *, foreground: int | DataNode | None = ...,
        threshold: float | DataNode | None = ..., value: int | DataNode | None = ...,
        seed: int | None = ..., device: str | None = ..., name: str | None = ...,
        preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
    ) -> DataNode:
        """Draw one element of a mask, each as likely as the others, and return its int64
        index."""

    @overload
    @staticmethod
    def random_object_bbox(
        input: Any, /, *, foreground_prob: float | DataNode | None = ...,
        threshold: int | Sequence[int] | DataNode | None = ..., k_largest: int | None = ...,
        cache_objects: bool | None = ..., seed: int | None = ...,
        background: int | DataNode | None = ...,
        classes: int | Sequence[int] | DataNode | None = ...,
        class_weights: float | Sequence[float] | DataNode | None = ...,
        ignore_class: bool | None = ..., device: str | None = ..., name: str | None = ...,
        preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
    ) -> list[DataNode]:
        """Draw a class, and then an object of it, from a mask of labels. Return the object's
        box."""
    @overload
    @staticmethod
    def random_object_bbox(
        *inputs: Any, format: Literal['anchor_shape', 'start_end', 'box'] | None,
        **others: Any,
    ) -> Any:
        """Draw a class, and then an object of it, from a mask of labels. Return the object's
        box."""
    @overload
    @staticmethod
    def random_object_bbox(
        *inputs: Any, output_class: bool | None, **others: Any,
    ) -> Any:
        """Draw a class, and then an object of it, from a mask of labels. Return the object's
        box."""

    @staticmethod
    def select_masks(
        mask_ids: Any, polygons: Any, vertices: Any, /, *, reindex_masks: bool | None = ...,
        device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
        bytes_per_sample_hint: Any = ..., seed: int | None = ...,
    ) -> list[DataNode]:
        """Keep the polygons and vertices of some objects, in the order in which they are
        listed."""

class transforms:
    @staticmethod
    def combine(
        first: Any, /, *others: Any, reverse_order: bool | None = ...,
        device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
        bytes_per_sample_hint: Any = ..., seed: int | None = ...,
    ) -> DataNode:
        """Make the affine matrix that does the same as the inputs, one after another."""

    @staticmethod
    def crop(
        input: Any = ..., /, *, from_start: float | Sequence[float] | DataNode | None = ...,
        from_end: float | Sequence[float] | DataNode | None = ...,
        to_start: float | Sequence[float] | DataNode | None = ...,
        to_end: float | Sequence[float] | DataNode | None = ..., absolute: bool | None = ...,
        reverse_order: bool | None = ..., device: str | None = ..., name: str | None = ...,
        preserve: bool | None = ..., bytes_per_sample_hint: Any = ..., seed: int | None = ...,
    ) -> DataNode:
        """Make an affine matrix that maps one box onto another, after any transform given as
        the input."""

    @staticmethod
    def rotation(
        input: Any = ..., /, *, angle: float | DataNode,
        axis: float | Sequence[float] | DataNode | None = ...,
        center: float | Sequence[float] | DataNode | None = ...,
        reverse_order: bool | None = ..., device: str | None = ..., name: str | None = ...,
        preserve: bool | None = ..., bytes_per_sample_hint: Any = ..., seed: int | None = ...,
    ) -> DataNode:
        """Make an affine matrix that rotates, after any transform given as the input."""

    @staticmethod
    def scale(
        input: Any = ..., /, *, scale: float | Sequence[float] | DataNode,
        center: float | Sequence[float] | DataNode | None = ..., ndim: int | None = ...,
        reverse_order: bool | None = ..., device: str | None = ..., name: str | None = ...,
        preserve: bool | None = ..., bytes_per_sample_hint: Any = ..., seed: int | None = ...,
    ) -> DataNode:
        """Make an affine matrix that scales, after any transform given as the input."""

    @staticmethod
    def shear(
        input: Any = ..., /, *, shear: float | Sequence[float] | DataNode | None = ...,
        angles: float | Sequence[float] | DataNode | None = ...,
        center: float | Sequence[float] | DataNode | None = ...,
        reverse_order: bool | None = ..., device: str | None = ..., name: str | None = ...,
        preserve: bool | None = ..., bytes_per_sample_hint: Any = ..., seed: int | None = ...,
    ) -> DataNode:
        """Make an affine matrix that shears, after any transform given as the input."""

    @staticmethod
    def translation(
        input: Any = ..., /, *, offset: float | Sequence[float] | DataNode,
        reverse_order: bool | None = ..., device: str | None = ..., name: str | None = ...,
        preserve: bool | None = ..., bytes_per_sample_hint: Any = ..., seed: int | None = ...,
    ) -> DataNode:
        """Make an affine matrix that moves points, after any transform given as the input."""

def audio_resample(
    input: Any, /, *, in_rate: float | DataNode | None = ...,
    out_rate: float | DataNode | None = ..., scale: float | DataNode | None = ...,
    out_length: int | DataNode | None = ..., quality: float | None = ...,
    antialias: bool | None = ..., dtype: DALIDataType | None = ...,
    device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
    bytes_per_sample_hint: Any = ..., seed: int | None = ...,
) -> DataNode:
    """Change the sample rate of sound whose axes are time and, optionally, channels."""

def batch_permutation(
    *, allow_repetitions: bool | None = ..., no_fixed_points: bool | None = ...,
    seed: int | None = ..., device: str | None = ..., name: str | None = ...,
    preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
) -> DataNode:
    """Draw an int32 index into the batch for each sample, as `permute_batch` takes them."""

def bb_flip(
    input: Any, /, *, horizontal: int | DataNode | None = ...,
    vertical: int | DataNode | None = ..., ltrb: bool | None = ...,
    device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
    bytes_per_sample_hint: Any = ..., seed: int | None = ...,
) -> DataNode:
    """Mirror boxes whose coordinates are fractions of the image."""

def bbox_crop(
    bboxes: Any, labels: Any = ..., keypoints: Any = ..., /, *,
    start: float | Sequence[float] | DataNode, shape: float | Sequence[float] | DataNode,
    remove_threshold: float | None = ...,
    bbox_layout: Literal['xyXY', 'xyWH'] | None = ..., bbox_normalized: bool | None = ...,
    output_bbox_indices: bool | None = ..., device: str | None = ...,
    name: str | None = ..., preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
    seed: int | None = ...,
) -> Any:
    """Move boxes into a window of their image, with any labels and keypoints, as
    `bbox_warp`."""

def bbox_paste(
    input: Any, /, *, ratio: float | DataNode, paste_x: float | DataNode | None = ...,
    paste_y: float | DataNode | None = ..., ltrb: bool | None = ...,
    device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
    bytes_per_sample_hint: Any = ..., seed: int | None = ...,
) -> DataNode:
    """Move boxes with their image onto a larger canvas. Coordinates are fractions of
    each."""

def bbox_rotate(
    bboxes: Any, labels: Any = ..., keypoints: Any = ..., /, *, angle: float | DataNode,
    input_shape: int | Sequence[int] | DataNode,
    shape_layout: str | os.PathLike[str] | None = ..., keep_size: bool | None = ...,
    size: float | Sequence[float] | DataNode | None = ...,
    mode: Literal['expand', 'halfway', 'fixed'] | None = ...,
    remove_threshold: float | None = ...,
    bbox_layout: Literal['xyXY', 'xyWH'] | None = ..., bbox_normalized: bool | None = ...,
    device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
    bytes_per_sample_hint: Any = ..., seed: int | None = ...,
) -> Any:
    """Move boxes as `rotate` moves their image. Return those that stay, and their labels
    if given."""

def bbox_warp(
    bboxes: Any, labels: Any = ..., keypoints: Any = ..., /, *,
    matrix: float | Sequence[float] | DataNode, inverse_map: bool | None = ...,
    pixel_origin: Literal['corner', 'center'] | None = ...,
    size: float | Sequence[float] | DataNode | None = ...,
    input_shape: int | Sequence[int] | DataNode | None = ...,
    shape_layout: str | os.PathLike[str] | None = ...,
    remove_threshold: float | None = ...,
    bbox_layout: Literal['xyXY', 'xyWH'] | None = ..., bbox_normalized: bool | None = ...,
    output_bbox_indices: bool | None = ..., flip_order: int | Sequence[int] | None = ...,
    device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
    bytes_per_sample_hint: Any = ..., seed: int | None = ...,
) -> Any:
    """Move boxes as an affine or a perspective warp moves their image."""

def box_encoder(
    boxes: Any, labels: Any, /, *, criteria: float | None = ...,
    anchors: float | Sequence[float], offset: bool | None = ...,
    scale: float | None = ..., means: float | Sequence[float] | None = ...,
    stds: float | Sequence[float] | None = ..., device: str | None = ...,
    name: str | None = ..., preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
    seed: int | None = ...,
) -> list[DataNode]:
    """Match boxes to anchors as SSD does, and return a box and an int32 label for each
    anchor."""

def brightness(
    input: Any, /, *, brightness: float | DataNode | None = ...,
    brightness_shift: float | DataNode | None = ..., dtype: DALIDataType | None = ...,
    device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
    bytes_per_sample_hint: Any = ..., seed: int | None = ...,
) -> DataNode:
    """Scale and shift the values of an image, a volume or a sequence."""

def brightness_contrast(
    input: Any, /, *, brightness: float | DataNode | None = ...,
    brightness_shift: float | DataNode | None = ...,
    contrast: float | DataNode | None = ...,
    contrast_center: float | DataNode | None = ..., dtype: DALIDataType | None = ...,
    device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
    bytes_per_sample_hint: Any = ..., seed: int | None = ...,
) -> DataNode:
    """Change the contrast and then the brightness, rounding only once."""

def cast(
    input: Any, /, *, dtype: DALIDataType, device: str | None = ...,
    name: str | None = ..., preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
    seed: int | None = ...,
) -> DataNode:
    """Convert to another element type, rounding halves away from zero and saturating."""

def cast_like(
    input: Any, like: Any, /, *, device: str | None = ..., name: str | None = ...,
    preserve: bool | None = ..., bytes_per_sample_hint: Any = ..., seed: int | None = ...,
) -> DataNode:
    """Convert the first input to the second's element type, as `cast` does."""

def cat(
    *inputs: Any, axis: int | None = ..., axis_name: str | os.PathLike[str] | None = ...,
    device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
    bytes_per_sample_hint: Any = ..., seed: int | None = ...,
) -> DataNode:
    """Join the inputs along an axis that they have. Their other extents must be equal."""

def clahe(
    input: Any, /, *, tiles_x: int, tiles_y: int, clip_limit: float,
    luma_only: bool | None = ..., bins: int | None = ..., device: str | None = ...,
    name: str | None = ..., preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
    seed: int | None = ...,
) -> DataNode:
    """Equalize a grey or RGB uint8 image tile by tile, with a limit on the gain in
    contrast."""

def color_space_conversion(
    input: Any, /, *, image_type: DALIImageType, output_type: DALIImageType,
    device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
    bytes_per_sample_hint: Any = ..., seed: int | None = ...,
) -> DataNode:
    """Convert uint8 pixels between RGB, BGR, grey and YCbCr."""

def color_twist(
    input: Any, /, *, hue: float | DataNode | None = ...,
    saturation: float | DataNode | None = ..., contrast: float | DataNode | None = ...,
    brightness: float | DataNode | None = ..., dtype: DALIDataType | None = ...,
    image_type: DALIImageType | None = ..., device: str | None = ...,
    name: str | None = ..., preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
    seed: int | None = ...,
) -> DataNode:
    """Change the hue, saturation, contrast and brightness of RGB pixels, in that order."""

def constant(
    *, fdata: float | Sequence[float] | None = ...,
    idata: int | Sequence[int] | None = ..., shape: int | Sequence[int] | None = ...,
    dtype: DALIDataType | None = ..., layout: str | os.PathLike[str] | None = ...,
    device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
    bytes_per_sample_hint: Any = ..., seed: int | None = ...,
) -> DataNode:
    """Give every sample the same tensor. `types.Constant` makes one from an array."""

def contrast(
    input: Any, /, *, contrast: float | DataNode | None = ...,
    contrast_center: float | DataNode | None = ..., dtype: DALIDataType | None = ...,
    device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
    bytes_per_sample_hint: Any = ..., seed: int | None = ...,
) -> DataNode:
    """Move the values of an image, a volume or a sequence towards a centre or away from
    it."""

def coord_flip(
    input: Any, /, *, flip_x: int | DataNode | None = ...,
    flip_y: int | DataNode | None = ..., flip_z: int | DataNode | None = ...,
    center_x: float | DataNode | None = ..., center_y: float | DataNode | None = ...,
    center_z: float | DataNode | None = ..., layout: str | os.PathLike[str] | None = ...,
    device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
    bytes_per_sample_hint: Any = ..., seed: int | None = ...,
) -> DataNode:
    """Mirror float32 points of one to three coordinates."""

def coord_transform(
    input: Any, /, *, M: float | Sequence[float] | DataNode | None = ...,
    T: float | Sequence[float] | DataNode | None = ...,
    MT: float | Sequence[float] | DataNode | None = ..., dtype: DALIDataType | None = ...,
    device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
    bytes_per_sample_hint: Any = ..., seed: int | None = ...,
) -> DataNode:
    """Compute `M @ point + T` in float32, for each vector along the last axis."""

def copy(
    input: Any, /, *, device: str | None = ..., name: str | None = ...,
    preserve: bool | None = ..., bytes_per_sample_hint: Any = ..., seed: int | None = ...,
) -> DataNode:
    """Return the same samples. Operators never change their inputs, so no work is
    needed."""

def crop(
    input: Any, /, *, dtype: DALIDataType | None = ...,
    crop: float | Sequence[float] | DataNode | None = ...,
    crop_d: float | DataNode | None = ..., crop_h: float | DataNode | None = ...,
    crop_w: float | DataNode | None = ..., crop_pos_z: float | DataNode | None = ...,
    crop_pos_y: float | DataNode | None = ..., crop_pos_x: float | DataNode | None = ...,
    rounding: Literal['round', 'truncate'] | None = ...,
    out_of_bounds_policy: Literal['error', 'trim_to_shape', 'pad', 'constant', 'edge', 'clamp', 'reflect', 'reflect_1001', 'reflect_101', 'wrap'] | None = ...,
    fill_values: float | Sequence[float] | None = ..., device: str | None = ...,
    name: str | None = ..., preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
    seed: int | None = ...,
) -> DataNode:
    """Keep a window of an image, a volume or each frame of a sequence."""

def crop_mirror_normalize(
    input: Any, /, *, mean: float | Sequence[float] | DataNode | None = ...,
    std: float | Sequence[float] | DataNode | None = ..., scale: float | None = ...,
    shift: float | None = ..., mirror: int | DataNode | None = ...,
    dtype: DALIDataType | None = ..., output_layout: str | os.PathLike[str] | None = ...,
    pad_output: bool | None = ..., crop: float | Sequence[float] | DataNode | None = ...,
    crop_d: float | DataNode | None = ..., crop_h: float | DataNode | None = ...,
    crop_w: float | DataNode | None = ..., crop_pos_z: float | DataNode | None = ...,
    crop_pos_y: float | DataNode | None = ..., crop_pos_x: float | DataNode | None = ...,
    rounding: Literal['round', 'truncate'] | None = ...,
    out_of_bounds_policy: Literal['error', 'trim_to_shape', 'pad', 'constant', 'edge', 'clamp', 'reflect', 'reflect_1001', 'reflect_101', 'wrap'] | None = ...,
    fill_values: float | Sequence[float] | None = ..., device: str | None = ...,
    name: str | None = ..., preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
    seed: int | None = ...,
) -> DataNode:
    """Crop, mirror, compute `scale * (pixel - mean) / std + shift`, and reorder the
    axes."""

def cutmix(
    input: Any, labels: Any, /, *, num_classes: int | None = ...,
    alpha: float | None = ..., probability: float | None = ..., seed: int | None = ...,
    device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
    bytes_per_sample_hint: Any = ...,
) -> list[DataNode]:
    """Paste into each image a box of the one before it, and return them and their soft
    labels."""

def debayer(
    input: Any, /, *, blue_position: int | Sequence[int] | DataNode,
    algorithm: Literal['bilinear_ocv', 'edgeaware_ocv', 'vng_ocv', 'gray_ocv', 'default_npp'] | None = ...,
    device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
    bytes_per_sample_hint: Any = ..., seed: int | None = ...,
) -> DataNode:
    """Make an RGB image, or a sequence of them, from a uint8 or uint16 Bayer mosaic."""

@overload
def dl_tensor_python_function(
    input: Any = ..., /, *more: Any, function: Any, output_layouts: Any | None = ...,
    batch_processing: bool | None = ..., synchronize_stream: bool | None = ...,
    device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
    bytes_per_sample_hint: Any = ..., seed: int | None = ...,
) -> DataNode:
    """Call a Python function on DLPack capsules, as `python_function` does on arrays."""
@overload
def dl_tensor_python_function(
    *inputs: Any, num_outputs: int | None, **others: Any,
) -> Any:
    """Call a Python function on DLPack capsules, as `python_function` does on arrays."""

def dump_image(
    input: Any, /, *, suffix: str | os.PathLike[str] | None = ...,
    input_layout: Literal['HWC'] | None = ..., device: str | None = ...,
    name: str | None = ..., preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
    seed: int | None = ...,
) -> DataNode:
    """Pass uint8 images on, and write each to `INDEX-SUFFIX-0.ppm` in the current
    directory."""

def element_extract(
    input: Any, /, *, element_map: int | Sequence[int], device: str | None = ...,
    name: str | None = ..., preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
    seed: int | None = ...,
) -> Any:
    """Take elements along the first axis, such as frames of a sequence, each as its own
    output."""

def equalize(
    input: Any, /, *, device: str | None = ..., name: str | None = ...,
    preserve: bool | None = ..., bytes_per_sample_hint: Any = ..., seed: int | None = ...,
) -> DataNode:
    """Spread the values of a uint8 image evenly from 0 to 255, in each channel and frame
    alone."""

def erase(
    input: Any, /, *, anchor: float | Sequence[float] | DataNode | None = ...,
    shape: float | Sequence[float] | DataNode | None = ...,
    axes: int | Sequence[int] | None = ...,
    axis_names: str | os.PathLike[str] | None = ...,
    fill_value: float | Sequence[float] | DataNode | None = ...,
    normalized: bool | None = ..., normalized_anchor: bool | None = ...,
    normalized_shape: bool | None = ..., centered_anchor: bool | None = ...,
    device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
    bytes_per_sample_hint: Any = ..., seed: int | None = ...,
) -> DataNode:
    """Fill any number of boxes of each sample. The parts that lie outside it are
    ignored."""

def expand_dims(
    input: Any, /, *, axes: int | Sequence[int],
    new_axis_names: str | os.PathLike[str] | None = ..., device: str | None = ...,
    name: str | None = ..., preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
    seed: int | None = ...,
) -> DataNode:
    """Insert axes of extent 1, without copying the elements."""

def filter(
    data: Any, filter: Any, fill_value: Any = ..., /, *,
    anchor: int | Sequence[int] | DataNode | None = ...,
    border: str | os.PathLike[str] | None = ...,
    mode: str | os.PathLike[str] | None = ..., dtype: DALIDataType | None = ...,
    device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
    bytes_per_sample_hint: Any = ..., seed: int | None = ...,
) -> DataNode:
    """Correlate each channel of an image, a volume or a frame with the second input."""

def flip(
    input: Any, /, *, horizontal: int | DataNode | None = ...,
    vertical: int | DataNode | None = ..., depthwise: int | DataNode | None = ...,
    device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
    bytes_per_sample_hint: Any = ..., seed: int | None = ...,
) -> DataNode:
    """Reverse an image, a volume or each frame of a sequence along the chosen axes."""

def full(
    fill_value: Any, /, *, shape: int | Sequence[int] | DataNode | None = ...,
    layout: str | os.PathLike[str] | None = ..., device: str | None = ...,
    name: str | None = ..., preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
    seed: int | None = ...,
) -> DataNode:
    """Repeat the input to fill a shape, as NumPy broadcasts."""

def full_like(
    like: Any, fill_value: Any, /, *, device: str | None = ..., name: str | None = ...,
    preserve: bool | None = ..., bytes_per_sample_hint: Any = ..., seed: int | None = ...,
) -> DataNode:
    """Repeat the second input to fill the first one's shapes, with its type and layout."""

def gaussian_blur(
    input: Any, /, *, sigma: float | Sequence[float] | DataNode | None = ...,
    window_size: int | Sequence[int] | DataNode | None = ...,
    dtype: DALIDataType | None = ..., device: str | None = ..., name: str | None = ...,
    preserve: bool | None = ..., bytes_per_sample_hint: Any = ..., seed: int | None = ...,
) -> DataNode:
    """Blur a signal, an image or a volume, along every axis but frames and channels."""

def get_property(
    input: Any, /, *, key: Literal['source_info', 'layout'], device: str | None = ...,
    name: str | None = ..., preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
    seed: int | None = ...,
) -> DataNode:
    """Return a fact about each sample as the bytes of a string, which are none if it is
    unknown."""

def grid_mask(
    input: Any, /, *, tile: int | DataNode | None = ...,
    ratio: float | DataNode | None = ..., angle: float | DataNode | None = ...,
    shift_x: float | DataNode | None = ..., shift_y: float | DataNode | None = ...,
    device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
    bytes_per_sample_hint: Any = ..., seed: int | None = ...,
) -> DataNode:
    """Black out a regular grid of squares, as in the GridMask augmentation."""

def hsv(
    input: Any, /, *, hue: float | DataNode | None = ...,
    saturation: float | DataNode | None = ..., value: float | DataNode | None = ...,
    dtype: DALIDataType | None = ..., device: str | None = ..., name: str | None = ...,
    preserve: bool | None = ..., bytes_per_sample_hint: Any = ..., seed: int | None = ...,
) -> DataNode:
    """Change the hue, saturation and value of RGB pixels, by a linear map that stands in
    for HSV."""

def hue(
    input: Any, /, *, hue: float | DataNode | None = ...,
    dtype: DALIDataType | None = ..., image_type: DALIImageType | None = ...,
    device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
    bytes_per_sample_hint: Any = ..., seed: int | None = ...,
) -> DataNode:
    """Turn the colours of RGB pixels about the grey axis, in YIQ."""

def jitter(
    input: Any, /, *, nDegree: int | None = ..., seed: int | None = ...,
    mask: int | DataNode | None = ..., interp_type: DALIInterpType | None = ...,
    fill_value: float | None = ..., device: str | None = ..., name: str | None = ...,
    preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
) -> DataNode:
    """Take each pixel from a random place nearby."""

def jpeg_compression_distortion(
    input: Any, /, *, quality: int | DataNode | None = ..., device: str | None = ...,
    name: str | None = ..., preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
    seed: int | None = ...,
) -> DataNode:
    """Encode a uint8 RGB image, or each frame of a sequence, as a 4:2:0 JPEG and decode
    it again."""

def keypoint_crop(
    keypoints: Any, /, *, start: float | Sequence[float] | DataNode,
    shape: float | Sequence[float] | DataNode, normalized: bool | None = ...,
    device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
    bytes_per_sample_hint: Any = ..., seed: int | None = ...,
) -> DataNode:
    """Move keypoints into a window of their image, as `keypoint_warp` would."""

def keypoint_flip(
    keypoints: Any, /, *, horizontal: int | DataNode | None = ...,
    vertical: int | DataNode | None = ..., flip_order: int | Sequence[int] | None = ...,
    normalized: bool | None = ...,
    input_shape: int | Sequence[int] | DataNode | None = ...,
    shape_layout: str | os.PathLike[str] | None = ..., device: str | None = ...,
    name: str | None = ..., preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
    seed: int | None = ...,
) -> DataNode:
    """Mirror keypoints as `flip` mirrors their image, and as `keypoint_warp` would."""

def keypoint_warp(
    keypoints: Any, /, *, matrix: float | Sequence[float] | DataNode,
    inverse_map: bool | None = ...,
    pixel_origin: Literal['corner', 'center'] | None = ...,
    size: float | Sequence[float] | DataNode | None = ...,
    input_shape: int | Sequence[int] | DataNode | None = ...,
    shape_layout: str | os.PathLike[str] | None = ..., normalized: bool | None = ...,
    flip_order: int | Sequence[int] | None = ..., device: str | None = ...,
    name: str | None = ..., preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
    seed: int | None = ...,
) -> DataNode:
    """Move keypoints as an affine or a perspective warp moves their image."""

def laplacian(
    input: Any, /, *, window_size: int | Sequence[int] | DataNode | None = ...,
    smoothing_size: int | Sequence[int] | DataNode | None = ...,
    scale: float | Sequence[float] | DataNode | None = ...,
    normalized_kernel: bool | None = ..., dtype: DALIDataType | None = ...,
    device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
    bytes_per_sample_hint: Any = ..., seed: int | None = ...,
) -> DataNode:
    """Add up the second derivatives along every axis but frames and channels, by Sobel
    filters."""

def lookup_table(
    input: Any, /, *, keys: int | Sequence[int] | None = ...,
    values: float | Sequence[float] | None = ..., default_value: float | None = ...,
    dtype: DALIDataType | None = ..., device: str | None = ..., name: str | None = ...,
    preserve: bool | None = ..., bytes_per_sample_hint: Any = ..., seed: int | None = ...,
) -> DataNode:
    """Replace each integer of a tensor by its value in a table."""

def mel_filter_bank(
    input: Any, /, *, nfilter: int | None = ..., sample_rate: float | None = ...,
    freq_low: float | None = ..., freq_high: float | None = ...,
    mel_formula: Literal['slaney', 'htk'] | None = ..., normalize: bool | None = ...,
    device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
    bytes_per_sample_hint: Any = ..., seed: int | None = ...,
) -> DataNode:
    """Sum a spectrum's bins into triangular bands that are evenly spaced in mels."""

def mfcc(
    input: Any, /, *, n_mfcc: int | None = ...,
    dct_type: Literal[1, 2, 3, 4] | None = ..., normalize: bool | None = ...,
    axis: int | None = ..., lifter: float | None = ..., device: str | None = ...,
    name: str | None = ..., preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
    seed: int | None = ...,
) -> DataNode:
    """Return cepstral coefficients: the discrete cosine transform of mel bands in
    decibels."""

def mixup(
    input: Any, labels: Any, /, *, num_classes: int | None = ...,
    alpha: float | None = ..., probability: float | None = ..., seed: int | None = ...,
    device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
    bytes_per_sample_hint: Any = ...,
) -> list[DataNode]:
    """Blend each sample with the one before it, and return them and their float32 soft
    labels."""

def multi_paste(
    *inputs: Any, in_ids: int | Sequence[int] | DataNode | None = ...,
    output_size: int | Sequence[int] | DataNode | None = ...,
    dtype: DALIDataType | None = ...,
    in_anchors: int | Sequence[int] | DataNode | None = ...,
    in_anchors_rel: float | Sequence[float] | DataNode | None = ...,
    shapes: int | Sequence[int] | DataNode | None = ...,
    shapes_rel: float | Sequence[float] | DataNode | None = ...,
    out_anchors: int | Sequence[int] | DataNode | None = ...,
    out_anchors_rel: float | Sequence[float] | DataNode | None = ...,
    device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
    bytes_per_sample_hint: Any = ..., seed: int | None = ...,
) -> DataNode:
    """Paste regions of several images, in order, on a black canvas."""

def nonsilent_region(
    input: Any, /, *, cutoff_db: float | None = ..., reference_power: float | None = ...,
    window_length: int | None = ..., reset_interval: int | None = ...,
    device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
    bytes_per_sample_hint: Any = ..., seed: int | None = ...,
) -> list[DataNode]:
    """Return the int32 start and length of what is left when silence is trimmed from
    both ends."""

def normalize(
    input: Any, /, *, axes: int | Sequence[int] | None = ...,
    axis_names: str | os.PathLike[str] | None = ..., batch: bool | None = ...,
    mean: float | DataNode | None = ..., stddev: float | DataNode | None = ...,
    ddof: int | None = ..., epsilon: float | None = ..., scale: float | None = ...,
    shift: float | None = ..., dtype: DALIDataType | None = ..., device: str | None = ...,
    name: str | None = ..., preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
    seed: int | None = ...,
) -> DataNode:
    """Compute `scale * (value - mean) / stddev + shift`. Values that are all equal
    become `shift`."""

def one_hot(
    input: Any, /, *, num_classes: int | None = ..., axis: int | None = ...,
    axis_name: str | os.PathLike[str] | None = ..., on_value: float | None = ...,
    off_value: float | None = ..., dtype: DALIDataType | None = ...,
    device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
    bytes_per_sample_hint: Any = ..., seed: int | None = ...,
) -> DataNode:
    """Replace each class number by a vector that marks it. One out of range marks
    nothing."""

def ones(
    *, dtype: DALIDataType | None = ...,
    shape: int | Sequence[int] | DataNode | None = ...,
    layout: str | os.PathLike[str] | None = ..., device: str | None = ...,
    name: str | None = ..., preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
    seed: int | None = ...,
) -> DataNode:
    """Make tensors of ones."""

def ones_like(
    like: Any, /, *, dtype: DALIDataType | None = ..., device: str | None = ...,
    name: str | None = ..., preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
    seed: int | None = ...,
) -> DataNode:
    """Make tensors of ones, with the input's shapes and layout."""

def optical_flow(
    input: Any, hints: Any = ..., /, *, preset: float | None = ...,
    output_grid: Literal[1, 2, 4, 8] | None = ...,
    hint_grid: Literal[1, 2, 4, 8] | None = ..., enable_temporal_hints: bool | None = ...,
    enable_external_hints: bool | None = ..., image_type: DALIImageType | None = ...,
    device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
    bytes_per_sample_hint: Any = ..., seed: int | None = ...,
) -> DataNode:
    """Estimate the motion between the frames of each clip. It needs the `flow` extra."""

def pad(
    input: Any, /, *, axes: int | Sequence[int] | DataNode | None = ...,
    axis_names: str | os.PathLike[str] | None = ...,
    shape: int | Sequence[int] | DataNode | None = ...,
    align: int | Sequence[int] | DataNode | None = ...,
    fill_value: float | DataNode | None = ..., device: str | None = ...,
    name: str | None = ..., preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
    seed: int | None = ...,
) -> DataNode:
    """Extend each sample at the end of its axes, by default to the batch's largest
    extents."""

def paste(
    input: Any, /, *, ratio: float | DataNode, fill_value: int | Sequence[int],
    min_canvas_size: float | DataNode | None = ...,
    paste_x: float | DataNode | None = ..., paste_y: float | DataNode | None = ...,
    n_channels: int | None = ..., device: str | None = ..., name: str | None = ...,
    preserve: bool | None = ..., bytes_per_sample_hint: Any = ..., seed: int | None = ...,
) -> DataNode:
    """Place an image, or each frame of a sequence, on a larger canvas of one colour."""

def peek_image_shape(
    input: Any, /, *, image_type: DALIImageType | None = ...,
    dtype: DALIDataType | None = ..., adjust_orientation: bool | None = ...,
    pages: Literal['single', 'first', 'all'] | None = ...,
    expand_palette: bool | None = ..., device: str | None = ..., name: str | None = ...,
    preserve: bool | None = ..., bytes_per_sample_hint: Any = ..., seed: int | None = ...,
) -> DataNode:
    """Return the height, width and channels that decoding would give, from the header
    alone."""

def per_frame(
    input: Any, /, *, replace: bool | None = ..., device: str | None = ...,
    name: str | None = ..., preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
    seed: int | None = ...,
) -> DataNode:
    """Mark the first axis as frames, so that an operator applies one entry to each
    frame."""

def permute_batch(
    input: Any, /, *, indices: int | Sequence[int] | DataNode, device: str | None = ...,
    name: str | None = ..., preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
    seed: int | None = ...,
) -> DataNode:
    """Reorder, repeat or drop the samples of a batch, without copying them."""

def power_spectrum(
    input: Any, /, *, nfft: int | None = ..., axis: int | None = ...,
    power: Literal[1, 2] | None = ..., device: str | None = ..., name: str | None = ...,
    preserve: bool | None = ..., bytes_per_sample_hint: Any = ..., seed: int | None = ...,
) -> DataNode:
    """Replace one axis with the float32 spectrum along it, with no window."""

def preemphasis_filter(
    input: Any, /, *, preemph_coeff: float | DataNode | None = ...,
    border: Literal['zero', 'clamp', 'reflect'] | None = ...,
    dtype: DALIDataType | None = ..., device: str | None = ..., name: str | None = ...,
    preserve: bool | None = ..., bytes_per_sample_hint: Any = ..., seed: int | None = ...,
) -> DataNode:
    """Boost high frequencies by subtracting from each value a share of the one before
    it."""

@overload
def python_function(
    input: Any = ..., /, *more: Any, function: Any, output_layouts: Any | None = ...,
    batch_processing: bool | None = ..., device: str | None = ..., name: str | None = ...,
    preserve: bool | None = ..., bytes_per_sample_hint: Any = ..., seed: int | None = ...,
) -> DataNode:
    """Call a Python function on NumPy arrays, in the order of the samples."""
@overload
def python_function(
    *inputs: Any, num_outputs: int | None, **others: Any,
) -> Any:
    """Call a Python function on NumPy arrays, in the order of the samples."""

def random_bbox_crop(
    boxes: Any, labels: Any = ..., /, *, bbox_layout: str | os.PathLike[str] | None = ...,
    ltrb: bool | None = ..., crop_shape: int | Sequence[int] | DataNode | None = ...,
    input_shape: int | Sequence[int] | DataNode | None = ...,
    shape_layout: str | os.PathLike[str] | None = ...,
    output_bbox_indices: bool | None = ...,
    thresholds: float | Sequence[float] | None = ...,
    threshold_type: Literal['iou', 'overlap'] | None = ...,
    all_boxes_above_threshold: bool | None = ..., allow_no_crop: bool | None = ...,
    scaling: float | Sequence[float] | None = ...,
    aspect_ratio: float | Sequence[float] | None = ..., num_attempts: int | None = ...,
    total_num_attempts: int | None = ..., quiet: bool | None = ...,
    bbox_prune_threshold: float | None = ..., seed: int | None = ...,
    device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
    bytes_per_sample_hint: Any = ...,
) -> Any:
    """Draw a crop window that overlaps the boxes enough, and keeps at least one if there
    are any."""

def random_crop_generator(
    input: Any, /, *, random_area: float | Sequence[float] | None = ...,
    random_aspect_ratio: float | Sequence[float] | None = ...,
    num_attempts: int | None = ..., seed: int | None = ..., device: str | None = ...,
    name: str | None = ..., preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
) -> list[DataNode]:
    """Draw a window of random area, proportions and place, for images of the input's
    shapes."""

def random_resized_crop(
    input: Any, /, *, size: int | Sequence[int],
    random_area: float | Sequence[float] | None = ...,
    random_aspect_ratio: float | Sequence[float] | None = ...,
    num_attempts: int | None = ..., seed: int | None = ...,
    interp_type: DALIInterpType | DataNode | None = ...,
    min_filter: DALIInterpType | DataNode | None = ...,
    mag_filter: DALIInterpType | DataNode | None = ..., antialias: bool | None = ...,
    dtype: DALIDataType | None = ..., minibatch_size: int | None = ...,
    temp_buffer_hint: int | None = ..., device: str | None = ..., name: str | None = ...,
    preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
) -> DataNode:
    """Resize a window of random area, proportions and place to a fixed size."""

def reinterpret(
    input: Any, shape_input: Any = ..., /, *, dtype: DALIDataType | None = ...,
    shape: int | Sequence[int] | DataNode | None = ...,
    rel_shape: float | Sequence[float] | DataNode | None = ...,
    src_dims: int | Sequence[int] | DataNode | None = ...,
    layout: str | os.PathLike[str] | None = ..., device: str | None = ...,
    name: str | None = ..., preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
    seed: int | None = ...,
) -> DataNode:
    """View the same bytes as another element type, shape or layout, without copying
    them."""

def reshape(
    input: Any, shape_input: Any = ..., /, *,
    shape: int | Sequence[int] | DataNode | None = ...,
    rel_shape: float | Sequence[float] | DataNode | None = ...,
    src_dims: int | Sequence[int] | DataNode | None = ...,
    layout: str | os.PathLike[str] | None = ..., device: str | None = ...,
    name: str | None = ..., preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
    seed: int | None = ...,
) -> DataNode:
    """View the same elements with another shape or layout, without copying them."""

@overload
def resize(
    input: Any, /, *, size: float | Sequence[float] | DataNode | None = ...,
    resize_z: float | DataNode | None = ..., resize_y: float | DataNode | None = ...,
    resize_x: float | DataNode | None = ...,
    resize_shorter: float | DataNode | None = ...,
    resize_longer: float | DataNode | None = ...,
    mode: Literal['default', 'stretch', 'not_larger', 'not_smaller'] | None = ...,
    max_size: float | Sequence[float] | None = ...,
    roi_start: float | Sequence[float] | DataNode | None = ...,
    roi_end: float | Sequence[float] | DataNode | None = ...,
    roi_relative: bool | None = ..., subpixel_scale: bool | None = ...,
    interp_type: DALIInterpType | DataNode | None = ...,
    min_filter: DALIInterpType | DataNode | None = ...,
    mag_filter: DALIInterpType | DataNode | None = ..., antialias: bool | None = ...,
    dtype: DALIDataType | None = ..., minibatch_size: int | None = ...,
    temp_buffer_hint: int | None = ..., device: str | None = ..., name: str | None = ...,
    preserve: bool | None = ..., bytes_per_sample_hint: Any = ..., seed: int | None = ...,
) -> DataNode:
    """Resize an image, a volume or each frame of a sequence. An axis of extent 0 stays
    so."""
@overload
def resize(
    *inputs: Any, save_attrs: bool | None, **others: Any,
) -> Any:
    """Resize an image, a volume or each frame of a sequence. An axis of extent 0 stays
    so."""

def resize_crop_mirror(
    input: Any, /, *, mirror: int | DataNode | None = ...,
    size: float | Sequence[float] | DataNode | None = ...,
    resize_z: float | DataNode | None = ..., resize_y: float | DataNode | None = ...,
    resize_x: float | DataNode | None = ...,
    resize_shorter: float | DataNode | None = ...,
    resize_longer: float | DataNode | None = ...,
    mode: Literal['default', 'stretch', 'not_larger', 'not_smaller'] | None = ...,
    max_size: float | Sequence[float] | None = ...,
    roi_start: float | Sequence[float] | DataNode | None = ...,
    roi_end: float | Sequence[float] | DataNode | None = ...,
    roi_relative: bool | None = ..., subpixel_scale: bool | None = ...,
    crop: float | Sequence[float] | DataNode | None = ...,
    crop_d: float | DataNode | None = ..., crop_h: float | DataNode | None = ...,
    crop_w: float | DataNode | None = ..., crop_pos_z: float | DataNode | None = ...,
    crop_pos_y: float | DataNode | None = ..., crop_pos_x: float | DataNode | None = ...,
    rounding: Literal['round', 'truncate'] | None = ...,
    interp_type: DALIInterpType | DataNode | None = ...,
    min_filter: DALIInterpType | DataNode | None = ...,
    mag_filter: DALIInterpType | DataNode | None = ..., antialias: bool | None = ...,
    dtype: DALIDataType | None = ..., minibatch_size: int | None = ...,
    temp_buffer_hint: int | None = ..., device: str | None = ..., name: str | None = ...,
    preserve: bool | None = ..., bytes_per_sample_hint: Any = ..., seed: int | None = ...,
) -> DataNode:
    """Resize, crop and mirror. Where the window sticks out, the pixels at the edge
    repeat."""

def roi_random_crop(
    input: Any = ..., /, *, crop_shape: int | Sequence[int] | DataNode,
    roi_start: int | Sequence[int] | DataNode,
    roi_end: int | Sequence[int] | DataNode | None = ...,
    roi_shape: int | Sequence[int] | DataNode | None = ...,
    in_shape: int | Sequence[int] | DataNode | None = ..., seed: int | None = ...,
    device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
    bytes_per_sample_hint: Any = ...,
) -> DataNode:
    """Draw the start of a window that covers as much of a region as it can, as int64."""

def rotate(
    input: Any, /, *, angle: float | DataNode,
    axis: float | Sequence[float] | DataNode | None = ..., keep_size: bool | None = ...,
    size: float | Sequence[float] | DataNode | None = ..., fill_value: float | None = ...,
    interp_type: DALIInterpType | None = ..., dtype: DALIDataType | None = ...,
    device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
    bytes_per_sample_hint: Any = ..., seed: int | None = ...,
) -> DataNode:
    """Turn an image, a volume or each frame of a sequence around its centre."""

def saturation(
    input: Any, /, *, saturation: float | DataNode | None = ...,
    dtype: DALIDataType | None = ..., image_type: DALIImageType | None = ...,
    device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
    bytes_per_sample_hint: Any = ..., seed: int | None = ...,
) -> DataNode:
    """Move the colours of RGB pixels towards grey or away from it."""

def sequence_rearrange(
    input: Any, /, *, new_order: int | Sequence[int] | DataNode, device: str | None = ...,
    name: str | None = ..., preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
    seed: int | None = ...,
) -> DataNode:
    """Reorder, repeat or drop the frames of each sequence."""

def shapes(
    input: Any, /, *, dtype: DALIDataType | None = ..., device: str | None = ...,
    name: str | None = ..., preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
    seed: int | None = ...,
) -> DataNode:
    """Return each sample's shape. This does not make the input's elements be computed."""

def slice(
    input: Any, anchor: Any = ..., extent: Any = ..., /, *,
    dtype: DALIDataType | None = ..., start: int | Sequence[int] | DataNode | None = ...,
    end: int | Sequence[int] | DataNode | None = ...,
    shape: int | Sequence[int] | DataNode | None = ...,
    rel_start: float | Sequence[float] | DataNode | None = ...,
    rel_end: float | Sequence[float] | DataNode | None = ...,
    rel_shape: float | Sequence[float] | DataNode | None = ...,
    axes: int | Sequence[int] | DataNode | None = ...,
    axis_names: str | os.PathLike[str] | None = ..., normalized_anchor: bool | None = ...,
    normalized_shape: bool | None = ...,
    out_of_bounds_policy: Literal['error', 'trim_to_shape', 'pad', 'constant', 'edge', 'clamp', 'reflect', 'reflect_1001', 'reflect_101', 'wrap'] | None = ...,
    fill_values: float | Sequence[float] | None = ..., device: str | None = ...,
    name: str | None = ..., preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
    seed: int | None = ...,
) -> DataNode:
    """Keep a box given by coordinates: as arguments, or as inputs of its start and its
    shape."""

def spectrogram(
    input: Any, /, *, nfft: int | None = ..., window_length: int | None = ...,
    window_step: int | None = ..., window_fn: float | Sequence[float] | None = ...,
    power: Literal[1, 2] | None = ..., center_windows: bool | None = ...,
    reflect_padding: bool | None = ..., layout: Literal['ft', 'tf'] | None = ...,
    device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
    bytes_per_sample_hint: Any = ..., seed: int | None = ...,
) -> DataNode:
    """Return the float32 spectra of overlapping windows of a signal with one channel."""

def sphere(
    input: Any, /, *, mask: int | DataNode | None = ...,
    interp_type: DALIInterpType | None = ..., fill_value: float | None = ...,
    device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
    bytes_per_sample_hint: Any = ..., seed: int | None = ...,
) -> DataNode:
    """Bulge an image, so that its middle is magnified and its corners recede."""

def squeeze(
    input: Any, /, *, axes: int | Sequence[int] | DataNode | None = ...,
    axis_names: str | os.PathLike[str] | None = ..., device: str | None = ...,
    name: str | None = ..., preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
    seed: int | None = ...,
) -> DataNode:
    """Remove axes of extent 1, without copying the elements."""

def ssd_random_crop(
    image: Any, boxes: Any, labels: Any, /, *, num_attempts: int | None = ...,
    seed: int | None = ..., device: str | None = ..., name: str | None = ...,
    preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
) -> list[DataNode]:
    """Crop an HWC image, its boxes and their labels at random, as SSD is trained."""

def stack(
    *inputs: Any, axis: int | None = ..., axis_name: str | os.PathLike[str] | None = ...,
    device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
    bytes_per_sample_hint: Any = ..., seed: int | None = ...,
) -> DataNode:
    """Join inputs of equal shapes along a new axis."""

def tensor_resize(
    input: Any, /, *, axes: int | Sequence[int] | None = ...,
    axis_names: str | os.PathLike[str] | None = ...,
    sizes: float | Sequence[float] | DataNode | None = ...,
    scales: float | Sequence[float] | DataNode | None = ...,
    size_rounding: Literal['round', 'truncate', 'ceil'] | None = ...,
    mode: Literal['default', 'stretch', 'not_larger', 'not_smaller'] | None = ...,
    max_size: float | Sequence[float] | None = ...,
    roi_start: float | Sequence[float] | DataNode | None = ...,
    roi_end: float | Sequence[float] | DataNode | None = ...,
    roi_relative: bool | None = ..., subpixel_scale: bool | None = ...,
    alignment: float | Sequence[float] | DataNode | None = ...,
    interp_type: DALIInterpType | DataNode | None = ...,
    min_filter: DALIInterpType | DataNode | None = ...,
    mag_filter: DALIInterpType | DataNode | None = ..., antialias: bool | None = ...,
    dtype: DALIDataType | None = ..., minibatch_size: int | None = ...,
    temp_buffer_hint: int | None = ..., device: str | None = ..., name: str | None = ...,
    preserve: bool | None = ..., bytes_per_sample_hint: Any = ..., seed: int | None = ...,
) -> DataNode:
    """Resize a tensor along any axes that lie within three adjacent ones."""

def to_decibels(
    input: Any, /, *, multiplier: float | None = ..., reference: float | None = ...,
    cutoff_db: float | None = ..., device: str | None = ..., name: str | None = ...,
    preserve: bool | None = ..., bytes_per_sample_hint: Any = ..., seed: int | None = ...,
) -> DataNode:
    """Return `multiplier * log10(input / reference)`, as float32."""

def transpose(
    input: Any, /, *, perm: int | Sequence[int] | None = ...,
    transpose_layout: bool | None = ...,
    output_layout: str | os.PathLike[str] | None = ..., device: str | None = ...,
    name: str | None = ..., preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
    seed: int | None = ...,
) -> DataNode:
    """Reorder the axes."""

def warp_affine(
    data: Any, mtx: Any = ..., /, *,
    matrix: float | Sequence[float] | DataNode | None = ...,
    inverse_map: bool | None = ..., size: float | Sequence[float] | DataNode | None = ...,
    fill_value: float | None = ..., interp_type: DALIInterpType | None = ...,
    dtype: DALIDataType | None = ..., device: str | None = ..., name: str | None = ...,
    preserve: bool | None = ..., bytes_per_sample_hint: Any = ..., seed: int | None = ...,
) -> DataNode:
    """Warp an image, a volume or each frame of a sequence by an affine map."""

def water(
    input: Any, /, *, ampl_x: float | None = ..., ampl_y: float | None = ...,
    freq_x: float | None = ..., freq_y: float | None = ..., phase_x: float | None = ...,
    phase_y: float | None = ..., mask: int | DataNode | None = ...,
    interp_type: DALIInterpType | None = ..., fill_value: float | None = ...,
    device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
    bytes_per_sample_hint: Any = ..., seed: int | None = ...,
) -> DataNode:
    """Ripple an image: each row slides sideways by a sine, and each column up or down by
    a cosine."""

def zeros(
    *, dtype: DALIDataType | None = ...,
    shape: int | Sequence[int] | DataNode | None = ...,
    layout: str | os.PathLike[str] | None = ..., device: str | None = ...,
    name: str | None = ..., preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
    seed: int | None = ...,
) -> DataNode:
    """Make tensors of zeros."""

def zeros_like(
    like: Any, /, *, dtype: DALIDataType | None = ..., device: str | None = ...,
    name: str | None = ..., preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
    seed: int | None = ...,
) -> DataNode:
    """Make tensors of zeros, with the input's shapes and layout."""

audio_decoder = decoders.audio

caffe2_reader = readers.caffe2

caffe_reader = readers.caffe

coco_reader = readers.coco

coin_flip = random.coin_flip

fast_resize_crop_mirror = resize_crop_mirror

file_reader = readers.file

host_decoder = decoders.image

host_decoder_random_crop = decoders.image_random_crop

image_decoder = decoders.image

image_decoder_crop = decoders.image_crop

image_decoder_random_crop = decoders.image_random_crop

image_decoder_slice = decoders.image_slice

mxnet_reader = readers.mxnet

nemo_asr_reader = readers.nemo_asr

normal_distribution = random.normal

numpy_reader = readers.numpy

nvjpeg_decoder = decoders.image

nvjpeg_decoder_random_crop = decoders.image_random_crop

sequence_reader = readers.sequence

tfrecord_reader = readers.tfrecord

transform_translation = transforms.translation

uniform = random.uniform

video_reader = readers.video

video_reader_resize = readers.video_resize
