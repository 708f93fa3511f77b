# Written by tools/generate.py from the operators' declarations: edit those, not this.
# fmt: off
import os
from collections.abc import Sequence
from typing import Any, Literal

from feedline._core.enums import DALIDataType, DALIImageType, DALIInterpType
from feedline._frontends.graph.compose import Compose as Compose
from feedline._frontends.graph.external_source import ExternalSource as ExternalSource
from feedline._frontends.graph.nodes import DataNode
from feedline._frontends.graph.surfaces import Operator
from feedline._frontends.graph.surfaces import cpu_ops as cpu_ops
from feedline._frontends.graph.surfaces import gpu_ops as gpu_ops
from feedline._frontends.graph.surfaces import mixed_ops as mixed_ops

class decoders:
    class Audio(Operator):
        """Decode sound files, returning the sound and its float32 rate in hertz."""
        def __init__(
            self, *leading: Any, sample_rate: float | DataNode | None = ...,
            downmix: bool | None = ..., dtype: DALIDataType | None = ...,
            quality: float | None = ..., antialias: bool | None = ..., device: str | None = ...,
            name: str | None = ..., preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
            seed: int | None = ...,
        ) -> None: ...

    class Image(Operator):
        """Decode JPEG, PNG, TIFF, WebP, AVIF, HEIC, BMP, GIF and other images, to the layout
        HWC."""
        def __init__(
            self, *leading: Any, cache_batch_copy: bool | None = ...,
            cache_debug: bool | None = ..., cache_size: int | None = ...,
            cache_threshold: int | None = ...,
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
        ) -> None: ...

    class ImageCrop(Operator):
        """Decode a window of a given size and relative position."""
        def __init__(
            self, *leading: Any, crop: float | Sequence[float] | DataNode | None = ...,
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
        ) -> None: ...

    class ImageRandomCrop(Operator):
        """Decode a window of random area, proportions and place."""
        def __init__(
            self, *leading: Any, random_area: float | Sequence[float] | None = ...,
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
        ) -> None: ...

    class ImageSlice(Operator):
        """Decode a window given by coordinates: as arguments, or as inputs of its start and
        shape."""
        def __init__(
            self, *leading: Any, start: int | Sequence[int] | DataNode | None = ...,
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
        ) -> None: ...

    class Inflate(Operator):
        """Decompress LZ4 blocks, which have neither a frame nor a stored size."""
        def __init__(
            self, *leading: Any, shape: int | Sequence[int] | DataNode | None = ...,
            dtype: DALIDataType | None = ..., layout: str | os.PathLike[str] | None = ...,
            algorithm: str | os.PathLike[str] | None = ...,
            chunk_offsets: int | Sequence[int] | DataNode | None = ...,
            chunk_sizes: int | Sequence[int] | DataNode | None = ...,
            sequence_axis_name: str | os.PathLike[str] | None = ...,
            check_output_size: bool | None = ..., device: str | None = ...,
            name: str | None = ..., preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
            seed: int | None = ...,
        ) -> None: ...

    class Number(Operator):
        """Read one number that is written as text, such as the class in a `.cls` file, as a
        scalar."""
        def __init__(
            self, *leading: Any, dtype: DALIDataType | None = ..., device: str | None = ...,
            name: str | None = ..., preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
            seed: int | None = ...,
        ) -> None: ...

    class Numpy(Operator):
        """Decode the bytes of .npy files, in either order of axes and of bytes."""
        def __init__(
            self, *leading: Any, dtype: DALIDataType | None = ..., device: str | None = ...,
            name: str | None = ..., preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
            seed: int | None = ...,
        ) -> None: ...

    class Text(Operator):
        """Decode UTF-8, which loaders and iterators then give as a list of `str`."""
        def __init__(
            self, *leading: Any, device: str | None = ..., name: str | None = ...,
            preserve: bool | None = ..., bytes_per_sample_hint: Any = ..., seed: int | None = ...,
        ) -> None: ...

    class Video(Operator):
        """Decode frames of a video file's bytes to RGB, with the layout FHWC."""
        def __init__(
            self, *leading: Any, frames: int | Sequence[int] | DataNode | None = ...,
            start_frame: int | DataNode | None = ..., stride: int | DataNode | None = ...,
            end_frame: int | DataNode | None = ..., sequence_length: int | DataNode | None = ...,
            pad_mode: Literal['none', 'constant', 'edge', 'repeat', 'symmetric', 'reflect_1001', 'reflect', 'reflect_101'] | None = ...,
            fill_value: int | Sequence[int] | None = ..., adjust_orientation: bool | None = ...,
            color_matrix: Literal['tagged', 'bt601', 'bt709', 'bt2020'] | None = ...,
            affine: bool | None = ..., build_index: bool | None = ..., device: str | None = ...,
            name: str | None = ..., preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
            seed: int | None = ...,
        ) -> None: ...

