"""The audio decoder."""

import io

import numpy as np

from feedline._codecs.audio.decoder import Decoder
from feedline._codecs.audio.libraries import choice
from feedline._codecs.audio.resampling.conversion import Filter
from feedline._codecs.suspects import Suspects
from feedline._core.data.batch import Batch
from feedline._core.enums import DALIDataType
from feedline._core.errors import PipelineError
from feedline._core.graph.arguments import PerSample
from feedline._core.graph.schema import Arguments, operator
from feedline._operators.audio.resample import check_quality
from feedline._operators.context import Context

_TYPES = DALIDataType.INT16, DALIDataType.INT32, DALIDataType.FLOAT


def check_decoding(arguments: Arguments) -> None:
    check_quality(arguments)
    if arguments["dtype"] not in _TYPES:
        raise PipelineError(f"`dtype` takes INT16, INT32 or FLOAT; got {arguments['dtype']}.")


def decoder_for(
    rates: np.ndarray | float, downmix: bool, dtype: DALIDataType, filter: Filter, context: Context
) -> Decoder:
    suspects = context.state(Suspects)
    return Decoder(rates, downmix, dtype.numpy, filter, suspects, context.threads, context.empty)


@operator("decoders.audio", devices=("cpu",), outputs=2, check=check_decoding)
def decode_audio(
    input: Batch,
    /,
    *,
    sample_rate: PerSample[float] = 0.0,
    downmix: bool = False,
    dtype: DALIDataType = DALIDataType.FLOAT,
    quality: float = 50.0,
    antialias: bool = True,
    context: Context,
) -> tuple[Batch, Batch]:
    """Decode sound files, returning the sound and its float32 rate in hertz.

    It takes WAV, FLAC, Ogg, MP3, M4A, WebM and more. A file that is cut short or damaged is an
    error.

    Parameters
    ----------
    sample_rate
        The rate to resample to, as `audio_resample` does. Zero keeps each file's own.
    downmix
        Whether to average the channels, leaving only the time axis. Otherwise the shape is
        (frames, channels), even for one channel.
    dtype
        INT16 or INT32, whose whole range is used, or FLOAT, for values from -1 to 1.
    quality, antialias
        As for `audio_resample`: the length of its filter, from 0 to 100, and whether lowering the
        rate removes what the new one cannot hold.
    """
    if input.dtype.itemsize != 1 or input.ndim != 1:
        raise PipelineError(f"it takes the bytes of files; got {input.ndim}-D {input.dtype}.")
    decoder = decoder_for(sample_rate, downmix, dtype, Filter(quality, antialias), context)

    def by_library(index: int) -> choice.Contents:
        file = io.BytesIO(input.sample(index).data)
        return choice.decode(file, dtype.numpy, context.buffers.lend)

    return decoder.decode(input, by_library)
