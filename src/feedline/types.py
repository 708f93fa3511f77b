"""Element types, colour spaces, filters, layouts and constants."""

import ctypes
import enum
from typing import Any, NamedTuple

from feedline._core.data.device import stream_handle as _stream_handle
from feedline._core.enums import DALIDataType as DALIDataType
from feedline._core.enums import DALIImageType as DALIImageType
from feedline._core.enums import DALIInterpType as DALIInterpType
from feedline._core.enums import to_dali_type as to_dali_type
from feedline._core.enums import to_numpy_type as to_numpy_type
from feedline._frontends.graph.constants import Constant as Constant
from feedline._frontends.graph.constants import ConstantNode as ConstantNode
from feedline._frontends.graph.external_source import BatchInfo as BatchInfo
from feedline._frontends.graph.external_source import SampleInfo as SampleInfo
from feedline._frontends.graph.scalars import ScalarConstant as ScalarConstant
from feedline._frontends.pipeline.settings import CPU_ONLY_DEVICE_ID as CPU_ONLY_DEVICE_ID

NO_TYPE = DALIDataType.NO_TYPE
UINT8 = DALIDataType.UINT8
UINT16 = DALIDataType.UINT16
UINT32 = DALIDataType.UINT32
UINT64 = DALIDataType.UINT64
INT8 = DALIDataType.INT8
INT16 = DALIDataType.INT16
INT32 = DALIDataType.INT32
INT64 = DALIDataType.INT64
FLOAT16 = DALIDataType.FLOAT16
FLOAT = DALIDataType.FLOAT
FLOAT64 = DALIDataType.FLOAT64
BOOL = DALIDataType.BOOL
STRING = DALIDataType.STRING
FEATURE = DALIDataType.FEATURE
IMAGE_TYPE = DALIDataType.IMAGE_TYPE
DATA_TYPE = DALIDataType.DATA_TYPE
INTERP_TYPE = DALIDataType.INTERP_TYPE
TENSOR_LAYOUT = DALIDataType.TENSOR_LAYOUT
PYTHON_OBJECT = DALIDataType.PYTHON_OBJECT

RGB = DALIImageType.RGB
BGR = DALIImageType.BGR
GRAY = DALIImageType.GRAY
YCbCr = DALIImageType.YCbCr
ANY_DATA = DALIImageType.ANY_DATA

INTERP_NN = DALIInterpType.INTERP_NN
INTERP_LINEAR = DALIInterpType.INTERP_LINEAR
INTERP_CUBIC = DALIInterpType.INTERP_CUBIC
INTERP_LANCZOS3 = DALIInterpType.INTERP_LANCZOS3
INTERP_TRIANGULAR = DALIInterpType.INTERP_TRIANGULAR
INTERP_GAUSSIAN = DALIInterpType.INTERP_GAUSSIAN

NCHW, NHWC, NFCHW, NFHWC, SAME = "CHW", "HWC", "FCHW", "FHWC", ""
TensorLayout = str


class CUDAStream(NamedTuple):
    """The address of a CUDA stream, for arguments that take one."""

    ptr: int = 0


def _raw_cuda_stream(stream_obj: Any) -> int | None:
    """Programs' own copies of `feed_ndarray` call this and the next."""
    return None if stream_obj is None else _stream_handle(stream_obj)


def _raw_cuda_stream_ptr(stream_obj: Any) -> ctypes.c_void_p | None:
    return None if stream_obj is None else ctypes.c_void_p(_stream_handle(stream_obj))


class PipelineAPIType(enum.Enum):
    """DALI's three ways to run a pipeline. Here they may be mixed."""

    BASIC = 0
    ITERATOR = 1
    SCHEDULED = 2