class experimental:
    class decoders:
        class Image(Operator):
            """Decode JPEG, PNG, TIFF, WebP, AVIF, HEIC, BMP, GIF and other images, to the layout
            HWC."""
            def __init__(
                self, *leading: Any, cache_batch_copy: bool | None = ...,
                cache_debug: bool | None = ..., cache_size: int | None = ...,
                cache_threshold: int | None = ...,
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
            ) -> None: ...

        class ImageCrop(Operator):
            """Decode a window of a given size and relative position."""
            def __init__(
                self, *leading: Any, crop: float | Sequence[float] | DataNode | None = ...,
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
            ) -> None: ...

        class ImageRandomCrop(Operator):
            """Decode a window of random area, proportions and place."""
            def __init__(
                self, *leading: Any, random_area: float | Sequence[float] | None = ...,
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
            ) -> None: ...

        class ImageSlice(Operator):
            """Decode a window given by coordinates: as arguments, or as inputs of its start and
            shape."""
            def __init__(
                self, *leading: Any, start: int | Sequence[int] | DataNode | None = ...,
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
            ) -> None: ...

        class Video(Operator):
            """Decode frames of a video file's bytes to RGB, with the layout FHWC."""
            def __init__(
                self, *leading: Any, frames: int | Sequence[int] | DataNode | None = ...,
                start_frame: int | DataNode | None = ..., stride: int | DataNode | None = ...,
                end_frame: int | DataNode | None = ..., sequence_length: int | DataNode | None = ...,
                pad_mode: Literal['none', 'constant', 'edge', 'repeat', 'symmetric', 'reflect_1001', 'reflect', 'reflect_101'] | None = ...,
                fill_value: int | Sequence[int] | None = ..., adjust_orientation: bool | None = ...,
                color_matrix: Literal['tagged', 'bt601', 'bt709', 'bt2020'] | None = ...,
                affine: bool | None = ..., build_index: bool | None = ..., device: str | None = ...,
                name: str | None = ..., preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
                seed: int | None = ...,
            ) -> None: ...

    class inputs:
        class Video(Operator):
            """Decode a video from `Pipeline.feed_input` clip by clip, over as many runs as it
            lasts."""
            def __init__(
                self, *leading: Any, sequence_length: int | None = ...,
                last_sequence_policy: Literal['partial', 'pad'] | None = ...,
                blocking: bool | None = ..., adjust_orientation: bool | None = ...,
                color_matrix: Literal['tagged', 'bt601', 'bt709', 'bt2020'] | None = ...,
                no_copy: bool | None = ..., affine: bool | None = ..., device: str | None = ...,
                name: str | None = ..., preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
                seed: int | None = ...,
            ) -> None: ...

    class readers:
        class Fits(Operator):
            """Read the images of FITS files, compressed or not, with BSCALE and BZERO applied."""
            def __init__(
                self, *leading: Any, file_root: str | os.PathLike[str] | None = ...,
                file_list: str | os.PathLike[str] | None = ...,
                files: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None = ...,
                file_filter: str | os.PathLike[str] | None = ...,
                hdu_indices: int | Sequence[int] | None = ...,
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
            ) -> None: ...

        class Video(Operator):
            """Read clips from video files, as uint8 with the layout FHWC."""
            def __init__(
                self, *leading: Any, sequence_length: int | None = ...,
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
            ) -> None: ...

    class AudioResample(Operator):
        """Change the sample rate of sound whose axes are time and, optionally, channels."""
        def __init__(
            self, *leading: Any, in_rate: float | DataNode | None = ...,
            out_rate: float | DataNode | None = ..., scale: float | DataNode | None = ...,
            out_length: int | DataNode | None = ..., quality: float | None = ...,
            antialias: bool | None = ..., dtype: DALIDataType | None = ...,
            device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
            bytes_per_sample_hint: Any = ..., seed: int | None = ...,
        ) -> None: ...

    class Debayer(Operator):
        """Make an RGB image, or a sequence of them, from a uint8 or uint16 Bayer mosaic."""
        def __init__(
            self, *leading: Any, blue_position: int | Sequence[int] | DataNode | None = ...,
            algorithm: Literal['bilinear_ocv', 'edgeaware_ocv', 'vng_ocv', 'gray_ocv', 'default_npp'] | None = ...,
            device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
            bytes_per_sample_hint: Any = ..., seed: int | None = ...,
        ) -> None: ...

    class Dilate(Operator):
        """Replace each value of an image or a frame by the greatest in a rectangle around
        it."""
        def __init__(
            self, *leading: Any, mask_size: int | Sequence[int] | DataNode | None = ...,
            anchor: int | Sequence[int] | DataNode | None = ..., iterations: int | None = ...,
            border_mode: Literal['constant', 'replicate', 'reflect', 'reflect_101', 'wrap'] | None = ...,
            device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
            bytes_per_sample_hint: Any = ..., seed: int | None = ...,
        ) -> None: ...

    class Equalize(Operator):
        """Spread the values of a uint8 image evenly from 0 to 255, in each channel and frame
        alone."""
        def __init__(
            self, *leading: Any, device: str | None = ..., name: str | None = ...,
            preserve: bool | None = ..., bytes_per_sample_hint: Any = ..., seed: int | None = ...,
        ) -> None: ...

    class Erode(Operator):
        """Replace each value of an image or a frame by the least in a rectangle around it."""
        def __init__(
            self, *leading: Any, mask_size: int | Sequence[int] | DataNode | None = ...,
            anchor: int | Sequence[int] | DataNode | None = ..., iterations: int | None = ...,
            border_mode: Literal['constant', 'replicate', 'reflect', 'reflect_101', 'wrap'] | None = ...,
            device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
            bytes_per_sample_hint: Any = ..., seed: int | None = ...,
        ) -> None: ...

    class Filter(Operator):
        """Correlate each channel of an image, a volume or a frame with the second input."""
        def __init__(
            self, *leading: Any, anchor: int | Sequence[int] | DataNode | None = ...,
            border: str | os.PathLike[str] | None = ...,
            mode: str | os.PathLike[str] | None = ..., dtype: DALIDataType | None = ...,
            device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
            bytes_per_sample_hint: Any = ..., seed: int | None = ...,
        ) -> None: ...

    class Inflate(Operator):
        """Decompress LZ4 blocks, which have neither a frame nor a stored size."""
        def __init__(
            self, *leading: Any, shape: int | Sequence[int] | DataNode | None = ...,
            dtype: DALIDataType | None = ..., layout: str | os.PathLike[str] | None = ...,
            algorithm: str | os.PathLike[str] | None = ...,
            chunk_offsets: int | Sequence[int] | DataNode | None = ...,
            chunk_sizes: int | Sequence[int] | DataNode | None = ...,
            sequence_axis_name: str | os.PathLike[str] | None = ...,
            check_output_size: bool | None = ..., device: str | None = ...,
            name: str | None = ..., preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
            seed: int | None = ...,
        ) -> None: ...

    class MedianBlur(Operator):
        """Replace each value of an image or a frame by the median of its channel around it."""
        def __init__(
            self, *leading: Any, window_size: int | Sequence[int] | DataNode | None = ...,
            device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
            bytes_per_sample_hint: Any = ..., seed: int | None = ...,
        ) -> None: ...

    class PeekImageShape(Operator):
        """Return the height, width and channels that decoding would give, from the header
        alone."""
        def __init__(
            self, *leading: Any, image_type: DALIImageType | None = ...,
            dtype: DALIDataType | None = ..., adjust_orientation: bool | None = ...,
            pages: Literal['single', 'first', 'all'] | None = ...,
            expand_palette: bool | None = ..., device: str | None = ..., name: str | None = ...,
            preserve: bool | None = ..., bytes_per_sample_hint: Any = ..., seed: int | None = ...,
        ) -> None: ...

    class Remap(Operator):
        """Take each pixel from the x and the y that two maps give for it. Beyond the edges
        is zero."""
        def __init__(
            self, *leading: Any, interp: DALIInterpType | None = ...,
            pixel_origin: Literal['corner', 'center'] | None = ..., device: str | None = ...,
            name: str | None = ..., preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
            seed: int | None = ...,
        ) -> None: ...

    class Resize(Operator):
        """Resize an image, a volume or each frame of a sequence. An axis of extent 0 stays
        so."""
        def __init__(
            self, *leading: Any, save_attrs: bool | None = ...,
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
            temp_buffer_hint: int | None = ..., device: str | None = ..., name: str | None = ...,
            preserve: bool | None = ..., bytes_per_sample_hint: Any = ..., seed: int | None = ...,
        ) -> None: ...

    class TensorResize(Operator):
        """Resize a tensor along any axes that lie within three adjacent ones."""
        def __init__(
            self, *leading: Any, axes: int | Sequence[int] | None = ...,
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
        ) -> None: ...

    class WarpPerspective(Operator):
        """Warp an image, or each frame of a sequence, by a homography."""
        def __init__(
            self, *leading: Any, matrix: float | Sequence[float] | DataNode | None = ...,
            inverse_map: bool | None = ...,
            pixel_origin: Literal['corner', 'center'] | None = ...,
            size: float | Sequence[float] | DataNode | None = ...,
            interp_type: DALIInterpType | None = ...,
            border_mode: Literal['constant', 'replicate', 'reflect', 'reflect_101', 'wrap'] | None = ...,
            fill_value: float | Sequence[float] | None = ..., device: str | None = ...,
            name: str | None = ..., preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
            seed: int | None = ...,
        ) -> None: ...

class io:
    class file:
        class Read(Operator):
            """Return the bytes of files, given each one's path or URL as a 1-D uint8 sample in
            UTF-8."""
            def __init__(
                self, *leading: Any, dont_use_mmap: bool | None = ...,
                use_o_direct: bool | None = ..., device: str | None = ..., name: str | None = ...,
                preserve: bool | None = ..., bytes_per_sample_hint: Any = ..., seed: int | None = ...,
            ) -> None: ...

class noise:
    class Gaussian(Operator):
        """Add normally distributed noise to each element. Integers are rounded and saturate."""
        def __init__(
            self, *leading: Any, mean: float | DataNode | None = ...,
            stddev: float | DataNode | None = ..., seed: int | None = ...,
            device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
            bytes_per_sample_hint: Any = ...,
        ) -> None: ...

    class SaltAndPepper(Operator):
        """Set random pixels to one of two values."""
        def __init__(
            self, *leading: Any, prob: float | DataNode | None = ...,
            salt_vs_pepper: float | DataNode | None = ...,
            salt_val: float | DataNode | None = ..., pepper_val: float | DataNode | None = ...,
            per_channel: bool | None = ..., seed: int | None = ..., device: str | None = ...,
            name: str | None = ..., preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
        ) -> None: ...

    class Shot(Operator):
        """Replace each element by a Poisson draw around it, as if it counted photons."""
        def __init__(
            self, *leading: Any, factor: float | DataNode | None = ..., seed: int | None = ...,
            device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
            bytes_per_sample_hint: Any = ...,
        ) -> None: ...

class random:
    class Beta(Operator):
        """Draw numbers from 0 to 1 from a beta distribution. They are float32 by default."""
        def __init__(
            self, *leading: Any, alpha: float | DataNode | None = ...,
            beta: float | DataNode | None = ...,
            shape: int | Sequence[int] | DataNode | None = ..., dtype: DALIDataType | None = ...,
            seed: int | None = ..., device: str | None = ..., name: str | None = ...,
            preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
        ) -> None: ...

    class Choice(Operator):
        """Draw elements along the input's first axis or, if it is a scalar, integers below
        it."""
        def __init__(
            self, *leading: Any, p: float | Sequence[float] | DataNode | None = ...,
            shape: int | Sequence[int] | DataNode | None = ..., seed: int | None = ...,
            device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
            bytes_per_sample_hint: Any = ...,
        ) -> None: ...

    class CoinFlip(Operator):
        """Draw ones and zeros. They are int32 by default."""
        def __init__(
            self, *leading: Any, probability: float | DataNode | None = ...,
            shape: int | Sequence[int] | DataNode | None = ..., dtype: DALIDataType | None = ...,
            seed: int | None = ..., device: str | None = ..., name: str | None = ...,
            preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
        ) -> None: ...

    class Normal(Operator):
        """Draw numbers from a normal distribution. They are float32 by default."""
        def __init__(
            self, *leading: Any, mean: float | DataNode | None = ...,
            stddev: float | DataNode | None = ...,
            shape: int | Sequence[int] | DataNode | None = ..., dtype: DALIDataType | None = ...,
            seed: int | None = ..., device: str | None = ..., name: str | None = ...,
            preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
        ) -> None: ...

    class Uniform(Operator):
        """Draw numbers evenly from an interval, or from a list. They are float32 by default."""
        def __init__(
            self, *leading: Any, range: float | Sequence[float] | DataNode | None = ...,
            values: float | Sequence[float] | DataNode | None = ...,
            shape: int | Sequence[int] | DataNode | None = ..., dtype: DALIDataType | None = ...,
            seed: int | None = ..., device: str | None = ..., name: str | None = ...,
            preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
        ) -> None: ...

