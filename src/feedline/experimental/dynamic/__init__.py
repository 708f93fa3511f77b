"""Dynamic mode: call an operator on data, and get its result, with no pipeline."""

# ruff: noqa: F401  (the stub beside this file is what exports them)
from feedline._frontends.dynamic import surface as _surface
from feedline._frontends.dynamic.contexts import (
    EvalContext,
    EvalMode,
    ThreadPool,
    get_num_threads,
    set_num_threads,
)
from feedline._frontends.dynamic.devices import (
    Device,
    DeviceLike,
    Stream,
    device,
    get_current_stream,
    get_default_stream,
    set_current_stream,
    set_default_stream,
    stream,
)
from feedline._frontends.dynamic.dtypes import (
    DataType,
    DType,
    ImageType,
    InterpType,
    bfloat16,
    dtype,
    float16,
    float32,
    float64,
    int8,
    int16,
    int32,
    int64,
    type_id,
    uint8,
    uint16,
    uint32,
    uint64,
)
from feedline._frontends.dynamic.dtypes import bool_ as bool
from feedline._frontends.dynamic.external import ExternalSource
from feedline._frontends.dynamic.surface import imread
from feedline._frontends.dynamic.tensors import Batch, Tensor, as_batch, as_tensor, batch, tensor
from feedline.experimental.dynamic import capture, checkpoint, pytorch, random

_surface.publish(__name__)