class readers:
    class COCO(Operator):
        """Read a COCO dataset, returning each image's bytes, float32 boxes and int32 labels."""
        def __init__(
            self, *leading: Any, file_root: str | os.PathLike[str] | None = ...,
            annotations_file: str | os.PathLike[str] | None = ...,
            preprocessed_annotations: str | os.PathLike[str] | None = ...,
            save_preprocessed_annotations: bool | None = ...,
            save_preprocessed_annotations_dir: str | os.PathLike[str] | None = ...,
            polygon_masks: bool | None = ..., masks: bool | None = ...,
            pixelwise_masks: bool | None = ..., keypoints: bool | None = ...,
            image_ids: bool | None = ...,
            images: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None = ...,
            skip_empty: bool | None = ..., size_threshold: float | None = ...,
            include_iscrowd: bool | None = ..., avoid_class_remapping: bool | None = ...,
            ltrb: bool | None = ..., ratio: bool | None = ..., partners: int | None = ...,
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
        ) -> None: ...

    class Caffe(Operator):
        """Read LMDB databases of Caffe's Datum messages, returning each one's data and int32
        label."""
        def __init__(
            self, *leading: Any,
            path: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None = ...,
            image_available: bool | None = ..., label_available: bool | None = ...,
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
        ) -> None: ...

    class Caffe2(Operator):
        """Read LMDB databases of Caffe2's TensorProtos, returning the image, labels and
        other tensors."""
        def __init__(
            self, *leading: Any,
            path: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None = ...,
            image_available: bool | None = ..., label_type: int | None = ...,
            num_labels: int | None = ..., additional_inputs: int | None = ...,
            bbox: bool | None = ..., shard_id: int | None = ..., num_shards: int | None = ...,
            stick_to_shard: bool | None = ..., pad_last_batch: bool | None = ...,
            random_shuffle: bool | None = ..., initial_fill: int | None = ...,
            shuffle_after_epoch: bool | None = ..., shuffle_after_epoch_seed: int | None = ...,
            weights: Any | None = ..., subset: Any | None = ..., seed: int | None = ...,
            lazy_init: bool | None = ..., dont_use_mmap: bool | None = ...,
            prefetch_queue_depth: int | None = ..., read_ahead: bool | None = ...,
            skip_cached_images: bool | None = ..., tensor_init_bytes: int | None = ...,
            device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
            bytes_per_sample_hint: Any = ...,
        ) -> None: ...

    class Dataset(Operator):
        """Read the items of any object that has a length and indexing, such as a PyTorch
        dataset."""
        def __init__(
            self, *leading: Any, dataset: Any | None = ..., num_outputs: int | None = ...,
            keys: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None = ...,
            parallel: bool | None = ..., shard_id: int | None = ..., num_shards: int | None = ...,
            stick_to_shard: bool | None = ..., pad_last_batch: bool | None = ...,
            random_shuffle: bool | None = ..., initial_fill: int | None = ...,
            shuffle_after_epoch: bool | None = ..., shuffle_after_epoch_seed: int | None = ...,
            weights: Any | None = ..., subset: Any | None = ..., seed: int | None = ...,
            lazy_init: bool | None = ..., dont_use_mmap: bool | None = ...,
            prefetch_queue_depth: int | None = ..., read_ahead: bool | None = ...,
            skip_cached_images: bool | None = ..., tensor_init_bytes: int | None = ...,
            device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
            bytes_per_sample_hint: Any = ...,
        ) -> None: ...

    class File(Operator):
        """Read files, returning each one's bytes and its label."""
        def __init__(
            self, *leading: Any, file_root: str | os.PathLike[str] | None = ...,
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
        ) -> None: ...

    class MXNet(Operator):
        """Read RecordIO files, returning each record's payload and its float32 labels."""
        def __init__(
            self, *leading: Any,
            path: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None = ...,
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
        ) -> None: ...

    class NemoAsr(Operator):
        """Read and decode the utterances that NeMo manifests list."""
        def __init__(
            self, *leading: Any,
            manifest_filepaths: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None = ...,
            sample_rate: float | None = ..., downmix: bool | None = ...,
            dtype: DALIDataType | None = ..., quality: float | None = ...,
            antialias: bool | None = ..., min_duration: float | None = ...,
            max_duration: float | None = ..., read_sample_rate: bool | None = ...,
            read_text: bool | None = ..., read_idxs: bool | None = ...,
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
        ) -> None: ...

    class Numpy(Operator):
        """Read .npy files, or a region of each, in either order of axes and of bytes."""
        def __init__(
            self, *leading: Any, file_root: str | os.PathLike[str] | None = ...,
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
        ) -> None: ...

    class Parquet(Operator):
        """Read the rows of Parquet or Arrow files, returning a dict with a node for each
        column."""
        def __init__(
            self, *leading: Any,
            paths: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None = ...,
            columns: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None = ...,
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
        ) -> None: ...

    class Sequence(Operator):
        """Read clips from folders of frames, as uint8 with the layout FHWC."""
        def __init__(
            self, *leading: Any, file_root: str | os.PathLike[str] | None = ...,
            sequence_length: int | None = ..., step: int | None = ..., stride: int | None = ...,
            image_type: DALIImageType | None = ..., shard_id: int | None = ...,
            num_shards: int | None = ..., stick_to_shard: bool | None = ...,
            pad_last_batch: bool | None = ..., random_shuffle: bool | None = ...,
            initial_fill: int | None = ..., shuffle_after_epoch: bool | None = ...,
            shuffle_after_epoch_seed: int | None = ..., weights: Any | None = ...,
            subset: Any | None = ..., seed: int | None = ..., lazy_init: bool | None = ...,
            dont_use_mmap: bool | None = ..., prefetch_queue_depth: int | None = ...,
            read_ahead: bool | None = ..., skip_cached_images: bool | None = ...,
            tensor_init_bytes: int | None = ..., device: str | None = ..., name: str | None = ...,
            preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
        ) -> None: ...

    class TFRecord(Operator):
        """Read TFRecord files, verifying their checksums, and return a dict of the features
        asked for."""
        def __init__(
            self, *leading: Any,
            path: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None = ...,
            index_path: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None = ...,
            features: Any | None = ..., use_o_direct: bool | None = ...,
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
        ) -> None: ...

    class Video(Operator):
        """Read clips from video files, with the layout FHWC."""
        def __init__(
            self, *leading: Any, sequence_length: int | None = ...,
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
        ) -> None: ...

    class VideoResize(Operator):
        """Read clips as `readers.video` does, and resize their frames as `resize` does."""
        def __init__(
            self, *leading: Any, sequence_length: int | None = ...,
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
        ) -> None: ...

    class Webdataset(Operator):
        """Read tar files, in which members whose names agree up to the first dot make one
        sample."""
        def __init__(
            self, *leading: Any,
            paths: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None = ...,
            ext: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None = ...,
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
        ) -> None: ...

    class YOLO(Operator):
        """Read a YOLO dataset, returning each image's bytes, boxes and labels as
        `readers.coco` does."""
        def __init__(
            self, *leading: Any, file_root: str | os.PathLike[str] | None = ...,
            file_list: str | os.PathLike[str] | None = ...,
            data_file: str | os.PathLike[str] | None = ...,
            split: str | os.PathLike[str] | None = ..., ltrb: bool | None = ...,
            ratio: bool | None = ..., avoid_class_remapping: bool | None = ...,
            skip_empty: bool | None = ..., polygon_masks: bool | None = ...,
            keypoints: bool | None = ..., keypoint_shape: int | Sequence[int] | None = ...,
            partners: int | None = ..., shard_id: int | None = ..., num_shards: int | None = ...,
            stick_to_shard: bool | None = ..., pad_last_batch: bool | None = ...,
            random_shuffle: bool | None = ..., initial_fill: int | None = ...,
            shuffle_after_epoch: bool | None = ..., shuffle_after_epoch_seed: int | None = ...,
            weights: Any | None = ..., subset: Any | None = ..., seed: int | None = ...,
            lazy_init: bool | None = ..., dont_use_mmap: bool | None = ...,
            prefetch_queue_depth: int | None = ..., read_ahead: bool | None = ...,
            skip_cached_images: bool | None = ..., tensor_init_bytes: int | None = ...,
            device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
            bytes_per_sample_hint: Any = ...,
        ) -> None: ...

class reductions:
    class Max(Operator):
        """Find the greatest element, passing over NaN."""
        def __init__(
            self, *leading: Any, axes: int | Sequence[int] | None = ...,
            axis_names: str | os.PathLike[str] | None = ..., keep_dims: bool | None = ...,
            device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
            bytes_per_sample_hint: Any = ..., seed: int | None = ...,
        ) -> None: ...

    class Mean(Operator):
        """Average the elements."""
        def __init__(
            self, *leading: Any, dtype: DALIDataType | None = ...,
            axes: int | Sequence[int] | None = ...,
            axis_names: str | os.PathLike[str] | None = ..., keep_dims: bool | None = ...,
            device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
            bytes_per_sample_hint: Any = ..., seed: int | None = ...,
        ) -> None: ...

    class MeanSquare(Operator):
        """Average the squares of the elements."""
        def __init__(
            self, *leading: Any, dtype: DALIDataType | None = ...,
            axes: int | Sequence[int] | None = ...,
            axis_names: str | os.PathLike[str] | None = ..., keep_dims: bool | None = ...,
            device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
            bytes_per_sample_hint: Any = ..., seed: int | None = ...,
        ) -> None: ...

    class Min(Operator):
        """Find the least element, passing over NaN."""
        def __init__(
            self, *leading: Any, axes: int | Sequence[int] | None = ...,
            axis_names: str | os.PathLike[str] | None = ..., keep_dims: bool | None = ...,
            device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
            bytes_per_sample_hint: Any = ..., seed: int | None = ...,
        ) -> None: ...

    class RMS(Operator):
        """Take the square root of the average of the elements' squares."""
        def __init__(
            self, *leading: Any, dtype: DALIDataType | None = ...,
            axes: int | Sequence[int] | None = ...,
            axis_names: str | os.PathLike[str] | None = ..., keep_dims: bool | None = ...,
            device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
            bytes_per_sample_hint: Any = ..., seed: int | None = ...,
        ) -> None: ...

    class StdDev(Operator):
        """Take the square root of `reductions.variance`."""
        def __init__(
            self, *leading: Any, ddof: int | None = ..., axes: int | Sequence[int] | None = ...,
            axis_names: str | os.PathLike[str] | None = ..., keep_dims: bool | None = ...,
            device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
            bytes_per_sample_hint: Any = ..., seed: int | None = ...,
        ) -> None: ...

    class Sum(Operator):
        """Add the elements up."""
        def __init__(
            self, *leading: Any, dtype: DALIDataType | None = ...,
            axes: int | Sequence[int] | None = ...,
            axis_names: str | os.PathLike[str] | None = ..., keep_dims: bool | None = ...,
            device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
            bytes_per_sample_hint: Any = ..., seed: int | None = ...,
        ) -> None: ...

    class Variance(Operator):
        """Average the squared distances from the second input: a scalar, or a mean for each
        result."""
        def __init__(
            self, *leading: Any, ddof: int | None = ..., axes: int | Sequence[int] | None = ...,
            axis_names: str | os.PathLike[str] | None = ..., keep_dims: bool | None = ...,
            device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
            bytes_per_sample_hint: Any = ..., seed: int | None = ...,
        ) -> None: ...

class segmentation:
    class RandomMaskPixel(Operator):
        """Draw one element of a mask, each as likely as the others, and return its int64
        index."""
        def __init__(
            self, *leading: Any, foreground: int | DataNode | None = ...,
            threshold: float | DataNode | None = ..., value: int | DataNode | None = ...,
            seed: int | None = ..., device: str | None = ..., name: str | None = ...,
            preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
        ) -> None: ...

    class RandomObjectBBox(Operator):
        """Draw a class, and then an object of it, from a mask of labels. Return the object's
        box."""
        def __init__(
            self, *leading: Any, foreground_prob: float | DataNode | None = ...,
            threshold: int | Sequence[int] | DataNode | None = ..., k_largest: int | None = ...,
            format: Literal['anchor_shape', 'start_end', 'box'] | None = ...,
            output_class: bool | None = ..., cache_objects: bool | None = ...,
            seed: int | None = ..., background: int | DataNode | None = ...,
            classes: int | Sequence[int] | DataNode | None = ...,
            class_weights: float | Sequence[float] | DataNode | None = ...,
            ignore_class: bool | None = ..., device: str | None = ..., name: str | None = ...,
            preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
        ) -> None: ...

    class SelectMasks(Operator):
        """Keep the polygons and vertices of some objects, in the order in which they are
        listed."""
        def __init__(
            self, *leading: Any, reindex_masks: bool | None = ..., device: str | None = ...,
            name: str | None = ..., preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
            seed: int | None = ...,
        ) -> None: ...

class transforms:
    class Combine(Operator):
        """Make the affine matrix that does the same as the inputs, one after another."""
        def __init__(
            self, *leading: Any, reverse_order: bool | None = ..., device: str | None = ...,
            name: str | None = ..., preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
            seed: int | None = ...,
        ) -> None: ...

    class Crop(Operator):
        """Make an affine matrix that maps one box onto another, after any transform given as
        the input."""
        def __init__(
            self, *leading: Any, from_start: float | Sequence[float] | DataNode | None = ...,
            from_end: float | Sequence[float] | DataNode | None = ...,
            to_start: float | Sequence[float] | DataNode | None = ...,
            to_end: float | Sequence[float] | DataNode | None = ..., absolute: bool | None = ...,
            reverse_order: bool | None = ..., device: str | None = ..., name: str | None = ...,
            preserve: bool | None = ..., bytes_per_sample_hint: Any = ..., seed: int | None = ...,
        ) -> None: ...

    class Rotation(Operator):
        """Make an affine matrix that rotates, after any transform given as the input."""
        def __init__(
            self, *leading: Any, angle: float | DataNode | None = ...,
            axis: float | Sequence[float] | DataNode | None = ...,
            center: float | Sequence[float] | DataNode | None = ...,
            reverse_order: bool | None = ..., device: str | None = ..., name: str | None = ...,
            preserve: bool | None = ..., bytes_per_sample_hint: Any = ..., seed: int | None = ...,
        ) -> None: ...

    class Scale(Operator):
        """Make an affine matrix that scales, after any transform given as the input."""
        def __init__(
            self, *leading: Any, scale: float | Sequence[float] | DataNode | None = ...,
            center: float | Sequence[float] | DataNode | None = ..., ndim: int | None = ...,
            reverse_order: bool | None = ..., device: str | None = ..., name: str | None = ...,
            preserve: bool | None = ..., bytes_per_sample_hint: Any = ..., seed: int | None = ...,
        ) -> None: ...

    class Shear(Operator):
        """Make an affine matrix that shears, after any transform given as the input."""
        def __init__(
            self, *leading: Any, shear: float | Sequence[float] | DataNode | None = ...,
            angles: float | Sequence[float] | DataNode | None = ...,
            center: float | Sequence[float] | DataNode | None = ...,
            reverse_order: bool | None = ..., device: str | None = ..., name: str | None = ...,
            preserve: bool | None = ..., bytes_per_sample_hint: Any = ..., seed: int | None = ...,
        ) -> None: ...

    class Translation(Operator):
        """Make an affine matrix that moves points, after any transform given as the input."""
        def __init__(
            self, *leading: Any, offset: float | Sequence[float] | DataNode | None = ...,
            reverse_order: bool | None = ..., device: str | None = ..., name: str | None = ...,
            preserve: bool | None = ..., bytes_per_sample_hint: Any = ..., seed: int | None = ...,
        ) -> None: ...

class AudioResample(Operator):
    """Change the sample rate of sound whose axes are time and, optionally, channels."""
    def __init__(
        self, *leading: Any, in_rate: float | DataNode | None = ...,
        out_rate: float | DataNode | None = ..., scale: float | DataNode | None = ...,
        out_length: int | DataNode | None = ..., quality: float | None = ...,
        antialias: bool | None = ..., dtype: DALIDataType | None = ...,
        device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
        bytes_per_sample_hint: Any = ..., seed: int | None = ...,
    ) -> None: ...

class BBoxCrop(Operator):
    """Move boxes into a window of their image, with any labels and keypoints, as
    `bbox_warp`."""
    def __init__(
        self, *leading: Any, start: float | Sequence[float] | DataNode | None = ...,
        shape: float | Sequence[float] | DataNode | None = ...,
        remove_threshold: float | None = ...,
        bbox_layout: Literal['xyXY', 'xyWH'] | None = ..., bbox_normalized: bool | None = ...,
        output_bbox_indices: bool | None = ..., device: str | None = ...,
        name: str | None = ..., preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
        seed: int | None = ...,
    ) -> None: ...

class BBoxPaste(Operator):
    """Move boxes with their image onto a larger canvas. Coordinates are fractions of
    each."""
    def __init__(
        self, *leading: Any, ratio: float | DataNode | None = ...,
        paste_x: float | DataNode | None = ..., paste_y: float | DataNode | None = ...,
        ltrb: bool | None = ..., device: str | None = ..., name: str | None = ...,
        preserve: bool | None = ..., bytes_per_sample_hint: Any = ..., seed: int | None = ...,
    ) -> None: ...

class BBoxRotate(Operator):
    """Move boxes as `rotate` moves their image. Return those that stay, and their labels
    if given."""
    def __init__(
        self, *leading: Any, angle: float | DataNode | None = ...,
        input_shape: int | Sequence[int] | DataNode | None = ...,
        shape_layout: str | os.PathLike[str] | None = ..., keep_size: bool | None = ...,
        size: float | Sequence[float] | DataNode | None = ...,
        mode: Literal['expand', 'halfway', 'fixed'] | None = ...,
        remove_threshold: float | None = ...,
        bbox_layout: Literal['xyXY', 'xyWH'] | None = ..., bbox_normalized: bool | None = ...,
        device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
        bytes_per_sample_hint: Any = ..., seed: int | None = ...,
    ) -> None: ...

class BBoxWarp(Operator):
    """Move boxes as an affine or a perspective warp moves their image."""
    def __init__(
        self, *leading: Any, matrix: float | Sequence[float] | DataNode | None = ...,
        inverse_map: bool | None = ...,
        pixel_origin: Literal['corner', 'center'] | None = ...,
        size: float | Sequence[float] | DataNode | None = ...,
        input_shape: int | Sequence[int] | DataNode | None = ...,
        shape_layout: str | os.PathLike[str] | None = ...,
        remove_threshold: float | None = ...,
        bbox_layout: Literal['xyXY', 'xyWH'] | None = ..., bbox_normalized: bool | None = ...,
        output_bbox_indices: bool | None = ..., flip_order: int | Sequence[int] | None = ...,
        device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
        bytes_per_sample_hint: Any = ..., seed: int | None = ...,
    ) -> None: ...

class BatchPermutation(Operator):
    """Draw an int32 index into the batch for each sample, as `permute_batch` takes them."""
    def __init__(
        self, *leading: Any, allow_repetitions: bool | None = ...,
        no_fixed_points: bool | None = ..., seed: int | None = ..., device: str | None = ...,
        name: str | None = ..., preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
    ) -> None: ...

class BbFlip(Operator):
    """Mirror boxes whose coordinates are fractions of the image."""
    def __init__(
        self, *leading: Any, horizontal: int | DataNode | None = ...,
        vertical: int | DataNode | None = ..., ltrb: bool | None = ...,
        device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
        bytes_per_sample_hint: Any = ..., seed: int | None = ...,
    ) -> None: ...

class BoxEncoder(Operator):
    """Match boxes to anchors as SSD does, and return a box and an int32 label for each
    anchor."""
    def __init__(
        self, *leading: Any, criteria: float | None = ...,
        anchors: float | Sequence[float] | None = ..., offset: bool | None = ...,
        scale: float | None = ..., means: float | Sequence[float] | None = ...,
        stds: float | Sequence[float] | None = ..., device: str | None = ...,
        name: str | None = ..., preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
        seed: int | None = ...,
    ) -> None: ...

class Brightness(Operator):
    """Scale and shift the values of an image, a volume or a sequence."""
    def __init__(
        self, *leading: Any, brightness: float | DataNode | None = ...,
        brightness_shift: float | DataNode | None = ..., dtype: DALIDataType | None = ...,
        device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
        bytes_per_sample_hint: Any = ..., seed: int | None = ...,
    ) -> None: ...

class BrightnessContrast(Operator):
    """Change the contrast and then the brightness, rounding only once."""
    def __init__(
        self, *leading: Any, brightness: float | DataNode | None = ...,
        brightness_shift: float | DataNode | None = ...,
        contrast: float | DataNode | None = ...,
        contrast_center: float | DataNode | None = ..., dtype: DALIDataType | None = ...,
        device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
        bytes_per_sample_hint: Any = ..., seed: int | None = ...,
    ) -> None: ...

class Cast(Operator):
    """Convert to another element type, rounding halves away from zero and saturating."""
    def __init__(
        self, *leading: Any, dtype: DALIDataType | None = ..., device: str | None = ...,
        name: str | None = ..., preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
        seed: int | None = ...,
    ) -> None: ...

class CastLike(Operator):
    """Convert the first input to the second's element type, as `cast` does."""
    def __init__(
        self, *leading: Any, device: str | None = ..., name: str | None = ...,
        preserve: bool | None = ..., bytes_per_sample_hint: Any = ..., seed: int | None = ...,
    ) -> None: ...

class Cat(Operator):
    """Join the inputs along an axis that they have. Their other extents must be equal."""
    def __init__(
        self, *leading: Any, axis: int | None = ...,
        axis_name: str | os.PathLike[str] | None = ..., device: str | None = ...,
        name: str | None = ..., preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
        seed: int | None = ...,
    ) -> None: ...

class Clahe(Operator):
    """Equalize a grey or RGB uint8 image tile by tile, with a limit on the gain in
    contrast."""
    def __init__(
        self, *leading: Any, tiles_x: int | None = ..., tiles_y: int | None = ...,
        clip_limit: float | None = ..., luma_only: bool | None = ..., bins: int | None = ...,
        device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
        bytes_per_sample_hint: Any = ..., seed: int | None = ...,
    ) -> None: ...

class ColorSpaceConversion(Operator):
    """Convert uint8 pixels between RGB, BGR, grey and YCbCr."""
    def __init__(
        self, *leading: Any, image_type: DALIImageType | None = ...,
        output_type: DALIImageType | None = ..., device: str | None = ...,
        name: str | None = ..., preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
        seed: int | None = ...,
    ) -> None: ...

class ColorTwist(Operator):
    """Change the hue, saturation, contrast and brightness of RGB pixels, in that order."""
    def __init__(
        self, *leading: Any, hue: float | DataNode | None = ...,
        saturation: float | DataNode | None = ..., contrast: float | DataNode | None = ...,
        brightness: float | DataNode | None = ..., dtype: DALIDataType | None = ...,
        image_type: DALIImageType | None = ..., device: str | None = ...,
        name: str | None = ..., preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
        seed: int | None = ...,
    ) -> None: ...

class Constant(Operator):
    """Give every sample the same tensor. `types.Constant` makes one from an array."""
    def __init__(
        self, *leading: Any, fdata: float | Sequence[float] | None = ...,
        idata: int | Sequence[int] | None = ..., shape: int | Sequence[int] | None = ...,
        dtype: DALIDataType | None = ..., layout: str | os.PathLike[str] | None = ...,
        device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
        bytes_per_sample_hint: Any = ..., seed: int | None = ...,
    ) -> None: ...

class Contrast(Operator):
    """Move the values of an image, a volume or a sequence towards a centre or away from
    it."""
    def __init__(
        self, *leading: Any, contrast: float | DataNode | None = ...,
        contrast_center: float | DataNode | None = ..., dtype: DALIDataType | None = ...,
        device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
        bytes_per_sample_hint: Any = ..., seed: int | None = ...,
    ) -> None: ...

class CoordFlip(Operator):
    """Mirror float32 points of one to three coordinates."""
    def __init__(
        self, *leading: Any, flip_x: int | DataNode | None = ...,
        flip_y: int | DataNode | None = ..., flip_z: int | DataNode | None = ...,
        center_x: float | DataNode | None = ..., center_y: float | DataNode | None = ...,
        center_z: float | DataNode | None = ..., layout: str | os.PathLike[str] | None = ...,
        device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
        bytes_per_sample_hint: Any = ..., seed: int | None = ...,
    ) -> None: ...

class CoordTransform(Operator):
    """Compute `M @ point + T` in float32, for each vector along the last axis."""
    def __init__(
        self, *leading: Any, M: float | Sequence[float] | DataNode | None = ...,
        T: float | Sequence[float] | DataNode | None = ...,
        MT: float | Sequence[float] | DataNode | None = ..., dtype: DALIDataType | None = ...,
        device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
        bytes_per_sample_hint: Any = ..., seed: int | None = ...,
    ) -> None: ...

class Copy(Operator):
    """Return the same samples. Operators never change their inputs, so no work is
    needed."""
    def __init__(
        self, *leading: Any, device: str | None = ..., name: str | None = ...,
        preserve: bool | None = ..., bytes_per_sample_hint: Any = ..., seed: int | None = ...,
    ) -> None: ...

class Crop(Operator):
    """Keep a window of an image, a volume or each frame of a sequence."""
    def __init__(
        self, *leading: Any, dtype: DALIDataType | None = ...,
        crop: float | Sequence[float] | DataNode | None = ...,
        crop_d: float | DataNode | None = ..., crop_h: float | DataNode | None = ...,
        crop_w: float | DataNode | None = ..., crop_pos_z: float | DataNode | None = ...,
        crop_pos_y: float | DataNode | None = ..., crop_pos_x: float | DataNode | None = ...,
        rounding: Literal['round', 'truncate'] | None = ...,
        out_of_bounds_policy: Literal['error', 'trim_to_shape', 'pad', 'constant', 'edge', 'clamp', 'reflect', 'reflect_1001', 'reflect_101', 'wrap'] | None = ...,
        fill_values: float | Sequence[float] | None = ..., device: str | None = ...,
        name: str | None = ..., preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
        seed: int | None = ...,
    ) -> None: ...

class CropMirrorNormalize(Operator):
    """Crop, mirror, compute `scale * (pixel - mean) / std + shift`, and reorder the
    axes."""
    def __init__(
        self, *leading: Any, mean: float | Sequence[float] | DataNode | None = ...,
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
    ) -> None: ...

class Cutmix(Operator):
    """Paste into each image a box of the one before it, and return them and their soft
    labels."""
    def __init__(
        self, *leading: Any, num_classes: int | None = ..., alpha: float | None = ...,
        probability: float | None = ..., seed: int | None = ..., device: str | None = ...,
        name: str | None = ..., preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
    ) -> None: ...

class DLTensorPythonFunction(Operator):
    """Call a Python function on DLPack capsules, as `python_function` does on arrays."""
    def __init__(
        self, *leading: Any, function: Any | None = ..., num_outputs: int | None = ...,
        output_layouts: Any | None = ..., batch_processing: bool | None = ...,
        synchronize_stream: bool | None = ..., device: str | None = ...,
        name: str | None = ..., preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
        seed: int | None = ...,
    ) -> None: ...

class Debayer(Operator):
    """Make an RGB image, or a sequence of them, from a uint8 or uint16 Bayer mosaic."""
    def __init__(
        self, *leading: Any, blue_position: int | Sequence[int] | DataNode | None = ...,
        algorithm: Literal['bilinear_ocv', 'edgeaware_ocv', 'vng_ocv', 'gray_ocv', 'default_npp'] | None = ...,
        device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
        bytes_per_sample_hint: Any = ..., seed: int | None = ...,
    ) -> None: ...

class DumpImage(Operator):
    """Pass uint8 images on, and write each to `INDEX-SUFFIX-0.ppm` in the current
    directory."""
    def __init__(
        self, *leading: Any, suffix: str | os.PathLike[str] | None = ...,
        input_layout: Literal['HWC'] | None = ..., device: str | None = ...,
        name: str | None = ..., preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
        seed: int | None = ...,
    ) -> None: ...

class ElementExtract(Operator):
    """Take elements along the first axis, such as frames of a sequence, each as its own
    output."""
    def __init__(
        self, *leading: Any, element_map: int | Sequence[int] | None = ...,
        device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
        bytes_per_sample_hint: Any = ..., seed: int | None = ...,
    ) -> None: ...

class Equalize(Operator):
    """Spread the values of a uint8 image evenly from 0 to 255, in each channel and frame
    alone."""
    def __init__(
        self, *leading: Any, device: str | None = ..., name: str | None = ...,
        preserve: bool | None = ..., bytes_per_sample_hint: Any = ..., seed: int | None = ...,
    ) -> None: ...

class Erase(Operator):
    """Fill any number of boxes of each sample. The parts that lie outside it are
    ignored."""
    def __init__(
        self, *leading: Any, anchor: float | Sequence[float] | DataNode | None = ...,
        shape: float | Sequence[float] | DataNode | None = ...,
        axes: int | Sequence[int] | None = ...,
        axis_names: str | os.PathLike[str] | None = ...,
        fill_value: float | Sequence[float] | DataNode | None = ...,
        normalized: bool | None = ..., normalized_anchor: bool | None = ...,
        normalized_shape: bool | None = ..., centered_anchor: bool | None = ...,
        device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
        bytes_per_sample_hint: Any = ..., seed: int | None = ...,
    ) -> None: ...

class ExpandDims(Operator):
    """Insert axes of extent 1, without copying the elements."""
    def __init__(
        self, *leading: Any, axes: int | Sequence[int] | None = ...,
        new_axis_names: str | os.PathLike[str] | None = ..., device: str | None = ...,
        name: str | None = ..., preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
        seed: int | None = ...,
    ) -> None: ...

class Filter(Operator):
    """Correlate each channel of an image, a volume or a frame with the second input."""
    def __init__(
        self, *leading: Any, anchor: int | Sequence[int] | DataNode | None = ...,
        border: str | os.PathLike[str] | None = ...,
        mode: str | os.PathLike[str] | None = ..., dtype: DALIDataType | None = ...,
        device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
        bytes_per_sample_hint: Any = ..., seed: int | None = ...,
    ) -> None: ...

class Flip(Operator):
    """Reverse an image, a volume or each frame of a sequence along the chosen axes."""
    def __init__(
        self, *leading: Any, horizontal: int | DataNode | None = ...,
        vertical: int | DataNode | None = ..., depthwise: int | DataNode | None = ...,
        device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
        bytes_per_sample_hint: Any = ..., seed: int | None = ...,
    ) -> None: ...

class Full(Operator):
    """Repeat the input to fill a shape, as NumPy broadcasts."""
    def __init__(
        self, *leading: Any, shape: int | Sequence[int] | DataNode | None = ...,
        layout: str | os.PathLike[str] | None = ..., device: str | None = ...,
        name: str | None = ..., preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
        seed: int | None = ...,
    ) -> None: ...

class FullLike(Operator):
    """Repeat the second input to fill the first one's shapes, with its type and layout."""
    def __init__(
        self, *leading: Any, device: str | None = ..., name: str | None = ...,
        preserve: bool | None = ..., bytes_per_sample_hint: Any = ..., seed: int | None = ...,
    ) -> None: ...

class GaussianBlur(Operator):
    """Blur a signal, an image or a volume, along every axis but frames and channels."""
    def __init__(
        self, *leading: Any, sigma: float | Sequence[float] | DataNode | None = ...,
        window_size: int | Sequence[int] | DataNode | None = ...,
        dtype: DALIDataType | None = ..., device: str | None = ..., name: str | None = ...,
        preserve: bool | None = ..., bytes_per_sample_hint: Any = ..., seed: int | None = ...,
    ) -> None: ...

class GetProperty(Operator):
    """Return a fact about each sample as the bytes of a string, which are none if it is
    unknown."""
    def __init__(
        self, *leading: Any, key: Literal['source_info', 'layout'] | None = ...,
        device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
        bytes_per_sample_hint: Any = ..., seed: int | None = ...,
    ) -> None: ...

class GridMask(Operator):
    """Black out a regular grid of squares, as in the GridMask augmentation."""
    def __init__(
        self, *leading: Any, tile: int | DataNode | None = ...,
        ratio: float | DataNode | None = ..., angle: float | DataNode | None = ...,
        shift_x: float | DataNode | None = ..., shift_y: float | DataNode | None = ...,
        device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
        bytes_per_sample_hint: Any = ..., seed: int | None = ...,
    ) -> None: ...

class Hsv(Operator):
    """Change the hue, saturation and value of RGB pixels, by a linear map that stands in
    for HSV."""
    def __init__(
        self, *leading: Any, hue: float | DataNode | None = ...,
        saturation: float | DataNode | None = ..., value: float | DataNode | None = ...,
        dtype: DALIDataType | None = ..., device: str | None = ..., name: str | None = ...,
        preserve: bool | None = ..., bytes_per_sample_hint: Any = ..., seed: int | None = ...,
    ) -> None: ...

class Hue(Operator):
    """Turn the colours of RGB pixels about the grey axis, in YIQ."""
    def __init__(
        self, *leading: Any, hue: float | DataNode | None = ...,
        dtype: DALIDataType | None = ..., image_type: DALIImageType | None = ...,
        device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
        bytes_per_sample_hint: Any = ..., seed: int | None = ...,
    ) -> None: ...

class Jitter(Operator):
    """Take each pixel from a random place nearby."""
    def __init__(
        self, *leading: Any, nDegree: int | None = ..., seed: int | None = ...,
        mask: int | DataNode | None = ..., interp_type: DALIInterpType | None = ...,
        fill_value: float | None = ..., device: str | None = ..., name: str | None = ...,
        preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
    ) -> None: ...

class JpegCompressionDistortion(Operator):
    """Encode a uint8 RGB image, or each frame of a sequence, as a 4:2:0 JPEG and decode
    it again."""
    def __init__(
        self, *leading: Any, quality: int | DataNode | None = ..., device: str | None = ...,
        name: str | None = ..., preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
        seed: int | None = ...,
    ) -> None: ...

class KeypointCrop(Operator):
    """Move keypoints into a window of their image, as `keypoint_warp` would."""
    def __init__(
        self, *leading: Any, start: float | Sequence[float] | DataNode | None = ...,
        shape: float | Sequence[float] | DataNode | None = ..., normalized: bool | None = ...,
        device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
        bytes_per_sample_hint: Any = ..., seed: int | None = ...,
    ) -> None: ...

class KeypointFlip(Operator):
    """Mirror keypoints as `flip` mirrors their image, and as `keypoint_warp` would."""
    def __init__(
        self, *leading: Any, horizontal: int | DataNode | None = ...,
        vertical: int | DataNode | None = ..., flip_order: int | Sequence[int] | None = ...,
        normalized: bool | None = ...,
        input_shape: int | Sequence[int] | DataNode | None = ...,
        shape_layout: str | os.PathLike[str] | None = ..., device: str | None = ...,
        name: str | None = ..., preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
        seed: int | None = ...,
    ) -> None: ...

class KeypointWarp(Operator):
    """Move keypoints as an affine or a perspective warp moves their image."""
    def __init__(
        self, *leading: Any, matrix: float | Sequence[float] | DataNode | None = ...,
        inverse_map: bool | None = ...,
        pixel_origin: Literal['corner', 'center'] | None = ...,
        size: float | Sequence[float] | DataNode | None = ...,
        input_shape: int | Sequence[int] | DataNode | None = ...,
        shape_layout: str | os.PathLike[str] | None = ..., normalized: bool | None = ...,
        flip_order: int | Sequence[int] | None = ..., device: str | None = ...,
        name: str | None = ..., preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
        seed: int | None = ...,
    ) -> None: ...

class Laplacian(Operator):
    """Add up the second derivatives along every axis but frames and channels, by Sobel
    filters."""
    def __init__(
        self, *leading: Any, window_size: int | Sequence[int] | DataNode | None = ...,
        smoothing_size: int | Sequence[int] | DataNode | None = ...,
        scale: float | Sequence[float] | DataNode | None = ...,
        normalized_kernel: bool | None = ..., dtype: DALIDataType | None = ...,
        device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
        bytes_per_sample_hint: Any = ..., seed: int | None = ...,
    ) -> None: ...

class LookupTable(Operator):
    """Replace each integer of a tensor by its value in a table."""
    def __init__(
        self, *leading: Any, keys: int | Sequence[int] | None = ...,
        values: float | Sequence[float] | None = ..., default_value: float | None = ...,
        dtype: DALIDataType | None = ..., device: str | None = ..., name: str | None = ...,
        preserve: bool | None = ..., bytes_per_sample_hint: Any = ..., seed: int | None = ...,
    ) -> None: ...

class MFCC(Operator):
    """Return cepstral coefficients: the discrete cosine transform of mel bands in
    decibels."""
    def __init__(
        self, *leading: Any, n_mfcc: int | None = ...,
        dct_type: Literal[1, 2, 3, 4] | None = ..., normalize: bool | None = ...,
        axis: int | None = ..., lifter: float | None = ..., device: str | None = ...,
        name: str | None = ..., preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
        seed: int | None = ...,
    ) -> None: ...

class MelFilterBank(Operator):
    """Sum a spectrum's bins into triangular bands that are evenly spaced in mels."""
    def __init__(
        self, *leading: Any, nfilter: int | None = ..., sample_rate: float | None = ...,
        freq_low: float | None = ..., freq_high: float | None = ...,
        mel_formula: Literal['slaney', 'htk'] | None = ..., normalize: bool | None = ...,
        device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
        bytes_per_sample_hint: Any = ..., seed: int | None = ...,
    ) -> None: ...

class Mixup(Operator):
    """Blend each sample with the one before it, and return them and their float32 soft
    labels."""
    def __init__(
        self, *leading: Any, num_classes: int | None = ..., alpha: float | None = ...,
        probability: float | None = ..., seed: int | None = ..., device: str | None = ...,
        name: str | None = ..., preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
    ) -> None: ...

class MultiPaste(Operator):
    """Paste regions of several images, in order, on a black canvas."""
    def __init__(
        self, *leading: Any, in_ids: int | Sequence[int] | DataNode | None = ...,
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
    ) -> None: ...

class NonsilentRegion(Operator):
    """Return the int32 start and length of what is left when silence is trimmed from
    both ends."""
    def __init__(
        self, *leading: Any, cutoff_db: float | None = ...,
        reference_power: float | None = ..., window_length: int | None = ...,
        reset_interval: int | None = ..., device: str | None = ..., name: str | None = ...,
        preserve: bool | None = ..., bytes_per_sample_hint: Any = ..., seed: int | None = ...,
    ) -> None: ...

class Normalize(Operator):
    """Compute `scale * (value - mean) / stddev + shift`. Values that are all equal
    become `shift`."""
    def __init__(
        self, *leading: Any, axes: int | Sequence[int] | None = ...,
        axis_names: str | os.PathLike[str] | None = ..., batch: bool | None = ...,
        mean: float | DataNode | None = ..., stddev: float | DataNode | None = ...,
        ddof: int | None = ..., epsilon: float | None = ..., scale: float | None = ...,
        shift: float | None = ..., dtype: DALIDataType | None = ..., device: str | None = ...,
        name: str | None = ..., preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
        seed: int | None = ...,
    ) -> None: ...

class OneHot(Operator):
    """Replace each class number by a vector that marks it. One out of range marks
    nothing."""
    def __init__(
        self, *leading: Any, num_classes: int | None = ..., axis: int | None = ...,
        axis_name: str | os.PathLike[str] | None = ..., on_value: float | None = ...,
        off_value: float | None = ..., dtype: DALIDataType | None = ...,
        device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
        bytes_per_sample_hint: Any = ..., seed: int | None = ...,
    ) -> None: ...

class Ones(Operator):
    """Make tensors of ones."""
    def __init__(
        self, *leading: Any, dtype: DALIDataType | None = ...,
        shape: int | Sequence[int] | DataNode | None = ...,
        layout: str | os.PathLike[str] | None = ..., device: str | None = ...,
        name: str | None = ..., preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
        seed: int | None = ...,
    ) -> None: ...

class OnesLike(Operator):
    """Make tensors of ones, with the input's shapes and layout."""
    def __init__(
        self, *leading: Any, dtype: DALIDataType | None = ..., device: str | None = ...,
        name: str | None = ..., preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
        seed: int | None = ...,
    ) -> None: ...

class OpticalFlow(Operator):
    """Estimate the motion between the frames of each clip. It needs the `flow` extra."""
    def __init__(
        self, *leading: Any, preset: float | None = ...,
        output_grid: Literal[1, 2, 4, 8] | None = ...,
        hint_grid: Literal[1, 2, 4, 8] | None = ..., enable_temporal_hints: bool | None = ...,
        enable_external_hints: bool | None = ..., image_type: DALIImageType | None = ...,
        device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
        bytes_per_sample_hint: Any = ..., seed: int | None = ...,
    ) -> None: ...

class Pad(Operator):
    """Extend each sample at the end of its axes, by default to the batch's largest
    extents."""
    def __init__(
        self, *leading: Any, axes: int | Sequence[int] | DataNode | None = ...,
        axis_names: str | os.PathLike[str] | None = ...,
        shape: int | Sequence[int] | DataNode | None = ...,
        align: int | Sequence[int] | DataNode | None = ...,
        fill_value: float | DataNode | None = ..., device: str | None = ...,
        name: str | None = ..., preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
        seed: int | None = ...,
    ) -> None: ...

class Paste(Operator):
    """Place an image, or each frame of a sequence, on a larger canvas of one colour."""
    def __init__(
        self, *leading: Any, ratio: float | DataNode | None = ...,
        fill_value: int | Sequence[int] | None = ...,
        min_canvas_size: float | DataNode | None = ...,
        paste_x: float | DataNode | None = ..., paste_y: float | DataNode | None = ...,
        n_channels: int | None = ..., device: str | None = ..., name: str | None = ...,
        preserve: bool | None = ..., bytes_per_sample_hint: Any = ..., seed: int | None = ...,
    ) -> None: ...

class PeekImageShape(Operator):
    """Return the height, width and channels that decoding would give, from the header
    alone."""
    def __init__(
        self, *leading: Any, image_type: DALIImageType | None = ...,
        dtype: DALIDataType | None = ..., adjust_orientation: bool | None = ...,
        pages: Literal['single', 'first', 'all'] | None = ...,
        expand_palette: bool | None = ..., device: str | None = ..., name: str | None = ...,
        preserve: bool | None = ..., bytes_per_sample_hint: Any = ..., seed: int | None = ...,
    ) -> None: ...

class PerFrame(Operator):
    """Mark the first axis as frames, so that an operator applies one entry to each
    frame."""
    def __init__(
        self, *leading: Any, replace: bool | None = ..., device: str | None = ...,
        name: str | None = ..., preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
        seed: int | None = ...,
    ) -> None: ...

class PermuteBatch(Operator):
    """Reorder, repeat or drop the samples of a batch, without copying them."""
    def __init__(
        self, *leading: Any, indices: int | Sequence[int] | DataNode | None = ...,
        device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
        bytes_per_sample_hint: Any = ..., seed: int | None = ...,
    ) -> None: ...

class PowerSpectrum(Operator):
    """Replace one axis with the float32 spectrum along it, with no window."""
    def __init__(
        self, *leading: Any, nfft: int | None = ..., axis: int | None = ...,
        power: Literal[1, 2] | None = ..., device: str | None = ..., name: str | None = ...,
        preserve: bool | None = ..., bytes_per_sample_hint: Any = ..., seed: int | None = ...,
    ) -> None: ...

class PreemphasisFilter(Operator):
    """Boost high frequencies by subtracting from each value a share of the one before
    it."""
    def __init__(
        self, *leading: Any, preemph_coeff: float | DataNode | None = ...,
        border: Literal['zero', 'clamp', 'reflect'] | None = ...,
        dtype: DALIDataType | None = ..., device: str | None = ..., name: str | None = ...,
        preserve: bool | None = ..., bytes_per_sample_hint: Any = ..., seed: int | None = ...,
    ) -> None: ...

class PythonFunction(Operator):
    """Call a Python function on NumPy arrays, in the order of the samples."""
    def __init__(
        self, *leading: Any, function: Any | None = ..., num_outputs: int | None = ...,
        output_layouts: Any | None = ..., batch_processing: bool | None = ...,
        device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
        bytes_per_sample_hint: Any = ..., seed: int | None = ...,
    ) -> None: ...

class ROIRandomCrop(Operator):
    """Draw the start of a window that covers as much of a region as it can, as int64."""
    def __init__(
        self, *leading: Any, crop_shape: int | Sequence[int] | DataNode | None = ...,
        roi_start: int | Sequence[int] | DataNode | None = ...,
        roi_end: int | Sequence[int] | DataNode | None = ...,
        roi_shape: int | Sequence[int] | DataNode | None = ...,
        in_shape: int | Sequence[int] | DataNode | None = ..., seed: int | None = ...,
        device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
        bytes_per_sample_hint: Any = ...,
    ) -> None: ...

class RandomBBoxCrop(Operator):
    """Draw a crop window that overlaps the boxes enough, and keeps at least one if there
    are any."""
    def __init__(
        self, *leading: Any, bbox_layout: str | os.PathLike[str] | None = ...,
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
    ) -> None: ...

class RandomCropGenerator(Operator):
    """Draw a window of random area, proportions and place, for images of the input's
    shapes."""
    def __init__(
        self, *leading: Any, random_area: float | Sequence[float] | None = ...,
        random_aspect_ratio: float | Sequence[float] | None = ...,
        num_attempts: int | None = ..., seed: int | None = ..., device: str | None = ...,
        name: str | None = ..., preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
    ) -> None: ...

class RandomResizedCrop(Operator):
    """Resize a window of random area, proportions and place to a fixed size."""
    def __init__(
        self, *leading: Any, size: int | Sequence[int] | None = ...,
        random_area: float | Sequence[float] | None = ...,
        random_aspect_ratio: float | Sequence[float] | None = ...,
        num_attempts: int | None = ..., seed: int | None = ...,
        interp_type: DALIInterpType | DataNode | None = ...,
        min_filter: DALIInterpType | DataNode | None = ...,
        mag_filter: DALIInterpType | DataNode | None = ..., antialias: bool | None = ...,
        dtype: DALIDataType | None = ..., minibatch_size: int | None = ...,
        temp_buffer_hint: int | None = ..., device: str | None = ..., name: str | None = ...,
        preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
    ) -> None: ...

class Reinterpret(Operator):
    """View the same bytes as another element type, shape or layout, without copying
    them."""
    def __init__(
        self, *leading: Any, dtype: DALIDataType | None = ...,
        shape: int | Sequence[int] | DataNode | None = ...,
        rel_shape: float | Sequence[float] | DataNode | None = ...,
        src_dims: int | Sequence[int] | DataNode | None = ...,
        layout: str | os.PathLike[str] | None = ..., device: str | None = ...,
        name: str | None = ..., preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
        seed: int | None = ...,
    ) -> None: ...

class Reshape(Operator):
    """View the same elements with another shape or layout, without copying them."""
    def __init__(
        self, *leading: Any, shape: int | Sequence[int] | DataNode | None = ...,
        rel_shape: float | Sequence[float] | DataNode | None = ...,
        src_dims: int | Sequence[int] | DataNode | None = ...,
        layout: str | os.PathLike[str] | None = ..., device: str | None = ...,
        name: str | None = ..., preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
        seed: int | None = ...,
    ) -> None: ...

class Resize(Operator):
    """Resize an image, a volume or each frame of a sequence. An axis of extent 0 stays
    so."""
    def __init__(
        self, *leading: Any, save_attrs: bool | None = ...,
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
        temp_buffer_hint: int | None = ..., device: str | None = ..., name: str | None = ...,
        preserve: bool | None = ..., bytes_per_sample_hint: Any = ..., seed: int | None = ...,
    ) -> None: ...

class ResizeCropMirror(Operator):
    """Resize, crop and mirror. Where the window sticks out, the pixels at the edge
    repeat."""
    def __init__(
        self, *leading: Any, mirror: int | DataNode | None = ...,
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
    ) -> None: ...

class Rotate(Operator):
    """Turn an image, a volume or each frame of a sequence around its centre."""
    def __init__(
        self, *leading: Any, angle: float | DataNode | None = ...,
        axis: float | Sequence[float] | DataNode | None = ..., keep_size: bool | None = ...,
        size: float | Sequence[float] | DataNode | None = ..., fill_value: float | None = ...,
        interp_type: DALIInterpType | None = ..., dtype: DALIDataType | None = ...,
        device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
        bytes_per_sample_hint: Any = ..., seed: int | None = ...,
    ) -> None: ...

class SSDRandomCrop(Operator):
    """Crop an HWC image, its boxes and their labels at random, as SSD is trained."""
    def __init__(
        self, *leading: Any, num_attempts: int | None = ..., seed: int | None = ...,
        device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
        bytes_per_sample_hint: Any = ...,
    ) -> None: ...

class Saturation(Operator):
    """Move the colours of RGB pixels towards grey or away from it."""
    def __init__(
        self, *leading: Any, saturation: float | DataNode | None = ...,
        dtype: DALIDataType | None = ..., image_type: DALIImageType | None = ...,
        device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
        bytes_per_sample_hint: Any = ..., seed: int | None = ...,
    ) -> None: ...

class SequenceRearrange(Operator):
    """Reorder, repeat or drop the frames of each sequence."""
    def __init__(
        self, *leading: Any, new_order: int | Sequence[int] | DataNode | None = ...,
        device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
        bytes_per_sample_hint: Any = ..., seed: int | None = ...,
    ) -> None: ...

class Shapes(Operator):
    """Return each sample's shape. This does not make the input's elements be computed."""
    def __init__(
        self, *leading: Any, dtype: DALIDataType | None = ..., device: str | None = ...,
        name: str | None = ..., preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
        seed: int | None = ...,
    ) -> None: ...

class Slice(Operator):
    """Keep a box given by coordinates: as arguments, or as inputs of its start and its
    shape."""
    def __init__(
        self, *leading: Any, dtype: DALIDataType | None = ...,
        start: int | Sequence[int] | DataNode | None = ...,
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
    ) -> None: ...

class Spectrogram(Operator):
    """Return the float32 spectra of overlapping windows of a signal with one channel."""
    def __init__(
        self, *leading: Any, nfft: int | None = ..., window_length: int | None = ...,
        window_step: int | None = ..., window_fn: float | Sequence[float] | None = ...,
        power: Literal[1, 2] | None = ..., center_windows: bool | None = ...,
        reflect_padding: bool | None = ..., layout: Literal['ft', 'tf'] | None = ...,
        device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
        bytes_per_sample_hint: Any = ..., seed: int | None = ...,
    ) -> None: ...

class Sphere(Operator):
    """Bulge an image, so that its middle is magnified and its corners recede."""
    def __init__(
        self, *leading: Any, mask: int | DataNode | None = ...,
        interp_type: DALIInterpType | None = ..., fill_value: float | None = ...,
        device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
        bytes_per_sample_hint: Any = ..., seed: int | None = ...,
    ) -> None: ...

class Squeeze(Operator):
    """Remove axes of extent 1, without copying the elements."""
    def __init__(
        self, *leading: Any, axes: int | Sequence[int] | DataNode | None = ...,
        axis_names: str | os.PathLike[str] | None = ..., device: str | None = ...,
        name: str | None = ..., preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
        seed: int | None = ...,
    ) -> None: ...

class Stack(Operator):
    """Join inputs of equal shapes along a new axis."""
    def __init__(
        self, *leading: Any, axis: int | None = ...,
        axis_name: str | os.PathLike[str] | None = ..., device: str | None = ...,
        name: str | None = ..., preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
        seed: int | None = ...,
    ) -> None: ...

class TensorResize(Operator):
    """Resize a tensor along any axes that lie within three adjacent ones."""
    def __init__(
        self, *leading: Any, axes: int | Sequence[int] | None = ...,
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
    ) -> None: ...

class ToDecibels(Operator):
    """Return `multiplier * log10(input / reference)`, as float32."""
    def __init__(
        self, *leading: Any, multiplier: float | None = ..., reference: float | None = ...,
        cutoff_db: float | None = ..., device: str | None = ..., name: str | None = ...,
        preserve: bool | None = ..., bytes_per_sample_hint: Any = ..., seed: int | None = ...,
    ) -> None: ...

class Transpose(Operator):
    """Reorder the axes."""
    def __init__(
        self, *leading: Any, perm: int | Sequence[int] | None = ...,
        transpose_layout: bool | None = ...,
        output_layout: str | os.PathLike[str] | None = ..., device: str | None = ...,
        name: str | None = ..., preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
        seed: int | None = ...,
    ) -> None: ...

class WarpAffine(Operator):
    """Warp an image, a volume or each frame of a sequence by an affine map."""
    def __init__(
        self, *leading: Any, matrix: float | Sequence[float] | DataNode | None = ...,
        inverse_map: bool | None = ..., size: float | Sequence[float] | DataNode | None = ...,
        fill_value: float | None = ..., interp_type: DALIInterpType | None = ...,
        dtype: DALIDataType | None = ..., device: str | None = ..., name: str | None = ...,
        preserve: bool | None = ..., bytes_per_sample_hint: Any = ..., seed: int | None = ...,
    ) -> None: ...

class Water(Operator):
    """Ripple an image: each row slides sideways by a sine, and each column up or down by
    a cosine."""
    def __init__(
        self, *leading: Any, ampl_x: float | None = ..., ampl_y: float | None = ...,
        freq_x: float | None = ..., freq_y: float | None = ..., phase_x: float | None = ...,
        phase_y: float | None = ..., mask: int | DataNode | None = ...,
        interp_type: DALIInterpType | None = ..., fill_value: float | None = ...,
        device: str | None = ..., name: str | None = ..., preserve: bool | None = ...,
        bytes_per_sample_hint: Any = ..., seed: int | None = ...,
    ) -> None: ...

class Zeros(Operator):
    """Make tensors of zeros."""
    def __init__(
        self, *leading: Any, dtype: DALIDataType | None = ...,
        shape: int | Sequence[int] | DataNode | None = ...,
        layout: str | os.PathLike[str] | None = ..., device: str | None = ...,
        name: str | None = ..., preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
        seed: int | None = ...,
    ) -> None: ...

class ZerosLike(Operator):
    """Make tensors of zeros, with the input's shapes and layout."""
    def __init__(
        self, *leading: Any, dtype: DALIDataType | None = ..., device: str | None = ...,
        name: str | None = ..., preserve: bool | None = ..., bytes_per_sample_hint: Any = ...,
        seed: int | None = ...,
    ) -> None: ...

AudioDecoder = decoders.Audio

COCOReader = readers.COCO

Caffe2Reader = readers.Caffe2

CaffeReader = readers.Caffe

CoinFlip = random.CoinFlip

FastResizeCropMirror = ResizeCropMirror

FileReader = readers.File

HostDecoder = decoders.Image

HostDecoderRandomCrop = decoders.ImageRandomCrop

ImageDecoder = decoders.Image

ImageDecoderCrop = decoders.ImageCrop

ImageDecoderRandomCrop = decoders.ImageRandomCrop

ImageDecoderSlice = decoders.ImageSlice

MXNetReader = readers.MXNet

NemoAsrReader = readers.NemoAsr

NormalDistribution = random.Normal

NumpyReader = readers.Numpy

SequenceReader = readers.Sequence

TFRecordReader = readers.TFRecord

TransformTranslation = transforms.Translation

Uniform = random.Uniform

VideoReader = readers.Video

VideoReaderResize = readers.VideoResize

nvJPEGDecoder = decoders.Image

nvJPEGDecoderRandomCrop = decoders.ImageRandomCrop
